"""MV-LCB as Zhu and Tan (2020) run it: the confidence-bound baseline in their program."""

from math import log, sqrt

from mv_bandit_gym import checks
from mv_bandit_gym.agents.index import Arm, IndexAgent, Setting


class MVLCB(IndexAgent):
    """Plays the arm with the most optimistic mean-variance. `bonus` sets the optimism.

    The name dates from when mean-variance was a cost, with a lower bound. The authors' Bernoulli runs use √6.
    """

    steady = False
    keywords = ("bonus",)
    bonus = Setting(lambda value: checks.real("bonus", value, 0))

    def __init__(
        self, n_arms: int, rho: float, *, horizon: int | None = None, seed: int | None = None, bonus: float = sqrt(1.5)
    ) -> None:
        super().__init__(n_arms, rho, horizon=horizon, seed=seed)
        self.bonus = bonus

    @property
    def setting(self) -> float:
        return self.bonus

    @staticmethod
    def score(arm: Arm, rho: float, t: int, bonus: float) -> float:
        return rho * arm.mean - arm.variance + bonus * (2 + rho) * sqrt(log(t)) * arm.width  # the width is 1/√T
