"""ε-greedy, the textbook baseline."""

from typing import Any

from mv_bandit_gym import checks
from mv_bandit_gym.agents.index import ArmTable, Game, Generator, IndexAgent, Setting, any_of, highest


class EpsilonGreedy(IndexAgent):
    """Plays a random arm with probability `epsilon`, and otherwise the best estimated mean-variance."""

    keywords = ("epsilon",)
    epsilon = Setting(lambda value: checks.real("epsilon", value, 0, 1))

    def __init__(
        self, n_arms: int, rho: float, *, horizon: int | None = None, seed: int | None = None, epsilon: float = 0.1
    ) -> None:
        super().__init__(n_arms, rho, horizon=horizon, seed=seed)
        self.epsilon = epsilon

    @property
    def setting(self) -> float:
        return self.epsilon

    @staticmethod
    def choose(arms: ArmTable, game: Game, rng: Generator, score: Any) -> int:
        epsilon = game.setting
        if rng.random() < epsilon:
            return any_of(len(arms), rng)
        return highest(arms, game, rng, score)
