"""Playing a `ScoreAgent` in the compiled loop, many runs at a time."""

import functools
import inspect
import math
import random
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from mv_bandit_gym.agents import ScoreAgent
from mv_bandit_gym.engine import runs
from mv_bandit_gym.engine.lockstep import LANES
from mv_bandit_gym.experiments.plain_loop import PythonPlayer
from mv_bandit_gym.experiments.player import Tick
from mv_bandit_gym.experiments.recording import Recording
from mv_bandit_gym.experiments.seeding import global_generators
from mv_bandit_gym.problem import streams
from mv_bandit_gym.problem.base import Arms
from mv_bandit_gym.problem.problem import Problem

_idle = threading.local()  # generators to use again, since making one takes as long as a short run


class CompiledPlayer(PythonPlayer):
    """Any run that compiled code cannot play, or that fails there, is left to the plain loop."""

    threads = True

    def __init__(self, problem: Problem, build: Callable[..., Any], label: str) -> None:
        super().__init__(problem, build, label)
        self.steps_a_second = 2e8 / (problem.arms.n_arms + 3)
        self.starts_alike = self._starts_alike()

    def block_size(self, runs: int) -> int:
        """Whole groups of lanes where there are many runs, and otherwise enough blocks for a few cores."""
        if runs <= 4 * LANES:
            blocks = max(math.ceil(runs / LANES), min(2, math.ceil(runs / 16)))
            return 8 * math.ceil(runs / blocks / 8)
        groups = int(0.02 * self.steps_a_second / (LANES * self.problem.horizon))
        return LANES * max(1, min(groups, math.ceil(runs / (2 * LANES)), 4))

    def check(self, seeds: Sequence[int]) -> None:
        if not self.starts_alike:
            super().check(seeds)

    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        shared = self._prepared(seeds[0])[0] if self.starts_alike else None
        for first in range(0, len(seeds), LANES):
            own_seeds = seeds[first : first + LANES]
            if shared:
                starts, states = [shared] * len(own_seeds), streams.agent_states(own_seeds)
            else:
                starts, words = zip(*map(self._prepared, own_seeds), strict=True)
                states = np.array(words, np.uint64)
            rngs = _environment_rngs(own_seeds)
            arms = recording.arms[first : first + LANES] = [self.problem.arms.draw(rng) for rng in rngs]

            for lanes in _alike(starts, arms):
                own: Any = [[each[lane] for lane in lanes] for each in (starts, arms, rngs)]
                played = own[0][0] and runs.play(runs.Group(states[lanes], *own), self.problem, recording.steps, tick)
                if played:
                    rows = slice(first, first + len(arms)) if len(lanes) == len(arms) else np.add(first, lanes)
                    recording.ledgers[rows], recording.pulls[rows] = played
                else:
                    for lane in lanes:
                        self.play_one(first + lane, own_seeds[lane], recording, tick)

    def _prepared(self, seed: int) -> tuple[runs.Start | None, list[int]]:
        """A run's agent as the lanes take it, and its generator's state."""
        with global_generators(seed):
            agent = self.new_agent(seed)
        with self.blame(seed):
            start = start_of(agent)
        return start, agent.rng.bit_generator.state["state"]["state"].tolist() if start else [0] * 4

    def _starts_alike(self) -> bool:
        """Whether all runs' agents are sure to differ only in their generators, so that one can stand for all."""
        cls = self.build.func if isinstance(self.build, functools.partial) else self.build
        if not isinstance(cls, type) or cls.__init__ is not ScoreAgent.__init__:  # type: ignore[misc]
            return False
        if cls.prepare is ScoreAgent.prepare:  # type: ignore[attr-defined]
            return True
        with global_generators(0):
            untouched = streams.stream(0, "agent").random(), np.random.random(), random.random()  # noqa: NPY002
        with global_generators(0):
            drawn = self.new_agent(0).rng.random(), np.random.random(), random.random()  # noqa: NPY002
        return drawn == untouched and self._start(0, 0)[:-1] == self._start(1, 0)[:-1]

    def _start(self, seed: int, length: int) -> Any:
        """A compiled rule can read nothing but its start, so no step need be played."""
        start, state = self._prepared(seed)
        if start is None:
            return self._first_choices(seed, length)
        return runs.values_of(start.rule), start.arms.tobytes(), start.memory.tobytes(), state

    def _mislead(self, agent: Any, choices: Any) -> None:
        agent.update(0, 0.0)


def start_of(agent: Any) -> runs.Start | None:
    """What the lanes need of an agent, or None if it has code of its own that only the plain loop would run."""
    if not isinstance(agent, ScoreAgent) or type(agent.rng.bit_generator) is not np.random.SFC64:
        return None
    for name in "act", "update":
        if inspect.getattr_static(agent, name) is not inspect.getattr_static(ScoreAgent, name):
            return None
    rule, books = agent._rule(), agent._books
    asked = (inspect.getattr_static(agent, name, property()) for name in (*rule.numbers, *rule.constants))
    hooks = (inspect.getattr_static(agent, name) for name in rule.hooks)
    if any(
        hasattr(value, "__get__") and not isinstance(value, staticmethod | FunctionType) for value in (*asked, *hooks)
    ):
        return None  # a property may give another value in each round
    return runs.Start(
        rule, books.arms.copy(), books.memory.copy(), books.rewards, books.last, books.untried, books.pending
    )


def _alike(starts: Sequence[runs.Start | None], arms: Sequence[Arms]) -> list[list[int]]:
    """The runs, in groups that the same code can play."""
    groups: dict[Any, list[int]] = defaultdict(list)
    kinds = {}
    for lane, (start, each) in enumerate(zip(starts, arms, strict=True)):
        key = id(start), id(each)
        if key not in kinds:
            kinds[key] = groups[start and runs.kind_of(start, each)]
        kinds[key].append(lane)
    return list(groups.values())


def _environment_rngs(seeds: Sequence[int]) -> list[np.random.Generator]:
    rngs = vars(_idle).setdefault("rngs", [])
    rngs.extend(streams.stream(0, "environment") for _ in range(len(seeds) - len(rngs)))
    for rng, seed in zip(rngs, seeds, strict=False):
        streams.restart(rng, seed, "environment")
    return rngs[: len(seeds)]
