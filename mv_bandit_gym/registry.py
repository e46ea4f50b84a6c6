"""Agents that `compare` takes by name, though they are built on top of it, as the RL learners are.

The package registers them on import, beside its environments. The experiments read this table, and so need to know
nothing of the code behind a name.
"""

from collections.abc import Callable

# For each name, what makes the agent. It is called only when the name is used, so it may import heavy packages.
AGENTS: dict[str, Callable[[], object]] = {}
