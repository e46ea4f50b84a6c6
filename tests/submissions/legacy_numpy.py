"""NumPy's global generator, sums in place of running means, and rounds that are counted in `act`."""
# ruff: noqa: NPY002

import numpy as np


def moments(n, total, squares):
    kappa = n + 5
    mu = (total + 5 * 0.916) / kappa
    return kappa, mu, squares + 5 * 0.916**2 - kappa * mu**2


class RunningStats:
    def __init__(self):
        self.sums = np.zeros(3)

    def add(self, reward):
        self.sums += 1, reward, reward**2
        return self

    def mean(self):
        return moments(*self.sums)[1]

    def variance(self):
        kappa, _, s = moments(*self.sums)
        return (4.45 + s) / kappa

    def mean_variance(self, rho):
        return rho * self.mean() - self.variance()


def regret(arms, rewards, means, variances, rho):
    x, best = np.array(rewards), (rho * np.array(means) - variances).max()
    return (best - rho * x + (x - x.mean()) ** 2).sum() + 0.514 * np.sign(np.diff(arms) ** 2).sum()


def pseudo_regret(arms, means, variances, rho):
    total, values = 0.514 * np.sign(np.diff(arms) ** 2).sum(), rho * np.array(means) - variances
    for i in range(len(means)):
        total += arms.count(i) * (values.max() - values[i])
        for j in range(i):
            total += 2 * arms.count(i) * arms.count(j) * (means[i] - means[j]) ** 2 / len(arms)
    return total


def lcb_index(mean, variance, count, t, rho):
    return rho * mean - variance + 0.424 * (0.72 + rho) * (np.log(t) / count) ** 0.5


class MVLCB:
    def __init__(self, n_arms, rho, horizon=None, seed=None):
        np.random.seed(seed)
        self.sums, self.rho, self.t = np.zeros((3, n_arms)), rho, 0

    def act(self, observation=None):
        self.t += 1
        kappa, mu, s = moments(*self.sums)
        return lcb_index(mu, (4.45 + s) / kappa, kappa, self.t, self.rho).argmax()

    def update(self, arm, reward):
        self.sums[:, arm] += 1, reward, reward**2


class Posterior(RunningStats):
    def __init__(self, seed=None):
        super().__init__()
        np.random.seed(seed)

    def update(self, reward):
        self.add(reward)

    def parameters(self):
        kappa, mu, s = moments(*self.sums)
        return mu, kappa, 2.5 + self.sums[0] / 2, 2.62 + s / 2

    def sample(self):
        mu, kappa, alpha, beta = self.parameters()
        return np.array([mu + np.random.randn() / np.sqrt(kappa), np.random.gamma(alpha) / beta])


class MVTS(MVLCB):
    def act(self, observation=None):
        kappa, mu, s = moments(*self.sums)
        variances = (2.62 + s / 2) / np.random.gamma(2.5 + self.sums[0] / 2)
        return np.argmin(variances - self.rho * np.random.normal(mu, 1 / np.sqrt(kappa)))
