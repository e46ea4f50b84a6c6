import numpy as np
import pytest
from loops import episode
from scipy import optimize, stats

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import MVIMED
from mv_bandit_gym.experiments.intervals import ratio_interval


def documented_choice(history, rho, horizon):
    """The rule as the docs give it, from the raw rewards and with an optimiser for the divergence."""
    pulls, means = np.array([len(x) for x in history]), np.array([np.mean(x) for x in history])
    squares, spent = pulls * [np.var(x) for x in history], pulls.sum() / horizon if horizon else 0
    variances = (squares + np.mean((squares + means.var()) / pulls)) / pulls
    worth = rho * means - variances - spent * (means - np.average(means, weights=pulls)) ** 2
    leader, index = worth.argmax(), []
    for gap, v, mean, count in zip(worth.max() - worth, variances, means, pulls, strict=True):
        v, slope = max(v, variances[leader] / 4), rho - spent * (mean - np.average(means, weights=pulls))

        def kl(log_w, v=v, gap=gap, slope=slope):
            return (log_w - np.log(v) + (v + ((gap - v + np.exp(log_w)) / slope) ** 2) / np.exp(log_w) - 1) / 2

        least = optimize.minimize_scalar(kl, bounds=(-12, 5), options={"xatol": 1e-9}).fun
        cost, error = gap + 2 * (mean - means[leader]) ** 2, np.sqrt((rho**2 * v + 2 * v**2) / count)
        index.append(count * least + np.log(count) + np.log1p(cost / error) / 2)
    index[leader] = np.log(pulls[leader] / 3 * ((1 - spent) / spent**0.25 if horizon else 1))
    return np.argmin(index), leader


def test_it_follows_the_documented_rule():
    rng, explored = np.random.default_rng(0), 0
    for _ in range(400):
        rho, horizon = rng.choice([0.1, 1, 10]), [None, 1000, 100_000][rng.integers(3)]
        history = [rng.normal(rng.random(), rng.uniform(0.1, 1), rng.choice([1, 3, 10, 40, 200])) for _ in range(4)]
        agent = MVIMED(4, rho, horizon=horizon)
        for arm, rewards in enumerate(history):
            agent.update(arm, rewards)
        wanted, leader = documented_choice(history, rho, horizon)
        assert agent.act() == wanted
        explored += wanted != leader
    assert 50 < explored < 350


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (1e-4, 7), (0.01, -3), (3, 0.1), (1e4, 1e6)])
@pytest.mark.parametrize("arms", ["paper", "paper-bernoulli"])  # the second is full of ties
@pytest.mark.parametrize("rho", [0, 1, 50])
def test_choices_are_the_same_in_any_unit(scale, shift, arms, rho):
    class Rescaled(MVIMED):
        def update(self, arm, reward):
            super().update(arm, reward * scale + shift)

    def rescaled(n_arms, rho, **keywords):
        return Rescaled(n_arms, rho * scale, **keywords)

    problem = {"arms": arms, "rho": rho, "horizon": 1500}
    assert episode(rescaled, 0, **problem).arms == episode(MVIMED, 0, **problem).arms


@pytest.mark.parametrize(
    ("arms", "rho", "limit"),
    [
        ("paper", 0.001, 1.1),
        ("paper", 1, 0.5),
        ("paper-bernoulli", 1, 0.65),
        (mvb.RandomGaussianArms(10), 1, 0.5),
        (mvb.BernoulliArms([0.02, 0.03, 0.045]), 10, 0.65),
    ],
)
def test_it_beats_mvts(arms, rho, limit):
    results = mvb.compare(["mv-imed", "mvts"], arms=arms, rho=rho, horizon=10_000, runs=400, progress=False)
    assert ratio_interval(results.values("mv-imed", rho), results.values("mvts", rho)).high < limit


@pytest.mark.parametrize("horizon", [None, 20_000])
@pytest.mark.parametrize("start", [[-1.5], [-0.6, -0.61], [3.2, -1.8, 0.7]])  # low, low and tight, and wild
def test_an_unlucky_start_seldom_locks_it(start, horizon):
    def unlucky(n_arms, rho, *, seed, **_):
        agent = MVIMED(n_arms, rho, horizon=horizon, seed=seed)
        agent.update(0, start)  # each has a chance of about 1 in 1,000, or less
        return agent

    problem = {"means": [0.7, 0.5, 0.3], "variances": [0.5] * 3, "horizon": 20_000}
    shares = mvb.compare([unlucky], **problem, runs=400, progress=False).tables["runs"]["best_arm_share"]
    assert stats.binomtest(int((shares < 0.5).sum()), 400).proportion_ci(0.99).high < 0.1


def test_it_goes_on_past_its_horizon_and_heeds_late_results():
    agent = MVIMED(2, 1, horizon=10)
    agent.update([0, 0, 1, 1] * 500, [0, 1, 1, 2] * 500)
    assert agent.act() == 1
    agent.update(0, [5.0] * 20_000)
    agent.update(1, [1.5] * 10)
    assert agent.act() == 0
