"""MV-IMED, the agent that we recommend. `docs/mv-imed.md` explains each term and measures what it is worth."""

from math import log, sqrt
from typing import Any

from mv_bandit_gym.agents.engine.choosing import lowest, stay, staying
from mv_bandit_gym.agents.index import ArmTable, Game, Generator, IndexAgent, fewest_pulls
from mv_bandit_gym.agents.pooling import pooled, shrunk_variance
from mv_bandit_gym.jit import inlined
from mv_bandit_gym.problem.theory import divergence

inlined(divergence)


class MVIMED(IndexAgent):
    """IMED (Honda and Takemura, 2015) for mean-variance: play the arm against which there is the least evidence.

    It takes its scale from the rewards, so it behaves the same in any unit. It uses the horizon if it has one.
    """

    @property
    def setting(self) -> float:
        return self.horizon or 0

    @staticmethod
    def choose(arms: ArmTable, game: Game, rng: Generator, score: Any) -> int:
        if staying(arms, game):
            return game.leader
        rho, horizon = game.rho, game.setting
        spent = game.rounds / horizon if game.rounds < horizon else 0.0
        centre, prior = pooled(arms, game.rounds)  # the mean of all rewards, and a typical arm's variance
        if prior == 0:  # every reward so far has been the same
            return fewest_pulls(arms, rng)
        unit = rho * sqrt(prior) + prior

        # The leader has the best mean-variance, less the variance that moving away from past rewards would add.
        for arm in arms:
            move = arm.mean - centre
            arm.score = -(rho * move - shrunk_variance(arm, prior) - spent * move**2) / unit
        leader = arms[lowest(arms, rng)]
        best, least_variance = leader.score, shrunk_variance(leader, prior) / 4

        # A rival's index is the evidence that it is worse, plus a charge for its pulls and for what they cost.
        for arm in arms:
            gap, variance = (arm.score - best) * unit, max(shrunk_variance(arm, prior), least_variance)
            slope = abs(rho - spent * (arm.mean - centre))  # what a change of mean is worth, with the charge for moving
            evidence = arm.pulls * divergence(0.0, variance, gap - variance, slope)
            cost, error = gap + 2 * (arm.mean - leader.mean) ** 2, sqrt(variance * (rho**2 + 2 * variance)) * arm.width
            arm.score = evidence + log(arm.pulls * sqrt(1 + cost / error))
        time_left = (1 - spent) / spent**0.25 if spent else 1.0
        leader.score = log(leader.pulls * time_left / 3)

        chosen = lowest(arms, rng)
        return stay(arms, game, chosen, 1 + arms[chosen].pulls // 16)
