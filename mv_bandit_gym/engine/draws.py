"""The random draws that a rule can make. Python and compiled code run these same methods."""

import math

import numpy as np


class Draw:
    """The `draw` of a rule. Parameters that describe no distribution give NaN."""

    # Vector code first tries each draw the quick way, which has no branch and is right about 98 times in 100.
    # Where it is not, the draw calls `_redo_unless(False)`, and that lane's score is worked out again in full.
    quick = False

    def __init__(self, rng: np.random.Generator) -> None:
        self._standard_normal, self._random = rng.standard_normal, rng.random

    def _redo_unless(self, right: bool) -> None:
        """Only vector code calls this, and it has its own."""

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return np.float64(low + (high - low) * self._random())

    def integer(self, count: int) -> int:
        """One of 0, 1, ..., count − 1, each as likely."""
        return int(self._random() * count)

    def normal(self, mean: float = 0.0, variance: float = 1.0) -> float:
        return mean + math.sqrt(variance if variance >= 0 else math.nan) * self._standard_normal()

    def gamma(self, shape: float, rate: float = 1.0) -> float:
        """Marsaglia and Tsang's method (2000), with a squeeze that tightens as the shape grows."""
        valid = (shape > 0) & (shape < math.inf) & (rate >= 0)
        if not (self.quick or valid):
            return math.nan
        d = shape + (shape < 1) - 1 / 3  # the method needs a shape of 1 or more; the last lines bring it back down
        while True:
            z = self._standard_normal()
            root = 1 + z * (1 / math.sqrt(9 * d))
            if root <= 0 and not self.quick:
                continue
            cube, level = root * root * root, self._random()
            squeezed = (1 - level) * (108 * d * min(root, 1.0)) > (z * z) * (z * z)
            if self.quick:
                self._redo_unless(squeezed & valid & (shape >= 1))
                return d * abs(cube) / rate
            if squeezed or level == 0 or math.log(level) < z * z / 2 + d * (1 - cube + math.log(cube)):
                break
        if shape < 1:
            cube *= self._random() ** (1 / shape)
        return d * cube / rate

    def beta(self, a: float, b: float) -> float:
        first, second = self.gamma(a, 1.0), self.gamma(b, 1.0)
        if not self.quick and first + second == 0:  # both underflowed, as they can with shapes near 0
            return np.float64(self._random() * (a + b) < a)
        return first / (first + second)
