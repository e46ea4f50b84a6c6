"""The base of the Thompson sampling agents."""

from typing import Any, ClassVar

from mv_bandit_gym.agents.engine.compiled import CompiledAgent
from mv_bandit_gym.agents.engine.draws import Draw
from mv_bandit_gym.agents.engine.sampling import BETA, GAMMA, NORMAL, sample, sample_directly
from mv_bandit_gym.agents.engine.state import Arm
from mv_bandit_gym.jit import is_ours

__all__ = ["BETA", "GAMMA", "NORMAL", "Arm", "Draw", "ThompsonAgent"]


class ThompsonAgent(CompiledAgent):
    """Plays each arm once, and from then on the arm with the highest `score(arm, rho, draw)`, drawn anew each round.

    `arm` has `pulls` (T), `mean` (μ̂), `squares` (S, the sum of squared deviations) and `variance` (S/T).
    `draw` has `normal(mean, variance)`, `gamma(shape, rate)` and `beta(a, b)`.
    """

    draws: ClassVar[int]  # which of those the score uses

    @property
    def choose(self) -> Any:
        return sample if is_ours(self.score) else sample_directly

    @property
    def setting(self) -> float:
        return self.draws
