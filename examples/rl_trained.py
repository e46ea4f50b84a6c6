"""Train a policy on random arms, then score it on arms that it has never seen. Needs the extra `rl`."""

import gymnasium as gym

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

family = mvb.RandomGaussianArms(5)
policy = rl.train(family, rho=1.0, horizon=200, steps=200_000)  # a tenth of the default training

print(mvb.compare([policy, "vts", "mvts", "uniform"], arms=family, rho=1.0, horizon=200, runs=1000))

# It plays in the plain loop like any other agent.
env = gym.make("MeanVarianceBandit-v0", arms=family, rho=1.0, horizon=200)
agent = policy.for_env(env, seed=0)
observation, info = env.reset(seed=0)
terminated = False
while not terminated:
    arm = agent.act(observation)
    observation, reward, terminated, _, info = env.step(arm)
    agent.update(arm, reward)
print(f"One episode: pulls {env.unwrapped.pulls}, pseudo-regret {info['pseudo_regret']:.1f}")
