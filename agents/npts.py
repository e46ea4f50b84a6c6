"""NPTS: nonparametric Thompson sampling for mean-variance (Chang and Tan, 2022)."""

from typing import Any

import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.agents.base import Agent


class NPTS(Agent):
    """For rewards that never exceed `upper`. It adds one reward of `upper` to each arm's own, gives them all random
    weights from Dirichlet(1, …, 1), and plays the arm whose weighted mean-variance is highest.

    It has no opening round. It runs in Python, and a step takes time in proportion to the distinct rewards so far.
    """

    def __init__(self, n_arms: int, rho: float, *, upper: float = 1.0, **keywords: Any) -> None:
        super().__init__(n_arms, rho, **keywords)
        self.upper = checks.real("upper", upper, -checks.MAX_REWARD, checks.MAX_REWARD)
        self.history = _empty_history()

    def act(self, observation: Any = None) -> int:
        scores = self._sampled_mean_variances()
        if self.pending.any():  # an arm with no result scores highest, and would otherwise get the whole batch
            if (owed := self.untried_arm()) is not None:
                return owed
            scores[self.pulls == 0] = -np.inf
        best = np.flatnonzero(scores == scores.max())
        return int(best[0] if len(best) == 1 else self.rng.choice(best))

    def update(self, arm: Any, reward: Any) -> None:
        self._require_allowed(np.array([checks.real("reward", reward, -checks.MAX_REWARD, checks.MAX_REWARD)]))
        super().update(arm, reward)
        arms, rewards, counts = self.history
        seen = (arms == arm) & (rewards == reward)
        if seen.any():
            counts[seen] += 1
        else:
            self.history = np.append(arms, int(arm)), np.append(rewards, float(reward)), np.append(counts, 1.0)

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self.history = _empty_history()

    def _sampled_mean_variances(self) -> np.ndarray:
        """Each arm's, less ρ·upper. Dirichlet weights are scaled gamma draws, so equal rewards can share a draw."""
        arms, rewards, counts = self.history
        weights, shortfalls = self.rng.standard_gamma(counts), self.upper - rewards
        totals = np.bincount(arms, weights, self.n_arms) + self.rng.standard_exponential(self.n_arms)
        means = np.bincount(arms, weights * shortfalls, self.n_arms) / totals
        squares = np.bincount(arms, weights * shortfalls**2, self.n_arms) / totals
        return -self.rho * means - (squares - means**2)

    def _require_allowed(self, rewards: np.ndarray) -> None:
        if (rewards > self.upper).any():
            raise ValueError(
                f"reward is {rewards.max()}, but NPTS takes none above upper = {self.upper}: "
                "give the highest possible reward as upper, or use MVIMED."
            )


def _empty_history() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct reward of each arm: the arm, the reward, and how often it was paid."""
    return np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
