"""What is kept of a block of runs. Blocks are the unit of work, of saving and of resuming."""

from dataclasses import dataclass
from functools import cache

import numpy as np


@cache
def checkpoints(horizon: int) -> np.ndarray:
    """At most 300 steps at which curves are kept, spaced to suit both a linear and a logarithmic axis."""
    steps = np.concatenate([np.linspace(0, horizon, 201)[1:], np.geomspace(1, horizon, 100)])
    return np.unique(steps.round().clip(1).astype(np.int64))


@dataclass
class Moments:
    """The count, mean and sum of squared deviations of some arrays."""

    count: int
    mean: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        mean = values.mean(axis=0)
        return cls(len(values), mean, ((values - mean) ** 2).sum(axis=0))

    def __add__(self, other: "Moments") -> "Moments":
        count, step = self.count + other.count, other.mean - self.mean
        squares = self.squares + other.squares + step**2 * (self.count * other.count / count)
        return Moments(count, self.mean + step * (other.count / count), squares)

    @property
    def standard_error(self) -> np.ndarray:
        return np.sqrt(self.squares / (self.count * (self.count - 1) or np.nan))


@dataclass
class Block:
    finals: np.ndarray  # a row a run: the three metrics, then the share of pulls on the best arm
    curves: Moments  # by metric and checkpoint
    pulls: Moments  # by arm

    @classmethod
    def of(cls, curves: np.ndarray, pulls: np.ndarray, best_arm_share: np.ndarray) -> "Block":
        """From each run's curves (by metric and checkpoint), its pulls (by arm) and its share on the best arm."""
        return cls(np.column_stack([curves[..., -1], best_arm_share]), Moments.of(curves), Moments.of(pulls))


class Total:
    """The sum of a cell's blocks. They are added in the order of their runs, so rounding is always the same."""

    curves: Moments
    pulls: Moments

    def __init__(self) -> None:
        self.finals: list[np.ndarray] = []
        self._early: dict[int, Block] = {}
        self._runs = 0

    def add(self, first_run: int, block: Block) -> None:
        self._early[first_run] = block
        while self._runs in self._early:
            block = self._early.pop(self._runs)
            self.curves = self.curves + block.curves if self._runs else block.curves
            self.pulls = self.pulls + block.pulls if self._runs else block.pulls
            self.finals.append(block.finals)
            self._runs += len(block.finals)
