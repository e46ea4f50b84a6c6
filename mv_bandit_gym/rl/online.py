"""Learning online: each run starts an untrained learner, and every step that it takes counts toward regret."""

import copy
import functools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import gymnasium as gym
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv

from mv_bandit_gym import checks
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.experiments import roster
from mv_bandit_gym.experiments.players import Player, Tick
from mv_bandit_gym.experiments.recording import Recording
from mv_bandit_gym.problem.problem import Problem
from mv_bandit_gym.rl.dqn import SquaredLossDQN
from mv_bandit_gym.rl.isolation import isolated, without_log_folder
from mv_bandit_gym.rl.vec_env import in_own_unit

ALGORITHMS = {"ppo": PPO, "a2c": A2C, "dqn": SquaredLossDQN}

# A pull does not change what the arms pay, so there is no future to discount, and little for a network to hold.
_SHARED = {"gamma": 0.0, "learning_rate": 5e-3, "policy_kwargs": {"net_arch": [16]}}
SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": _SHARED | {"n_steps": 64, "batch_size": 64, "n_epochs": 4},
    "a2c": _SHARED | {"n_steps": 32, "normalize_advantage": True},
    "dqn": _SHARED | {"learning_starts": 32, "train_freq": 8, "batch_size": 256, "exploration_final_eps": 0.01},
}


class Online:
    """A stable-baselines3 learner for `compare`, such as `Online("ppo", learning_rate=0.01)`.

    - `algorithm`: `"ppo"`, `"a2c"` or `"dqn"`, which come with SETTINGS that suit a bandit; or any
      stable-baselines3 class for discrete actions, which comes with its own defaults.
    - `reward`: `"mean_variance"`, or `"raw"` to see a learner ignore ρ.
    - `observation`: `"constant"` or `"statistics"`, as for the environment.
    - Other keywords go to the algorithm's constructor.
    """

    def __init__(
        self,
        algorithm: str | type[BaseAlgorithm],
        *,
        reward: str = "mean_variance",
        observation: str = "constant",
        **settings: Any,
    ) -> None:
        if isinstance(algorithm, str):
            name = checks.choice("algorithm", algorithm, ALGORITHMS)
            cls, shipped = ALGORITHMS[name], SETTINGS[name]
        elif isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm):
            name, cls, shipped = algorithm.__name__, algorithm, {}
        else:
            raise ValueError(
                f"algorithm is {checks.shown(algorithm)}: give 'ppo', 'a2c', 'dqn' or a stable-baselines3 class. "
                "For a model that is already trained, use rl.from_model(model)."
            )
        for key in {"seed", "env"} & settings.keys():
            raise ValueError(
                f"{key} is {checks.shown(settings[key])}, but each run gets its own from compare: drop it."
            )
        self.modes = {
            # Not "pseudo_regret", which would show the learner the true parameters of the arms that it is scored on.
            "reward": checks.choice("reward", reward, ["mean_variance", "raw"]),
            "observation": checks.choice("observation", observation, ["constant", "statistics"]),
        }
        self.build = functools.partial(cls, **{"policy": "MlpPolicy", "device": "cpu"} | shipped | settings)
        changes = {key: mode for key, mode in self.modes.items() if mode not in ("mean_variance", "constant")}
        listed = ", ".join(f"{key}={checks.shown(value)}" for key, value in (changes | settings).items())
        self.__name__ = f"{name}({listed})" if listed else name

    def __call__(self, *args: Any, **keywords: Any) -> NoReturn:
        raise ValueError(
            f"{self.__name__} steps the env itself, so it has no act or update: pass it to compare as it is."
        )

    def __repr__(self) -> str:
        return f"<Online {self.__name__}>"

    def describe(self) -> dict[str, Any]:
        return roster.describe(self.build) | self.modes

    def player(self, problem: Problem) -> Player:
        try:
            with isolated():
                self.learner(self.env(problem), 0)
        except (AssertionError, TypeError, ValueError) as error:  # stable-baselines3 checks with all three
            raise ValueError(f"{self.__name__} cannot be built ({error}): check its algorithm and settings.") from error
        return _OnlinePlayer(problem, self)

    def env(self, problem: Problem) -> MeanVarianceBanditEnv:
        return MeanVarianceBanditEnv(arms=problem.arms, rho=problem.rho, horizon=problem.horizon, **self.modes)

    def learner(self, env: gym.Env, seed: int) -> BaseAlgorithm:
        build = copy.deepcopy(self.build)  # since A2C writes into its policy_kwargs
        return without_log_folder(build(env=in_own_unit(DummyVecEnv([lambda: env]), gamma=0.0), seed=seed))


class _OnlinePlayer(Player):
    steps_a_second = 2500.0
    packages = ("stable-baselines3", "torch")

    def __init__(self, problem: Problem, online: Online) -> None:
        super().__init__(problem)
        self.online = online

    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        for run, seed in enumerate(seeds):
            bandit = self.online.env(self.problem)
            env = _OneEpisode(bandit, recording.steps.tolist(), tick)
            with isolated(), self.blame(seed), suppress(_EpisodeOver):
                self.online.learner(env, seed).learn(self.problem.horizon)
                raise RuntimeError(f"it stopped learning after {bandit.pulls.sum():,} steps, short of the horizon")
            recording.ledgers[run], recording.arms[run], recording.pulls[run] = env.ledgers, bandit.arms, bandit.pulls


class _EpisodeOver(Exception):
    """Ends `learn`, which would otherwise reset the env and go on to the end of a rollout."""


class _OneEpisode(gym.Wrapper):
    """Keeps the ledger at each checkpoint, and stops the learner at the horizon."""

    env: MeanVarianceBanditEnv

    def __init__(self, env: MeanVarianceBanditEnv, checkpoints: list[int], tick: Tick) -> None:
        super().__init__(env)
        self.checkpoints, self.tick = checkpoints, tick
        self.ledgers: list[Any] = []

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.tick(1)
        if self.env.ledger[0] == self.checkpoints[len(self.ledgers)]:
            self.ledgers.append(self.env.ledger)
            if len(self.ledgers) == len(self.checkpoints):
                raise _EpisodeOver
        return outcome
