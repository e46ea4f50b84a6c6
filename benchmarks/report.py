"""Measure how often `report`'s 95% interval holds the truth, and whether its `chance_best` comes true.

python benchmarks/report.py [coverage] [calibration] [agents]
"""

import sys
from typing import NamedTuple

import numpy as np
from tables import table

from mv_bandit_gym.agents import MVIMED, MVTS
from mv_bandit_gym.problem.inference import chance_best, interval, summarise

rng = np.random.default_rng(0)


class Arm(NamedTuple):
    draw: object  # a function from a number of rewards to the rewards
    mean: float
    variance: float

    def value(self, rho):
        return rho * self.mean - self.variance


def gaussian(mean=0.0, variance=1.0):
    return Arm(lambda size: rng.normal(mean, variance**0.5, size), mean, variance)


def student(mean=0.0, variance=1.0):
    return Arm(lambda size: mean + (variance / 2) ** 0.5 * rng.standard_t(4, size), mean, variance)


def exponential(mean=1.0):
    return Arm(lambda size: rng.exponential(mean, size), mean, mean**2)


def bernoulli(chance):
    return Arm(lambda size: 1.0 * (rng.random(size) < chance), chance, chance * (1 - chance))


def constant(value):
    return Arm(lambda size: np.full(size, value), value, 0.0)


def revenue(buy=0.03, basket=60.0, sigma=0.8):
    def draw(size):
        rewards = np.zeros(size)
        buyers = rng.random(size) < buy
        rewards[buyers] = rng.lognormal(np.log(basket) - sigma**2 / 2, sigma, buyers.sum())
        return rewards

    return Arm(draw, buy * basket, buy * basket**2 * np.exp(sigma**2) - (buy * basket) ** 2)


def lognormal(mean, sigma):
    return revenue(1.0, mean, sigma)


def stars(chances):
    values = np.arange(1.0, 6.0)
    return Arm(
        lambda size: rng.choice(values, size, p=chances), values @ chances, np.cov(values, aweights=chances, ddof=0)
    )


def rare_losses(mean=1.0, chance=0.01, loss=20.0):
    def draw(size):
        return rng.normal(mean, 1, size) - loss * (rng.random(size) < chance)

    return Arm(draw, mean - loss * chance, 1 + loss**2 * chance * (1 - chance))


# An arm, and the values of ρ at which to try it. The method was tuned on the first three.
SINGLE = {
    "Gaussian": (gaussian(), [0, 1, 100]),
    "Student's t, 4 degrees of freedom": (student(), [0, 1, 100]),
    "3% buy, for lognormal sums": (revenue(), [30, 300, 30_000]),
    "10% buy, for wilder sums (σ = 1.2)": (revenue(0.1, 60, 1.2), [30, 300, 30_000]),
    "Exponential": (exponential(), [0, 1, 100]),
    "1 with chance 0.3": (bernoulli(0.3), [0, 1, 100]),
    "1 with chance 0.01": (bernoulli(0.01), [0, 1, 100]),
    "Gaussian, and a loss of 20 σ with chance 0.01": (rare_losses(), [0, 1, 100]),
}

# ρ, and a function that draws one arm of a test. The last two had no part in choosing the method's constants.
between = rng.uniform
FAMILIES = {
    "Gaussian": (1, lambda: gaussian(between(0, 1), between(0.05, 1))),
    "Gaussian, variances from 0.01 to 10": (1, lambda: gaussian(rng.normal(), 10 ** between(-2, 1))),
    "Student's t": (1, lambda: student(between(0, 1), between(0.05, 1))),
    "1% to 5% buy, ρ = 30": (30, lambda: revenue(between(0.01, 0.05), between(40, 80))),
    "1% to 5% buy, ρ = 1,000": (1000, lambda: revenue(between(0.01, 0.05), between(40, 80))),
    "1 with chance 0.2% to 3%": (2, lambda: bernoulli(between(0.002, 0.03))),
    "Rare losses": (3, lambda: rare_losses(between(0, 1), between(0, 0.02))),
    "Constants among coins": (2, lambda: constant(between(0, 0.2)) if between() < 0.4 else bernoulli(between(0, 0.3))),
    "Lognormal, σ from 0.3 to 1": (5, lambda: lognormal(between(1, 1.5), between(0.3, 1))),
    "Ratings of 1 to 5 stars": (2, lambda: stars(rng.dirichlet([1, 1, 2, 4, 6]))),
}
BINS = [0, 0.1, 0.4, 0.7, 0.9, 0.99, np.inf]
BIN_NAMES = "Under 10%", "10–40%", "40–70%", "70–90%", "90–99%", "Over 99%"


