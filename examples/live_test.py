"""A four-week test of a shop's offers, with a batch of visitors each day and a new offer that joins on day 10.

All that the test knows is in live_test.json, in the current folder, so it goes on from there if it is stopped.
Delete that file to start over.
"""

import numpy as np

import mv_bandit_gym as mvb

STATE = "live_test.json"
DAYS, VISITORS = 28, 800

# A visitor brings about $2, with a variance in the hundreds. At ρ = 1,000, a variance of 200 costs 20 cents of that.
# At ρ = 20 it would cost $10, and the best offer would be one that nobody buys.
RHO = 1000

# The real world, which the agent does not see: the share who buy, and the mean sum that they spend.
# The premium offer earns much on average, but from so few, large sales that it is worth the least.
OFFERS = {"control": (0.03, 60), "discount": (0.045, 50), "premium": (0.008, 400), "bundle": (0.06, 65)}


def revenue(offer, visitors, rng):
    """What each visitor spends. That is nothing for most, and those zeros are rewards too."""
    buy, mean_sum = OFFERS[offer]
    return (rng.random(visitors) < buy) * mean_sum * rng.lognormal(-0.32, 0.8, visitors)


def run(last_day):
    """Play the days up to `last_day` that the file does not yet hold."""
    new = mvb.agents.MVIMED(3, RHO, horizon=DAYS * VISITORS, seed=0, names=["control", "discount", "premium"])
    with mvb.agents.open(STATE, new=new) as agent:
        days_done = agent.pulls.sum() // VISITORS

    for day in range(days_done + 1, last_day + 1):
        with mvb.agents.open(STATE) as agent:  # in the morning, share out the day's visitors
            agent.forget_pending()  # a day that was cut short will bring no results
            if day >= 10 and "bundle" not in agent.names:
                agent.add_arm("bundle")
            shares = agent.allocate(VISITORS)
        print(f"Day {day:2}:", ", ".join(f"{offer} {visitors:3}" for offer, visitors in shares.items()))

        world = np.random.default_rng(day)
        with mvb.agents.open(STATE) as agent:  # in the evening, enter what they spent
            for offer, visitors in shares.items():
                agent.update(offer, revenue(offer, visitors, world))


if __name__ == "__main__":
    run(last_day=14)
    print("The server restarts.")
    run(last_day=DAYS)

    report = mvb.agents.load(STATE).report()
    print(f"\nAfter {report['pulls'].sum():,} visitors:\n{report.round(2).to_string()}\n")
    best = report["chance_best"].idxmax()
    print(f"The best offer is {best}, with a chance of {report['chance_best'][best]:.1%}.")
