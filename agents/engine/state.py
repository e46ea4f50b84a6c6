"""An agent's memory, as NumPy records that Python and compiled code share, and the update that all agents use."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mv_bandit_gym.jit import inlined
from mv_bandit_gym.problem.regret import welford

# The types of the records below, for annotations.
Arm = Any
ArmTable = Any
Game = Any

ARM = np.dtype(
    [
        ("pulls", "i8"),  # T
        ("mean", "f8"),  # μ̂
        ("squares", "f8"),  # S, the sum of squared deviations
        ("variance", "f8"),  # S/T
        ("width", "f8"),  # 1/√T
        ("cubes", "f8"),  # like S, but for the third and fourth powers; only `report` reads them
        ("fourths", "f8"),
        # From here on: what the shortcuts remember. All zeros is a valid fresh start.
        ("due", "i8"),  # until when what follows holds; a reward sets it back to 0
        ("score", "f8"),  # see `choosing.highest`
        ("cos", "f8"),  # see `sampling`, for this and the rest
        ("sin", "f8"),
        ("slope", "f8"),
        ("distance", "f8"),
        ("hazard", "f8"),
        ("drawn", "i8"),  # the last decision for which it was drawn beyond its fence
        ("awake", "i8"),  # not about this arm: the column holds the list of arms that are awake
    ]
)

GAME = np.dtype(
    [
        ("rho", "f8"),
        ("setting", "f8"),  # the one number that tunes the agent, such as ε
        ("steady", "i8"),  # whether the score is known to depend on its own arm alone
        ("rounds", "i8"),  # rewards seen
        ("tried", "i8"),  # arms with a reward
        # From here on: what the shortcuts remember. All zeros is a valid fresh start.
        ("clock", "i8"),  # decisions made
        ("until", "i8"),  # the end of the current window
        ("bar", "f8"),  # a score that the arms which are skipped cannot pass
        ("lowest", "f8"),  # the lowest winning score in this window
        ("margin", "f8"),
        ("awake", "i8"),  # how many arms are
        ("next_due", "i8"),  # when the sleepers next need looking at
        ("leader", "i8"),  # the last winner
        ("others", "i8"),  # the pulls of all other arms, when it won
        ("committed", "i8"),
    ]
)


class _Record(np.record):  # type: ignore[misc]
    @property
    def mean(self) -> Any:
        """The field, which NumPy's method of this name would hide."""
        return self["mean"]


def blank(dtype: np.dtype, length: int) -> np.ndarray:
    """Zeroed records whose fields read as attributes in Python, as they do in compiled code."""
    return np.zeros(length, np.dtype((_Record, dtype)))


@inlined
def learn(arms: ArmTable, game: Game, index: Any, reward: float) -> None:
    arm = arms[index]
    game.rounds += 1
    game.tried += arm.pulls == 0
    arm.pulls += 1
    arm.mean, arm.squares = welford(arm.pulls, arm.mean, arm.squares, reward)
    share = 1.0 / arm.pulls
    arm.variance, arm.width = arm.squares * share, math.sqrt(share)
    if arm.due:
        arm.due = game.next_due = 0


def _zero_from(records: Any, field: str) -> None:
    records.view(np.uint8).reshape(len(records), -1)[:, records.dtype.fields[field][1] :] = 0


def forget(arms: ArmTable, games: Any) -> None:
    _zero_from(arms, "pulls")
    _zero_from(games, "rounds")


def forget_shortcuts(arms: ArmTable, games: Any) -> None:
    _zero_from(arms, "due")
    _zero_from(games, "clock")


def updating() -> Callable[..., int]:
    def update(arms: ArmTable, games: Any, index: int, reward: float) -> int:
        # The higher moments come first, since they need the old S.
        arm = arms[index]
        count = arm.pulls + 1.0
        step = (reward - arm.mean) / count
        growth = step * step * count * (count - 1)
        arm.fourths += step * (step * (growth * (count * count - 3 * count + 3) + 6 * arm.squares) - 4 * arm.cubes)
        arm.cubes += step * (growth * (count - 2) - 3 * arm.squares)
        learn(arms, games[0], index, reward)
        return games[0].rounds

    return update


inlined(welford)
