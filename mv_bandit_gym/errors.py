"""The package's own exceptions. Bad arguments raise a plain ValueError."""

import gymnasium as gym


class NoEpisodeError(gym.error.ResetNeeded, ValueError):
    """A step before the first reset, or after the last step."""

    def __init__(self, started: bool) -> None:
        super().__init__(started)

    def __str__(self) -> str:
        return f"The episode {'has ended' if self.args[0] else 'has not begun'}: call reset() first."


class AgentError(RuntimeError, ValueError):
    """An agent raised an exception in `compare`. The message has its label and the seed that replays the run."""
