"""The paper's bounds. `docs/maths.md` has the formulas and their sources.

The theorems bound pseudo-regret / ln n in the limit n → ∞. They promise nothing at a finite horizon.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.problem.base import Arms
from mv_bandit_gym.problem.instances import fixed_arms


@dataclass(frozen=True)
class Bound:
    """A bound's constant or, where its condition fails, no number and the reason."""

    value: float | None
    reason: str = ""

    @property
    def holds(self) -> bool:
        return self.value is not None

    def __str__(self) -> str:
        return f"does not apply: {self.reason}" if self.value is None else f"{self.value:.6g}"


def h(x: Any) -> Any:
    """(x − 1 − ln x)/2: the divergence between two Gaussians with one mean, whose variances have the ratio x."""
    return (x - 1 - np.log(x)) / 2


def divergence(mean: Any, variance: Any, target: Any, rho: float) -> Any:
    """The least KL divergence from N(mean, variance) to a Gaussian whose mean-variance is `target`."""
    shortfall = target - rho * mean
    q = rho**2 * variance + shortfall**2
    root = np.sqrt(rho**4 + 4 * q)
    nearest = 2 * q / (rho**2 + root)  # that Gaussian's variance
    # Its mean is (shortfall + nearest)/ρ higher. That cancels as ρ → 0; the second form does not.
    shift = (shortfall + nearest) / rho if shortfall >= 0 else rho * (variance - nearest) / (nearest - shortfall)
    return (np.log(nearest / variance) + (variance + shift**2) / nearest - 1) / 2


def theorem_1(arms: Arms | str, rho: float) -> Bound:
    """MTS's constant. It needs ρΓ₁ᵢ > σ₁² for every other arm i."""
    p = _Rivals(arms, rho)
    margins = p.rho * p.mean_gaps - p.best_variance
    if not p.reason and (margins <= 0).any():
        worst = margins.argmin()
        found = f"arm {p.names[worst]} has {p.rho * p.mean_gaps[worst]:.4g}"
        return Bound(None, f"it needs ρΓ₁ᵢ > σ₁² = {p.best_variance:.4g}, but {found}")
    return p.total(lambda: 2 * p.rho**2 * p.costs / margins**2)


def theorem_2(arms: Arms | str, rho: float) -> Bound:
    """VTS's constant. It needs ρ ≤ Δᵢ/Γ₁ᵢ wherever that ratio is positive."""
    p = _Rivals(arms, rho)
    # Δᵢ/Γ₁ᵢ = ρ + (σᵢ² − σ₁²)/Γ₁ᵢ, so this is the same test without its rounding.
    failing = (p.mean_gaps > 0) & (p.variances < p.best_variance)
    if not p.reason and failing.any():
        limit = (p.gaps[failing] / p.mean_gaps[failing]).min()
        return Bound(None, f"it needs ρ ≤ min Δᵢ/Γ₁ᵢ = {limit:.4g}, but ρ = {p.rho:g}")
    return p.total(lambda: p.costs / h(p.variances / p.best_variance))


def theorem_3(arms: Arms | str, rho: float) -> Bound:
    """MVTS's constant. It is infinite where another arm has the best arm's mean or variance."""
    p = _Rivals(arms, rho)
    return p.total(lambda: np.maximum(2 / p.mean_gaps**2, 1 / h(p.variances / p.best_variance)) * p.costs)


def lower_bound(arms: Arms | str, rho: float) -> Bound:
    """The least that pseudo-regret / ln n can tend to, for an agent that learns on every Gaussian instance."""
    p = _Rivals(arms, rho)
    rivals = zip(-p.mean_gaps, p.variances, strict=True)  # means are measured from the best arm's
    return p.total(
        lambda: (p.gaps + 2 * p.mean_gaps**2) / [divergence(*rival, -p.best_variance, p.rho) for rival in rivals]
    )


def lemma_1(arms: Arms | str) -> float:
    """3Σσᵢ²: the most by which the mean regret can exceed the mean pseudo-regret."""
    return float(3 * fixed_arms(arms).variances.sum())


def equation_1(arms: Arms | str, rho: float, pulls: Any) -> float:
    """2ΣTᵢΓ²ᵢ,max over all arms but the best: the most that switching can add to the pseudo-regret."""
    p = _Rivals(arms, rho)
    pulls = checks.reals("pulls", pulls, 0)
    if len(pulls) != len(p.others):
        raise ValueError(f"pulls has length {len(pulls)}: give a count for each of the {len(p.others)} arms.")
    return float(2 * pulls[p.others] @ p.widest**2)


class _Rivals:
    """Every arm but the best, in the paper's terms, and the reason if the theorems' common setting does not hold."""

    def __init__(self, arms: Arms | str, rho: float) -> None:
        arms, self.rho = fixed_arms(arms), checks.rho(rho)
        gaps = arms.gaps(self.rho)
        best = gaps.argmin()
        self.others = others = np.arange(arms.n_arms) != best
        self.names = np.array(arms.names)[others]
        self.best_variance, self.variances = arms.variances[best], arms.variances[others]
        self.gaps = gaps[others]  # Δᵢ
        self.mean_gaps = (arms.means[best] - arms.means)[others]  # Γ₁ᵢ
        self.widest = np.maximum(arms.means.max() - arms.means, arms.means - arms.means.min())[others]  # Γᵢ,max
        self.costs = self.gaps + 2 * self.widest**2  # cᵢ
        self.reason = ""
        if not arms.gaussian:
            self.reason = "it is for Gaussian arms"
        elif not arms.variances.all():
            self.reason = "it needs every variance to be positive"
        elif arms.best(self.rho).sum() > 1:
            self.reason = f"it needs one best arm, and several tie at ρ = {self.rho:g}"

    def total(self, terms: Any) -> Bound:
        """The sum of `terms()`, which is only worked out if the setting holds."""
        if self.reason:
            return Bound(None, self.reason)
        with np.errstate(divide="ignore"):
            return Bound(float(terms().sum()))
