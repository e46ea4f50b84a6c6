"""What `from_policy` and `from_learner` share. Each turns a function from someone's RL code into an agent."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn, TypeVar

from mv_bandit_gym import checks
from mv_bandit_gym.experiments import roster
from mv_bandit_gym.experiments.player import Player
from mv_bandit_gym.experiments.seeding import global_generators
from mv_bandit_gym.problem.problem import Problem

Outcome = TypeVar("Outcome")


class Adapter(ABC):
    """An agent for `compare` and `replay` that brings its own player. It is named after its function."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not callable(function):
            raise ValueError(
                f"function is {checks.shown(function)}, which cannot be called. "
                "For a stable-baselines3 model, use rl.from_model(model)."
            )
        self.__name__ = roster.label_of(function)

    @abstractmethod
    def player(self, problem: Problem) -> Player: ...

    @abstractmethod
    def describe(self) -> dict[str, object]:
        """What identifies this agent, as plain JSON values."""

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise ValueError(f"{self.__name__} has no act or update: pass it to compare or replay as it is.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.__name__}>"


def refuse_batches(problem: Problem) -> None:
    if problem.batch > 1:
        raise ValueError(
            f"batch is {problem.batch:,}, but an RL policy or learner is shown each reward at once: "
            "leave such agents out, or use batch=1."
        )


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Seed the global generators of NumPy, Python and, if it is loaded, torch. Afterwards put them back.

    Meanwhile torch has one thread. Small networks gain little from more, and their number would show in the rounding.
    """
    seed %= 2**32  # the most that NumPy's takes
    with global_generators(seed), ExitStack() as afterwards:
        if torch := sys.modules.get("torch"):
            afterwards.callback(torch.set_rng_state, torch.get_rng_state())
            afterwards.callback(torch.set_num_threads, torch.get_num_threads())
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)
        yield


def repeatably(seed: int, work: Callable[[], Outcome]) -> Outcome:
    """What `work` gives in isolation. If it is the first to import torch, it ran unseeded, and so it runs again."""
    had_torch = "torch" in sys.modules
    with isolated(seed):
        outcome = work()
    return repeatably(seed, work) if "torch" in sys.modules and not had_torch else outcome
