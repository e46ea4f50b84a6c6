"""A live A/B/C test that outlasts its process. Each run of this script is one day: run it again for the next.

The agent is kept in live_test.json, in the current folder. Delete that file to start over.
"""

from pathlib import Path

import numpy as np

import mv_bandit_gym as mvb

OFFERS = ["control", "discount", "bundle"]
STATE = Path("live_test.json")
BATCHES, CUSTOMERS = 20, 10  # in a day, and in a batch


def revenue(offer, customers, rng):
    """Stands in for the real world. The discount earns the most on average, but is by far the least steady."""
    mean, variance = {"control": (18, 45), "discount": (21, 300), "bundle": (20, 50)}[offer]
    return rng.gamma(mean**2 / variance, variance / mean, customers)


# ρ = 20 says that 1 more in mean revenue is worth 20 more in variance.
agent = mvb.agents.load(STATE) if STATE.exists() else mvb.agents.MVIMED(len(OFFERS), rho=20, seed=0)
world = np.random.default_rng(agent.pulls.sum())

for _ in range(BATCHES):
    arm = agent.act()
    agent.update(arm, revenue(OFFERS[arm], CUSTOMERS, world))
    agent.save(STATE)

print(f"After {agent.pulls.sum()} customers:")
print(agent.report().set_axis(OFFERS).round(1))
