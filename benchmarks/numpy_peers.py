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
    count, mean, _, value, first, second = tables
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

    def my_ts(t):
        variance = second / rng.standard_gamma(shape)
        return (rho * (mean + first * np.sqrt(variance) * rng.standard_normal(count.shape)) - variance).argmax(1)

    def moss(t):
        return (value + np.sqrt(np.maximum(np.log((t + 1) / n_arms) - second, 0)) * first).argmax(1)

    choose = {
        "MyTS": my_ts,
        "Moss": moss,
        "Bernstein": lambda t: (value + np.sqrt(2 * np.log(t + 1)) * first + 3 * np.log(t + 1) * second).argmax(1),
        "Recent": lambda t: (value + np.sqrt(2 * np.log(t + 1)) * first).argmax(1),
        "greedy": lambda t: value.argmax(1),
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
        if agent in ("mts", "mv-lcb", "epsilon-greedy", "greedy", "Moss", "Bernstein") or (
            agent == "expexp" and t < exploring
        ):
            values[cell] = rho * new - total / n
        if agent in ("mvts", "mts", "risk-neutral-ts", "MyTS"):
            firsts[cell] = 1 / np.sqrt(n + 1)
        if agent in ("mvts", "vts", "MyTS"):
            shape.ravel()[cell], seconds[cell] = (1 + n) / 2, (1 + total) / 2
        if agent in ("mv-lcb", "Moss", "Recent"):
            firsts[cell] = 1 / np.sqrt(n)
        if agent == "Moss":
            seconds[cell] = np.log(n)
        if agent == "Bernstein":
            firsts[cell], seconds[cell] = np.sqrt(total) / n, 1 / n
        if agent == "Recent":
            seconds[cell] = recent = seconds[cell] + (reward - seconds[cell]) * np.maximum(1 / n, 0.01)
            values[cell] = rho * recent - total / n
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
