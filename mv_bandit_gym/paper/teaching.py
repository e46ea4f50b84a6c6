"""Our versions of the pictures that explain the paper, all drawn from one real run of MVTS on the three arms."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mv_bandit_gym.agents import MVTS
from mv_bandit_gym.agents.engine.draws import Direct
from mv_bandit_gym.drawing import PALETTE, legend, panels
from mv_bandit_gym.env import MeanVarianceBanditEnv
from mv_bandit_gym.problem import INSTANCES

ARMS, RHO, HORIZON = INSTANCES["three-arms"], 1.0, 300
_LINES = {
    f"arm {arm}: mean {ARMS.means[arm]:g}, variance {ARMS.variances[arm]:g}": {"color": colour}
    for arm, colour in enumerate([PALETTE[1], PALETTE[0], PALETTE[3]])
}
_STYLES = list(_LINES.values())


class History(NamedTuple):
    arms: np.ndarray
    rewards: np.ndarray

    def agent_after(self, steps: int) -> MVTS:
        agent = MVTS(ARMS.n_arms, RHO)
        agent.update(self.arms[:steps], self.rewards[:steps])
        return agent


def play(agent_class: Any, steps: int, seed: int) -> History:
    env = MeanVarianceBanditEnv(arms=ARMS, rho=RHO, horizon=steps)
    agent, arms, rewards = agent_class.for_env(env, seed=seed), [], []
    env.reset(seed=seed)
    for _ in range(steps):
        arms.append(agent.act())
        rewards.append(env.step(arms[-1])[1])
        agent.update(arms[-1], rewards[-1])
    return History(np.array(arms), np.array(rewards))


def reward_process(history: History, path: Path) -> None:
    """Figure 1: the variance of the rewards is the variance within arms plus the variance between them."""
    arms, rewards = history
    centres = np.array([rewards[arms == arm].mean() for arm in arms])
    within, between = ((rewards - centres) ** 2).mean(), centres.var()
    steps = np.arange(1, len(arms) + 1)
    with panels(1, path, size=(9, 3.8)) as (figure, (axes,)):
        for arm, style in enumerate(_STYLES):
            own = arms == arm
            axes.vlines(steps[own], centres[own], rewards[own], alpha=0.5, **style)
            axes.scatter(steps[own], rewards[own], s=18, **style)
            axes.axhline(centres[own][0], linewidth=1, **style)
        overall: Any = {"color": "black", "linestyle": "--"}
        axes.axhline(rewards.mean(), **overall)
        title = f"Variance of all rewards, {rewards.var():.2f} = {within:.2f} within arms + {between:.2f} between them"
        axes.set(title=title, xlabel="step", ylabel="reward")
        legend(figure, _LINES | {"mean of all rewards": overall})


def _densities(axes_pair: Any, agent: MVTS) -> None:
    """Each arm's posterior of the mean θ, and of the variance 1/τ."""
    means, variances = np.linspace(-3, 7, 800), np.geomspace(0.03, 100, 800)
    for pulls, mean, variance, style in zip(agent.pulls, agent.means, agent.variances, _STYLES, strict=True):
        posterior = stats.invgamma((1 + pulls) / 2, scale=(1 + pulls * variance) / 2)
        axes_pair[0].plot(means, stats.norm.pdf(means, mean, (pulls + 1) ** -0.5), **style)
        axes_pair[1].plot(variances, variances * posterior.pdf(variances), **style)
    axes_pair[0].set(xlabel="mean θ", ylabel="density")
    axes_pair[1].set(xlabel="variance 1/τ", ylabel="density of its logarithm", xscale="log")


def posteriors(history: History, path: Path) -> None:
    with panels(6, path, size=(4.0, 2.8)) as (figure, grid):
        for column, steps in enumerate([3, 30, HORIZON]):
            agent, pair = history.agent_after(steps), grid[column::3]
            _densities(pair, agent)
            pair[0].set_title(f"After {steps} steps: pulls {', '.join(map(str, agent.pulls))}")
            for axes, truths in zip(pair, (ARMS.means, ARMS.variances), strict=True):
                for truth, style in zip(truths, _STYLES, strict=True):
                    axes.axvline(truth, linestyle=":", **style)
        legend(figure, _LINES | {"true value": {"color": "black", "linestyle": ":"}})


def two_samples(history: History, seed: int, path: Path) -> None:
    """Figure 2: one decision of MVTS."""
    agent, draw = history.agent_after(10), Direct(np.random.default_rng(seed))
    pulls, squares = agent.pulls, agent.pulls * agent.variances
    thetas = np.array([draw.normal(mean, 1 / (count + 1)) for mean, count in zip(agent.means, pulls, strict=True)])
    taus = np.array([draw.gamma((1 + count) / 2, (1 + total) / 2) for total, count in zip(squares, pulls, strict=True)])
    scores = RHO * thetas - 1 / taus
    with panels(3, path, size=(4.0, 3.2)) as (figure, grid):
        _densities(grid, agent)
        for arm, style in enumerate(_STYLES):
            grid[0].axvline(thetas[arm], linestyle="--", **style)
            grid[1].axvline(1 / taus[arm], linestyle="--", **style)
            grid[2].bar_label(grid[2].bar(str(arm), scores[arm], **style), fmt="%.2f")
        grid[0].set_title("1. Sample each arm's mean")
        grid[1].set_title("2. Sample each arm's variance")
        grid[2].set(title=f"3. Play the highest: arm {scores.argmax()}", xlabel="arm", ylabel="ρθ − 1/τ")
        grid[2].margins(y=0.12)
        legend(figure, _LINES | {"sample": {"color": "black", "linestyle": "--"}})
