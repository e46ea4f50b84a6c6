"""MV-IMED, the agent that we recommend. `docs/mv-imed.md` explains each term and measures what it is worth."""

from collections.abc import Sequence
from math import inf, log, sqrt

from mv_bandit_gym.agents.pooling import pooled, shrunk_variance
from mv_bandit_gym.agents.score import Arm, Draw, ScoreAgent
from mv_bandit_gym.problem.theory import divergence


class MVIMED(ScoreAgent):
    """IMED (Honda and Takemura, 2015) for mean-variance: play the arm against which there is the least evidence.

    It takes its scale from the rewards, so it behaves the same in any unit. It uses the horizon if it has one.
    """

    class ArmMemory(Arm):
        evidence: float = 0.0  # against playing this arm

    class Memory:
        until: float = 0.0  # the round up to which it stays with its last choice

    @staticmethod
    def choose(
        arms: Sequence[ArmMemory], memory: Memory, draw: Draw, rho: float, t: int, last: int, horizon: int | None
    ) -> int | None:
        if last >= 0 and t < memory.until:
            return last
        spent = 0.0 if horizon is None else (t - 1) / horizon if t <= horizon else 0.0
        centre, prior = pooled(arms, t - 1)  # the mean of all rewards, and a typical arm's variance
        if prior == 0:  # every reward so far has been the same
            for arm in arms:
                arm.evidence = arm.pulls
            return None

        # The leader has the best mean-variance, less the variance that moving away from past rewards would add.
        unit = rho * sqrt(prior) + prior
        for arm in arms:
            arm.evidence = -worth(arm, rho, centre, prior, spent) / unit
        leader = lowest(arms, draw)
        best = worth(leader, rho, centre, prior, spent)
        least_variance = shrunk_variance(leader, prior) / 4

        # A rival's index is the evidence that it is worse, plus a charge for its pulls and for what they cost.
        for arm in arms:
            gap, variance = (
                best - worth(arm, rho, centre, prior, spent),
                max(shrunk_variance(arm, prior), least_variance),
            )
            slope = abs(rho - spent * (arm.mean - centre))  # what a change of mean is worth, with the charge for moving
            cost, error = gap + 2 * (arm.mean - leader.mean) ** 2, sqrt(variance * (rho**2 + 2 * variance) / arm.pulls)
            arm.evidence = arm.pulls * divergence(0.0, variance, gap - variance, slope)
            arm.evidence += log(arm.pulls * sqrt(1 + cost / error))
        time_left = (1 - spent) / spent**0.25 if spent else 1.0
        leader.evidence = log(leader.pulls * time_left / 3)
        chosen = lowest(arms, draw)
        chosen.evidence = -inf
        memory.until = t + 1 + chosen.pulls // 16
        return None

    @staticmethod
    def score(arm: ArmMemory) -> float:
        return -arm.evidence


def lowest(arms: Sequence[MVIMED.ArmMemory], draw: Draw) -> MVIMED.ArmMemory:
    """The arm with the least evidence. Values within 1e-7 tie, so that a change of unit cannot break a tie."""
    least, chosen, ties = inf, arms[0], 0
    for arm in arms:
        least = min(least, arm.evidence)
    for arm in arms:
        if arm.evidence <= least + 1e-7:
            ties += 1
            if draw.integer(ties) == 0:
                chosen = arm
    return chosen


def worth(arm: Arm, rho: float, centre: float, prior: float, spent: float) -> float:
    move = arm.mean - centre
    return rho * move - shrunk_variance(arm, prior) - spent * move**2
