"""Tasks 1 to 4 of the course in secret.json, with the standard library alone. The wrong submissions are edits of it."""

import math
import random

COURSE = "8a3b4a2c"
KAPPA0, MU0, V0, ALPHA0, BETA0, FEE, BONUS, OFFSET = 5, 0.916, 0.89, 2.5, 2.62, 0.514, 0.424, 0.72


class RunningStats:
    def __init__(self):
        self.count, self.centre, self.squares = KAPPA0, MU0, 0

    def add(self, reward):
        self.squares += self.count / (self.count + 1) * (reward - self.centre) ** 2
        self.centre = (self.count * self.centre + reward) / (self.count + 1)
        self.count += 1

    def mean(self):
        return self.centre

    def variance(self):
        return (KAPPA0 * V0 + self.squares) / self.count

    def mean_variance(self, rho):
        return rho * self.mean() - self.variance()


def switches(arms):
    return sum(arms[t] != arms[t - 1] for t in range(1, len(arms)))


def regret(arms, rewards, means, variances, rho):
    n = len(rewards)
    average = sum(rewards) / n
    spread = sum((x - average) ** 2 for x in rewards) / n
    best = max(rho * m - v for m, v in zip(means, variances, strict=True))
    return n * (best - rho * average + spread) + FEE * switches(arms)


def pseudo_regret(arms, means, variances, rho):
    values = [rho * m - v for m, v in zip(means, variances, strict=True)]
    mixing = sum((means[i] - means[j]) ** 2 for i in arms for j in arms) / len(arms)
    return sum(max(values) - values[arm] for arm in arms) + mixing + FEE * switches(arms)


def lcb_index(mean, variance, count, t, rho):
    return rho * mean - variance + BONUS * (OFFSET + rho) * math.sqrt(math.log(t) / count)


class MVLCB:
    def __init__(self, n_arms, rho, horizon=None, seed=None):
        self.stats, self.rho, self.t = [RunningStats() for _ in range(n_arms)], rho, 1

    def act(self, observation=None):
        indices = [lcb_index(s.mean(), s.variance(), s.count, self.t, self.rho) for s in self.stats]
        return random.choice([arm for arm, value in enumerate(indices) if value == max(indices)])

    def update(self, arm, reward):
        self.stats[arm].add(reward)
        self.t += 1


class Posterior:
    def __init__(self, seed=None):
        self.mu, self.kappa, self.alpha, self.beta = MU0, KAPPA0, ALPHA0, BETA0

    def update(self, reward):
        self.beta += self.kappa / (self.kappa + 1) * (reward - self.mu) ** 2 / 2
        self.mu += (reward - self.mu) / (self.kappa + 1)
        self.kappa += 1
        self.alpha += 0.5

    def parameters(self):
        return [self.mu, self.kappa, self.alpha, self.beta]

    def sample(self):
        tau = random.gammavariate(self.alpha, 1 / self.beta)
        theta = random.gauss(self.mu, math.sqrt(1 / self.kappa))
        return theta, tau


class MVTS:
    def __init__(self, n_arms, rho, horizon=None, seed=None):
        random.seed(seed)
        self.beliefs, self.rho = [Posterior() for _ in range(n_arms)], rho

    def score(self, belief):
        theta, tau = belief.sample()
        return self.rho * theta - 1 / tau

    def act(self, observation=None):
        return max(range(len(self.beliefs)), key=lambda arm: self.score(self.beliefs[arm]))

    def update(self, arm, reward):
        self.beliefs[arm].update(reward)
