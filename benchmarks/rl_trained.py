"""The trained policy against the bandit agents, inside its training family and outside it.

python benchmarks/rl_trained.py              # train with the defaults, and time that
python benchmarks/rl_trained.py policy.zip   # or score a policy that was trained with them
"""

import sys
import time

import pandas as pd

import mv_bandit_gym as mvb
from mv_bandit_gym import rl

FAMILIES = {
    "training family": mvb.RandomGaussianArms(5),
    "means in (0, 3)": mvb.RandomGaussianArms(5, mean_range=(0, 3)),
    "means in (5, 6)": mvb.RandomGaussianArms(5, mean_range=(5, 6)),
    "variances in (1, 4)": mvb.RandomGaussianArms(5, variance_range=(1, 4)),
    "Bernoulli": mvb.BernoulliArms([0.1, 0.3, 0.5, 0.7, 0.9]),
}

if len(sys.argv) > 1:
    policy = rl.load(sys.argv[1])
else:
    start = time.perf_counter()
    policy = rl.train()
    print(f"Training took {time.perf_counter() - start:.0f} s")

agents = {"trained": policy} | {name: name for name in ("greedy", "mv-imed", "vts", "mvts", "uniform")}
columns = {}
for name, arms in FAMILIES.items():
    results = mvb.compare(agents, arms=arms, horizon=200, runs=10_000, n_jobs=1, progress=False)
    summary = results.summary().set_index("agent")
    columns[name] = summary.apply("{0[mean]:.1f} ± {0[standard_error]:.1f}".format, axis=1)
    if name == "training family":
        for other in "mvts", "vts", "mv-imed", "greedy":
            ratio = results.paired("trained", other).iloc[0]
            print(f"trained / {other}: {ratio.ratio:.3f} ({ratio.ratio_low:.3f} to {ratio.ratio_high:.3f})")
print(pd.DataFrame(columns).to_string())
