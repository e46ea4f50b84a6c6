"""Each agent as a careful NumPy user would write it: the peers that `speed.py` times us against.

`batch` plays all runs at once, a step at a time. It keeps what each score needs up to date for the pulled arm only,
and keeps no regret and no curves. `loop` is one run of MVTS with no environment around it.
"""

import numpy as np


def batch(agent, means, variances, rho, horizon, runs, seed=0):
    """The pulls of each arm in each run."""
    rng = np.random.Generator(np.random.SFC64(seed))
    means, deviations, n_arms = np.asarray(means), np.sqrt(variances), len(means)
    tables = np.zeros((6, runs, n_arms))
    count, mean, squares, value, first, second = tables
    counts, estimates, sums, values, firsts, seconds = tables.reshape(6, -1)
    rows, exploring = np.arange(runs) * n_arms, n_arms * np.ceil((horizon / 14) ** (2 / 3))
    shape = np.full(count.shape, 0.5)

    def epsilon_greedy(t):
        return np.where(rng.random(runs) < 0.1, rng.integers(n_arms, size=runs), value.argmax(1))

    def expexp(t):
        return np.full(runs, t % n_arms) if t < exploring else value.argmax(1) if t == exploring else arm

    def bmvts(t):
        p = rng.beta(first, second)
        return (p * (p + (rho - 1))).argmax(1)

    def mv_imed(t):
        """It decides afresh in every round: runs that stay with an arm would end their stays at different times."""
        spent = t / horizon
        move = mean - np.einsum("ij,ij->i", mean, count)[:, None] / t
        prior = ((squares + mean.var(1, keepdims=True)) / count).mean(1, keepdims=True)
        variance, slope = (squares + prior) / count, rho - spent * move
        worth = slope * move - variance
        leader = rows + worth.argmax(1)
        gap = worth.ravel()[leader, None] - worth
        variance = np.maximum(variance, variance.ravel()[leader, None] / 4)
        q = slope**2 * variance + (gap - variance) ** 2
        nearest = 2 * q / (slope**2 + np.sqrt((slope * slope) ** 2 + 4 * q))
        divergence = np.log(nearest / variance) + (variance + ((gap - variance + nearest) / slope) ** 2) / nearest - 1
        cost = (gap + 2 * (mean - estimates[leader, None]) ** 2) / np.sqrt(variance * (rho**2 + 2 * variance) / count)
        index = count * divergence + np.log(count * count * (1 + cost))
        index.ravel()[leader] = 2 * np.log(counts[leader] * (1 - spent) / spent**0.25 / 3)
        return index.argmin(1)

    choose = {
        "mv-imed": mv_imed,
        "mvts": lambda t: (
            rho * (mean + first * rng.standard_normal(count.shape)) - second / rng.standard_gamma(shape)
        ).argmax(1),
        "mts": lambda t: (value + rho * first * rng.standard_normal(count.shape)).argmax(1),
        "vts": lambda t: (rho * mean - second / rng.standard_gamma(shape)).argmax(1),
        "risk-neutral-ts": lambda t: (mean + first * rng.standard_normal(count.shape)).argmax(1),
        "mv-lcb": lambda t: (value + (2 + rho) * np.sqrt(1.5 * np.log(t + 1)) * first).argmax(1),
        "mv-lcb-sani": lambda t: value.argmax(1),
        "uniform": lambda t: rng.integers(n_arms, size=runs),
        "epsilon-greedy": epsilon_greedy,
        "expexp": expexp,
        "bmvts": bmvts,
    }[agent]

    for t in range(horizon):
        arm = np.full(runs, t) if t < n_arms else choose(t)
        if agent == "bmvts":
            reward = rng.random(runs) < means[arm]
        else:
            reward = means[arm] + deviations[arm] * rng.standard_normal(runs)
        cell = rows + arm
        n, old = counts[cell] + 1, estimates[cell]
        new = old + (reward - old) / n
        total = sums[cell] + (reward - old) * (reward - new)
        counts[cell], estimates[cell], sums[cell] = n, new, total
        if agent in ("mts", "mv-lcb", "epsilon-greedy") or (agent == "expexp" and t < exploring):
            values[cell] = rho * new - total / n
        if agent in ("mvts", "mts", "risk-neutral-ts"):
            firsts[cell] = 1 / np.sqrt(n + 1)
        if agent in ("mvts", "vts"):
            shape.ravel()[cell], seconds[cell] = (1 + n) / 2, (1 + total) / 2
        if agent == "mv-lcb":
            firsts[cell] = 1 / np.sqrt(n)
        if agent == "mv-lcb-sani":
            values[cell] = rho * new - total / n + (5 + rho) * np.sqrt(np.log(horizon) / n)
        if agent == "bmvts":
            firsts[cell], seconds[cell] = 1 + n * new, 1 + n - n * new
    return count


def loop(means, variances, rho, horizon, seed=0):
    """The pulls of each arm."""
    rng = np.random.Generator(np.random.SFC64(seed))
    n_arms, deviations = len(means), np.sqrt(variances)
    count, mean, spread = np.zeros(n_arms), np.zeros(n_arms), np.ones(n_arms)
    shape, rate = np.full(n_arms, 0.5), np.full(n_arms, 0.5)
    for t in range(horizon):
        if t < n_arms:
            arm = t
        else:
            arm = (rho * (mean + spread * rng.standard_normal(n_arms)) - rate / rng.standard_gamma(shape)).argmax()
        n = count[arm] = count[arm] + 1
        deviation = means[arm] + deviations[arm] * rng.standard_normal() - mean[arm]
        mean[arm] += deviation / n
        shape[arm] += 0.5
        rate[arm] += (n - 1) / n * deviation * deviation / 2
        spread[arm] = (n + 1) ** -0.5
    return count
