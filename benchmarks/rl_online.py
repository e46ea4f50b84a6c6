"""The online learners against the bandit agents, at ρ = 1: `python benchmarks/rl_online.py [CORES]`."""

import sys
import time

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

n_jobs = int(sys.argv[1]) if len(sys.argv) > 1 else -1
agents = ["ppo", "a2c", "dqn", "mv-imed", "mvts", "greedy", "uniform"]

for arms, horizon in ("three-arms", 5000), ("paper", 10_000):
    start = time.perf_counter()
    results = mvb.compare(agents, arms=arms, horizon=horizon, runs=20, n_jobs=n_jobs)
    summary = results.summary().set_index("agent")
    summary["of uniform"] = summary["mean"] / summary.loc["uniform", "mean"]
    print(f"{arms}, in {time.perf_counter() - start:.0f} s\n{summary.round(3).to_string()}\n", flush=True)

raw = [rl.Online(name, reward="raw") for name in ("ppo", "a2c", "dqn")]
results = mvb.compare([*raw, "uniform"], arms="three-arms", horizon=5000, runs=5, n_jobs=n_jobs)
print(results)
print((results.pulls().pivot(index="agent", columns="arm", values="mean") / 5000).round(2))
