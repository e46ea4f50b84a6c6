"""What every agent writes down: each arm's statistics, and which of its choices still await a reward."""

import struct
import threading
from typing import Any

import numpy as np

from mv_bandit_gym.engine.records import STATISTICS, Fields, blank
from mv_bandit_gym.problem.regret import welford

_STATISTICS = struct.Struct("q7d")  # the first fields of a record; this is far quicker than NumPy for one arm
_PENDING = 2  # that field's place


class Books:
    """`arms` has a record for each arm, and `memory` has one for the agent. Hold `lock` to change or to save them."""

    def __init__(self, n_arms: int, arm_fields: Fields = (), memory_fields: Fields = ()) -> None:
        self.arm_fields, self.memory_fields = arm_fields, memory_fields
        self.arms, self.memory = blank(STATISTICS + arm_fields, n_arms), blank(memory_fields, 1)
        self.lock = threading.RLock()
        self.acting = False  # whether a call of `act` is under way
        self.consulted = False  # whether anything has asked for the statistics
        self.forget()

    def forget(self) -> None:
        self.arms[:], self.memory[:] = blank(STATISTICS + self.arm_fields, 1), blank(self.memory_fields, 1)
        self.arms["index"] = np.arange(len(self.arms))
        self.last = -1  # the arm that was chosen last
        self.recount()

    def recount(self) -> None:
        """Bring all else into line with `arms`, once that has been filled in or replaced."""
        self.arms["_count"] = pulls = self.arms["pulls"]
        self.rewards, self.pending = int(pulls.sum()), int(self.arms["pending"].sum())
        self.untried = len(pulls) - int(np.count_nonzero(pulls))
        self._open()

    def chose(self, arm: int) -> None:
        self._floats[arm * self._width + _PENDING] += 1
        self.pending += 1
        self.last = arm

    def enter(self, arm: int, reward: float) -> None:
        """Add a reward to an arm's statistics. The higher moments follow Pébay (2008)."""
        place = 8 * arm * self._width
        pulls, _, pending, mean, squares, _, cubes, fourths = _STATISTICS.unpack_from(self._floats, place)
        count = pulls + 1.0
        step = (reward - mean) / count
        growth = step * step * count * pulls
        fourths += step * (step * (growth * (count * (count - 3.0) + 3.0) + 6.0 * squares) - 4.0 * cubes)
        cubes += step * (growth * (count - 2.0) - 3.0 * squares)
        mean, squares = welford(count, mean, squares, reward)
        if pending:
            pending -= 1.0
            self.pending -= 1
        if not pulls:
            self.untried -= 1
        self.rewards += 1
        variance = squares * (1.0 / count)
        _STATISTICS.pack_into(self._floats, place, pulls + 1, count, pending, mean, squares, variance, cubes, fourths)

    def _open(self) -> None:
        self._floats, self._width = self.arms.view(float).data, self.arms.itemsize // 8
        self.n_arms, self.address = len(self.arms), self.arms.ctypes.data

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            kept = {name: value for name, value in vars(self).items() if name not in ("lock", "_floats")}
            return kept | {"arms": self.arms.copy(), "memory": self.memory.copy(), "acting": False, "address": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.RLock(), arms=state["arms"].copy(), memory=state["memory"].copy())
        self._open()
