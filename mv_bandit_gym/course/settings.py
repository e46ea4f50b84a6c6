"""What an instructor can change in `course.toml`: the tasks, their marks and time limits, and the open task."""

import hashlib
import json
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

from mv_bandit_gym import checks

FILE = "course.toml"
_TABLES = "marks", "seconds", "open"

# The file's values where it leaves them out.
_DEFAULTS: dict[str, Any] = {
    "tasks": ["statistics", "regret", "lcb", "mvts", "loop", "wrapper", "open"],
    "question_marks": 4,
    "fee_for": "arm",
    "marks": {"statistics": 10, "regret": 10, "lcb": 15, "mvts": 25, "loop": 10, "wrapper": 10, "open": 20},
    "seconds": {"statistics": 2, "regret": 2, "lcb": 2, "mvts": 12, "loop": 2, "wrapper": 2, "open": 8},
    "open": {
        "forecast_means": [2.5, 2.68, 2.87, 3.05, 2.17, 2.35, 2.53, 1.65, 1.83, 2.02, 1.13, 1.32, 1.5, 0.62, 0.8, 0.98],
        "forecast_variances": [1, 1.33, 1.67, 2, 1.27, 1.6, 1.93, 1.2, 1.53, 1.87, 1.13, 1.47, 1.8, 1.07, 1.4, 1.73],
        "mean_error": 0.3,
        "log_variance_error": 1,
        "rho": 1,
        "horizon": 150,
        "episodes": 200,
        "no_marks": 40,
        "full_marks": 24,
    },
}

# A format 1 secret holds no settings. It stands for these, so they can never change.
_FORMAT_1: dict[str, Any] = {
    "tasks": ["statistics", "regret", "lcb", "mvts", "open"],
    "question_marks": 4,
    "fee_for": "switch",
    "marks": {"statistics": 15, "regret": 15, "lcb": 20, "mvts": 30, "open": 20},
    "seconds": {"statistics": 2, "regret": 2, "lcb": 2, "mvts": 12, "open": 8},
    "open": {
        "forecast_means": [
            1.8, 1.93, 2.07, 2.2, 1.59, 1.72, 1.85, 1.24, 1.37, 1.51, 0.89, 1.03, 1.16, 0.55, 0.68, 0.81,
        ],
        "forecast_variances": [
            0.3, 0.53, 0.77, 1.0, 0.49, 0.72, 0.95, 0.44, 0.67, 0.91, 0.39, 0.63, 0.86, 0.35, 0.58, 0.81,
        ],
        "mean_error": 0.5,
        "log_variance_error": 0.3,
        "rho": 1,
        "horizon": 150,
        "episodes": 200,
        "no_marks": 42,
        "full_marks": 22,
    },
}  # fmt: skip


class Choice(NamedTuple):
    """A task that the course sets."""

    key: str
    marks: int
    seconds: float  # of CPU time


class OpenTask(NamedTuple):
    forecast_means: tuple[float, ...]
    forecast_variances: tuple[float, ...]
    mean_error: float  # the standard deviations of the forecasts' errors
    log_variance_error: float
    rho: float
    horizon: int
    episodes: int
    no_marks: float  # pseudo-regret, as a percentage of MVTS's
    full_marks: float

    @property
    def n_arms(self) -> int:
        return len(self.forecast_means)


class Settings(NamedTuple):
    tasks: tuple[Choice, ...]
    question_marks: int
    fee_for: str
    open: OpenTask

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.of(tomllib.loads(path.read_text("utf-8-sig")))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text: save it as that.") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"{path} is not valid TOML: {error}.") from None
        except ValueError as error:
            raise ValueError(f"In {path}: {error}") from None

    @classmethod
    def of(cls, document: object) -> Self:
        """The settings that the file's values describe, checked and with the defaults filled in."""
        values = _filled("the file", document, _DEFAULTS)
        marks, seconds, open_task = (_filled(f"[{key}]", values[key], _DEFAULTS[key]) for key in _TABLES)
        tasks = [
            Choice(
                key,
                checks.whole(f"marks.{key}", marks[key], 1, 1000),
                checks.real(f"seconds.{key}", seconds[key], 0.1, 600),
            )
            for key in _task_keys(values["tasks"])
        ]
        return cls(
            tuple(tasks),
            checks.whole("question_marks", values["question_marks"], 0, 1000),
            checks.choice("fee_for", values["fee_for"], ["arm", "switch"]),
            _open_task(open_task),
        )

    def document(self) -> dict[str, Any]:
        """The file's values, with none left out."""
        return {
            "tasks": [task.key for task in self.tasks],
            "question_marks": self.question_marks,
            "fee_for": self.fee_for,
            "marks": {task.key: task.marks for task in self.tasks},
            "seconds": {task.key: task.seconds for task in self.tasks},
            "open": self.open._asdict(),
        }

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.document()).encode()).hexdigest()[:6]

    def has(self, *keys: str) -> bool:
        """Whether the course sets any of these tasks."""
        return any(task.key in keys for task in self.tasks)


def _filled(name: str, table: object, defaults: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{name} is {checks.shown(table)}: give a table, with keys such as {next(iter(defaults))}.")
    for key in table:
        checks.choice(f"A key in {name}", key, defaults)
    return defaults | table


def _task_keys(listed: object) -> Iterable[str]:
    if not isinstance(listed, list) or not listed:
        raise ValueError(f"tasks is {checks.shown(listed)}: give a list of one or more of {_DEFAULTS['tasks']}.")
    for key in listed:
        if listed.count(checks.choice("A task", key, _DEFAULTS["tasks"])) > 1:
            raise ValueError(f"tasks has {key!r} twice: drop one.")
    return listed


def _open_task(values: dict[str, Any]) -> OpenTask:
    def real(key: str, low: float, high: float) -> float:
        return checks.real(f"open.{key}", values[key], low, high)

    means = checks.reals("open.forecast_means", values["forecast_means"], -1e6, 1e6)
    variances = checks.reals("open.forecast_variances", values["forecast_variances"], 1e-6, 1e6)
    if len(means) != len(variances):
        raise ValueError(
            f"open.forecast_means has {len(means)} values but open.forecast_variances has {len(variances)}: "
            "give both, with one for each arm."
        )
    task = OpenTask(
        tuple(means.tolist()),
        tuple(variances.tolist()),
        real("mean_error", 0.001, 1000),
        real("log_variance_error", 0.001, 3),
        real("rho", 0, 1e6),
        checks.whole("open.horizon", values["horizon"], checks.whole("The number of arms", len(means), 2, 100), 10_000),
        checks.whole("open.episodes", values["episodes"], 1, 10_000),
        real("no_marks", 0, 1000),
        real("full_marks", 0, 1000),
    )
    if task.full_marks >= task.no_marks:
        raise ValueError(
            f"open.full_marks is {task.full_marks:g} and open.no_marks is {task.no_marks:g}: "
            "both are percentages of MVTS's regret, so make full_marks the lower."
        )
    return task


DEFAULT, FORMAT_1 = Settings.of({}), Settings.of(_FORMAT_1)
