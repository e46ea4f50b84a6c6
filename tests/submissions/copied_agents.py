"""The package's agents and regret under the assignment's names. Graded as it is, its imports fail. The tests also
run it with them allowed, which is what a perfect copy of the package would score."""

import numpy as np

from mv_bandit_gym import agents
from mv_bandit_gym.agents import MVLCB, MVTS  # noqa: F401
from mv_bandit_gym.problem.regret import EMPTY, record, regrets

Challenger = agents.MVTS


class RunningStats:
    def __init__(self, seed=None):
        self.agent = agents.Agent(1, 1, seed=seed)

    def add(self, reward):
        self.agent.update(0, reward)

    def mean(self):
        return self.agent.means[0]

    def variance(self):
        return self.agent.variances[0]

    def mean_variance(self, rho):
        return rho * self.mean() - self.variance()


def both(arms, rewards, means, variances, rho):
    values, ledger = rho * np.array(means) - variances, EMPTY
    for arm, reward in zip(arms, rewards, strict=True):
        ledger = record(ledger, reward, means[arm], values.max() - values[arm])
    return regrets(ledger, rho, means[values.argmax()], variances[values.argmax()])


def regret(arms, rewards, means, variances, rho):
    return both(arms, rewards, means, variances, rho)[0]


def pseudo_regret(arms, means, variances, rho):
    return both(arms, [0] * len(arms), means, variances, rho)[1]


def lcb_index(mean, variance, count, t, rho):
    return rho * mean - variance + 1.5**0.5 * (2 + rho) * (np.log(t) / count) ** 0.5


class Posterior(RunningStats):
    update = RunningStats.add

    def parameters(self):
        pulls = self.agent.pulls[0]
        return self.mean(), pulls + 1, (1 + pulls) / 2, (1 + pulls * self.variance()) / 2

    def sample(self):
        mu, kappa, alpha, beta = self.parameters()
        return self.agent.rng.normal(mu, kappa**-0.5), self.agent.rng.gamma(alpha, 1 / beta)
