"""MV-IMED, the agent that we recommend. `docs/mv-imed.md` explains each term and measures what it is worth."""

from math import log, sqrt
from typing import Any

from mv_bandit_gym.agents.engine.choosing import lowest, stay, staying
from mv_bandit_gym.agents.index import ArmTable, Game, Generator, IndexAgent, fewest_pulls
from mv_bandit_gym.jit import inlined
from mv_bandit_gym.theory import divergence


class MVIMED(IndexAgent):
    """IMED (Honda and Takemura, 2015) for mean-variance: play the arm against which there is the least evidence.

    It needs no scale, so it behaves the same in any unit. It uses the horizon if it has one.
    """

    @property
    def setting(self) -> float:
        return self.horizon or 0

    @staticmethod
    def choose(arms: ArmTable, game: Game, rng: Generator, score: Any) -> int:
        if staying(arms, game):
            return game.leader
        rho, t, horizon = game.rho, game.rounds, game.setting
        prior, centre = _pooled(arms, t)
        if prior == 0:  # every reward so far has been the same
            return fewest_pulls(arms, rng)
        spent = t / horizon if t < horizon else 0.0
        unit = rho * sqrt(prior) + prior  # the size of a mean-variance

        # What an arm is worth from here on, less the variance that a move away from past rewards would add.
        for arm in arms:
            worth = rho * (arm.mean - centre) - _variance(arm, prior) - spent * (arm.mean - centre) ** 2
            arm.score = -worth / unit
        best = arms[lowest(arms, rng)]
        best_score, best_variance = best.score, _variance(best, prior)

        for arm in arms:
            gap, variance = (arm.score - best_score) * unit, max(_variance(arm, prior), best_variance / 2)
            evidence = (arm.pulls + 1) * divergence(0.0, variance, gap - variance, rho)
            cost, error = gap + 2 * (arm.mean - best.mean) ** 2, sqrt(variance * (rho**2 + 2 * variance)) * arm.width
            arm.score = evidence + log(arm.pulls * sqrt(1 + cost / error))
        best.score = log(best.pulls * (sqrt(1 / spent - 1) if spent else 3.0) / 5)

        chosen = lowest(arms, rng)
        return stay(arms, game, chosen, 1 + arms[chosen].pulls // 16)


@inlined
def _variance(arm: Any, prior: float) -> float:
    """The sample variance, as if there had been one more reward with the prior's variance."""
    return (arm.squares + prior) / arm.pulls


@inlined
def _pooled(arms: ArmTable, rewards: int) -> tuple[float, float]:
    """A typical arm's variance, for which the spread of the means stands in at first; and the mean of all rewards."""
    origin = arms[0].mean
    offset = centre = between = prior = 0.0
    for arm in arms:
        offset += (arm.mean - origin) / len(arms)
        centre += (arm.mean - origin) * arm.pulls / rewards
    for arm in arms:
        between += (arm.mean - origin - offset) ** 2 / len(arms)
    for arm in arms:
        prior += _variance(arm, between) / len(arms)
    return prior, origin + centre


inlined(divergence)
