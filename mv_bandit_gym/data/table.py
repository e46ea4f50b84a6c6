"""A table with named columns, and its cells as numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.data import cells
from mv_bandit_gym.data.messages import listing, passing
from mv_bandit_gym.data.vocabulary import SUMMARY, folded

_FILLERS = -0.9999, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -99999, -999999, 999, 9999, 99999, 999999
_MOST_SUMMARY_ROWS = 40


class Record(NamedTuple):
    """One arm's values, and the column that they came from."""

    name: str
    column: int
    values: np.ndarray
    gaps: int


@dataclass
class Table:
    """`frame` has the columns 0, 1, ..., and its index is the row numbers that messages give.

    `missing` is what else marks a gap. `notes` gathers what the user should know about the reading.
    """

    names: list[str]
    frame: pd.DataFrame
    decimal: str | None
    missing: list[str] | None
    notes: list[str] = field(default_factory=list)

    def name(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def find(self, option: str, name: str) -> int:
        """The column that the user's `option` names."""
        found = matches([self.name(column) for column in self.frame], name)
        if len(found) != 1:
            cause = f"{len(found)} columns have that name: rename them" if found else "no column has that name"
            raise ValueError(f"{option} has {name!r}, but {cause}. The columns are {listing(self.names, 40)}.")
        return found[0]

    def refuse(self, row: int, column: int, complaint: str) -> ValueError:
        """The error for the cell at this position."""
        cell = self.frame[column].iloc[row]
        shown = "nothing" if pd.isna(cell) else checks.shown(cells.label(cell))
        return ValueError(f"Row {self.frame.index[row]}, column {self.name(column)!r}, has {shown}, {complaint}.")

    def sample(self, column: int) -> list[str]:
        """Up to 200 cells from all along the column, with no gaps."""
        filled = self.frame[column].dropna()
        texts = map(cells.label, filled.iloc[:: len(filled) // 200 + 1].tolist())
        return [text for text in texts if not cells.is_gap(text) and text not in (self.missing or ())]

    def numbers(self, column: int) -> np.ndarray:
        """The column as floats, with NaN for the gaps. Anything else is refused."""
        series = self.frame[column]
        values = series.to_numpy(float, na_value=np.nan) if series.dtype.kind in "biuf" else self._parsed(column)
        for marker in self.missing or ():
            if (number := cells.number(marker)) is not None:
                values = np.where(values == number, np.nan, values)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if max(-low, high) > checks.MAX_SIZE:
            raise self._not_a_number(int(np.nanargmax(np.abs(values))), column)
        if self.missing != [] and (filler := _filler(values, low, high)) is not None:
            cure = passing(missing=[*(self.missing or ()), f"{filler:g}"])
            raise self.refuse(
                int((values == filler).argmax()),
                column,
                f"which often stands for a gap: if it does, pass {cure}, "
                f"and if it is a real value, {passing(missing=[])}",
            )
        return values

    def _parsed(self, column: int) -> np.ndarray:
        codes, distinct = pd.factorize(self.frame[column])
        distinct = distinct.tolist()
        decimal = self.decimal or cells.decimal_mark(cell for cell in distinct if isinstance(cell, str)) or "."
        values = np.full(len(distinct) + 1, np.nan)  # the last is for the code of a gap, -1
        units: dict[str, int] = {}
        for code, cell in enumerate(distinct):
            text = str(cell).strip()
            if cells.is_gap(text) or text in (self.missing or ()):
                continue
            if not (number := cells.amount(text, decimal if isinstance(cell, str) else ".")):
                raise self._not_a_number(int((codes == code).argmax()), column)
            values[code], unit = number
            if unit or abs(values[code]) > 1:  # 0.05 may stand beside 5%, but 5 may not
                units.setdefault(unit, code)
        if len(units) > 1 and ("%" in units or len(units.keys() - {""}) > 1):
            first, second, *_ = units.values()
            complaint = f"but another row has {checks.shown(distinct[first])}: write the column in one unit"
            raise self.refuse(int((codes == second).argmax()), column, complaint)
        return values[codes]

    def _not_a_number(self, row: int, column: int) -> ValueError:
        marker = cells.label(self.frame[column].iloc[row])[:40]
        if cells.is_number(marker) and not cells.amount(marker, self.decimal or "."):
            complaint = f"but the decimal mark is {self.decimal or '.'!r}: correct it, or pass decimal (--decimal)"
            return self.refuse(row, column, complaint)
        cure = passing(missing=[*(self.missing or ()), marker])
        return self.refuse(row, column, f"which is not a usable number: correct it or, if it marks a gap, pass {cure}")

    def drop_summary(self, arm: int | None) -> None:
        """Leave out the rows at the foot, from one such as `Total` or `Average` on. An arm may have such a name."""
        start = None
        for number, *row in reversed(list(self.frame.iloc[1:].tail(_MOST_SUMMARY_ROWS).itertuples(name=None))):
            texts = {column: cells.label(cell) for column, cell in enumerate(row) if _filled(cell)}
            first = next(iter(texts), None)
            if first is not None and first == arm and (self.frame[arm] == row[arm]).sum() > 1:
                break
            if titles := [text for column, text in texts.items() if self._is_summary(number, column, text, arm)]:
                start = number, titles[0]
            elif first is not None and cells.is_value(texts[first]):
                break
        if start:
            self.frame = self.frame.loc[: start[0] - 1]
            self.notes.append(f"Left out the summary from row {start[0]} on ({checks.shown(start[1])}).")

    def _is_summary(self, number: int, column: int, text: str, arm: int | None) -> bool:
        if not SUMMARY.fullmatch(folded(text)):
            return False
        same = self.frame.index[self.frame[column] == self.frame.at[number, column]]
        # A word that the data uses too is a label. The summary may repeat one, for each arm of a log.
        return len(same) == 1 or (
            column == 0 != arm and same[0] > max(self.frame.index[0], self.frame.index[-1] - _MOST_SUMMARY_ROWS)
        )


def matches(names: Iterable[str], name: str) -> list[int]:
    """Where `name` is among `names`: as it is written or, failing that, in another case or with other spacing."""
    names = list(names)
    exact = [place for place, each in enumerate(names) if each == name]
    return exact or [place for place, each in enumerate(names) if folded(each) == folded(name) != ""]


def _filled(cell: Any) -> bool:
    return pd.isna(cell) is not True and bool(str(cell).strip())


def _filler(values: np.ndarray, low: float, high: float) -> float | None:
    """A value such as -99.99 that lies below all the others, or such as 9999 that lies far above them."""
    if low < 0 and low in _FILLERS:
        return float(low)
    if high > 0 and high in _FILLERS and 0 < values[values < high].max(initial=0) < high / 10:
        return float(high)
    return None
