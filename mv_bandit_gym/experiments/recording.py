"""What a player writes down while it plays a block of runs."""

from typing import Any

import numpy as np

from mv_bandit_gym.experiments.blocks import Block, checkpoints
from mv_bandit_gym.problem import regret
from mv_bandit_gym.problem.problem import Problem


class Recording:
    """What a player fills in: for each run, its `arms`, its `pulls` of each, and its ledger at each of `steps`."""

    def __init__(self, problem: Problem, runs: int) -> None:
        self.rho = problem.rho
        self.steps = checkpoints(problem.horizon)
        self.ledgers = np.empty((len(regret.EMPTY), len(self.steps), runs)).T  # each entry is in one piece
        self.pulls = np.zeros((runs, problem.arms.n_arms), np.int64)
        self.arms: list[Any] = [None] * runs

    def block(self) -> Block:
        distinct = self.arms[:1] if all(arms is self.arms[0] for arms in self.arms) else self.arms
        bests = [(arms, arms.gaps(self.rho).argmin()) for arms in distinct]
        mean, variance = np.array([(arms.means[best], arms.variances[best]) for arms, best in bests]).T[..., None]
        ledger: Any = tuple(self.ledgers.transpose(2, 0, 1))
        curves = np.stack(regret.regrets(ledger, self.rho, mean, variance), axis=1)
        share = (self.pulls * [arms.best(self.rho) for arms in distinct]).sum(axis=1) / self.steps[-1]
        return Block.of(curves, self.pulls, share)
