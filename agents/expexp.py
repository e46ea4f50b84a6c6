"""ExpExp: explore, then exploit (Sani, Lazaric and Munos, 2012)."""

from math import ceil
from typing import Any

from mv_bandit_gym.agents.index import ArmTable, Game, Generator, IndexAgent, fewest_pulls, highest


class ExpExp(IndexAgent):
    """Pulls each arm ⌈(horizon/14)^(2/3)⌉ times, then keeps to the best estimated mean-variance for good."""

    def __init__(self, n_arms: int, rho: float, *, horizon: int | None = None, seed: int | None = None) -> None:
        if horizon is None:
            raise ValueError("horizon is None, but ExpExp sets its exploration by it: give a horizon, or use for_env.")
        super().__init__(n_arms, rho, horizon=horizon, seed=seed)

    @property
    def setting(self) -> float:
        return ceil((self.horizon / 14) ** (2 / 3))

    @staticmethod
    def choose(arms: ArmTable, game: Game, rng: Generator, score: Any) -> int:
        if game.committed:
            return game.leader
        arm = (game.leader + 1) % len(arms)  # take the arms in turn, from a random one in each lap
        if arms[arm].pulls >= min(arms[game.leader].pulls, game.setting):
            arm = fewest_pulls(arms, rng)
        if arms[arm].pulls >= game.setting:
            arm, game.committed = highest(arms, game, rng, score), True
        game.leader = arm
        return arm
