"""Putting a table's rows in the order of their dates."""

import re
from itertools import product

import numpy as np
import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.data import dates
from mv_bandit_gym.data.columns import Role
from mv_bandit_gym.data.table import Table
from mv_bandit_gym.data.vocabulary import CALENDAR, folded


def date_columns(table: Table, dated: list[int], column: int) -> tuple[int, ...]:
    """Of the `dated` columns, the nearest on this one's left and those that touch it, coarsest first."""
    found = [place for place in dated if place < column][-1:] or dated[-1:]
    while found and found[0] - 1 in dated:
        found.insert(0, found[0] - 1)
    ranks = {name: rank for rank, name in enumerate(CALENDAR)}
    return tuple(sorted(found, key=lambda place: ranks.get(folded(table.names[place]), -1)))


class Timeline:
    """The dates that some columns of a table give to its rows."""

    def __init__(self, table: Table, columns: tuple[int, ...]) -> None:
        self.table, self.columns = table, columns
        self.readings = [dates.readings(table.frame[column]) for column in columns]

    def require_dates(self, rows: np.ndarray) -> None:
        for column, readings in zip(self.columns, self.readings, strict=True):
            if (undated := np.isnan(readings[0][rows])).any():
                complaint = "where a date is expected: write it like 2024-01-31 or, if the row is not data, delete it"
                raise self.table.refuse(rows[undated.argmax()], column, complaint)

    def sorted(self, rows: np.ndarray) -> np.ndarray:
        """These rows, oldest first. Each must have a date of its own."""
        if not self.columns:
            return rows
        self.require_dates(rows)
        keys = [np.array([key[rows] for key in reversed(reading)]) for reading in product(*self.readings)]
        keys = [key for key in keys if not np.isnan(key).any()]
        orders = [np.lexsort(key) for key in keys]
        # Of 01/02/2024's two readings, the one that has the file in order, either way up, is the one meant.
        orders = [order for order in orders if (np.abs(np.diff(order)) == 1).all()] or orders
        if any((order != orders[0]).any() for order in orders):
            complaint = "and the dates may be day first or month first: write them like 2024-01-31, or sort the rows"
            raise self.table.refuse(rows[0], self.columns[0], complaint)
        if (same := (np.diff(keys[0][:, orders[0]]) == 0).all(axis=0)).any():
            complaint = (
                "as an earlier row does: keep one price for each date, or name the column of tickers as arm (--arm)"
            )
            raise self.table.refuse(rows[orders[0][same.argmax() + 1]], self.columns[0], complaint)
        return rows[orders[0]]


def require_order(table: Table, roles: dict[int, Role]) -> None:
    """With no dates, prices are taken from the top down, unless some text may be dates in an unknown spelling."""
    for column, role in roles.items():
        sample = table.sample(column) if role in (Role.TEXT, Role.UNNAMED, Role.IDS) else []
        numbers = pd.to_numeric(pd.Series(sample), errors="coerce")
        if sample and all(re.search(r"\d", text) for text in sample) and not numbers.is_monotonic_increasing:
            raise ValueError(
                f"Prices need an order, and column {table.name(column)!r} (such as {checks.shown(sample[0])}) gives "
                "none: write dates like 2024-01-31, or delete that column and put the oldest price first."
            )
    table.notes.append("There are no dates, so the first row is taken as the oldest.")
