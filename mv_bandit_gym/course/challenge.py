"""The open task: beat MVTS on hidden arms.

The handout gives a forecast for each arm, and an episode is short. Every agent in this package starts by trying each
arm, knowing nothing, so none of them comes near the marks. Each course deals the same forecasts to the arms in its
own order: the task is equally hard everywhere, and one course's solution is of little use in another.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mv_bandit_gym.course import formulas
from mv_bandit_gym.course.process import Student, build
from mv_bandit_gym.course.variant import Course
from mv_bandit_gym.course.verdicts import Verdict
from mv_bandit_gym.problem import regret
from mv_bandit_gym.problem.arms import GaussianArms, RandomGaussianArms

N_ARMS, RHO, HORIZON, EPISODES = 16, 1.0, 150, 200
MEAN_ERROR, LOG_VARIANCE_ERROR = 0.5, 0.3  # the standard deviations of the forecasts' errors
NO_MARKS, FULL_MARKS = 42, 22  # pseudo-regret, as a percentage of MVTS's


class ForecastArms(RandomGaussianArms):
    """The open task's arms in the course with this code: a family that `gym.make` and `compare` take as `arms`."""

    def __init__(self, code: str) -> None:
        super().__init__(N_ARMS)
        self.code = code
        rank = np.array(Course(code).order(N_ARMS))
        self.forecast_variances = np.round(0.3 + 0.7 * (5 * rank % N_ARMS) / (N_ARMS - 1), 2)
        self.forecast_means = np.round(1.5 - 0.1 * rank + self.forecast_variances, 2)

    def draw(self, rng: np.random.Generator) -> GaussianArms:
        means = rng.normal(self.forecast_means, MEAN_ERROR)
        return GaussianArms(means, self.forecast_variances * rng.lognormal(0, LOG_VARIANCE_ERROR, N_ARMS))

    def describe(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "code": self.code}

    def __repr__(self) -> str:
        return f"ForecastArms({self.code!r})"


Policy = Callable[[Any, Any], np.ndarray]  # from each episode's last arm and reward (None at first) to its next arm


def pseudo_regret(course: Course, policy: Policy) -> float:
    """The mean over the course's episodes, which are played in step. Every policy meets the same arms and noise."""
    rng, family, episodes = course.rng("hidden arms"), ForecastArms(course.code), np.arange(EPISODES)
    drawn = [family.draw(rng) for _ in episodes]
    means, variances, gaps = np.array([(each.means, each.variances, each.gaps(RHO)) for each in drawn]).swapaxes(0, 1)
    ledger, arms, rewards = regret.EMPTY, None, None
    for _ in range(HORIZON):
        arms = policy(arms, rewards)
        played = episodes, arms
        rewards = means[played] + np.sqrt(variances[played]) * rng.standard_normal(EPISODES)
        ledger = regret.record(ledger, rewards, means[played], gaps[played])
    return float(regret.regrets(ledger, RHO, 0, 0)[1].mean())


def paper_mvts(course: Course) -> Policy:
    """The package's MVTS, for all episodes at once and without numba, which the autograder does not install."""
    rng, sums = course.rng("baseline"), np.zeros((3, EPISODES, N_ARMS))

    def policy(arms: Any, rewards: Any) -> np.ndarray:
        if arms is not None:
            sums[:, np.arange(EPISODES), arms] += np.ones(EPISODES), rewards, rewards**2
        mu, kappa, alpha, beta = formulas.posterior(course, formulas.Tally(*sums), "paper")
        scores = RHO * rng.normal(mu, kappa**-0.5) - beta / rng.standard_gamma(alpha)
        return np.where(sums[0] == 0, np.inf, scores).argmax(axis=1)

    return policy


def challenger(student: Student, course: Course) -> Verdict:
    seeds = course.rng("challenger seeds").integers(2**31, size=EPISODES).tolist()

    def policy(arms: Any, rewards: Any) -> np.ndarray:
        if arms is None:
            calls = [build(k, "Challenger", N_ARMS, RHO, horizon=HORIZON, seed=seed) for k, seed in enumerate(seeds)]
        else:
            calls = [(k, "update", [*pull]) for k, pull in enumerate(zip(arms.tolist(), rewards.tolist(), strict=True))]
        return student.choices(calls + [(k, "act", []) for k in range(EPISODES)], N_ARMS)

    own, baseline = pseudo_regret(course, policy), pseudo_regret(course, paper_mvts(course))
    percent = round(100 * own / baseline, 2)
    text = (
        f"Your mean pseudo-regret is {own:.1f}, which is {percent:.1f}% of MVTS's {baseline:.1f}. "
        f"Marks begin under {NO_MARKS}% and are full at {FULL_MARKS}%."
    )
    return Verdict(float(np.clip((NO_MARKS - percent) / (NO_MARKS - FULL_MARKS), 0, 1)), text, percent)
