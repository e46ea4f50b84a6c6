"""`Draw` for compiled code. It makes the very numbers that NumPy's generators would, in vector instructions."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import overload_method

from mv_bandit_gym.engine.draws import Draw
from mv_bandit_gym.engine.native import EDGES, HEIGHTS, ONE_OVER_TAIL, TAIL, WIDTHS, high_product, options
from mv_bandit_gym.engine.records import Fields

# The generator's four words, in NumPy's order, and whether a quick draw has gone wrong.
STATE: Fields = tuple((name, np.uint64, 0) for name in ("a", "b", "c", "counter", "redo"))
PCG_STATE: Fields = tuple((name, np.uint64, 0) for name in ("high", "low", "step_high", "step_low"))
_PCG_FACTOR = np.uint64(0xDA942042E4DD58B5)

# Looking up a table is the slowest part of a quick draw, so one lookup gives both of a layer's numbers. All widths
# start with the same nine bits, and here those bits hold the top of the layer's edge instead.
_SHARED_BITS = int(WIDTHS.view(np.int64)[0]) >> 55 << 55
_PACKED = (WIDTHS.view(np.int64) - _SHARED_BITS | EDGES >> 43 << 55).view(np.uint64)


class CompiledDraw(NamedTuple):
    """An agent's draws, from NumPy's SFC64."""

    state: Any
    quick: bool


class PcgDraw(NamedTuple):
    """An environment's draws, from NumPy's PCG64DXSM. They are never quick."""

    state: Any
    quick: bool


def _sfc_word(self: Any) -> np.uint64:
    """Chris Doty-Humphrey's Small Fast Chaotic generator."""
    state = self.state
    b, c = state.b, state.c
    word = state.a + b + state.counter
    state.a, state.b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
    state.c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
    state.counter += np.uint64(1)
    return word


def _pcg_word(self: Any) -> np.uint64:
    """Melissa O'Neill's permuted congruential generator, whose state has 128 bits."""
    state = self.state
    high, low = state.high, state.low
    state.low = low * _PCG_FACTOR + state.step_low
    carry = np.uint64(state.low < state.step_low)
    state.high = high * _PCG_FACTOR + high_product(low, _PCG_FACTOR) + state.step_high + carry
    high = (high ^ (high >> np.uint64(32))) * _PCG_FACTOR
    return (high ^ (high >> np.uint64(48))) * (low | np.uint64(1))


def _random(self: Any) -> float:
    """The word's top 53 bits, as a fraction."""
    word = self._word()
    return _as_float(word >> np.uint64(12)) * 2.0**-52 + (2.0**-53 if word & np.uint64(2048) else 0.0)


@numba.njit(**options(allocates=False))
def _as_float(whole: np.uint64) -> float:
    """For numbers under 2⁵². Before AVX-512 there is no vector instruction for this, so it is done with their bits."""
    return float(np.int64(np.int64(whole) | 0x433 << 52).view(np.float64) - 2.0**52)


def _redo_unless(self: Any, right: bool) -> None:
    self.state.redo |= np.uint64(not right)


def _standard_normal(self: Any) -> float:
    """Marsaglia and Tsang's ziggurat, with NumPy's tables and its use of each word's bits."""
    word = self._word()
    layer, size = word & np.uint64(255), np.int64(word >> np.uint64(9)) & (2**52 - 1)
    packed = _PACKED[layer]
    x = _as_float(size) * np.int64(np.int64(packed) & (2**55 - 1) | _SHARED_BITS).view(np.float64)
    x = -x if word & np.uint64(256) else x
    inside = size >> 43 < np.int64(packed >> np.uint64(55))
    if self.quick:
        self._redo_unless(inside)
        return x
    return x if inside else _at_the_edge(self, word)


@numba.njit(**options(allocates=False))
def _at_the_edge(draw: Any, word: np.uint64) -> float:
    """The rest of the ziggurat, for a word whose point may lie outside the curve."""
    while True:
        layer, size = np.int64(word) & 255, np.int64(word >> np.uint64(9)) & (2**52 - 1)
        x = -(size * WIDTHS[layer]) if word & np.uint64(256) else size * WIDTHS[layer]
        if size < EDGES[layer]:
            return x
        while layer == 0:
            beyond = -ONE_OVER_TAIL * math.log1p(-draw._random())
            if -2 * math.log1p(-draw._random()) > beyond * beyond:
                return -(TAIL + beyond) if size & 256 else TAIL + beyond
        if (HEIGHTS[layer - 1] - HEIGHTS[layer]) * draw._random() + HEIGHTS[layer] < math.exp(-0.5 * x * x):
            return x
        word = draw._word()


def _never(self: Any, right: bool) -> None:
    pass


def _add_method(name: str, for_agents: Callable[..., Any], for_environments: Callable[..., Any] | None = None) -> None:
    def select(self: Any, *args: Any, **keywords: Any) -> Callable[..., Any] | None:
        return {CompiledDraw: for_agents, PcgDraw: for_environments or for_agents}.get(self.instance_class)

    select.__signature__ = inspect.signature(for_agents)  # type: ignore[attr-defined]
    overload_method(numba.types.BaseNamedTuple, name, jit_options=options(allocates=False), strict=False)(select)


_add_method("_word", _sfc_word, _pcg_word)
_add_method("_redo_unless", _redo_unless, _never)
_add_method("_random", _random)
_add_method("_standard_normal", _standard_normal)
for _name in "uniform", "integer", "normal", "gamma", "beta":
    _add_method(_name, getattr(Draw, _name))
