"""Agents as users write them, for the tests of live decisions."""

import numpy as np

from mv_bandit_gym.agents import MVTS, Agent, ScoreAgent


class Wary(ScoreAgent):
    """Keeps a number for each arm in its rule."""

    caution: float = 0.1

    class ArmMemory:
        worst: float = float("inf")

    @staticmethod
    def learn(arm, reward):
        arm.worst = min(arm.worst, reward)

    @staticmethod
    def score(arm, rho, draw, caution):
        return rho * draw.normal(arm.mean, 1 / arm.pulls) - arm.variance + caution * arm.worst


class Counting(Agent):
    """Keeps an array of its own, in an `update` that knows nothing of names or batches."""

    def __init__(self, n_arms, rho, **keywords):
        super().__init__(n_arms, rho, **keywords)
        self.wins = np.zeros(n_arms, int)

    def act(self, observation=None):
        if (arm := self.untried_arm()) is not None:
            return arm
        return np.where(self.pulls, self.rng.beta(1 + self.wins, 1 + self.pulls - self.wins), -1).argmax()

    def update(self, arm, reward):
        super().update(arm, reward)
        self.wins[arm] += reward > 0

    def add_arm(self, name=None):
        place = super().add_arm(name)
        self.wins = np.append(self.wins, 0)
        return place


KINDS = [MVTS, Wary, Counting]
