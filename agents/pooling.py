"""What all the arms together say of each one: how MV-IMED finds the scale of the rewards."""

from collections.abc import Sequence

from mv_bandit_gym.agents.score import Arm


def shrunk_variance(arm: Arm, prior: float) -> float:
    """The sample variance S/(T − 1), as if there had been one more reward with the prior's variance."""
    return (arm.squares + prior) / arm.pulls


def pooled(arms: Sequence[Arm], rewards: int) -> tuple[float, float]:
    """The mean of all rewards, and a typical arm's variance, for which the spread of the means stands in at first."""
    origin = arms[0].mean  # measured from here, equal means have a spread of exactly 0
    middle = centre = between = typical = 0.0
    for arm in arms:
        middle += (arm.mean - origin) / len(arms)
        centre += (arm.mean - origin) * arm.pulls / rewards
    for arm in arms:
        between += (arm.mean - origin - middle) ** 2 / len(arms)
    for arm in arms:
        typical += shrunk_variance(arm, between) / len(arms)
    return origin + centre, typical
