"""Write an agent in each of the two ways, and compare them with the paper's.

The command takes them too: mv-bandit compare --agent examples/own_agent.py:DecayingEpsilon
"""

from math import log, sqrt

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import Agent, ScoreAgent


class Optimist(ScoreAgent):
    """A score for each arm, which runs compiled: the estimate, plus a bonus that grows with its uncertainty."""

    boldness: float = 0.5

    @staticmethod
    def score(arm, rho, t, boldness):
        return rho * arm.mean - arm.variance + boldness * sqrt(log(t) / arm.pulls)


class DecayingEpsilon(Agent):
    """Any Python at all: it explores with a chance that falls as 1/t, and otherwise plays the best estimate."""

    def act(self, observation=None):
        if self.rng.random() * self.pulls.sum() < 20 * self.n_arms:
            return self.rng.integers(self.n_arms)
        return (self.rho * self.means - self.variances).argmax()


if __name__ == "__main__":
    results = mvb.compare([Optimist, DecayingEpsilon, "mvts", "mv-imed"], arms="paper", rho=1, horizon=3000, runs=30)
    print(results)
    print(results.paired("DecayingEpsilon", "mvts").to_string(index=False))
