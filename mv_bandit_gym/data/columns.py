"""What each column of a table holds, judged by its name and its cells."""

import re
from enum import StrEnum

import numpy as np

from mv_bandit_gym.data import cells, vocabulary
from mv_bandit_gym.data.dates import WEEKDAY, is_date
from mv_bandit_gym.data.messages import listing
from mv_bandit_gym.data.table import Table

_PACKED_DATE = re.compile(r"(18|19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?[^\W\d]{1,8}")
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


def having(roles: dict[int, Role], *wanted: Role) -> list[int]:
    return [column for column, role in roles.items() if role in wanted]


def numbered_labels(table: Table, columns: list[int]) -> list[int]:
    """The columns with just a few whole numbers, where others have fractions: a log's arms, by the look of them."""
    samples = {column: table.sample(column) for column in columns}
    whole = [column for column in columns if all(text.isdecimal() for text in samples[column])]
    few = [column for column in whole if 1 < len(set(samples[column])) <= min(10, len(samples[column]) / 5)]
    fractions = any("." in text or "," in text for sample in samples.values() for text in sample)
    return few if few == whole and fractions else []


def _role(table: Table, column: int, sample: list[str], first: bool) -> Role:
    name = vocabulary.folded(table.names[column])
    if not sample:
        return Role.EMPTY
    parsed = table.frame[column].dtype.kind in "iuf"
    if not parsed and 2 * sum(map(is_date, sample)) > len(sample):
        return Role.DATES
    numbers = [*map(float, sample)] if parsed else [each for each in map(cells.number, sample) if each is not None]
    repeats = len(set(sample)) > 1 and 4 * len(set(sample)) <= 3 * len(sample)
    # A column with a fair share of numbers is meant as numbers, and its other cells are errors to report.
    if 4 * (len(numbers) + sum(bool(_WITH_UNIT.fullmatch(text)) for text in sample)) < len(sample):
        if vocabulary.DATE.fullmatch(name):
            return Role.TEXT if re.match(WEEKDAY, sample[0], re.IGNORECASE) else Role.DATES
        labels = repeats or (vocabulary.ARM.fullmatch(name) and len(set(sample)) > 1)
        return Role.LABELS if labels and not vocabulary.NOTE.fullmatch(name) else Role.TEXT

    if _are_dates(sample, numbers, first):
        return Role.DATES
    whole = all(number.is_integer() for number in numbers)
    long_run = _steady(numbers) and len(numbers) >= _FEWEST_TO_JUDGE
    # A name alone is not enough: `Index` may head returns, and `T` is a ticker.
    key_like = long_run or (whole and (len(name) > 1 or _steady(numbers)))
    if key_like and vocabulary.DATE.fullmatch(name):
        return Role.DATES
    # Beside a column named `control`, one named `treatment` is itself an arm.
    if repeats and vocabulary.ARM.fullmatch(name) and "control" not in " ".join(table.names).lower():
        return Role.LABELS
    counts = whole and long_run and (first or (min(numbers) <= 1 and np.ptp(np.diff(numbers)) == 0))
    codes = whole and not repeats and len({*map(len, sample)}) == 1 and len(sample[0]) >= (6 if first else 10)
    if counts or (codes and sample[0].isdecimal()) or (key_like and vocabulary.ID.fullmatch(name)):
        return Role.IDS
    large = np.median(numbers or [0]) > (1 if whole else 1000)
    if name in ("volume", "vol") or (vocabulary.VOLUME.fullmatch(name) and large):
        return Role.VOLUMES
    return Role.VALUES if table.names[column] and not re.fullmatch(r"unnamed \d+", name) else Role.UNNAMED


def _are_dates(sample: list[str], numbers: list[float], first: bool) -> bool:
    """Whether the numbers are months such as 202401, days such as 20240131, years, or a spreadsheet's day counts."""
    if 10 * sum(bool(_PACKED_DATE.fullmatch(text)) for text in sample) >= 9 * len(sample):
        return True
    if len(numbers) < 3 or not _steady(numbers) or not all(number.is_integer() for number in numbers):
        return False
    years = first and 1800 <= min(numbers) <= max(numbers) <= 2100
    return years or (len(numbers) >= _FEWEST_TO_JUDGE and 20_000 <= min(numbers) <= max(numbers) <= 60_000)


def _steady(numbers: list[float]) -> bool:
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (steps < 0).all())


def note_left_out(table: Table, used: set[int], roles: dict[int, Role]) -> None:
    reasons: dict[str, list[str]] = {}
    for column in table.frame:
        role = roles.get(column, Role.VALUES)
        if column not in used and (table.names[column] or roles.get(column, Role.EMPTY) is not Role.EMPTY):
            reasons.setdefault("not needed" if role is Role.VALUES else role, []).append(table.name(column))
    if reasons:
        parts = (f"{listing(names)} ({reason})" for reason, names in reasons.items())
        table.notes.append(f"Columns left out: {'; '.join(parts)}.")
