"""Arms and families as users write them."""

import math

import numpy as np
from scipy import stats

import mv_bandit_gym as mvb


class Crashes(mvb.Arms):
    """A steady gain, or now and then a loss of 10. Its `if` does not work on arrays."""

    def __init__(self, gains, chances):
        gains, chances = np.array(gains), np.array(chances)
        super().__init__(gains - (10 + gains) * chances, (10 + gains) ** 2 * chances * (1 - chances))
        self.table = gains, chances

    @staticmethod
    def pay(table, arm, noise):
        gains, chances = table
        return -10.0 if noise < chances[arm] else gains[arm]


class Waits(mvb.Arms):
    """Exponential rewards. It works on arrays, but not all of its table has an entry for each arm."""

    def __init__(self, scales, bonus):
        scales = np.array(scales)
        super().__init__(scales + bonus * np.arange(len(scales)), scales**2)
        self.table = scales, [0, 0, bonus]

    @staticmethod
    def pay(table, arm, noise):
        scales, bonuses = table
        return bonuses[-1] * arm - scales[arm] * np.log1p(-noise)


class Wholesale(mvb.Arms):
    """Uniform rewards, from a `pay` that does arithmetic on a whole column and calls its methods."""

    def __init__(self, halves):
        halves = np.array(halves, float)
        super().__init__(halves + halves.max(), halves**2 / 3)
        self.table = (halves,)

    @staticmethod
    def pay(table, arm, noise):
        return (2 * table[0])[arm] * noise + table[0].max()


class Summed(mvb.Arms):
    """On arrays its `pay` raises nothing, but adds up all the pulls."""

    def __init__(self):
        super().__init__([0.5, 1.5, 2.5], [1 / 12] * 3)

    @staticmethod
    def pay(table, arm, noise):
        return np.sum([arm, noise])


class Pareto(mvb.Arms):
    def __init__(self, index, variance=None):
        super().__init__([index / (index - 1)], [variance or index / (index - 1) ** 2 / (index - 2)])
        self.table = ([-1 / index],)

    @staticmethod
    def pay(table, arm, noise):
        return math.pow(1 - noise, table[0][arm])


class OneOf(mvb.ArmFamily):
    def __init__(self, *sets):
        super().__init__(sets[0].n_arms)
        self.sets = sets

    def draw(self, rng):
        return self.sets[rng.integers(len(self.sets))]


class RandomWaits(mvb.ArmFamily):
    def draw(self, rng):
        return Waits(rng.uniform(1, 2, self.n_arms), rng.random())


SCIPY = [stats.t(3, 0.5, 0.3), stats.poisson(300, loc=-299), stats.beta(2, 5)]
MIXED = OneOf(
    mvb.GaussianArms([1, 2, 3], [1, 1, 4]),
    mvb.GaussianArms([5, 2, 3], [1, 0, 4]),
    mvb.EmpiricalArms([[1, 5], [2], [0, 3, 9]]),
    mvb.EmpiricalArms([[1], [2, 7, 7], [0, 3]]),
    mvb.DistributionArms(SCIPY),
    mvb.DistributionArms(SCIPY[::-1]),
    Crashes([1, 2, 3], [0, 0.1, 0.3]),
)
