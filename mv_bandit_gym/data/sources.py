"""From a text file, a workbook or a DataFrame to one `Table`."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from mv_bandit_gym.data import cells
from mv_bandit_gym.data.headers import find_header, lacks_first_name
from mv_bandit_gym.data.layout import Block, find_blocks, find_separator
from mv_bandit_gym.data.log import arm_labels
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.table import Table
from mv_bandit_gym.data.vocabulary import matches

MAX_BYTES = 500 * 10**6
START_BYTES = 2**20  # of a long file, from which its layout is first judged

_OTHER_FORMATS = ".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".json", ".jsonl", ".parquet", ".pdf", ".html"
_UNREADABLE = "It cannot be read as a table ({}): look for a quote that is never closed."
_TOO_LONG = "Row {} has more cells than the header: name every column, and quote a cell that holds the separator."
# Before 3.1, pandas drops a number's last digits unless it is told not to.
_EVERY_DIGIT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def from_file(source: Any, options: Options) -> Table:
    path = Path(source)
    if not path.is_file():
        raise ValueError("There is no such file: check the path.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{path.suffix} files are not read: unpack it, or save it as .csv or .xlsx.")
    _check_size(size := path.stat().st_size)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _Parser(_sheets(path, options.decimal or "."), options, ",").table()
    if size > START_BYTES and (table := _plain_table(path, options)):
        return table
    return _Parser({"": _text(path.read_bytes(), options)}, options).table()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        cure = "keep only the columns you need, or read it with pandas and give read_arms the DataFrame"
        raise ValueError(f"It holds {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f} MB: {cure}.")


def _text(raw: bytes, options: Options) -> str:
    # The encodings are tried in order, after a byte-order mark. Statistics fail with so few letters among the digits.
    known = [options.encoding] if options.encoding else []
    text = UnicodeDammit(raw or b"\n", known, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    text = text.replace("\0", "")  # pandas would end a cell there
    return text if "\n" in text else text.replace("\r", "\n")


def _plain_table(path: Path, options: Options) -> Table | None:
    """The table of a long file that goes on as it starts, or None for any other.

    This is the fast way, since pandas reads from a path on several cores and nothing else passes over the text.
    A second table or a summary would put words in a column of numbers, and so cannot go unseen.
    """
    with path.open("rb") as file:
        lines = b"".join(file.readlines(START_BYTES))
    try:
        parser = _Parser({"": _text(lines, options)}, options)
        start = parser.table()
    except ValueError:
        return None
    if options.arm is not None:  # so that too many arms are refused before the rest is read
        arm_labels(start, start.find("arm", options.arm))
    numbers = start.frame.dropna(axis=1, how="all").select_dtypes(["number", "bool"]).columns
    if len(numbers) and not parser.block.text[parser.block.end :].strip():
        with suppress(ValueError):
            table = parser.table(path)
            if all(table.frame[column].dtype.kind in "biuf" for column in numbers):
                return table
    return None


def _sheets(path: Path, decimal: str) -> dict[str, str]:
    """Each visible sheet as CSV text, so that one parser serves both."""
    import openpyxl

    def written(cell: Any) -> Any:
        # One more zero keeps a stored 1.234 from ever being taken for thousands.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell)).replace(".", decimal) if isinstance(cell, float) else cell

    texts = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # they are about styles
            _check_size(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs store wrong ones
                    rows, text = list(sheet.values), io.StringIO()
                    width = max(map(len, rows), default=0)
                    padded = ([*map(written, row), *[None] * (width - len(row))] for row in rows)
                    csv.writer(text, lineterminator="\n").writerows(padded)
                    texts[sheet.title] = text.getvalue()
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"It is damaged, locked or not a workbook ({error}): save it again as .xlsx.") from None
    return texts


def from_frame(frame: pd.DataFrame, options: Options) -> Table:
    levels = [name if isinstance(name, tuple) else (name,) for name in frame.columns]
    names = [" ".join(map(cells.label, level)).strip() for level in levels]
    body, index = frame.reset_index(drop=True), frame.index
    if index.names != [None] or not isinstance(index, pd.RangeIndex):
        names = ["row id" if name is None else cells.label(name) for name in index.names] + names
        body = pd.concat([index.set_names([None] * index.nlevels).to_frame(index=False), body], axis=1)
    return Table(names, body.set_axis(range(len(names)), axis=1), options, options.decimal)


class _Parser:
    """The parser of the table that the options choose. `texts` has each sheet by its name, or one text by ""."""

    def __init__(self, texts: dict[str, str], options: Options, separator: str | None = None) -> None:
        try:
            found = [
                replace(block, sheet=sheet)
                for sheet, text in texts.items()
                for block in find_blocks(text, separator or find_separator(text), options.header)
            ]
        except csv.Error as error:
            raise ValueError(_UNREADABLE.format(error)) from None
        self.block = _choose([each for each in found if not each.is_details] or found, options.table)
        self.names, self.first = find_header(self.block, options)
        self.options = options

        rows = [row.cells for row in self.block.sample if row.number >= self.first.number]
        self.names = [""] * lacks_first_name(self.names, rows) + self.names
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
            raise ValueError(_TOO_LONG.format(beyond.idxmax()))
        return Table(self.names, frame.iloc[:, : len(self.names)], self.options, self.decimal)

    def _parse(self, source: Any, **keywords: Any) -> pd.DataFrame:
        gaps = [gap for gap in cells.GAPS if not gap or gap not in (self.options.missing or ())]  # `Table` marks those
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `Table` takes mixed cells
                return pd.read_csv(
                    source,
                    sep=self.block.separator,
                    names=range(self.width),
                    dtype=self.types,
                    decimal=self.decimal or ".",
                    keep_default_na=False,
                    na_values={column: [""] if column in self.types else gaps for column in range(self.width)},
                    skipinitialspace=True,
                    skip_blank_lines=False,  # so that the rows keep their numbers
                    **keywords | _EVERY_DIGIT,
                )
        except pd.errors.ParserError as error:
            line = re.search(r"in line (\d+)", str(error))
            cause = _TOO_LONG.format(self.first.number + int(line[1]) - 2) if line else _UNREADABLE.format(error)
            raise ValueError(cause) from None


def _choose(found: list[Block], table: int | str | None) -> Block:
    if not found:
        raise ValueError("It has no rows of numbers: give a table with a header row and the values below it.")
    if table is None and len(found) == 1:
        return found[0]
    named = matches((each.title for each in found), table) if isinstance(table, str) else []
    places = named or [place for place in range(len(found)) if str(place + 1) == str(table)]
    if len(places) == 1:
        return found[places[0]]
    titles = (f"{each.title[:70]!r} " * bool(each.title) + f"from row {each.sample[0].number}" for each in found[:30])
    tables = "; ".join(f"{place}: {title}" for place, title in enumerate(titles, 1))
    cause = f"It has {len(found)} tables" if table is None else f"table is {table!r}, which is not one of its tables"
    raise ValueError(f"{cause} ({tables}): choose one, and give its number or name as table (--table).")
