"""From a rule to machine code, or else to one line that says why it runs in Python."""

import logging
import multiprocessing
import re
import threading
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numba

from mv_bandit_gym.engine.caching import machine_code
from mv_bandit_gym.engine.freezing import Frozen, Uncompilable
from mv_bandit_gym.engine.records import arm_layout, layout
from mv_bandit_gym.engine.rules import Rule, callers

# Given a rule's frozen functions and facts, this returns the function to compile and examples of its other arguments.
Template = Callable[[Any], tuple[Callable[..., int], tuple[Any, ...]]]

_compiling = threading.RLock()


class Kernel(NamedTuple):
    call: Callable[..., int] | None  # takes `rule.settings(floats)` first; None if the rule runs in Python
    floats: bool
    source: Frozen | None  # what it was made from, which knows whether any of that has changed since


def kernel_for(rule: Rule, template: Template, lanes: int, **more: Any) -> Kernel:
    """A template compiled for a rule, as the rule's code and globals now stand. `more` joins the rule's functions."""
    if numba.config.DISABLE_JIT:
        return Kernel(None, False, None)
    with _compiling:
        slot = _slot(rule, template, *more.values())
        if not slot or (slot[0].source and slot[0].source.changed()):
            slot[:] = [_compile(rule, template, lanes, more)]
        return slot[0]


@lru_cache(256)
def _slot(*key: Any) -> list[Kernel]:
    return []


def _compile(rule: Rule, template: Template, lanes: int, more: dict[str, Any]) -> Kernel:
    watched = None
    # Counts are floats, since whole numbers overflow in numba and their negative powers are 0. A rule that cannot be
    # compiled that way, because it indexes or loops by a count, gets whole numbers.
    for floats in True, False:
        try:
            watched = Frozen((*rule.hooks.values(), *rule.constants.values(), *more.values()))
            frozen = Frozen(SimpleNamespace(**vars(callers(rule, floats)), **_facts(rule, lanes, floats), **more))
            function, examples = template(frozen.value)
            return Kernel(machine_code(function, (rule.settings(floats), *examples), lanes > 1), floats, watched)
        except Exception as error:  # numba's own have no common base
            reason = _reason(error)
    runs_in_python(rule.name, reason)
    return Kernel(None, False, watched)


def _facts(rule: Rule, lanes: int, floats: bool) -> dict[str, Any]:
    """What the templates need to know of a rule."""
    operations = {name: " ".join(Frozen(hook).operations) for name, hook in rule.hooks.items()}
    writes = {name: "STORE_ATTR" in operations[name] for name in rule.hooks}
    pure = "score" in rule.hooks and not writes["score"]
    by_own_arm = pure and not rule.asks("score", ["arms", "memory", "draw", "t", "last"])
    return {
        "arm_type": arm_layout(rule.arm_fields, lanes, floats),
        "arm_size": arm_layout(rule.arm_fields, lanes, floats).itemsize,
        "memory_type": layout(rule.memory_fields, lanes),
        "score_draws": rule.asks("score", ["draw"]),
        "score_is_pure": pure,  # so working it out twice does no harm
        # With no loop, index or `raise`, it can be worked out even where it makes no sense, which suits vector code.
        "score_is_harmless": pure and not re.search("BACKWARD|FOR_ITER|SUBSCR|RAISE", operations["score"]),
        "score_is_steady": by_own_arm and not writes.get("choose") and not rule.asks("learn", ["arms"]),
    }


def _reason(error: Exception) -> str:
    if isinstance(error, Uncompilable):
        return str(error)
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    lines = [line.strip(" >") for line in text.splitlines() if line.strip() and not line.startswith(("Failed in", "-"))]
    places = re.findall(r'File "([^"<]+)", line (\d+)', text)
    own = [
        f" ({Path(file).name}, line {line})" for file, line in places if not {"numba", "engine"} & {*Path(file).parts}
    ]
    return f'numba says "{lines[0] if lines else type(error).__name__}"{own[0] if own else ""}'


@cache
def runs_in_python(name: str, reason: str) -> None:
    """Say so once, and not again in each worker."""
    if multiprocessing.parent_process() is None:
        logging.getLogger("mv_bandit_gym").warning("%s runs in Python, and so more slowly: %s.", name, reason)
