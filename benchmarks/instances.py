"""The families of instances on which agents are judged."""

import numpy as np

from mv_bandit_gym import BernoulliArms, GaussianArms

PAPER_RHOS = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000
RHOS = 0.1, 1, 10


class StudentArms(GaussianArms):
    """The given means and variances, with Student-t noise of 5 degrees of freedom."""

    @staticmethod
    def noise(rng, size):
        return rng.standard_t(5.0, size) * 0.6**0.5


class ExponentialArms(GaussianArms):
    """The given means and variances, with exponential noise."""

    @staticmethod
    def noise(rng, size):
        return rng.standard_exponential(size) - 1


KINDS = {
    "gaussian": GaussianArms,
    "student-t": StudentArms,
    "exponential": ExponentialArms,
    "bernoulli": lambda means, variances: BernoulliArms(means),
}


def random_arms(kind, count, seed):
    """Sets of 3 to 20 arms, with means in (0, 1) and variances in (0.05, 1)."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    sizes = rng.integers(3, 21, count)
    return [KINDS[kind](rng.uniform(0, 1, size), rng.uniform(0.05, 1, size)) for size in sizes]
