"""Keeping an agent in a JSON file between processes. `docs/live.md` describes the format."""

import hashlib
import json
import pickle
from typing import Any

import numpy as np

from mv_bandit_gym.agents.episodes import EpisodeGuard
from mv_bandit_gym.files import PathLike, write_json

FORMAT_VERSION = 2
_DERIVED = ("_count", "index", "_score", "_unused")  # fields that are not saved
_IN_THE_FILE = ("n_arms", "rho", "horizon", "rng", "_books", "_guard")


def checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def save(agent: Any, path: PathLike) -> None:
    with agent._books.lock:
        content = describe(agent)
        _refuse_to_lose_anything(agent, content)
    write_json(path, "agent", FORMAT_VERSION, content | {"sha256": checksum(content)})


def describe(agent: Any) -> dict[str, Any]:
    """An agent as plain JSON values."""
    books, guard = agent._books, agent._guard
    properties = {name for name in agent._keywords if isinstance(getattr(type(agent), name, None), property)}
    keywords = {name: _plain(getattr(agent, name, None)) for name in agent._keywords if name not in properties}
    return {
        "class": type(agent).__name__,
        "module": type(agent).__module__,
        "n_arms": agent.n_arms,
        "rho": agent.rho,
        "horizon": agent.horizon,
        "keywords": {name: value for name, value in keywords.items() if _survives_json(value)},
        "episode": guard and {"last_round": guard.last_round, "acts": guard.acts},
        "arms": _columns(books.arms),
        "memory": _columns(books.memory),
        "last": books.last,
        "rng": json.loads(json.dumps(agent.rng.bit_generator.state, default=np.ndarray.tolist)),
    }


def rebuild(cls: Any, content: dict[str, Any]) -> Any:
    """The agent that `describe` was given. Numbers that it did not yet keep have their starting values."""
    agent = cls(content["n_arms"], content["rho"], horizon=content["horizon"], **content["keywords"])
    books = agent._books
    for records, columns in (books.arms, content["arms"]), (books.memory, content["memory"]):
        for name, values in columns.items():
            if name not in records.dtype.names:
                raise ValueError(f"The saved agent keeps a number called {name!r}, which {cls.__name__} now lacks.")
            records[name] = values
    books.last = content["last"]
    books.recount()
    bits = {each.__name__: each for each in np.random.BitGenerator.__subclasses__()}[content["rng"]["bit_generator"]]()
    bits.state = content["rng"]
    agent.rng = np.random.Generator(bits)
    agent._guard = content["episode"] and EpisodeGuard(**content["episode"])
    return agent


def _columns(records: np.ndarray) -> dict[str, list[Any]]:
    """JSON has no infinity, so that is written as text."""
    names = [name for name in records.dtype.names or () if name not in _DERIVED]
    return {name: [x if np.isfinite(x) else str(x) for x in records[name].tolist()] for name in names}


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _survives_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def _refuse_to_lose_anything(agent: Any, content: dict[str, Any]) -> None:
    """Any attribute that the file has no place for must be one that the constructor makes again."""
    name = type(agent).__name__
    try:
        twin = rebuild(type(agent), content)
    except TypeError as error:
        raise ValueError(f"{name} cannot be built again from its keywords ({error}): use pickle.") from None
    for key, value in agent.__getstate__().items():
        if key not in _IN_THE_FILE and key not in content["keywords"] and not _same(value, getattr(twin, key, twin)):
            raise ValueError(f"{name}.{key} holds state that a saved agent has no place for: use pickle.")


def _same(value: Any, other: Any) -> bool:
    try:
        return value is other or pickle.dumps(value) == pickle.dumps(other)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
