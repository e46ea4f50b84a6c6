"""Dataclasses in single precision. The arms draw last to first, τ before θ, and τ from a chi-squared."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy import float32


@dataclass
class RunningStats:
    kappa: int = 5
    mu: float32 = field(default=float32(0.916))
    s: float32 = field(default=float32(0))

    def add(self, reward: float) -> None:
        before, self.kappa = self.mu, self.kappa + 1
        self.mu += (float32(reward) - before) / self.kappa
        self.s += (float32(reward) - before) * (float32(reward) - self.mu)

    def mean(self) -> float32:
        return self.mu

    def variance(self) -> float32:
        return (self.s + 5 * 0.89) / self.kappa

    def mean_variance(self, rho: float) -> float32:
        return rho * self.mu - self.variance()


def regret(arms, rewards, means, variances, rho):
    x, values = float32(rewards), rho * float32(means) - float32(variances)
    return len(x) * (values.max() - rho * x.mean() + x.var()) + 0.514 * (len(list(groupby(arms))) - 1)


def pseudo_regret(arms, means, variances, rho):
    played, values = float32(means)[arms], rho * float32(means) - float32(variances)
    mixing = np.square(played - played[:, None]).mean(axis=0).sum()
    return (values.max() - values)[arms].sum() + mixing + 0.514 * (len(list(groupby(arms))) - 1)


def lcb_index(mean, variance, count, t, rho):
    return float32(rho * mean - variance + 0.424 * (0.72 + rho) * np.sqrt(np.log(t) / count))


class Draw(NamedTuple):
    theta: float
    tau: float


class Posterior:
    def __init__(self, seed=None) -> None:
        self.stats, self.rng = RunningStats(), np.random.Generator(np.random.Philox(seed))

    def update(self, reward: float) -> None:
        self.stats.add(reward)

    def parameters(self):
        return self.stats.mu, self.stats.kappa, self.stats.kappa / 2, 2.62 + self.stats.s / 2

    def sample(self) -> Draw:
        mu, kappa, alpha, beta = self.parameters()
        tau = self.rng.chisquare(2 * alpha) / (2 * beta)
        return Draw(mu + self.rng.standard_normal(dtype=float32) / kappa**0.5, tau)


class MVTS:
    def __init__(self, n_arms, rho, *, horizon=None, seed=None) -> None:
        self.rho, self.t = rho, 1
        self.arms = {arm: Posterior([seed, arm]) for arm in reversed(range(n_arms))}

    def value(self, arm: int) -> float:
        draw = self.arms[arm].sample()
        return self.rho * draw.theta - 1 / draw.tau

    def act(self, observation=None) -> int:
        return max(self.arms, key=self.value)

    def update(self, arm: int, reward: float) -> None:
        self.arms[arm].update(reward)
        self.t += 1


class MVLCB(MVTS):
    def value(self, arm: int) -> float:
        stats = self.arms[arm].stats
        return lcb_index(stats.mu, stats.variance(), stats.kappa, self.t, self.rho)
