"""What every way of playing a block of runs has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from mv_bandit_gym.errors import AgentError, RewardError
from mv_bandit_gym.experiments.recording import Recording
from mv_bandit_gym.problem.problem import Problem

# Reports that so many more steps are done. It raises if the experiment has been stopped.
Tick = Callable[[int], None]


class Player(ABC):
    """Plays one agent on one problem. An agent that needs its own way brings it, as a method `player(problem)`."""

    steps_a_second: float  # roughly: it only decides how runs are grouped, and whether new processes will pay
    threads: ClassVar[bool] = False  # whether it releases the GIL
    packages: ClassVar[tuple[str, ...]] = ()  # further ones whose versions belong with the results
    label = ""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def block_size(self, runs: int) -> int:
        """The runs in a block: a fraction of a second's work, but enough blocks to share out.

        It must not depend on the machine or on the other agents, since blocks are summed and rounding shows.
        """
        quick = int(0.4 * self.steps_a_second / self.problem.horizon)
        return max(1, min(quick, math.ceil(runs / 8), 1000, 10**6 // self.problem.arms.n_arms))

    @abstractmethod
    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        """Play a run for each seed, and fill in the recording."""

    def check(self, seeds: Sequence[int]) -> None:  # noqa: B027
        """Refuse an agent whose runs with these seeds would not be independent of each other."""

    def choices(self, seed: int) -> list[int]:
        """The arms that one run plays, in order. With the seed, they fix its rewards and its regrets."""
        raise ValueError(f"The agent {self.label!r} cannot be replayed step by step.")

    @contextmanager
    def blame(self, seed: int) -> Iterator[None]:
        """Say which run an exception came from."""
        try:
            yield
        except (AgentError, RewardError):
            raise
        except (Exception, SystemExit) as error:
            raise AgentError(
                f"The agent {self.label!r} raised {type(error).__name__}: {error} "
                f"(to replay it, give seed={seed} to env.reset and to the agent, with rho={self.problem.rho:g})"
            ) from error
