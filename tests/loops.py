"""The plain loop, as the tests use it."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np

import mv_bandit_gym as mvb


def make(name="MeanVarianceBandit-v0", **keywords):
    return gym.make(f"{mvb.__name__}:{name}", **keywords)


def play(env, agent, steps):
    """Go on with an episode. The result has the `arms` played, the `rewards` and the last `info`."""
    arms, rewards = [], []
    for _ in range(steps):
        arms.append(agent.act())
        _, reward, _, _, info = env.step(arms[-1])
        agent.update(arms[-1], reward)
        rewards.append(reward)
    return SimpleNamespace(arms=arms, rewards=np.array(rewards), info=info)


def episode(build, seed, **problem):
    env = make(**problem)
    bandit = env.unwrapped
    env.reset(seed=seed)
    return play(env, build(bandit.n_arms, bandit.rho, horizon=bandit.horizon, seed=seed), bandit.horizon)


def arms_for(name):
    """Named arms that this agent can play."""
    return "paper-bernoulli" if name in ("bmvts", "npts") else "paper"
