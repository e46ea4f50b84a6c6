"""The base of the agents whose scores hold no randomness."""

from mv_bandit_gym.agents.engine.choosing import Generator, any_of, fewest_pulls, highest
from mv_bandit_gym.agents.engine.compiled import CompiledAgent, Setting
from mv_bandit_gym.agents.engine.state import Arm, ArmTable, Game

__all__ = ["Arm", "ArmTable", "Game", "Generator", "IndexAgent", "Setting", "any_of", "fewest_pulls", "highest"]


class IndexAgent(CompiledAgent):
    """Plays each arm once, and from then on the arm with the highest `score(arm, rho, t, setting)`.

    `arm` has `pulls` (T), `mean` (μ̂), `squares` (S, the sum of squared deviations) and `variance` (S/T).
    t is 1 more than the rewards seen. As it stands, this is greedy play: the best estimated mean-variance.
    """

    choose = staticmethod(highest)

    @staticmethod
    def score(arm: Arm, rho: float, t: int, setting: float) -> float:
        return rho * arm.mean - arm.variance
