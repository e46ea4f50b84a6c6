"""Uniform play, the baseline that learns nothing."""

from typing import Any

from mv_bandit_gym.agents.index import ArmTable, Game, Generator, IndexAgent, any_of


class Uniform(IndexAgent):
    """Plays each arm once, as all agents do, and then any arm with equal probability."""

    @staticmethod
    def choose(arms: ArmTable, game: Game, rng: Generator, score: Any) -> int:
        return any_of(len(arms), rng)
