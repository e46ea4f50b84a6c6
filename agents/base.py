"""The base class of every agent."""

from collections.abc import Callable
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.agents.engine.state import ARM, GAME, blank, forget, updating
from mv_bandit_gym.files import PathLike
from mv_bandit_gym.jit import bind, kernel
from mv_bandit_gym.problem.streams import stream

if TYPE_CHECKING:
    import pandas as pd

_MAX_REWARD = 1e60  # beyond what any allowed arm pays


class Agent:
    """Subclass this and write `act`. If you also write `update`, call `super().update(arm, reward)` in it.

    An agent has `n_arms`, `rho`, `horizon` (None if unknown) and `rng`, its own random generator. `update` keeps
    three arrays with an entry for each arm: `pulls`, `means` and `variances` (divided by the pulls).
    """

    binary_rewards: ClassVar[bool] = False  # whether it takes only rewards of 0 and 1
    _last_round: int | None = None  # set by `for_env`
    _rewards_seen = _act_calls = 0

    def __init__(self, n_arms: int, rho: float, *, horizon: int | None = None, seed: int | None = None) -> None:
        self.n_arms = checks.whole("n_arms", n_arms, 1, checks.MAX_ARMS)
        self.rho = checks.rho(rho)
        self.horizon = None if horizon is None else checks.horizon(horizon)
        self.rng = stream(checks.seed(seed), "agent")
        self._arm_records, self._game_records = blank(ARM, self.n_arms), blank(GAME, 1)

    @classmethod
    def for_env(cls, env: gym.Env, *, seed: int | None = None, **keywords: Any) -> Self:
        """An agent for one episode of `env`, with its number of arms, ρ and horizon."""
        bandit: Any = getattr(env, "unwrapped", None)
        if hasattr(env, "num_envs"):
            raise ValueError(
                "env is a vector env, but an agent plays one bandit: use gym.make, or mvb.compare for many runs."
            )
        if not hasattr(bandit, "problem"):
            raise ValueError(f"env is {checks.shown(env)}: give one from gym.make('MeanVarianceBandit-v0').")
        if bandit.reward_mode != "raw":
            raise ValueError(
                f"The env's reward is {bandit.reward_mode!r}, but an agent works out mean-variance from raw draws: "
                "pass reward='raw' to gym.make."
            )
        for name in "rho", "horizon":
            if (given := keywords.pop(name, None)) not in (None, getattr(bandit, name)):
                raise ValueError(
                    f"{name} is {given}, but the env's is {getattr(bandit, name)}: set it in gym.make only."
                )
        agent = cls(bandit.n_arms, bandit.rho, horizon=bandit.horizon, seed=seed, **keywords)
        check_fit(agent, bandit.problem)
        agent._last_round = bandit.horizon
        return agent

    def act(self, observation: Any = None) -> int:
        """The arm to pull next."""
        raise NotImplementedError(f"{type(self).__name__} must define act(self, observation=None).")

    def update(self, arm: Any, reward: Any) -> None:
        """Learn that `arm` paid `reward`, or a list of each. They may come in any order, and need not follow `act`."""
        if type(arm) is np.int64:  # what argmax gives, and too common for the slow checks
            arm = int(arm)
        n_arms = len(self._arm_records)  # compiled code does not check the index
        if not (type(arm) is int and 0 <= arm < n_arms and type(reward) is float and abs(reward) < _MAX_REWARD):
            if np.ndim(arm) or np.ndim(reward):
                return self._update_batch(arm, reward)
            arm = checks.whole("arm", arm, 0, n_arms - 1)
            reward = checks.real("reward", reward, -_MAX_REWARD, _MAX_REWARD)
        if self.binary_rewards:
            self._require_binary(reward)
        self._rewards_seen = _update()(self._arm_records, self._game_records, arm, reward)

    def reset(self, seed: int | None = None) -> None:
        """Forget all rewards. The random stream goes on, unless a seed is given."""
        if seed is not None:
            self.rng = stream(checks.seed(seed), "agent")
        forget(self._arm_records, self._game_records)
        self._rewards_seen = self._act_calls = 0

    @cached_property
    def pulls(self) -> np.ndarray:
        return self._column("pulls")

    @cached_property
    def means(self) -> np.ndarray:
        return self._column("mean")

    @cached_property
    def variances(self) -> np.ndarray:
        return self._column("variance")

    def report(self, confidence: float = 0.95) -> "pd.DataFrame":
        """A row for each arm: its pulls, mean, variance and mean-variance, and an interval for the last."""
        from mv_bandit_gym.agents.report import report

        return report(self._arm_records, self.rho, confidence)

    def save(self, path: PathLike) -> None:
        """Write a built-in agent to a JSON file, from which `mvb.agents.load` lets it go on exactly."""
        from mv_bandit_gym.agents.storage import save

        save(self, path)

    def _update_batch(self, arms: Any, rewards: Any) -> None:
        rewards = checks.reals("reward", rewards, -_MAX_REWARD, _MAX_REWARD).tolist() if np.size(rewards) else []
        arms = np.asarray(arms).tolist() if np.ndim(arms) else [arms] * len(rewards)
        if len(arms) != len(rewards):
            raise ValueError(f"arm has length {len(arms)} but reward has {len(rewards)}: give an arm for each reward.")
        arms = [checks.whole("arm", arm, 0, self.n_arms - 1) for arm in arms]
        for reward in rewards if self.binary_rewards else ():
            self._require_binary(reward)
        for arm, reward in zip(arms, rewards, strict=True):
            Agent.update(self, arm, reward)

    def _require_binary(self, reward: float) -> None:
        if reward not in (0.0, 1.0):
            raise ValueError(f"reward is {reward}, but {type(self).__name__} takes only 0 and 1: use MVIMED or MVTS.")

    def _column(self, field: str) -> np.ndarray:
        return self._arm_records[field]

    def __getstate__(self) -> dict[str, Any]:
        # A copied view would no longer follow the records, so it is left to be made again.
        records = getattr(self, "_arm_records", self)
        views = [
            name for name in ("pulls", "means", "variances") if getattr(vars(self).get(name), "base", 0) is records
        ]
        return {name: value for name, value in vars(self).items() if name not in views}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "act" in vars(cls):
            cls.act = _within_horizon(cls.act)  # type: ignore[method-assign]


