"""What is kept of a block of runs. Blocks are the unit of work, of saving and of resuming."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mv_bandit_gym import regret
from mv_bandit_gym.problem import Problem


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


class Recording:
    """What a player fills in: for each run, its `arms`, its `pulls` of each, and its ledger at each of `steps`."""

    def __init__(self, problem: Problem, runs: int) -> None:
        self.rho = problem.rho
        self.steps = checkpoints(problem.horizon)
        self.ledgers = np.empty((runs, len(self.steps), len(regret.EMPTY)))
        self.pulls = np.zeros((runs, problem.arms.n_arms), np.int64)
        self.arms: list[Any] = [None] * runs

    def block(self) -> Block:
        distinct = self.arms[:1] if self.arms[0] is self.arms[-1] else self.arms
        bests = [(arms, arms.gaps(self.rho).argmin()) for arms in distinct]
        mean, variance = np.array([(arms.means[best], arms.variances[best]) for arms, best in bests]).T[..., None]
        ledger: Any = tuple(self.ledgers.transpose(2, 0, 1))
        curves = np.stack(regret.regrets(ledger, self.rho, mean, variance), axis=1)
        share = (self.pulls * [arms.best(self.rho) for arms in distinct]).sum(axis=1) / self.steps[-1]
        return Block(np.column_stack([curves[..., -1], share]), Moments.of(curves), Moments.of(self.pulls))
