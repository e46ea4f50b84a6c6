"""MV-IMED's regret as a ratio to MVTS's: the tables of docs/mv-imed.md.

    python benchmarks/regret.py [agents] [horizons] [terms] [losses]

Its constants were tuned on the paper's arms and on `random_arms` with seed 1. These tables use other random arms,
and other seeds for the runs.
"""

import hashlib
import inspect
import sys
import types
from functools import cache

import numpy as np
from instances import KINDS, PAPER_RHOS, RHOS, random_arms
from tables import table

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import BY_NAME, MVIMED, mvimed

FRESH = 2027
RARE = [mvb.BernoulliArms(np.random.default_rng(seed).uniform(0.005, 0.06, 2 + seed % 4)) for seed in range(8)]
# Each suite's sets of arms, values of ρ, horizon and runs.
SUITES = {"paper": (["paper"], PAPER_RHOS, 30_000, 1000)}
SUITES |= {kind: (random_arms(kind, 24, FRESH), RHOS, 10_000, 200) for kind in KINDS}
MAIN = list(SUITES)
SUITES |= {
    "paper, n = 200": (["paper"], PAPER_RHOS, 200, 2000),
    "gaussian, n = 200": (SUITES["gaussian"][0], RHOS, 200, 1000),
    "paper, n = 300,000": (["paper"], (0.001, 0.1, 1, 10, 1000), 300_000, 200),
    "gaussian, n = 300,000": (SUITES["gaussian"][0][:8], RHOS, 300_000, 100),
    "rare events": (RARE, (2, 10), 10_000, 200),
}
# Each term, and the edit to the agent's source that removes it.
TERMS = {
    "the prior's pull on the leader and the gaps": ("move - shrunk_variance(arm, prior)", "move - arm.variance"),
    "the prior in a rival's variance": ("max(shrunk_variance(arm, prior),", "max(arm.variance, 1e-12 * prior,"),
    "the charge for moving, and its slope": ("spent * move**2", "0", "variance, slope)", "variance, rho)"),
    "the floor on a rival's variance": ("least_variance)", "0.0)"),
    "the slope, with ρ in its place": ("variance, slope)", "variance, rho)"),
    "the cost of a pull": ("sqrt(1 + cost / error)", "1"),
    "the time left": ("leader.pulls * time_left", "leader.pulls"),
    "the division by 3": ("time_left / 3", "time_left"),
    "staying": ("1 + arms[chosen].pulls // 16", "1"),
}


def without_horizon(n_arms, rho, *, horizon, seed):
    return MVIMED(n_arms, rho, seed=seed)


def edited(*edits):
    source = inspect.getsource(mvimed)
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    name = f"{mvimed.__name__}_{hashlib.sha256(source.encode()).hexdigest()}"  # a name of ours, so it runs compiled
    module = sys.modules[name] = types.ModuleType(name)
    exec(source, vars(module))
    return module.MVIMED


@cache
def finals(agent, suite):
    """The pseudo-regret and the expected regret, by instance and run."""
    sets, rhos, horizon, runs = SUITES[suite]
    options = {"rho": rhos, "horizon": horizon, "runs": runs, "progress": False}
    tables = [mvb.compare({"": agent}, arms=arms, seed=FRESH + n, **options).final() for n, arms in enumerate(sets)]
    return [
        np.concatenate([t[name] for t in tables]).reshape(-1, runs) for name in ("pseudo_regret", "expected_regret")
    ]


def geometric(ratios):
    return np.exp(np.log(ratios).mean(axis=-1))


def with_interval(ours, theirs):
    """The geometric mean of the ratios of means, with a 95% bootstrap interval over the runs on these instances."""
    runs = ours.shape[1]
    weights = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), 1000)
    low, high = np.quantile(geometric((weights @ ours.T) / (weights @ theirs.T)), [0.025, 0.975])
    return f"{geometric(ours.mean(1) / theirs.mean(1)):.3f} ({low:.3f} to {high:.3f})"


def details(pairs):
    def row(agent, suite):
        (ours, ours_expected), (theirs, theirs_expected) = finals(agent, suite), finals("mvts", suite)
        tails = np.quantile(ours, 0.99, axis=1) / np.quantile(theirs, 0.99, axis=1)
        return [
            suite + ", horizon not given" * (agent is without_horizon),
            with_interval(ours, theirs),
            f"{(ours.mean(1) / theirs.mean(1)).max():.2f}",
            f"{geometric(tails):.2f}",
            f"{tails.max():.2f}",
            with_interval(ours_expected, theirs_expected),
        ]

    headings = "Instances", "Geometric mean", "Worst", "99th percentile", "Its worst", "`expected_regret`"
    table(headings, (row(*pair) for pair in pairs))


def agents():
    details((MVIMED, suite) for suite in MAIN)
    for metric, heading in enumerate(["`pseudo_regret`", "`expected_regret`"]):

        def cell(agent, suite, metric=metric):
            fits = not agent.binary_rewards or suite == "bernoulli"
            return with_interval(finals(agent, suite)[metric], finals("mvts", suite)[metric]) if fits else ""

        table(
            [heading, *MAIN], ([name, *(cell(cls, s) for s in MAIN)] for name, cls in BY_NAME.items() if name != "mvts")
        )


def horizons():
    details([*((MVIMED, suite) for suite in SUITES if suite not in MAIN), *((without_horizon, s) for s in MAIN[:2])])


def locked(cls):
    """The share of runs that mostly miss the best arm, after its first reward is 3.5 standard deviations low."""

    def unlucky(n_arms, rho, **keywords):
        agent = cls(n_arms, rho, **keywords)
        agent.update(0, 0.7 - 3.5 * 0.5**0.5)
        return agent

    problem = {"means": [0.7, 0.5, 0.3], "variances": [0.5] * 3, "horizon": 20_000}
    return (mvb.compare([unlucky], **problem, runs=1000, progress=False).tables["runs"]["best_arm_share"] < 0.5).mean()


def terms():
    suites = ["paper", "gaussian", "exponential", "bernoulli", "rare events"]

    def cell(agent, suite):
        ratios = finals(agent, suite)[0].mean(1) / finals("mvts", suite)[0].mean(1)
        return f"{geometric(ratios):.3f} / {ratios.max():.2f}"

    variants = {"nothing": MVIMED} | {term: edited(*edit) for term, edit in TERMS.items()}
    rows = ([term, *(cell(cls, s) for s in suites), f"{locked(cls):.1%}"] for term, cls in variants.items())
    table(["Without", *suites, "locked"], rows)
    print(f"\nMVTS is locked in {locked(BY_NAME['mvts']):.1%}.")


def losses():
    cases = {
        "a riskless arm beside a better one": ([0, 0.5], [0, 0.25], 1),
        "one arm far below the rest": ([-100, 0, 0], [1, 1, 0.3], 1),
        "`three-arms`": ([1, 3, 3.3], [3, 0.1, 4], 1),
        "one calm arm that is plainly best": ([0, 0], [1, 0.01], 1),
    }

    def row(name, means, variances, rho):
        options = {"means": means, "variances": variances, "rho": rho, "horizon": 10_000, "runs": 2000}
        summary = mvb.compare(["mv-imed", "mvts"], **options, progress=False).summary()
        cells = (f"{each.mean:,.1f} ± {each.standard_error:.1f}, {each.p99:,.0f}" for each in summary.itertuples())
        return [name, f"{means}, {variances}", *cells]

    table(["Case", "Means, variances", "MV-IMED", "MVTS"], (row(name, *case) for name, case in cases.items()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (agents, horizons, terms, losses)}
    for name in sys.argv[1:] or parts:
        parts[name]()