def covered(low, high, truth):
    """How often an interval that is given holds the truth, and how often one is given."""
    given = ~np.isnan(low)
    return ((low <= truth) & (truth <= high)).sum() / max(given.sum(), 1), given.mean()


def coverage_cell(arm, rhos, pulls):
    samples = min(50_000, max(2000, 10_000_000 // pulls))
    arms = np.concatenate([summarise(arm.draw((100, pulls))) for _ in range(samples // 100)])
    held, given = min(covered(*interval(arms, rho, 0.95), arm.value(rho)) for rho in rhos)
    return f"{held:.1%} ({given:.{0 if given > 0.01 else 1}%})" if given * samples >= 50 else "none"


def coverage():
    print("\nThe least coverage over three values of ρ, and in brackets how often an interval is given")
    sizes = 10, 30, 100, 500, 2000, 20_000
    rows = ([name, *(coverage_cell(*case, pulls) for pulls in sizes)] for name, case in SINGLE.items())
    table(["Rewards", *(f"{pulls:,}" for pulls in sizes)], rows)


def calibration_row(rho, new_arm, tests=3000):
    chances, values = [], []
    for _ in range(tests):
        arms, pulls = [new_arm() for _ in range(rng.integers(2, 6))], round(10 ** between(1, 3.7))
        chances.append(chance_best(summarise(arm.draw(pulls) for arm in arms), rho))
        values.append([arm.value(rho) for arm in arms])
    return came_true(chances, values)


def came_true(chances, values):
    """For each bin of stated chances, their mean and how often such an arm was the best."""
    best = np.concatenate([np.equal(row, max(row)) for row in values])
    chances = np.concatenate(chances)
    members = [np.digitize(chances, BINS[1:]) == place for place in range(len(BIN_NAMES))]
    return [f"{100 * chances[m].mean():.0f} → {100 * best[m].mean():.0f}" if m.sum() >= 30 else "" for m in members]


def calibration():
    print("\nThe mean stated chance → how often it came true, in %, with 2 to 5 arms of 10 to 5,000 rewards each")
    table(["Arms", *BIN_NAMES], ([name, *calibration_row(*family)] for name, family in FAMILIES.items()))


def agent_row(cls, rho, new_arm, tests=600):
    """Tests that an agent runs in 20 batches, each reported on after the last."""
    chances, values, lows, highs = [], [], [], []
    for seed in range(tests):
        arms, batch = [new_arm() for _ in range(rng.integers(2, 6))], round(10 ** between(1, 2.7))
        agent = cls(len(arms), rho, horizon=20 * batch, seed=seed)
        for _ in range(20):
            for place, pulls in agent.allocate(batch).items():
                agent.update(place, arms[place].draw(pulls))
        report = agent.report()
        values.append([arm.value(rho) for arm in arms])
        for kept, column in (chances, "chance_best"), (lows, "low"), (highs, "high"):
            kept.append(report[column].to_numpy())
    held, given = covered(*map(np.concatenate, (lows, highs, values)))
    return [f"{held:.1%} ({given:.0%})", *came_true(chances, values)]


def agents():
    for cls in MVIMED, MVTS:
        print(f"\nThe same when {cls.__name__} shares out 200 to 10,000 pulls, in 20 batches")
        table(["Arms", "Coverage", *BIN_NAMES], ([name, *agent_row(cls, *family)] for name, family in FAMILIES.items()))


if __name__ == "__main__":
    parts = {"coverage": coverage, "calibration": calibration, "agents": agents}
    for name in sys.argv[1:] or parts:
        rng.bit_generator.state = np.random.PCG64(0).state  # so that a part gives the same figures when run alone
        parts[name]()
