"""The keywords of `read_arms`, checked."""

import codecs
from collections.abc import Iterable
from typing import Any

from mv_bandit_gym import checks
from mv_bandit_gym.data.cells import label


class Options:
    def __init__(
        self,
        columns: Any,
        arm: Any,
        reward: Any,
        prices: Any,
        table: Any,
        header: Any,
        missing: Any,
        decimal: Any,
        encoding: Any,
    ) -> None:
        if prices not in (None, True, False):
            raise ValueError(f"prices is {checks.shown(prices)}: give True or False.")
        self.columns, self.missing = _labels(columns), _labels(missing)
        self.arm, self.reward = (None if name is None else label(name) for name in (arm, reward))
        self.prices = None if prices is None else bool(prices)
        self.table = table if table is None or isinstance(table, str) else checks.whole("table", table, 1)
        self.header = None if header is None else checks.whole("header", header, 0, 10**6)
        self.decimal = None if decimal is None else checks.choice("decimal", decimal, ".,")
        try:
            self.encoding = None if encoding is None else codecs.lookup(str(encoding)).name
        except LookupError:
            raise ValueError(
                f"encoding is {checks.shown(encoding)}, which is not known: give one like cp1251."
            ) from None
        if self.columns is not None and not 0 < len(set(self.columns)) == len(self.columns):
            raise ValueError(f"columns is {checks.shown(columns)}: name at least one column, and each only once.")
        if self.reward is not None and self.arm is None:
            raise ValueError(
                f"reward is {reward!r}, but arm is missing: for a log, name the column of arms too. "
                "For a table with a column for each arm, use columns instead."
            )
        if self.columns and self.arm is not None:
            raise ValueError("columns and arm are both given: use arm for a log, and columns for a column an arm.")

    @property
    def names(self) -> list[str]:
        """The column names that the user has given."""
        return [name for name in (self.arm, self.reward, *(self.columns or ())) if name]


def _labels(values: Any) -> list[str] | None:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return None if values is None else [label(value) for value in (values if several else [values])]
