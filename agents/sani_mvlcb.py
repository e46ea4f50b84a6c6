"""The original MV-LCB (Sani, Lazaric and Munos, 2012)."""

from math import log, sqrt

from mv_bandit_gym import checks
from mv_bandit_gym.agents.index import Arm, IndexAgent, Setting


class SaniMVLCB(IndexAgent):
    """Plays the arm with the most optimistic mean-variance, by a bound that fails with probability `delta`.

    By default `delta` is 1/horizon².
    """

    keywords = ("delta",)
    delta = Setting(lambda value: checks.real("delta", value, 1e-300, 1))

    def __init__(
        self,
        n_arms: int,
        rho: float,
        *,
        horizon: int | None = None,
        seed: int | None = None,
        delta: float | None = None,
    ) -> None:
        super().__init__(n_arms, rho, horizon=horizon, seed=seed)
        if delta is None and horizon is None:
            raise ValueError("horizon is None, but SaniMVLCB sets delta to 1/horizon²: give a horizon or a delta.")
        self.delta = 1 / self.horizon**2 if delta is None else delta

    @property
    def setting(self) -> float:
        return log(1 / self.delta)

    @staticmethod
    def score(arm: Arm, rho: float, t: int, log_one_over_delta: float) -> float:
        return rho * arm.mean - arm.variance + (5 + rho) * sqrt(log_one_over_delta / 2) * arm.width  # the width is 1/√T
