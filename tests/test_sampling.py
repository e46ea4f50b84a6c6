"""Skipping draws must leave the law of each choice exactly as direct sampling has it."""

import numpy as np
import pytest
from numba import njit
from scipy import stats

from mv_bandit_gym.agents import BY_NAME
from mv_bandit_gym.agents.engine import draws

# Each arm's pulls, mean and variance.
STATES = {
    "rare challengers": [(4000, 0.55, 0.24), (400, 0.45, 0.26), (150, 0.7, 0.6), (40, 0.2, 0.3), (900, 0.5, 0.28)],
    "near ties": [(3000, 0.5, 0.3), (3000, 0.501, 0.3), (2000, 0.49, 0.3), (3000, 0.47, 0.31)],
    "heavy tails": [(3000, 0.1, 0.05), (1, -1.0, 0.0), (2, -0.6, 0.01), (3, -0.5, 0.05), (8, 0.0, 0.02), (1, 0.3, 0.0)],
    "huge means": [(2000, 1e9, 1.0), (100, 1e9 - 0.1, 1.3), (30, 1e9 - 0.4, 1.5)],
}
COINS = {
    "both ends": [(3000, 2550), (40, 10), (60, 42), (25, 4), (12, 6), (200, 156)],
    "few pulls": [(2000, 1996), (1, 0), (2, 1), (3, 3), (9, 5)],
}
DECISIONS = 1_500_000


def frozen(name, rho, state):
    agent = BY_NAME[name](len(state), rho, seed=0)
    for arm, (pulls, *rest) in enumerate(state):
        if name == "bmvts":
            agent.update(arm, np.arange(pulls) < rest[0])
        else:
            shape = np.arange(pulls) - (pulls - 1) / 2
            agent.update(arm, rest[0] + rest[1] ** 0.5 * shape / (shape.std() or 1))
    return agent


def direct(name, rho, agent):
    """The published rule, in NumPy."""
    rng, pulls, size = np.random.default_rng(1), agent.pulls, (DECISIONS, agent.n_arms)
    if name == "bmvts":
        p = rng.beta(1 + pulls * agent.means, 1 + pulls * (1 - agent.means), size)
        return np.bincount((rho * p - p * (1 - p)).argmax(1), minlength=agent.n_arms)
    theta = agent.means if name == "vts" else rng.normal(agent.means, (pulls + 1) ** -0.5, size)
    risk = agent.variances * (name == "mts")
    if name in ("vts", "mvts"):
        risk = 1 / rng.gamma((1 + pulls) / 2, 2 / (1 + pulls * agent.variances), size)
    return np.bincount((rho * theta - risk).argmax(1), minlength=agent.n_arms)


def choices(agent):
    handle, act = agent.handle(), agent._act  # what `act` calls, for speed
    return np.array([act(handle) for _ in range(DECISIONS)])


def assert_same_law(picks, wanted):
    found = np.bincount(picks, minlength=len(wanted))
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours + theirs == 0 or stats.binomtest(ours, ours + theirs).pvalue > 1e-5, (found, wanted)
    rare = picks != found.argmax()  # waiting times must not tie one choice to the next
    pairs, expected = (rare[:-1:2] & rare[1::2]).sum(), rare.mean() ** 2
    assert stats.binomtest(pairs, DECISIONS // 2, expected).pvalue > 1e-5


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(
    ("name", "rho"), [("mvts", 1), ("mvts", 0.05), ("vts", 0.3), ("mts", 1), ("risk-neutral-ts", 1)]
)
def test_frozen_gaussian_states(name, rho, state):
    agent = frozen(name, rho, STATES[state])
    assert_same_law(choices(agent), direct(name, rho, agent))


@pytest.mark.parametrize("state", COINS)
@pytest.mark.parametrize("rho", [0, 0.2, 1])
def test_frozen_bernoulli_states(rho, state):
    agent = frozen("bmvts", rho, COINS[state])
    assert_same_law(choices(agent), direct("bmvts", rho, agent))


@pytest.mark.parametrize(("name", "state"), [("mvts", STATES["heavy tails"]), ("bmvts", COINS["both ends"])])
def test_a_bar_that_is_far_too_high_costs_only_time(name, state):
    agent = frozen(name, 0.2, state)
    agent.act()
    game = agent._game_records[0]
    for _ in range(30):  # a few windows, for the fences to move out
        game.until, game.lowest, game.bar, game.margin = 1, 0.03, 0.03, 0
        agent.act()
    game.until = 2**60
    assert (agent._arm_records["due"] > 0).sum() >= 2
    assert_same_law(choices(agent), direct(name, 0.2, agent))


def test_a_reward_wakes_a_sleeping_arm():
    agent = frozen("mvts", 1, [(3000, 1, 0.1), (3000, 0, 0.1)])
    assert {agent.act() for _ in range(1000)} == {0}
    assert agent._arm_records["due"][1] > 0
    agent.update(1, np.full(100_000, 3.0))
    assert {agent.act() for _ in range(100)} == {1}


@pytest.mark.parametrize("seed", range(40))
def test_no_point_inside_a_fence_passes_the_bar(seed):
    rng = np.random.default_rng(seed)
    name, rho = ["mvts", "mvts", "vts", "mts", "bmvts"][seed % 5], rng.choice([0, 0.01, 1, 100])
    pulls = [3000, *rng.choice([1, 2, 5, 30, 500], 7)]
    state = [(n, rng.integers(n + 1)) if name == "bmvts" else (n, rng.normal(), rng.exponential()) for n in pulls]
    agent = frozen(name, rho, state)
    for _ in range(2000):
        agent.act()
    for arm in agent._arm_records[agent._arm_records["due"] > 0]:
        for across in np.linspace(-1, 1, 41) * (arm.distance if name == "bmvts" else 8):
            for along in arm.distance * np.array([1, 0, -1]):
                point = draws.Point(along * arm.cos - across * arm.sin, along * arm.sin + across * arm.cos, 0, rng)
                with np.errstate(divide="ignore"):
                    assert agent.score(arm, rho, point) <= agent._game_records[0].bar


@njit
def _proposals(shape, z, purpose, rng):
    kept = 0
    for _ in range(400_000):
        kept += not np.isnan(draws.Point(0.0, z, purpose, rng).gamma(shape, 1.0))
    return kept


@pytest.mark.parametrize("shape", [1.0, 1.5, 20.0])
@pytest.mark.parametrize("z", [-2.0, 0.5, 2.0, 3.5])
def test_a_tail_proposal_is_kept_with_the_ratio_of_the_densities(shape, z):
    d = shape - 1 / 3
    root = 1 + z / (9 * d) ** 0.5
    density = stats.gamma.pdf(d * root**3, shape) * d**0.5 * root**2  # of z, by the change of variables
    kept = _proposals(shape, z, draws.TAIL, np.random.default_rng(0))
    assert stats.binomtest(kept, 400_000, 0.95 * density / stats.norm.pdf(z)).pvalue > 1e-5
