"""Write an agent, and compare it with the paper's.

The command takes it too: mv-bandit compare --agent examples/own_agent.py:DecayingEpsilon
"""

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import Agent


class DecayingEpsilon(Agent):
    """Explores at random with a chance that falls as 1/t, and otherwise plays the best estimate."""

    def act(self, observation=None):
        if self.rng.random() * self.pulls.sum() < 20 * self.n_arms:
            return self.rng.integers(self.n_arms)
        return (self.rho * self.means - self.variances).argmax()


if __name__ == "__main__":
    results = mvb.compare([DecayingEpsilon, "mvts", "mv-imed"], arms="paper", rho=1, horizon=3000, runs=30)
    print(results)
    print(results.paired("DecayingEpsilon", "mvts").to_string(index=False))
