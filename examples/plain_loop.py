"""One episode: MVTS learns that the arm with the highest mean is not the best one."""

import gymnasium as gym

from mv_bandit_gym.agents import MVTS  # importing the package registers the environment

env = gym.make("MeanVarianceBandit-v0", means=[1, 3, 3.3], variances=[3, 0.1, 4], horizon=1000, render_mode="ansi")
agent = MVTS.for_env(env, seed=0)
observation, info = env.reset(seed=0)
terminated = truncated = False
while not (terminated or truncated):
    arm = agent.act(observation)
    observation, reward, terminated, truncated, info = env.step(arm)
    agent.update(arm, reward)

print(env.render())
print(f"The most pulled arm is {agent.pulls.argmax()}.")