def _within_horizon(act: Callable[..., int]) -> Callable[..., int]:
    """Make `act` refuse to go past the end of the episode that `for_env` built the agent for."""

    @wraps(act)
    def guarded(self: Agent, *args: Any, **keywords: Any) -> int:
        if self._last_round is not None and type(self).act is guarded:
            # An agent that never calls Agent.update has its rounds counted here.
            if (self._rewards_seen or self._act_calls) >= self._last_round:
                raise ValueError(
                    f"{type(self).__name__} has played its horizon of {self._last_round:,} steps: call agent.reset() "
                    "before another episode, or what it learned in this one will show as a false low regret."
                )
            self._act_calls += 1
        return act(self, *args, **keywords)

    return guarded


def check_fit(agent: Any, problem: Any) -> None:
    """Refuse an agent that was built for another problem than the one that it is about to play."""
    name = type(agent).__name__
    for key, value in ("rho", problem.rho), ("n_arms", problem.arms.n_arms):
        if getattr(agent, key, value) != value:
            raise ValueError(
                f"{name} has {key} = {getattr(agent, key)}, but the problem's is {value}: pass it on as given."
            )
    if getattr(agent, "binary_rewards", False) and not problem.arms.binary:
        raise ValueError(
            f"{name} takes only rewards of 0 and 1, but these arms pay others: try arms='paper-bernoulli'."
        )


@cache
def _update() -> Callable[..., int]:
    return bind(kernel(updating), blank(ARM, 1), blank(GAME, 1), 0, 0.0)
