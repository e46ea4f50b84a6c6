"""Progress and stopping. Threads and local processes report through a small file that all of them map."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np

_SLOTS = 1024  # far more than the blocks that run at once; the last slot is the signal to stop
_LOG_SECONDS = 15.0


class Board:
    """Where blocks note the work that they have done."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def slots(self) -> np.ndarray:
        return np.asarray(np.memmap(self.path, float, "r+"))

    def ticker(self, block: int, weight: float) -> Callable[[int], None]:
        slots, slot = self.slots().data, block % _SLOTS

        def tick(steps: int) -> None:
            slots[slot] += steps * weight  # type: ignore[call-overload]
            if slots[_SLOTS]:
                raise KeyboardInterrupt

        return tick


@contextmanager
def watch(total: float, show: bool) -> Iterator[Board]:
    """A board, with a display of how much of `total` is done. Leaving stops the blocks that still run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        board = Board(Path(folder, "progress"))
        np.zeros(_SLOTS + 1).tofile(board.path)
        slots = board.slots()
        try:
            with display(lambda: slots[:_SLOTS].sum() / total, show and total > 0):
                yield board
        finally:
            slots[_SLOTS] = 1


@contextmanager
def display(share_done: Callable[[], float], show: bool = True) -> Iterator[None]:
    """A bar with the time left on a terminal. In a log or a notebook, a line now and then."""
    start, finished = time.monotonic(), threading.Event()
    first: list[tuple[float, float]] = []  # when work was first seen: start-up says nothing of the pace

    def status() -> tuple[float, str]:
        share, now = min(share_done(), 1.0), time.monotonic()
        if share and not first:
            first.append((now, share))
        left = "estimating the time"
        if first and share > first[0][1]:
            left = str(timedelta(seconds=round((now - first[0][0]) * (1 - share) / (share - first[0][1]))))
        return share, f"{share:4.0%}  {timedelta(seconds=round(now - start))} so far, {left} left"

    def log() -> None:
        next_line = start + 5
        while not finished.wait(0.5):
            text = status()[1]
            if time.monotonic() > next_line:
                print(text, file=sys.stderr, flush=True)
                next_line += _LOG_SECONDS

    def draw() -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        console = Console(stderr=True)
        with Progress(BarColumn(), "{task.description}", console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(status()[1], total=1)
            while not finished.wait(0.1):
                share, text = status()
                bar.update(task, completed=share, description=text)

    thread = threading.Thread(target=draw if sys.stderr and sys.stderr.isatty() else log, daemon=True)
    if show:
        thread.start()
    try:
        yield
    finally:
        finished.set()
        if show:
            thread.join()
