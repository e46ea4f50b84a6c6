"""The assignment's tasks, as data. The grader, the handout and the rubric all read this table."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from mv_bandit_gym.course import challenge, exact, sampled
from mv_bandit_gym.course.process import Student
from mv_bandit_gym.course.variant import Course
from mv_bandit_gym.course.verdicts import Verdict


class Part(NamedTuple):
    name: str
    marks: int
    check: Callable[[Student, Course], Verdict]


class Task(NamedTuple):
    name: str
    seconds: float  # of CPU time. They add up to under 30 s.
    parts: list[Part]

    @property
    def marks(self) -> int:
        return sum(part.marks for part in self.parts)


TASKS = [
    Task(
        "Running statistics",
        2,
        [
            Part("RunningStats.mean", 4, partial(exact.running, "mean")),
            Part("RunningStats.variance", 6, partial(exact.running, "variance")),
            Part("RunningStats.mean_variance", 5, partial(exact.running, "mean_variance")),
        ],
    ),
    Task(
        "Regret",
        2,
        [
            Part("regret", 7, partial(exact.regret, "regret")),
            Part("pseudo_regret", 8, partial(exact.regret, "pseudo_regret")),
        ],
    ),
    Task("MV-LCB", 2, [Part("lcb_index", 7, exact.lcb_index), Part("MVLCB", 13, exact.lcb_choices)]),
    Task(
        "The posterior and MVTS",
        12,
        [
            Part("Posterior.parameters (μ, κ)", 4, partial(exact.posterior, slice(0, 2))),
            Part("Posterior.parameters (α, β)", 6, partial(exact.posterior, slice(2, 4))),
            Part("Posterior.sample", 8, sampled.posterior_draws),
            Part("MVTS", 12, sampled.mvts_choices),
        ],
    ),
    Task("Beat MVTS", 8, [Part("Challenger", 20, challenge.challenger)]),
]
TOTAL = sum(task.marks for task in TASKS)
