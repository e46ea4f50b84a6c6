"""A rule: an agent's `score`, `choose` and `learn`, the numbers that it keeps, and the values that they ask for."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mv_bandit_gym.engine.draws import Draw
from mv_bandit_gym.engine.records import Arm, Fields

Hook = Callable[..., Any]

_ALWAYS = ("arms", "memory", "draw", "t", "last")
# What the engine gives to each hook that asks for it. Any other name is an attribute of the agent.
GIVEN = {"score": ("arm", *_ALWAYS), "choose": _ALWAYS, "learn": ("arm", "reward", *_ALWAYS)}


class Round(NamedTuple):
    """All that a hook can ask for in one round of one run."""

    arms: Sequence[Arm]
    memory: Any
    draw: Draw
    settings: tuple[float, ...]
    t: int
    last: int


@lru_cache(1024)
def parameters(hook: Hook) -> dict[str, bool]:
    """The names that a hook asks for, and whether it must have each."""
    found = inspect.signature(hook).parameters.values()
    return {p.name: p.default is p.empty for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class Rule:
    """Two rules are equal if the same code serves both. The values of their numbers do not come into that."""

    def __init__(
        self, name: str, hooks: dict[str, Hook], arm_fields: Fields, memory_fields: Fields, values: dict[str, Any]
    ) -> None:
        self.name, self.hooks, self.arm_fields, self.memory_fields = name, hooks, arm_fields, memory_fields
        # Numbers and arrays are handed to the code on each call. Anything else, such as None, is built into it.
        kinds = {key: kind for key, value in values.items() if (kind := _kind(value))}
        self.numbers = {key: values[key] for key in kinds}
        self.constants = {key: value for key, value in values.items() if key not in kinds}
        constants = tuple((key, _identity(value)) for key, value in self.constants.items())
        self._key = name, tuple(hooks.items()), arm_fields, memory_fields, tuple(kinds.items()), constants

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # The key is made afresh, since the ids in it mean nothing in another process.
        return Rule, (self.name, self.hooks, self.arm_fields, self.memory_fields, self.numbers | self.constants)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def asks(self, hook: str, names: Iterable[str]) -> bool:
        """Whether this hook asks for any of these names."""
        return hook in self.hooks and not parameters(self.hooks[hook]).keys().isdisjoint(names)

    def settings(self, floats: bool, writable: bool = False) -> tuple[Any, ...]:
        """The numbers, as a `Round` holds them. If `floats`, whole numbers are floats too."""

        def convert(value: Any) -> Any:
            if isinstance(value, np.ndarray):  # the lanes share it, so compiled code must not change it
                return value if writable else np.lib.stride_tricks.as_strided(value, writeable=False)
            kind = _kind(value)
            return np.float64(value) if kind is float or (kind is int and floats) else kind(value)

        return tuple(map(convert, self.numbers.values()))


def _kind(value: Any) -> Any:
    if isinstance(value, float | np.floating):
        return float
    if isinstance(value, bool | np.bool_):
        return bool
    if isinstance(value, int | np.integer):
        return int
    if type(value) is np.ndarray and value.flags.c_contiguous and value.dtype.kind in "bif":
        return value.dtype, value.ndim
    return None


def _identity(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value), *map(_identity, value)
    return (type(value), value) if isinstance(value, str | int | float) else id(value)


@lru_cache(256)
def callers(rule: Rule, floats: bool) -> SimpleNamespace:
    """For each hook, a function `(now, arm, reward)` that calls it with what it asks for.

    numba cannot pass arguments by a name that is looked up as it runs, so these few lines are written out as text.
    """
    sources = {name: f"now.{name}" for name in _ALWAYS} | {"arm": "arm", "reward": "reward"}
    sources |= {name: f"now.settings[{place}]" for place, name in enumerate(rule.numbers)}
    sources |= {name: f"constant_{name}" for name in rule.constants}
    if floats:
        sources["t"] = "float(now.t)"

    lines = []
    for name in GIVEN:
        asked = parameters(rule.hooks[name]) if name in rule.hooks else ()
        call = f"hook_{name}({', '.join(f'{key}={sources[key]}' for key in asked if key in sources)})"
        if name not in rule.hooks:
            call = "0.0" if name == "score" else "None"
        lines += [f"def {name}(now, arm, reward):", f"    return {call}"]

    space = {f"hook_{name}": hook for name, hook in rule.hooks.items()}
    space |= {f"constant_{name}": value for name, value in rule.constants.items()}
    exec(compile("\n".join(lines), f"<calls of {rule.name}>", "exec"), space)
    vars(space["score"])["is_score"] = True  # see `elementary`
    return SimpleNamespace(has_score="score" in rule.hooks, **{name: space[name] for name in GIVEN})
