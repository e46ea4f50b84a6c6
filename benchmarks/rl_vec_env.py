"""Steps a second of `rl.BanditVecEnv` and of stable-baselines3's `make_vec_env`, with 64 copies of 5 random arms."""

import time

import numpy as np
from stable_baselines3.common.env_util import make_vec_env

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

problem = {"arms": mvb.RandomGaussianArms(5), "horizon": 200}
actions = np.random.default_rng(0).integers(5, size=(1000, 64))
for env in rl.BanditVecEnv(64, **problem), make_vec_env("MeanVarianceBanditRL-v0", 64, env_kwargs=problem):
    env.reset()
    start = time.process_time()
    for row in actions:
        env.step(row)
    print(f"{type(env).__name__}: {actions.size / (time.process_time() - start):,.0f} steps a second")
