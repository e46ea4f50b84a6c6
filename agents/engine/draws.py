"""Where a Thompson score gets its randomness: straight from a generator, or from a point that `sampling` picks."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from numba import types
from numba.extending import overload_method

from mv_bandit_gym.agents.engine.choosing import Generator
from mv_bandit_gym.jit import INLINE_OPTIONS, inlined

LEAST_ACCEPTANCE = 0.95
PROBE, USUAL, TAIL = 0, 1, 2  # what a point is for: to measure the score, or as one of two kinds of proposal


class Draw(Protocol):
    def normal(self, mean: float, variance: float) -> float: ...
    def gamma(self, shape: float, rate: float) -> float: ...
    def beta(self, a: float, b: float) -> float: ...


class Direct(NamedTuple):
    rng: Generator

    def normal(self, mean: float, variance: float) -> float:
        return self.rng.normal(mean, math.sqrt(variance))

    def gamma(self, shape: float, rate: float) -> float:
        return self.rng.standard_gamma(shape) / rate

    def beta(self, a: float, b: float) -> float:
        return self.rng.beta(a, b)


class Point(NamedTuple):
    """Two standard normals, which stand behind a normal (x), a gamma (y), one of each, or a beta (both).

    A gamma comes from its normal by the method of Marsaglia and Tsang (2000). That method may reject the normal.
    The draw, and so the score, is then NaN, and the caller tries another point.
    """

    x: float
    y: float
    purpose: int
    rng: Generator

    def normal(self, mean: float, variance: float) -> float:
        return mean + math.sqrt(variance) * self.x

    def gamma(self, shape: float, rate: float) -> float:
        return _gamma(self, self.y, shape) * (1 / rate)

    def beta(self, a: float, b: float) -> float:
        first = _gamma(self, self.x, a)
        return first / (first + _gamma(self, self.y, b))


@inlined
def _gamma(point: Point, z: float, shape: float) -> float:
    """With d = shape − ⅓, the method maps z to d(1 + z/√(9d))³, and keeps that with a probability a(z).

    The mean of a(z) is A = Γ(shape)·eᵈ / (d^(shape−½)·√(2π)), at least 0.95 for a shape of 1 or more, and a kept z
    has the density φ(z)a(z)/A. A tail proposal gets no second try, so it is kept with probability 0.95·a(z)/A.
    """
    d = shape - 1 / 3
    root = max(1 + z * (1 / math.sqrt(9 * d)), 0.0)
    value = d * root * root * root
    if point.purpose == PROBE:
        return value
    level = point.rng.random() / (LEAST_ACCEPTANCE if point.purpose == TAIL else 1.0)
    # ln a(z) ≥ −z⁴ / (108·d·min(root, 1)), which nearly always saves the logarithms.
    if (1 - level) * (108 * d * min(root, 1.0)) > (z * z) * (z * z):
        return value
    if value == 0:
        return math.nan
    log_odds = z * z / 2 + d - value + 3 * d * math.log(root)
    if point.purpose == TAIL:
        log_odds -= math.lgamma(shape) + d - (shape - 0.5) * math.log(d) - math.log(2 * math.pi) / 2
    return value if level < math.exp(log_odds) else math.nan


def _compile_method(method: Callable[..., float]) -> None:
    def select(self: Any, *args: Any, **keywords: Any) -> Any:
        return method if self.instance_class is Point else None

    select.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, method.__name__, jit_options=INLINE_OPTIONS, strict=False)(select)


for _method in Point.normal, Point.gamma, Point.beta:
    _compile_method(_method)
