"""Running a rule for one agent, a step at a time: compiled if it can be, and otherwise in Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mv_bandit_gym.engine.compiling import Kernel, kernel_for, runs_in_python
from mv_bandit_gym.engine.deciding import decide
from mv_bandit_gym.engine.draws import Draw
from mv_bandit_gym.engine.native import array_at, record_at
from mv_bandit_gym.engine.records import addresses, arm_layout, as_objects, layout
from mv_bandit_gym.engine.rules import Round, Rule, callers
from mv_bandit_gym.engine.sampling import STATE, CompiledDraw

_STATE = layout(STATE)
DECIDE = -1  # in place of the arm that has paid


class Stepper:
    """`step(t, last, untried, pending, arm, reward)` runs the rule's `learn`, or decides if the arm is `DECIDE`."""

    step: Callable[[int, int, int, int, int, float], int]

    def __init__(
        self, rule: Rule, arms: np.ndarray, memory: np.ndarray, rng: np.random.Generator, compiled: bool
    ) -> None:
        bits, places = rng.bit_generator, addresses(arms, arms.itemsize)
        spare = places.copy()
        self._alive = arms, places, spare, memory, bits  # compiled code has only their addresses
        if compiled and type(bits) is not np.random.SFC64:
            runs_in_python(rule.name, f"its rng is a {type(bits).__name__}, and compiled code draws from an SFC64")
            compiled = False
        self.kernel = kernel_for(rule, _template, 1) if compiled else Kernel(None, False, None)
        self.stale = self.kernel.source.changed if self.kernel.source and self.kernel.call else lambda: False
        if self.kernel.call:
            where = len(arms), *(array.ctypes.data for array in (places, spare, memory)), bits.ctypes.state_address
            self.step = partial(self.kernel.call, rule.settings(self.kernel.floats), *where)
        else:
            objects, (own,) = as_objects(arms, arm_layout(rule.arm_fields, 1, False)), as_objects(memory, memory.dtype)
            state = objects, own, Draw(rng), rule.settings(False, writable=True)
            self.step = partial(_step_in_python, callers(rule, False), state, objects.copy())


def _step(rule: Any, now: Round, spare: Any, untried: int, pending: int, arm: int, reward: float) -> int:
    if arm == DECIDE:
        return decide(rule, now, spare, untried, pending)
    rule.learn(now, now.arms[arm], reward)
    return arm


def _step_in_python(
    rule: Any, state: Any, spare: Any, t: int, last: int, untried: int, pending: int, arm: int, reward: float
) -> int:
    with np.errstate(all="ignore"):
        return _step(rule, Round._make((*state, t, last)), spare, untried, pending, arm, np.float64(reward))


def _template(rule: Any) -> tuple[Callable[..., int], tuple[Any, ...]]:
    def step(
        settings: Any,
        n_arms: int,
        arms: int,
        spare: int,
        memory: int,
        state: int,
        t: int,
        last: int,
        untried: int,
        pending: int,
        arm: int,
        reward: float,
    ) -> int:
        draw: Any = CompiledDraw(record_at(state, 0, _STATE), False)
        records = array_at(arms, n_arms, rule.arm_type)
        now = Round(records, record_at(memory, 0, rule.memory_type), draw, settings, t, last)
        return _step(rule, now, array_at(spare, n_arms, rule.arm_type), untried, pending, arm, reward)

    return step, (*[0] * 10, 0.0)
