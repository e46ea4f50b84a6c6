"""Tables for a paper: numbers with as many digits as they have earned, and text that LaTeX can read."""

import math
from typing import Any

import pandas as pd

from mv_bandit_gym.plotting.latex import escape

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Table(pd.DataFrame):
    """A DataFrame of plain text, whose `to_latex` escapes its cells and labels and aligns the cells on the right."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def __repr__(self) -> str:
        return self.to_string()  # whole, where pandas would leave columns out

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        def escaped(value: Any) -> Any:
            return escape(value) if isinstance(value, str) else value

        table = pd.DataFrame(self).map(escaped).rename(index=escaped, columns=escaped)
        defaults = {"column_format": "l" * self.index.nlevels + "r" * self.shape[1], "index_names": False}
        return table.to_latex(buf, **defaults | options | {"escape": False})


def plus_minus(mean: float, error: float) -> str:
    """The error to two significant digits, and the mean to the same place. With no error, the mean to four."""
    size = max(abs(mean), error) if error > 0 else abs(mean)
    if size == 0:
        return "0"
    has_error = error > 1e-10 * size  # any less is rounding
    place = _exponent(error, 2) - 1 if has_error else _exponent(size, 4) - 3
    power = 0 if 1e-3 <= size < 1e7 else _exponent(size, 4)
    numbers = [round(value, -place) / 10.0**power + 0.0 for value in ([mean, error] if has_error else [mean])]
    text = " ± ".join(f"{number:,.{max(0, power - place)}f}" for number in numbers).replace("-", "−")
    if not power:
        return text
    return f"{f'({text})' if has_error else text} × 10{str(power).translate(_RAISED)}"


def _exponent(value: float, digits: int) -> int:
    """The power of ten of a value's first digit, once it is rounded to so many."""
    return math.floor(math.log10(float(f"{value:.{digits}g}")))
