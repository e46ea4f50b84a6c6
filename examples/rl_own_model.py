"""Train with plain stable-baselines3, then put the model into `compare`. Needs the extra `rl`."""

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

# New arms in each episode: on fixed arms, the model would only memorise the best one.
problem = {"arms": mvb.RandomGaussianArms(3), "rho": 1.0, "horizon": 100}
env = VecNormalize(make_vec_env("MeanVarianceBanditRL-v0", n_envs=16, seed=0, env_kwargs=problem))
model = PPO("MlpPolicy", env, n_steps=100, batch_size=400, n_epochs=4, learning_rate=2e-3, gamma=0.8, seed=0)
model.learn(60_000)

print(mvb.compare([rl.from_model(model), "mvts", "uniform"], **problem, runs=500))
