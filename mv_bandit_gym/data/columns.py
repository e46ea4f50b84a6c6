"""What each column of a table holds, judged by its name and its cells."""

import re
from enum import StrEnum

import numpy as np

from mv_bandit_gym.data import cells, vocabulary
from mv_bandit_gym.data.dates import WEEKDAY, is_date
from mv_bandit_gym.data.table import Table

_PACKED_DATE = re.compile(r"(18|19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?[^\W\d]{1,4}")
_FEWEST_TO_JUDGE = 8  # values, before a steady rise says more than chance


class Role(StrEnum):
    VALUES = "values"
    DATES = "dates"
    IDS = "ids or row numbers"
    VOLUMES = "volumes"
    LABELS = "labels"  # of arms, by the look of them
    TEXT = "text"
    UNNAMED = "no name"
    EMPTY = "empty"


def roles(table: Table) -> dict[int, Role]:
    samples = {column: table.sample(column) for column in table.frame}
    first = next((column for column, sample in samples.items() if sample), None)
    return {column: _role(table, column, sample, column == first) for column, sample in samples.items()}


def _role(table: Table, column: int, sample: list[str], first: bool) -> Role:
    name = vocabulary.folded(table.names[column])
    if not sample:
        return Role.EMPTY
    if 2 * sum(map(is_date, sample)) > len(sample):
        return Role.DATES
    named = bool(table.names[column]) and not re.fullmatch(r"unnamed \d+", name)
    numbers = [number[0] for text in sample if (number := cells.amount(text, ".") or cells.amount(text, ","))]
    repeats = len(set(sample)) > 1 and 4 * len(set(sample)) <= 3 * len(sample)
    # A column with a fair share of numbers is meant as numbers, and its other cells are errors to report.
    if 4 * (len(numbers) + sum(bool(_WITH_UNIT.fullmatch(text)) for text in sample)) < len(sample):
        if vocabulary.DATE.fullmatch(name):
            return Role.TEXT if re.match(WEEKDAY, sample[0], re.IGNORECASE) else Role.DATES
        return Role.LABELS if repeats and not vocabulary.NOTE.fullmatch(name) else Role.TEXT

    whole = all(number.is_integer() for number in numbers)
    steps = np.diff(numbers)
    steady = bool((steps > 0).all() or (steps < 0).all())
    packed = 10 * sum(bool(_PACKED_DATE.fullmatch(text)) for text in sample) >= 9 * len(sample)
    years = first and steady and len(numbers) > 2 and 1800 <= min(numbers) <= max(numbers) <= 2100 and whole
    # One letter may be a ticker or an arm, and a name such as `Index` may head returns.
    named_so = (whole and (len(name) > 1 or steady)) or (steady and len(numbers) >= _FEWEST_TO_JUDGE)
    if packed or years or (named_so and vocabulary.DATE.fullmatch(name)):
        return Role.DATES
    # Beside a column named `control`, one named `treatment` is itself an arm.
    if repeats and vocabulary.ARM.fullmatch(name) and "control" not in " ".join(table.names).lower():
        return Role.LABELS
    counts = whole and steady and len(numbers) >= _FEWEST_TO_JUDGE and (first or np.ptp(steps) == 0)
    if counts or (named_so and vocabulary.ID.fullmatch(name)):
        return Role.IDS
    if vocabulary.VOLUME.fullmatch(name) and (
        name in ("volume", "vol") or np.median(numbers or [0]) > (1 if whole else 1000)
    ):
        return Role.VOLUMES
    return Role.VALUES if named else Role.UNNAMED
