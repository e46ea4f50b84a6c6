"""The keywords of `read_arms`: their checks, and how messages spell them for both Python and the command."""

import codecs
import shlex
from collections.abc import Iterable
from typing import Any

from mv_bandit_gym import checks
from mv_bandit_gym.data.cells import label


class Options:
    def __init__(self, **given: Any) -> None:
        prices, table, header, encoding = (given[name] for name in ("prices", "table", "header", "encoding"))
        if prices not in (None, True, False):
            raise ValueError(f"prices is {checks.shown(prices)}: give True or False.")
        self.columns, self.missing = _labels(given["columns"]), _labels(given["missing"])
        self.arm, self.reward = (None if given[name] is None else label(given[name]) for name in ("arm", "reward"))
        self.names = [name for name in (self.arm, self.reward, *(self.columns or ())) if name]  # of columns
        self.prices = None if prices is None else bool(prices)
        self.table = table if table is None or isinstance(table, str) else checks.whole("table", table, 1)
        self.header = None if header is None else checks.whole("header", header, 0, 10**6)
        self.decimal = None if given["decimal"] is None else checks.choice("decimal", given["decimal"], ".,")
        self.blanks = None if given["blanks"] is None else checks.choice("blanks", given["blanks"], ["zero", "skip"])
        try:
            self.encoding = None if encoding is None else codecs.lookup(str(encoding)).name
        except LookupError:
            raise ValueError(f"encoding is {checks.shown(encoding)}: give a known one, such as cp1251.") from None
        if self.columns is not None and not 0 < len(set(self.columns)) == len(self.columns):
            raise ValueError(f"columns is {checks.shown(self.columns)}: name at least one column, and each only once.")
        if self.reward is not None and self.arm is None:
            raise ValueError("reward is given, but arm is missing: give both for a log, or else use columns alone.")
        if self.columns and self.arm is not None:
            raise ValueError("columns and arm are both given: use arm for a log, and columns for a column an arm.")
        if self.blanks == "zero" and (self.prices or self.arm is None):
            raise ValueError("blanks is 'zero', which is for a log of rewards: drop it, and write out any zeros.")


def _labels(values: Any) -> list[str] | None:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return None if values is None else [label(value) for value in (values if several else [values])]


def passing(**options: Any) -> str:
    """How to give these options: `table=1 (--table 1)`."""
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"{keywords} ({' '.join(_flag(name, value) for name, value in options.items())})"


def _flag(name: str, value: Any) -> str:
    if isinstance(value, list):  # the command splits it as a row of CSV
        value = ",".join('"' + each.replace('"', '""') + '"' if {*',"'} & {*each} else each for each in value)
    return f"--{'no-' * (not value)}{name}" if isinstance(value, bool) else f"--{name} {shlex.quote(str(value))}"


def listing(items: Iterable[str], most: int = 60) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(repr(item[:200]) for item in items[:most]) + rest
