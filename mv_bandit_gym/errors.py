"""The package's own exceptions. Bad arguments raise a plain ValueError."""

import gymnasium as gym

from mv_bandit_gym.checks import MAX_REWARD


class NoEpisodeError(gym.error.ResetNeeded, ValueError):
    """A step before the first reset, or after the last step."""

    def __init__(self, started: bool) -> None:
        super().__init__(started)

    def __str__(self) -> str:
        return f"The episode {'has ended' if self.args[0] else 'has not begun'}: call reset() first."


class AgentError(RuntimeError, ValueError):
    """An agent raised an exception in `compare`. The message has its label and the seed that replays the run."""


class RewardError(ValueError):
    """Arms paid something that no regret can be worked out from, such as NaN."""

    def __init__(self, kind: str, arm: str, reward: object) -> None:
        super().__init__(kind, arm, reward)

    def __str__(self) -> str:
        kind, arm, reward = self.args
        return f"{kind}.pay gave {reward} for arm {arm!r}: a reward must be a finite number, up to {MAX_REWARD:g}."
