"""Getting blocks played: here, in threads, in worker processes, or on whatever backend joblib has been given."""

import functools
import inspect
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import cloudpickle
import joblib

from mv_bandit_gym.experiments.blocks import Block
from mv_bandit_gym.experiments.players import Player
from mv_bandit_gym.experiments.progress import Board, watch
from mv_bandit_gym.experiments.recording import Recording

_WORTH_PROCESSES = 3.0  # seconds of work, since starting them takes about one


class Task(NamedTuple):
    cell: int  # which agent and ρ
    runs: range
    seeds: range
    player: Player

    @property
    def seconds(self) -> float:
        return len(self.seeds) * self.player.problem.horizon / self.player.steps_a_second


def play_all(tasks: Sequence[Task], keep: Callable[[Task, Block], None], n_jobs: int, progress: bool) -> None:
    """Play each task, and pass its block to `keep`."""
    backend, _ = joblib.parallel.get_active_backend()
    elsewhere = not type(backend).__module__.startswith("joblib._parallel_backends")

    with watch(sum(task.seconds for task in tasks), progress) as board:

        def spread(numbered: Sequence[tuple[int, Task]], prefer: str, send: Callable[[Player], Any]) -> None:
            calls = (
                joblib.delayed(_play)(send(t.player), t.seeds, None if elsewhere else board, n) for n, t in numbered
            )
            parallel = joblib.Parallel(
                n_jobs if elsewhere or len(numbered) > 1 else 1, prefer=prefer, return_as="generator", batch_size=1
            )
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's word on a stop
                with closing(parallel(calls)) as blocks:
                    for block, (number, task) in zip(blocks, numbered, strict=True):
                        keep(task, block)
                        if elsewhere:
                            board.ticker(number, task.seconds)(1)

        pack = functools.cache(functools.partial(_pack, with_source=elsewhere))
        if elsewhere:
            return spread(list(enumerate(tasks)), "processes", pack)
        if compiled := [(number, task) for number, task in enumerate(tasks) if task.player.threads]:
            spread(compiled, "threads", lambda player: player)

        # Python agents play here for as long as their pace says that the rest is not worth new processes.
        rest = [(number, task) for number, task in enumerate(tasks) if not task.player.threads]
        may_leave = joblib.effective_n_jobs(n_jobs) > 1 and _can_pack(pack, {task.player for _, task in rest})
        left, expected, start = sum(task.seconds for _, task in rest), 0.0, time.monotonic()
        for done, (number, task) in enumerate(rest):
            slowness = (time.monotonic() - start) / expected if expected else 1.0
            if may_leave and len(rest) - done > 1 and (left - expected) * slowness > _WORTH_PROCESSES:
                return spread(rest[done:], "processes", pack)
            keep(task, _play(task.player, task.seeds, board, number))
            expected += task.seconds


def _play(player: Any, seeds: range, board: Board | None, number: int) -> Block:
    if isinstance(player, bytes):
        player = pickle.loads(player)
    recording = Recording(player.problem, len(seeds))
    player.play(seeds, recording, board.ticker(number, 1 / player.steps_a_second) if board else lambda steps: None)
    return recording.block()


def _pack(player: Player, with_source: bool) -> bytes:
    """A player as bytes. Another machine lacks the user's own files, so for it an agent's code goes along."""
    build = getattr(player, "build", None)
    module = inspect.getmodule(getattr(build, "func", build))
    own_file = module and not getattr(module, "__file__", sys.prefix).startswith(sys.prefix)
    if not (with_source and module and own_file) or module.__name__.startswith("mv_bandit_gym."):
        return cloudpickle.dumps(player)
    cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(player)
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _can_pack(pack: Callable[[Player], bytes], players: Iterable[Player]) -> bool:
    with suppress(pickle.PicklingError, TypeError):  # such as an agent that writes to an open file
        return all(map(pack, players))
    return False
