"""Opening a saved agent."""

from mv_bandit_gym.agents import storage
from mv_bandit_gym.agents.base import Agent
from mv_bandit_gym.agents.catalogue import BY_NAME
from mv_bandit_gym.agents.migrations import upgraded_file
from mv_bandit_gym.files import PathLike, read_json


def load(path: PathLike, cls: type[Agent] | None = None) -> Agent:
    """The agent that `agent.save(path)` wrote. For an agent of your own, give its class, since a file holds no code."""
    content = read_json(path, "agent", storage.FORMAT_VERSION)
    if content.pop("sha256", None) != storage.checksum(content):
        raise ValueError(f"{path} is damaged or was edited (its checksum does not match): restore it from a copy.")
    if "game" in content:
        content = upgraded_file(content, BY_NAME[content["agent"]])
    name = content["class"]
    if cls is None:
        built_in = {(each.__module__, each.__name__): each for each in BY_NAME.values()}
        cls = built_in.get((content["module"], name))
    if cls is None and content["module"].startswith("mv_bandit_gym.agents."):
        raise ValueError(f"{path} holds the agent {name}, which this release lacks: upgrade mv-bandit-gym.")
    if cls is None:
        raise ValueError(f"{path} holds a {name}, which is not built in: give its class, as in load(path, {name}).")
    if cls.__name__ != name:
        raise ValueError(f"{path} holds a {name}, not a {cls.__name__}: give the class that it was saved from.")
    return storage.rebuild(cls, content)
