"""`from_learner`: each run starts an untrained learner, and every step that it takes counts toward its regret."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import gymnasium as gym
import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.experiments import roster
from mv_bandit_gym.experiments.adapters import Adapter, refuse_batches, repeatably
from mv_bandit_gym.experiments.player import Player, Tick
from mv_bandit_gym.experiments.recording import Recording
from mv_bandit_gym.problem.problem import Problem
from mv_bandit_gym.problem.regret import EMPTY
from mv_bandit_gym.problem.streams import stream

LearnerFunction = Callable[[gym.Env, int], object]


def from_learner(
    function: LearnerFunction, *, observation: str = "statistics", reward: str = "mean_variance"
) -> Adapter:
    """An agent for `compare` and `replay`, from code that learns while it plays.

    For each run, `function(env, seed)` gets a new Gymnasium env, and learns on it as any script would. It must take
    `env.unwrapped.horizon` steps, and is stopped if it tries another. `env.reset()` goes on with the same run.

    - `observation`: `"statistics"`, as in `MeanVarianceBanditRL-v0`, or `"constant"`.
    - `reward`: `"mean_variance"`, or `"raw"` for a learner that weighs the risk itself.
    """
    return LearnerAdapter(function, observation=observation, reward=reward)


class LearnerAdapter(Adapter):
    def __init__(self, function: LearnerFunction, *, observation: str, reward: str) -> None:
        super().__init__(function)
        self.function = function
        self.observation = checks.choice("observation", observation, ["constant", "statistics"])
        # Not "pseudo_regret", which would show the learner the true parameters of the arms that it is scored on.
        self.reward = checks.choice("reward", reward, ["mean_variance", "raw"])

    def player(self, problem: Problem) -> Player:
        return LearnerPlayer(problem, self)

    def describe(self) -> dict[str, object]:
        return {"learner": roster.describe(self.function), "reward": self.reward, "observation": self.observation}

    def bandit(self, problem: Problem) -> MeanVarianceBanditEnv:
        arms, rho, horizon = problem.arms, problem.rho, problem.horizon
        return MeanVarianceBanditEnv(
            arms=arms, rho=rho, horizon=horizon, observation=self.observation, reward=self.reward
        )


class _RunOver(BaseException):
    """Stops a learner at the horizon. It is no `Exception`, so that the learner's own handlers let it through."""


class OneRun(gym.Env[np.ndarray, int]):
    """A learner's view of one run. It is no wrapper, so that `unwrapped` leads to no way of resetting the bandit."""

    def __init__(self, bandit: MeanVarianceBanditEnv, seed: int, stepped: Callable[[int, int], None]) -> None:
        self.n_arms, self.rho, self.horizon = bandit.n_arms, bandit.rho, bandit.horizon
        self.observation_space, self.action_space = bandit.observation_space, bandit.action_space
        self.action_space.seed(seed)
        self.np_random = stream(seed, "agent")  # a wrapper that draws from it must not change the rewards
        self.steps = 0
        self._bandit, self._stepped = bandit, stepped
        self._observation, self._info = bandit.reset(seed=seed)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict[str, float]]:
        """Show where the run stands. It keeps its arms, its rewards and its regret, whatever the seed."""
        return self._observation.copy(), self._info.copy()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, float]]:
        if self.steps == self.horizon:
            raise _RunOver
        self._observation, reward, terminated, truncated, self._info = self._bandit.step(action)
        self.steps += 1
        self._stepped(self.steps, int(action))
        return self._observation.copy(), reward, terminated, truncated, self._info.copy()

    def __reduce__(self) -> NoReturn:
        raise ValueError("the env cannot be copied or sent to another process, since steps there would not count.")


class LearnerPlayer(Player):
    steps_a_second = 2e4

    def __init__(self, problem: Problem, learner: LearnerAdapter) -> None:
        refuse_batches(problem)
        super().__init__(problem)
        self.learner = learner

    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        ledgers = dict.fromkeys(recording.steps.tolist(), EMPTY)

        def note(bandit: MeanVarianceBanditEnv, step: int, arm: int) -> None:
            tick(1)
            if step in ledgers:
                ledgers[step] = bandit.ledger

        for run, seed in enumerate(seeds):
            bandit = self.learner.bandit(self.problem)
            repeatably(seed, functools.partial(self._learn, bandit, seed, functools.partial(note, bandit)))
            recording.enter(run, bandit.arms, bandit.pulls, list(ledgers.values()))

    def choices(self, seed: int) -> list[int]:
        arms: dict[int, int] = {}  # by step
        repeatably(seed, lambda: self._learn(self.learner.bandit(self.problem), seed, arms.__setitem__))
        return list(arms.values())

    def _learn(self, bandit: MeanVarianceBanditEnv, seed: int, stepped: Callable[[int, int], None]) -> None:
        """Play one run, and call `stepped(step, arm)` after each step."""
        env = OneRun(bandit, seed, stepped)
        with self.blame(seed):
            with suppress(_RunOver):
                self.learner.function(env, seed)
            if env.steps < env.horizon:
                raise RuntimeError(
                    f"it stopped after {env.steps:,} steps of {env.horizon:,}. "
                    "Learn for env.unwrapped.horizon steps or more, on the env that is given."
                )
