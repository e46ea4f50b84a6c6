"""Many copies of the environment, stepped together with NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mv_bandit_gym import checks
from mv_bandit_gym.envs.episode import INFO_KEYS, NOISE_BLOCK, Episode
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.errors import NoEpisodeError
from mv_bandit_gym.problem.paying import Payer
from mv_bandit_gym.problem.regret import EMPTY, Ledger
from mv_bandit_gym.problem.streams import stream

MAX_COPIES = 100_000
MAX_CELLS = 10_000_000  # copies times arms


class MeanVarianceBanditVectorEnv(VectorEnv):
    """What `gym.make_vec` builds. It takes the single environment's keywords, except `render_mode`.

    After `reset(seed=s)`, copy i gives what a single environment gives after `reset(seed=s + i)`; a list gives
    each copy its own seed. All copies end on the same step.

    By default that step also starts the next episode, and the last observation and `info` move to
    `info["final_obs"]` and `info["final_info"]`. With `autoreset_mode="NextStep"`, which some of Gymnasium's
    wrappers require, the step after the end resets instead. Its reward of 0 is no draw: keep it out of variances.

    `arms` is a list with each copy's arms, and `pulls` has a row for each copy.
    """

    def __init__(
        self, num_envs: int = 1, *, autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP, **keywords: Any
    ) -> None:
        single = MeanVarianceBanditEnv(**keywords)
        if single.render_mode is not None:
            raise ValueError(
                f"render_mode is {single.render_mode!r}: to render copies, pass vectorization_mode='sync'."
            )
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        mode = checks.choice("autoreset_mode", mode, [each.value for each in AutoresetMode])
        self.metadata = {"autoreset_mode": AutoresetMode(mode), "render_modes": []}
        self.problem, self.n_arms, self.rho, self.horizon = single.problem, single.n_arms, single.rho, single.horizon
        self.observation_mode, self.reward_mode = single.observation_mode, single.reward_mode
        self.num_envs = checks.whole("num_envs", num_envs, 1, min(MAX_COPIES, MAX_CELLS // self.n_arms))
        self.single_action_space, self.single_observation_space = single.action_space, single.observation_space
        self.action_space = spaces.MultiDiscrete(np.full(self.num_envs, self.n_arms))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._first_cells = np.arange(self.num_envs) * self.n_arms
        self._rngs: list[np.random.Generator] = []
        self._episode: Episode | None = None

    @property
    def pulls(self) -> np.ndarray:
        """How often each copy has pulled each arm in this episode."""
        shape = self.num_envs, self.n_arms
        return self._episode.pulls.reshape(shape).copy() if self._episode else np.zeros(shape, np.int64)

    @property
    def ledger(self) -> Ledger:
        """The running sums behind the regret (see `mv_bandit_gym.problem.regret`), each with an entry for each copy."""
        return self._episode.ledger if self._episode else EMPTY

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options and not (list(options) == ["reset_mask"] and np.all(options["reset_mask"])):
            raise ValueError(f"options is {checks.shown(options)}: the copies reset together, and take no options.")
        seeds = self._seeds(seed)
        super().reset(seed=seeds[0])
        self._rngs = [
            self._rngs[copy] if self._rngs and each is None else stream(each, "environment")
            for copy, each in enumerate(seeds)
        ]
        self.arms = [self.problem.arms.draw(rng) for rng in self._rngs]
        self._payer = Payer(self.arms)
        self._episode = Episode(self.problem, self.arms, self.reward_mode, self.observation_mode == "statistics")
        return self._observe(self._episode), self._masked(dict.fromkeys(INFO_KEYS, np.zeros(self.num_envs)))

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        episode, mode = self._episode, self.metadata["autoreset_mode"]
        if episode is None or (episode.steps == self.horizon and mode is AutoresetMode.DISABLED):
            raise NoEpisodeError(started=episode is not None)
        actions = self._checked(actions)
        if episode.steps == self.horizon:
            observation, info = self.reset()
            return observation, np.zeros(self.num_envs), self._all(False), self._all(False), info

        if episode.steps % NOISE_BLOCK == 0:
            size = min(NOISE_BLOCK, self.horizon - episode.steps)
            self._noise = np.array([arms.noise(rng, size) for arms, rng in zip(self.arms, self._rngs, strict=True)]).T
        raw = self._payer.pay(actions, self._noise[episode.steps % NOISE_BLOCK])
        reward, info = episode.pull(self._first_cells + actions, raw)
        observation, info, ended = self._observe(episode), self._masked(info), episode.steps == self.horizon
        if ended and mode is AutoresetMode.SAME_STEP:
            final = {"final_obs": np.fromiter(observation, object), "final_info": info}
            observation, info = self.reset()
            info |= self._masked(final)
        return observation, reward.copy(), self._all(ended), self._all(False), info

    def _seeds(self, seed: Any) -> Sequence[int | None]:
        if np.ndim(seed) == 0:
            first = checks.seed(seed)
            return [None] * self.num_envs if first is None else range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"seed has {len(seed)} entries: give one number, or {self.num_envs}, one for each copy.")
        return [checks.seed(each) for each in seed]

    def _checked(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions has shape {actions.shape}: give {self.num_envs} arms, one for each copy.")
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= self.n_arms:
            for copy, action in enumerate(actions):
                checks.whole(f"actions[{copy}]", action, 0, self.n_arms - 1)
        return actions.astype(np.int64, copy=False)

    def _observe(self, episode: Episode) -> np.ndarray:
        if self.observation_mode == "constant":
            return np.ones((self.num_envs, 1), np.float32)
        return episode.observe_statistics()

    def _all(self, flag: bool) -> np.ndarray:
        return np.full(self.num_envs, flag)

    def _masked(self, info: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium's vector form of `info`, with copies, so that a caller's edits cannot reach the books."""
        return {key: value.copy() for key, value in info.items()} | {f"_{key}": self._all(True) for key in info}
