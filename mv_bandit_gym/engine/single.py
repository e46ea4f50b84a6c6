"""Running a rule for one agent, a step at a time: compiled if it can be, and otherwise in Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mv_bandit_gym.engine.compiling import Kernel, kernel_for, runs_in_python
from mv_bandit_gym.engine.deciding import decide
from mv_bandit_gym.engine.draws import Draw
from mv_bandit_gym.engine.native import array_at, record_at
from mv_bandit_gym.engine.records import TALLY, addresses, arm_layout, as_objects, layout
from mv_bandit_gym.engine.rules import Round, Rule, callers
from mv_bandit_gym.engine.sampling import STATE, CompiledDraw

# What a step is asked to do, unless it is given the arm that has paid.
CHOOSE = -1
SUGGEST = -2  # choose, but leave it to the caller to count the choice as pending

_STATE, _TALLY = layout(STATE), layout(TALLY)
_PLACES = layout(tuple((name, int, 0) for name in ("n_arms", "arms", "spare", "memory", "tally", "generator")))


class Stepper:
    """`step(arm, reward)` runs the rule's `learn`. With `CHOOSE` or `SUGGEST` for the arm, it decides."""

    step: Callable[[int, float], int]

    def __init__(
        self,
        rule: Rule,
        arms: np.ndarray,
        memory: np.ndarray,
        tally: np.ndarray,
        rng: np.random.Generator,
        compiled: bool,
    ) -> None:
        bits = rng.bit_generator
        if compiled and type(bits) is not np.random.SFC64:
            runs_in_python(rule.name, f"its rng is a {type(bits).__name__}, and compiled code draws from an SFC64")
            compiled = False
        self.kernel = kernel_for(rule, _template, 1) if compiled else Kernel(None, False, None)
        self.stale = self.kernel.source.changed if self.kernel.source and self.kernel.call else lambda: False
        if self.kernel.call:
            listed = addresses(arms, arms.itemsize)
            arrays = listed, listed.copy(), memory, tally
            places = np.array([len(arms), *(array.ctypes.data for array in arrays), bits.ctypes.state_address])
            self._alive = arms, arrays, places, bits  # compiled code has only their addresses
            self.step = partial(self.kernel.call, rule.settings(self.kernel.floats), places.ctypes.data)
        else:
            objects = as_objects(arms, arm_layout(rule.arm_fields, 1, False))
            (own,), (totals,) = as_objects(memory, memory.dtype), as_objects(tally, tally.dtype)
            known = tuple(objects), own, Draw(rng), rule.settings(False, writable=True)
            self.step = partial(_step_in_python, callers(rule, False), known, objects.copy(), totals)


def _step(rule: Any, now: Round, spare: Any, tally: Any, arm: int, reward: float) -> int:
    if arm >= 0:
        rule.learn(now, now.arms[arm], reward)
        return arm
    choice = decide(rule, now, spare, tally.untried, tally.pending)
    if arm == CHOOSE and choice >= 0:
        now.arms[choice].pending += 1
        tally.pending += 1
        tally.last = choice
    return choice


def _step_in_python(rule: Any, known: Any, spare: Any, tally: Any, arm: int, reward: float) -> int:
    with np.errstate(all="ignore"):
        return _step(rule, Round._make((*known, tally.rewards + 1, tally.last)), spare, tally, arm, np.float64(reward))


def _template(rule: Any) -> tuple[Callable[..., int], tuple[Any, ...]]:
    def step(settings: Any, address: int, arm: int, reward: float) -> int:
        places = record_at(address, 0, _PLACES)
        arms = array_at(places.arms, places.n_arms, rule.arm_type)
        memory, tally = record_at(places.memory, 0, rule.memory_type), record_at(places.tally, 0, _TALLY)
        draw: Any = CompiledDraw(record_at(places.generator, 0, _STATE), False)
        now = Round(arms, memory, draw, settings, tally.rewards + 1, tally.last)
        return _step(rule, now, array_at(places.spare, places.n_arms, rule.arm_type), tally, arm, reward)

    return step, (0, 0, 0.0)
