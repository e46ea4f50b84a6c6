"""The base of the built-in agents, which runs an agent's `choose` and `score` compiled."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.agents.base import Agent
from mv_bandit_gym.agents.engine.choosing import decide
from mv_bandit_gym.agents.engine.state import forget_shortcuts
from mv_bandit_gym.jit import bind, box, is_ours, kernel


def _acting(choose: Callable[..., int], score: Callable[..., float]) -> Callable[..., int]:
    def act(handle: Any) -> int:
        arms, games, rng = handle.content
        return decide(arms, games[0], rng, choose, score)

    return act


class Setting:
    """An attribute that compiled code keeps a copy of. Setting it checks the value and has the copy made afresh."""

    def __init__(self, check: Callable[[Any], Any] = lambda value: value) -> None:
        self.check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, agent: Any, owner: type) -> Any:
        return self if agent is None else vars(agent)[self.name]

    def __set__(self, agent: Any, value: Any) -> None:
        vars(agent)[self.name] = self.check(value)
        agent._act = None


class CompiledAgent(Agent):
    """An agent whose rule is `choose(arms, game, rng, score)`: two plain functions that numba can compile.

    A subclass that brings its own `choose` or `score` runs them in Python, with no arm skipped.
    """

    keywords: ClassVar[tuple[str, ...]] = ()  # the constructor's own keywords, each kept as an attribute
    steady: ClassVar[bool] = True  # whether an arm's score changes only when that arm is pulled
    rho: Any = Setting(checks.rho)
    horizon: Any = Setting(lambda value: None if value is None else checks.horizon(value))
    rng: Any = Setting()
    choose: Any
    score: Any
    _act: Any = None

    @property
    def setting(self) -> float:
        """The number that the rule reads as `game.setting`."""
        return 0.0

    @property
    def runs_compiled(self) -> bool:
        return is_ours(self.choose) and is_ours(self.score)

    def act(self, observation: Any = None) -> int:
        if self._act is None:
            self.handle()
        return self._act(self._handle)

    def handle(self) -> Any:
        """The agent's state as compiled code takes it, brought up to date with its settings."""
        if self._act is None:
            game, compiled = self._game_records[0], self.runs_compiled
            settings = self.rho, self.setting, self.steady and compiled
            if (game.rho, game.setting, game.steady) != settings:
                forget_shortcuts(self._arm_records, self._game_records)
                game.rho, game.setting, game.steady = settings
            if compiled:
                self._handle = box(self._arm_records, self._game_records, self.rng)
                self._act = bind(kernel(_acting, self.choose, self.score), self._handle)
            else:
                self._handle = self._arm_records, game, self.rng, self.choose, self.score
                self._act = lambda handle: int(decide(*handle))
        return self._handle

    def memory(self) -> list[memoryview]:
        """The bytes of all that compiled code changes, apart from the generator."""
        self.handle()
        return [records.view(np.uint8).data for records in (self._arm_records, self._game_records)]

    def _column(self, field: str) -> Any:
        column = super()._column(field)
        column.flags.writeable = False  # the shortcuts would not notice an edit
        return column

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in ("_act", "_handle")}
