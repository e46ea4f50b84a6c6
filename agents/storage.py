"""Keeping a built-in agent in a JSON file between processes. `docs/agents.md` describes the format."""

import hashlib
import json
from typing import Any

import numpy as np

from mv_bandit_gym.agents.base import Agent
from mv_bandit_gym.files import PathLike, read_json, write_json

FORMAT_VERSION = 1


def _classes() -> dict[str, Any]:
    from mv_bandit_gym.agents import BY_NAME

    return BY_NAME


def _columns(records: np.ndarray) -> dict[str, list[Any]]:
    """JSON has no infinity, so that is written as text."""
    return {
        name: [x if np.isfinite(x) else str(x) for x in records[name].tolist()] for name in records.dtype.names or ()
    }


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def save(agent: Any, path: PathLike) -> None:
    name = next((name for name, cls in _classes().items() if cls is type(agent)), None)
    if name is None:
        raise ValueError(f"{type(agent).__name__} is not a built-in agent, so save cannot know its state: use pickle.")
    content = {
        "agent": name,
        "n_arms": agent.n_arms,
        "rho": agent.rho,
        "horizon": agent.horizon,
        "keywords": {key: getattr(agent, key) for key in agent.keywords},
        "episode": {"last_round": agent._last_round, "acts": agent._act_calls},
        "arms": _columns(agent._arm_records),
        "game": _columns(agent._game_records),
        "rng": json.loads(json.dumps(agent.rng.bit_generator.state, default=np.ndarray.tolist)),
    }
    write_json(path, "agent", FORMAT_VERSION, content | {"sha256": _checksum(content)})


def load(path: PathLike) -> Agent:
    """The agent that `agent.save(path)` wrote. It goes on exactly as if it had never stopped."""
    content = read_json(path, "agent", FORMAT_VERSION)
    if content.pop("sha256", None) != _checksum(content):
        raise ValueError(f"{path} is damaged or was edited (its checksum does not match): restore it from a copy.")
    if content["agent"] not in _classes():
        raise ValueError(
            f"{path} holds the agent {content['agent']!r}, which this release lacks: upgrade mv-bandit-gym."
        )
    build = _classes()[content["agent"]]
    agent = build(content["n_arms"], content["rho"], horizon=content["horizon"], **content["keywords"])
    for records, columns in (agent._arm_records, content["arms"]), (agent._game_records, content["game"]):
        for name, values in columns.items():
            records[name] = values
    bits = {cls.__name__: cls for cls in np.random.BitGenerator.__subclasses__()}[content["rng"]["bit_generator"]]()
    bits.state = content["rng"]
    agent.rng = np.random.Generator(bits)
    agent._rewards_seen = int(agent._game_records[0].rounds)
    agent._last_round, agent._act_calls = content["episode"]["last_round"], content["episode"]["acts"]
    return agent
