"""The noise that the environments of a group of runs would draw, laid out by step and lane.

Nearly all arms take plain normal or uniform noise. Compiled code makes those very numbers in a third of NumPy's time.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from mv_bandit_gym.engine.caching import machine_code
from mv_bandit_gym.engine.native import record_at
from mv_bandit_gym.engine.records import layout
from mv_bandit_gym.engine.sampling import PCG_STATE, PcgDraw
from mv_bandit_gym.problem import streams
from mv_bandit_gym.problem.base import Arms

Rngs = Sequence[np.random.Generator]

_STATE = layout(PCG_STATE)
_idle = threading.local()  # generators to use again, since making one takes as long as a short run


def environment_rngs(seeds: Sequence[int]) -> Rngs:
    """The generator of each seed's environment. They are good until this thread's next call."""
    rngs = vars(_idle).setdefault("rngs", [])
    rngs.extend(streams.stream(0, "environment") for _ in range(len(seeds) - len(rngs)))
    for rng, seed in zip(rngs, seeds, strict=False):
        streams.restart(rng, seed, "environment")
    return rngs[: len(seeds)]


def filler(arms: Sequence[Arms], seeds: Sequence[int], rngs: Rngs | None) -> Callable[[np.ndarray], object]:
    """A function that fills an array with the next steps' noise. `rngs` is None if nothing has been drawn yet."""
    methods = {_plain_method(each) for each in {id(each): each for each in arms}.values()}
    if methods not in ({"random"}, {"standard_normal"}):
        return partial(_fill_in_python, arms, rngs or environment_rngs(seeds))
    if rngs is None:
        states = streams.environment_states(seeds)
    else:
        numbers = (rng.bit_generator.state["state"] for rng in rngs)
        states = np.array([(*divmod(each["state"], 2**64), *divmod(each["inc"], 2**64)) for each in numbers], np.uint64)
    return partial(_compiled_fill(), states, methods == {"standard_normal"})


def _plain_method(arms: Arms) -> str | None:
    """The generator's method, if all that the arms' `noise` does is to return what one call of it gives."""
    calls: list[tuple[str, int]] = []

    def call(method: str, size: int) -> object:
        calls.append((method, size))
        return calls

    spy: Any = SimpleNamespace(**{method: partial(call, method) for method in ("random", "standard_normal")})
    with suppress(Exception):  # it wants more of the generator, or does sums with the result
        if arms.noise(spy, streams.NOISE_BLOCK) is calls and [size for _, size in calls] == [streams.NOISE_BLOCK]:
            return calls[0][0]
    return None


def _fill_in_python(arms: Sequence[Arms], rngs: Rngs, noise: np.ndarray) -> None:
    for lane, (each, rng) in enumerate(zip(arms, rngs, strict=True)):
        for start in range(0, len(noise), streams.NOISE_BLOCK):
            block = noise[start : start + streams.NOISE_BLOCK, lane]
            block[:] = each.noise(rng, len(block))


def _fill(states: np.ndarray, normal: bool, noise: np.ndarray) -> int:
    for step in range(len(noise)):
        for lane in range(len(states)):
            draw: Any = PcgDraw(record_at(states, 32 * lane, _STATE), False)
            noise[step, lane] = draw._standard_normal() if normal else draw._random()
    return 0


@cache
def _compiled_fill() -> Callable[..., int]:
    return machine_code(_fill, (np.zeros((1, 4), np.uint64), True, np.zeros((1, 1))), release_gil=True)
