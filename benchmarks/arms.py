"""What scipy distributions cost as arms, against 15 Gaussian arms: CPU time for a step through each interface."""

import time
import timeit
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import stats

import mv_bandit_gym as mvb

ID, COPIES, HORIZON, RUNS = "MeanVarianceBandit-v0", 1024, 30_000, 50
PAPER = gym.make(ID).unwrapped.arms
MOMENTS = list(zip(PAPER.means, PAPER.variances, strict=True))
# All have the paper's means and variances, so that an agent has the same work to do.
KINDS = {
    "Gaussian": PAPER,
    "t(3)": [stats.t(3, mean, (variance / 3) ** 0.5) for mean, variance in MOMENTS],
    "lognormal": [stats.lognorm(1, m - (v / (np.e - 1)) ** 0.5, (v / (np.e**2 - np.e)) ** 0.5) for m, v in MOMENTS],
    "Poisson": [stats.poisson(variance, loc=mean - variance) for mean, variance in MOMENTS],
}


def nanoseconds(work: Callable[[], object], number: int, steps: int = 1) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=7)) / (number * steps) * 1e9


def costs(arms: Any) -> list[float]:
    env, envs = gym.make(ID, arms=arms, horizon=10**9), gym.make_vec(ID, COPIES, arms=arms, horizon=10**9)
    env.reset(seed=0)
    envs.reset(seed=0)
    actions, problem = envs.action_space.sample(), {"arms": arms, "horizon": HORIZON, "runs": RUNS}
    return [
        nanoseconds(lambda: env.step(3), 20_000),
        nanoseconds(lambda: envs.step(actions), 256, COPIES),
        *(
            nanoseconds(
                lambda agent=agent: mvb.compare([agent], **problem, n_jobs=1, progress=False), 1, HORIZON * RUNS
            )
            for agent in ("mvts", "uniform")
        ),
    ]


if __name__ == "__main__":
    print("| Arms | `env.step` | Vector env, a copy | `compare`, MVTS | `compare`, uniform |\n|---|---|---|---|---|")
    for name, arms in KINDS.items():
        print(f"| {name} |", " | ".join(f"{cost:,.0f} ns" for cost in costs(arms)), "|")
