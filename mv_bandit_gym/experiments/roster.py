"""The agents of a comparison: from what a user lists to labels and builders."""

import functools
import hashlib
import inspect
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

from mv_bandit_gym import checks, registry
from mv_bandit_gym.agents import BY_NAME
from mv_bandit_gym.problem.arms import EmpiricalArms

DEFAULT = ("mts", "vts", "mvts", "mv-lcb", "mv-imed")
DEFAULT_FOR_DATA = ("mv-imed", "mvts", "uniform")


def roster(agents: Any, arms: Any) -> dict[str, Any]:
    """Each agent's label, and the callable that builds it."""
    if agents is None:
        agents = DEFAULT_FOR_DATA if isinstance(arms, EmpiricalArms) else DEFAULT
    if isinstance(agents, Mapping):
        pairs = [(str(label), agent) for label, agent in agents.items()]
    else:
        several = isinstance(agents, Iterable) and not isinstance(agents, str)
        pairs = [(label_of(agent), agent) for agent in (agents if several else [agents])]
    if not pairs:
        raise ValueError("agents is empty: list at least one, or leave it out for the default ones.")
    builders: dict[str, Any] = {}
    for label, agent in pairs:
        if label in builders:
            raise ValueError(f"agents has {label!r} twice: drop one, or pass a dict that gives each its own label.")
        builders[label] = _builder(agent)
    return builders


def _builder(agent: Any) -> Any:
    if isinstance(agent, str):
        name = checks.choice("agent", agent, [*BY_NAME, *registry.AGENTS])
        return BY_NAME.get(name) or registry.AGENTS[name]()
    if not callable(agent):
        raise ValueError(
            f"agents holds {checks.shown(agent)}: give a name, a class or a functools.partial of one, so that each run "
            "can build a new agent. For a stable-baselines3 model, give rl.from_model(model)."
        )
    if not hasattr(agent, "player") and _is_rl_code(agent):
        raise ValueError(
            f"agents holds {label_of(agent)}, which does not take an agent's (n_arms, rho, horizon=, seed=). If it "
            "maps observations to arms, give mvb.from_policy(it); if it learns on an env, give mvb.from_learner(it)."
        )
    return agent


def _is_rl_code(agent: Any) -> bool:
    """Whether this is no class, and cannot be called as an agent's constructor is."""
    if inspect.isclass(getattr(agent, "func", agent)):
        return False
    with suppress(ValueError):  # a compiled function may have no signature
        try:
            # A torch module takes any arguments, and hands them to its `forward`.
            inspect.signature(getattr(agent, "forward", agent)).bind(2, 1.0, horizon=1, seed=0)
        except TypeError:
            return True
    return False


def label_of(agent: Any) -> str:
    if isinstance(agent, str):
        return agent
    if isinstance(agent, functools.partial):
        keywords = ", ".join(f"{key}={checks.shown(value)}" for key, value in agent.keywords.items())
        return f"{label_of(agent.func)}({keywords})"
    built_in = [name for name, cls in BY_NAME.items() if cls is agent]
    return built_in[0] if built_in else getattr(agent, "__name__", type(agent).__name__)


def describe(builder: Any) -> Any:
    """What identifies an agent, as plain JSON values, so that `resume` cannot mix the runs of two."""
    if isinstance(builder, functools.partial):
        return {"agent": describe(builder.func), "arguments": _text((builder.args, builder.keywords))}
    if builder in BY_NAME.values():
        return label_of(builder)
    if hasattr(builder, "describe") and not isinstance(builder, type):
        return builder.describe()
    facts = {"name": label_of(builder)}
    if inspect.isfunction(builder):
        cells = [cell.cell_contents for cell in builder.__closure__ or ()]
        facts["arguments"] = _text((builder.__defaults__, builder.__kwdefaults__, cells))
    if inspect.isfunction(builder) or inspect.isclass(builder):  # as other callables may not be hashable
        facts |= _source(cast(Any, builder))
    return facts


@functools.lru_cache(64)
def _source(builder: Any) -> dict[str, str]:
    """Finding a class in its file takes longer than a small comparison does."""
    with suppress(OSError, TypeError):  # code that was typed in has no file
        return {"source_sha256": hashlib.sha256(inspect.getsource(builder).encode()).hexdigest()}
    return {}


def _text(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))
