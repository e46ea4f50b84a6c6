"""PPO learns while it plays, and every step counts toward its regret, as for MVTS. Needs the extra `rl`."""

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

# Arm 1 pays 3 with variance 0.1. Arm 2 pays 3.3 with variance 4: the highest mean, but far too risky at rho = 1.
agents = ["ppo", rl.Online("ppo", reward="raw"), "mvts", "uniform"]
results = mvb.compare(agents, arms="three-arms", rho=1.0, horizon=3000, runs=2, n_jobs=1)

print(results)
print("\nMean pulls of each arm. A learner that is paid raw rewards ignores rho.")
print(results.pulls().pivot(index="agent", columns="arm", values="mean"))
