"""From a text file, a workbook or a DataFrame to one `Table`."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from bs4 import UnicodeDammit

from mv_bandit_gym.data.cells import label
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.parsing import Parser
from mv_bandit_gym.data.table import Table

MAX_BYTES = 500 * 10**6
START_BYTES = 2**20  # of a long file, from which its layout is first judged

_WORKBOOKS = ".xlsx", ".xlsm"
_OTHER_FORMATS = ".xls", ".xlsb", ".ods", ".numbers", ".zip", ".gz", ".json", ".jsonl", ".parquet", ".pdf", ".html"


def load(source: Any, options: Options, preview: Callable[[Table], None]) -> Table:
    """`preview` may be shown the start of a long file, so that it can refuse it before the rest is read."""
    if isinstance(source, pd.Series | pd.DataFrame):
        return _from_frame(pd.DataFrame(source), options)
    path = Path(source)
    if not path.is_file():
        raise ValueError("There is no such file: check the path.")
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{path.suffix} files are not read: unpack it, or save it as .csv or .xlsx.")
    _check_size(size := path.stat().st_size)
    if path.suffix.lower() in _WORKBOOKS:
        return Parser(_sheets(path, options.decimal or "."), options, ",").table()
    if size > START_BYTES and (table := _plain_table(path, options, preview)):
        return table
    return Parser({"": _text(path.read_bytes(), options)}, options).table()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"It holds {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f} MB: keep only the columns "
            "you need, or read it with pandas and give read_arms the DataFrame."
        )


def _text(raw: bytes, options: Options) -> str:
    # The encodings are tried in order, after a byte-order mark. Statistics fail with so few letters among the digits.
    known = [options.encoding] if options.encoding else []
    text = UnicodeDammit(raw or b"\n", known, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    text = text.replace("\0", "")  # pandas would end a cell there
    return text if "\n" in text else text.replace("\r", "\n")


def _plain_table(path: Path, options: Options, preview: Callable[[Table], None]) -> Table | None:
    """The table of a long file that goes on as it starts, or None for any other.

    This is the fast way, since pandas reads from a path on several cores and nothing else passes over the text.
    A second table or a summary would put words in a column of numbers, and so cannot go unseen.
    """
    with path.open("rb") as file:
        lines = b"".join(file.readlines(START_BYTES))
    try:
        parser = Parser({"": _text(lines, options)}, options)
        start = parser.table()
    except ValueError:
        return None
    preview(start)
    numbers = start.frame.dropna(axis=1, how="all").select_dtypes(["number", "bool"]).columns
    if len(numbers) and parser.runs_to_end:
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


def _from_frame(frame: pd.DataFrame, options: Options) -> Table:
    levels = [name if isinstance(name, tuple) else (name,) for name in frame.columns]
    names = [" ".join(map(label, level)).strip() for level in levels]
    body, index = frame.reset_index(drop=True), frame.index
    if index.names != [None] or not isinstance(index, pd.RangeIndex):
        names = ["" if name is None else label(name) for name in index.names] + names
        body = pd.concat([index.set_names([None] * index.nlevels).to_frame(index=False), body], axis=1)
    return Table(names, body.set_axis(range(len(names)), axis=1), options.decimal, options.missing)
