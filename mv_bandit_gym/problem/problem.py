"""A problem is arms, a risk tolerance and a horizon. The environments and `compare` read their keywords here."""

from dataclasses import dataclass
from typing import Any

from mv_bandit_gym import checks
from mv_bandit_gym.problem.arms import EmpiricalArms
from mv_bandit_gym.problem.base import ArmFamily, Arms
from mv_bandit_gym.problem.frontier import best_ranges
from mv_bandit_gym.problem.instances import choose_arms

DEFAULT_HORIZON = 30_000
MAX_BATCH = 100_000


@dataclass(frozen=True)
class Problem:
    arms: Arms | ArmFamily
    rho: float
    horizon: int
    batch: int = 1  # in `compare`, rewards reach the agent only after each so many steps

    @classmethod
    def of(cls, arms: Any, rho: Any, horizon: Any, batch: Any = 1) -> "Problem":
        """The problem that a user's values describe, checked and with the defaults filled in."""
        arms = choose_arms(arms)
        if rho is None and isinstance(arms, EmpiricalArms):
            ranges = "; ".join(
                f"{arms.names[arm]!r} from {low:.4g} to {high:.4g}" for arm, low, high in best_ranges(arms)
            )
            raise ValueError(
                f"rho has the unit of the rewards, so it has no default for your own data: give one. "
                f"By rho, the best arm is {ranges}."
            )
        return cls(
            arms,
            checks.rho(1.0 if rho is None else rho),
            checks.horizon(horizon),
            checks.whole("batch", batch, 1, MAX_BATCH),
        )
