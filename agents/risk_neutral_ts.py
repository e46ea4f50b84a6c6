"""Ordinary Thompson sampling, as a baseline: it shows the price of ignoring risk."""

from mv_bandit_gym.agents.thompson import NORMAL, Arm, Draw, ThompsonAgent


class RiskNeutralTS(ThompsonAgent):
    """Plays the arm with the highest sampled mean, whatever ρ is."""

    draws = NORMAL

    @staticmethod
    def score(arm: Arm, rho: float, draw: Draw) -> float:
        return draw.normal(mean=arm.mean, variance=1 / (arm.pulls + 1))
