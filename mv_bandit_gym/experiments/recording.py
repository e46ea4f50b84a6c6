"""What a player writes down while it plays a block of runs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mv_bandit_gym.experiments.blocks import Block, checkpoints
from mv_bandit_gym.problem import regret
from mv_bandit_gym.problem.problem import Problem


class Recording:
    """What a player fills in: for each run, its `arms`, its `pulls` of each, and its regrets at each of `steps`."""

    def __init__(self, problem: Problem, runs: int) -> None:
        self.rho = problem.rho
        self.steps = checkpoints(problem.horizon)
        self.curves = np.empty((len(regret.METRICS), len(self.steps), runs)).transpose(2, 0, 1)  # by run first
        self.pulls = np.zeros((runs, problem.arms.n_arms), np.int64)
        self.arms: list[Any] = [None] * runs

    def enter(self, run: int, arms: Any, pulls: ArrayLike, ledgers: ArrayLike) -> None:
        """Fill in one run, from its ledger at each of `steps`."""
        best = arms.gaps(self.rho).argmin()
        entries: Any = tuple(np.transpose(ledgers))
        self.curves[run] = regret.regrets(entries, self.rho, arms.means[best], arms.variances[best])
        self.arms[run], self.pulls[run] = arms, pulls

    def block(self) -> Block:
        distinct = self.arms[:1] if len(set(map(id, self.arms))) == 1 else self.arms
        share = (self.pulls * [arms.best(self.rho) for arms in distinct]).sum(axis=1) / self.steps[-1]
        return Block.of(self.curves, self.pulls, share)
