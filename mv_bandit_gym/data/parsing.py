"""Choosing one of the tables in a file, and having pandas parse it."""

import csv
import io
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mv_bandit_gym.data import cells
from mv_bandit_gym.data.headers import find_header
from mv_bandit_gym.data.layout import Block, find_blocks, find_separator
from mv_bandit_gym.data.messages import passing
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.table import Table, matches


class Parser:
    """The parser of the table that the options choose. `texts` has each sheet by its name, or one text by ""."""

    def __init__(self, texts: dict[str, str], options: Options, separator: str | None = None) -> None:
        try:
            found = [
                _Found(sheet, block)
                for sheet, text in texts.items()
                for block in find_blocks(text, separator or find_separator(text), options.header)
            ]
        except csv.Error as error:
            raise _unreadable(error) from None
        self.block = _choose([each for each in found if not each.block.is_details] or found, options.table).block
        self.names, self.first = find_header(self.block, options.header, options.names)
        self.runs_to_end = not self.block.text[self.block.end :].strip()
        self.options = options

        rows = [row.cells for row in self.block.sample if row.number >= self.first.number]
        sample = (cell for row in rows for cell in row[:200])
        self.decimal = options.decimal or cells.decimal_mark(sample, doubt_points=self.block.separator == ";")
        self.width = max(map(len, [self.names, *rows]))
        labels = matches(self.names, options.arm) if options.arm else []
        # Categories are quicker, but pandas turns them into numbers if it can, and would make 1.1 of 1.10.
        seen = {cell for row in rows for column, cell in enumerate(row) if column in labels and cell}
        safe = any(map(cells.is_text, seen)) or all(re.fullmatch(r"0|[1-9]\d{0,8}", cell) for cell in seen)
        self.types = dict.fromkeys(labels, "category" if safe else object)

    def table(self, path: Path | None = None) -> Table:
        """The table in the text or, given the `path` of a file that starts with that text, in all of the file."""
        if path:
            frame = self._parse(path, skiprows=self.first.number - 1, header=None, encoding=self.options.encoding)
        else:
            # A header of empty cells fixes the width, so that pandas refuses every longer row.
            header = self.block.separator.join(['""'] * self.width)
            text = f"{header}\n{self.block.text[self.first.start : self.block.end]}"
            frame = self._parse(io.BytesIO(text.encode()), header=0)
        frame.index += self.first.number
        if (beyond := frame.iloc[:, len(self.names) :].notna().any(axis=1)).any():
            raise _too_long(beyond.idxmax())
        return Table(self.names, frame.iloc[:, : len(self.names)], self.decimal, self.options.missing)

    def _parse(self, source: Any, **keywords: Any) -> pd.DataFrame:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `Table` takes mixed cells
                return pd.read_csv(
                    source,
                    sep=self.block.separator,
                    names=range(self.width),
                    dtype=self.types,
                    decimal=self.decimal or ".",
                    keep_default_na=False,
                    na_values={column: [""] if column in self.types else cells.GAPS for column in range(self.width)},
                    skipinitialspace=True,
                    skip_blank_lines=False,  # so that the rows keep their numbers
                    **keywords,
                )
        except pd.errors.ParserError as error:
            line = re.search(r"in line (\d+)", str(error))
            raise (_too_long(self.first.number + int(line[1]) - 2) if line else _unreadable(error)) from None


class _Found(NamedTuple):
    sheet: str
    block: Block

    @property
    def title(self) -> str:
        lines = [row.filled[0] for row in self.block.above[-3:] if len(row.filled) == 1]
        return self.sheet or (lines[-1] if lines else "")

    def __str__(self) -> str:
        return f"{self.title[:70]!r} " * bool(self.title) + f"from row {self.block.sample[0].number}"


def _choose(found: list[_Found], table: int | str | None) -> _Found:
    if not found:
        raise ValueError("It has no rows of numbers: give a table with a header row and the values below it.")
    if table is None and len(found) == 1:
        return found[0]
    named = matches((each.title for each in found), table) if isinstance(table, str) else []
    places = named or [place for place in range(len(found)) if str(place + 1) == str(table)]
    if len(places) == 1:
        return found[places[0]]
    tables = "; ".join(f"{place}: {each}" for place, each in enumerate(found[:30], 1))
    cause = f"It has {len(found)} tables" if table is None else f"table is {table!r}, which is not one of its tables"
    raise ValueError(f"{cause} ({tables}): choose one by its number or name, as in {passing(table=1)}.")


def _unreadable(error: Exception) -> ValueError:
    return ValueError(f"It cannot be read as a table ({error}): look for a quote that is never closed.")


def _too_long(row: int) -> ValueError:
    return ValueError(
        f"Row {row} has more cells than the header has names: name every column, and put quotes around a cell that "
        "holds the separator. If the wrong row was taken for the header, give its number as header (--header)."
    )
