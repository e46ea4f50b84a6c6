"""Rules as a user would write them, for `speed.py`. `numpy_peers.py` has a NumPy batch of each."""

import math

import numpy as np

from mv_bandit_gym.agents import ScoreAgent


class MyTS(ScoreAgent):
    """Thompson sampling with a variance for the mean that follows the sampled precision."""

    prior: float = 1.0

    @staticmethod
    def score(arm, rho, draw, prior):
        tau = draw.gamma(shape=(1 + arm.pulls) / 2, rate=(prior + arm.squares) / 2)
        return rho * draw.normal(mean=arm.mean, variance=1 / ((arm.pulls + 1) * tau)) - 1 / tau


class Bernstein(ScoreAgent):
    """An index with a term for the variance, after UCB-V."""

    @staticmethod
    def score(arm, rho, t):
        level = math.log(t) / arm.pulls
        return rho * arm.mean - arm.variance + math.sqrt(2 * arm.variance * level) + 3 * level


class Moss(ScoreAgent):
    """An index that takes a logarithm for each arm, after MOSS."""

    @staticmethod
    def score(arm, rho, t, n_arms):
        return rho * arm.mean - arm.variance + np.sqrt(max(np.log(t / (n_arms * arm.pulls)), 0) / arm.pulls)


class Recent(ScoreAgent):
    """An index on a moving average, which each arm keeps for itself."""

    class ArmMemory:
        recent: float = 0.0

    @staticmethod
    def learn(arm, reward):
        arm.recent += (reward - arm.recent) * max(1 / arm.pulls, 0.01)

    @staticmethod
    def score(arm, rho, t):
        return rho * arm.recent - arm.variance + math.sqrt(2 * math.log(t) / arm.pulls)
