"""SciPy's distributions, with everything worked out afresh from the stored rewards."""

import numpy as np
from scipy import stats


class RunningStats:
    def __init__(self, seed=None):
        self.data, self.rng = [0.916] * 5, np.random.default_rng(seed)

    def add(self, reward):
        self.data.append(reward)

    def mean(self):
        return np.mean(self.data)

    def variance(self):
        return np.var(self.data) + 5 * 0.89 / len(self.data)

    def mean_variance(self, rho):
        return rho * self.mean() - self.variance()


def fees(arms):
    return 0.514 * (np.array(arms[1:]) != np.array(arms[:-1])).sum()


def regret(arms, rewards, means, variances, rho):
    got = rho * stats.tmean(rewards) - stats.moment(rewards, 2)
    return len(arms) * (np.max(np.multiply(rho, means) - variances) - got) + fees(arms)


def pseudo_regret(arms, means, variances, rho):
    values = np.multiply(rho, means) - variances
    return np.sum(values.max() - values[arms]) + 2 * len(arms) * np.var(np.take(means, arms)) + fees(arms)


def lcb_index(mean, variance, count, t, rho):
    return rho * mean - variance + 0.424 * (0.72 + rho) * np.sqrt(np.log(t) / count)


class Posterior(RunningStats):
    update = RunningStats.add

    def parameters(self):
        size = len(self.data)
        return np.array([self.mean(), size, 2.5 + (size - 5) / 2, 2.62 + size * np.var(self.data) / 2])

    def sample(self):
        mu, kappa, alpha, beta = self.parameters()
        theta = stats.norm.rvs(mu, kappa**-0.5, size=1, random_state=self.rng)
        return theta, stats.gamma.rvs(alpha, scale=1 / beta, size=1, random_state=self.rng)


class MVTS:
    def __init__(self, n_arms, rho, horizon=None, seed=None):
        self.arms, self.rho = [Posterior(child) for child in np.random.SeedSequence(seed).spawn(n_arms)], rho

    def act(self, observation=None):
        return np.argmax([self.rho * theta - 1 / tau for theta, tau in (arm.sample() for arm in self.arms)])

    def update(self, arm, reward):
        self.arms[arm].update(reward)


class MVLCB(MVTS):
    def act(self, observation=None):
        t = 1 + sum(len(arm.data) - 5 for arm in self.arms)
        return np.argmax([lcb_index(arm.mean(), arm.variance(), len(arm.data), t, self.rho) for arm in self.arms])
