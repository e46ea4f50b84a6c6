"""`mvb.theory`: the paper's bounds, and which arm is best at each ρ. `docs/maths.md` has the formulas."""

from mv_bandit_gym.problem.frontier import BestRange, best_ranges
from mv_bandit_gym.problem.theory import (
    Bound,
    divergence,
    equation_1,
    h,
    lemma_1,
    lower_bound,
    theorem_1,
    theorem_2,
    theorem_3,
)

__all__ = [
    "BestRange",
    "Bound",
    "best_ranges",
    "divergence",
    "equation_1",
    "h",
    "lemma_1",
    "lower_bound",
    "theorem_1",
    "theorem_2",
    "theorem_3",
]
