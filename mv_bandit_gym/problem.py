"""A problem is arms, a risk tolerance and a horizon. The environments and `compare` read their keywords here."""

from dataclasses import dataclass
from typing import Any

from mv_bandit_gym import checks
from mv_bandit_gym.arms import Arms, BernoulliArms, EmpiricalArms, GaussianArms, RandomGaussianArms

DEFAULT_HORIZON = 30_000

# From Sani, Lazaric and Munos (2012), as Zhu and Tan's program has them.
_PAPER_MEANS = 0.1, 0.2, 0.23, 0.27, 0.32, 0.32, 0.34, 0.41, 0.43, 0.54, 0.55, 0.56, 0.67, 0.71, 0.79
_PAPER_VARIANCES = 0.05, 0.34, 0.28, 0.09, 0.23, 0.72, 0.19, 0.14, 0.44, 0.53, 0.24, 0.36, 0.56, 0.49, 0.85

INSTANCES: dict[str, Arms] = {
    "paper": GaussianArms(_PAPER_MEANS, _PAPER_VARIANCES),
    "paper-bernoulli": BernoulliArms(_PAPER_MEANS),
    "three-arms": GaussianArms([1, 3, 3.3], [3, 0.1, 4]),
}


@dataclass(frozen=True)
class Problem:
    arms: Arms | RandomGaussianArms
    rho: float
    horizon: int

    @classmethod
    def of(cls, arms: Any, rho: Any, horizon: Any) -> "Problem":
        """The problem that a user's values describe, checked and with the defaults filled in."""
        arms = choose_arms(arms)
        if rho is None and isinstance(arms, EmpiricalArms):
            from mv_bandit_gym.theory import best_ranges

            ranges = "; ".join(
                f"{arms.names[arm]!r} from {low:.4g} to {high:.4g}" for arm, low, high in best_ranges(arms)
            )
            raise ValueError(
                f"rho has the unit of the rewards, so it has no default for your own data: give one. "
                f"By rho, the best arm is {ranges}."
            )
        return cls(arms, checks.rho(1.0 if rho is None else rho), checks.horizon(horizon))


def choose_arms(arms: Any = None, means: Any = None, variances: Any = None) -> Arms | RandomGaussianArms:
    """The arms that the keywords `arms`, `means` and `variances` ask for."""
    if means is not None or variances is not None:
        if arms is not None:
            raise ValueError(
                f"arms is {checks.shown(arms)}, but means or variances are given too: drop one or the other."
            )
        if means is None or variances is None:
            raise ValueError(f"{'means' if means is None else 'variances'} is missing: give both means and variances.")
        return GaussianArms(means, variances)
    if isinstance(arms, Arms | RandomGaussianArms):
        return arms
    if arms is None or isinstance(arms, str):
        return INSTANCES[checks.choice("arms", "paper" if arms is None else arms, INSTANCES)]
    raise ValueError(
        f"arms is {checks.shown(arms)}: give a name such as 'paper', or an object such as "
        "GaussianArms(means, variances), RandomGaussianArms(n_arms) or the result of read_arms."
    )
