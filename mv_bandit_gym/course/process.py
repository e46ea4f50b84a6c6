"""A student's code, held in a process of its own. Nothing that comes back from it is trusted."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

LOAD_SECONDS = 8
MEMORY = 2**30  # bytes of address space
PATIENCE = 3  # the limits are on CPU time. A task may take this many times as long on a busy machine's clock.
_LONGEST_REPLY = 2**22

_SETTINGS = {
    "MPLBACKEND": "Agg",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    # Each thread would reserve memory, and spend the CPU time several times as fast.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}

Call = tuple[Any, ...]  # as `worker` reads it


class Fault(Exception):
    """The student's code failed. The message is for the student."""


class Unwritten(Fault):
    """The student's file lacks something that was called, or still has the starter's version of it."""


def build(target: int, name: str, *arguments: Any, **keywords: Any) -> Call:
    return target, name, arguments, keywords


class Student:
    """Runs `source`, as `user` if one is named. After `stop`, the next task gets a new process."""

    def __init__(self, source: bytes, user: str | None = None) -> None:
        self.source, self.user = source, user
        self.skipped: list[str] = []  # why statements at the top level of the file failed
        self._load_fault: Fault | None = None
        self._process: Any = None

    def begin(self, seconds: float) -> None:
        """Start a task's clock."""
        if self._load_fault:
            raise self._load_fault
        if self._process is None:
            self._start()
        self._clock(seconds)

    def run(self, calls: list[Call]) -> list[Any]:
        """What each call returned."""
        values = self._ask({"calls": calls})
        if len(values) != len(calls):
            raise Fault("Your code disturbed the grader's messages.")
        return values

    def numbers(self, calls: list[Call], name: str, size: int = 1) -> np.ndarray:
        """Make the calls. Returns what those to `name` gave, which must be `size` finite numbers, a row each."""
        rows = []
        for call, value in zip(calls, self.run(calls), strict=True):
            if call[1] == name:
                rows.append(row := value if size > 1 and isinstance(value, list) else [value])
                if len(row) != size or not all(isinstance(each, float) and math.isfinite(each) for each in row):
                    wanted = "a finite number" if size == 1 else f"{size} finite numbers"
                    raise Fault(f"{name} returned {str(value)[:100]}, but must return {wanted}.")
        return np.array(rows)

    def choices(self, calls: list[Call], n_arms: int) -> np.ndarray:
        """Make the calls. Returns the arms that those to `act` chose."""
        arms = self.numbers(calls, "act")[:, 0]
        for arm in np.setdiff1d(arms, range(n_arms)):
            raise Fault(f"act returned {arm:g}, but must return an arm from 0 to {n_arms - 1}.")
        return arms.astype(int)

    def stop(self) -> None:
        if self._process is not None:
            self._kill()
            self._process.wait()
            self._process.stdout.close()
            with suppress(OSError):
                self._process.stdin.close()
            self._process = None
            self._folder.cleanup()

    def _start(self) -> None:
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        account: dict[str, Any] = {}
        if self.user and sys.platform != "win32":
            import pwd

            entry = pwd.getpwnam(self.user)
            account = {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}
            os.chown(self._folder.name, entry.pw_uid, entry.pw_gid)
        # The worker goes as text, since that user may not read the folder that it is in.
        self._process = subprocess.Popen(
            [sys.executable, "-X", "utf8", "-c", Path(__file__).with_name("worker.py").read_text(encoding="utf-8")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._folder.name,
            env=os.environ | _SETTINGS,
            start_new_session=True,
            **account,
        )
        try:
            self.skipped = [str(each) for each in self._clock(LOAD_SECONDS, source=self.source.hex(), memory=MEMORY)]
        except Fault as fault:
            self._load_fault = Fault(f"Your file could not be loaded. {fault}")
            raise self._load_fault from None

    def _clock(self, seconds: float, **request: Any) -> list[Any]:
        self._seconds, self._deadline = seconds, time.monotonic() + PATIENCE * seconds
        return self._ask({"seconds": seconds, **request})

    def _ask(self, request: dict[str, Any]) -> list[Any]:
        deadline = min(self._deadline, time.monotonic() + self._seconds)  # a task is several requests
        alarm = threading.Timer(deadline - time.monotonic(), self._kill)
        alarm.start()
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
            line = self._process.stdout.readline(_LONGEST_REPLY)
            if not line:
                self._process.wait()
            reply = json.loads(line)
        except (OSError, ValueError, RecursionError):
            reply = None
        finally:
            alarm.cancel()
            alarm.join()
        match reply:
            case {"values": list(values)}:
                return values
            case {"unwritten": str(reason)}:
                raise Unwritten(reason[:500])
            case {"fault": str(reason)}:
                raise Fault(reason[:500])
        out_of_cpu = sys.platform != "win32" and self._process.poll() == -signal.SIGPROF
        if out_of_cpu or time.monotonic() >= deadline:
            raise Fault(f"Your code ran past its time limit of {self._seconds:g} s: it is slow, or loops without end.")
        raise Fault("Your code ended its process: it exited, crashed, or was killed for its use of memory.")

    def _kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)  # with whatever it has started
