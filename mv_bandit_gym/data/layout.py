"""Finding the tables in a text, among its titles, notes and empty rows.

Only the first rows of a table, and the words after an empty row, are looked at here. pandas reads the rest.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple

from mv_bandit_gym import checks
from mv_bandit_gym.data.cells import is_text, is_value, label

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE_ROWS = 100
_MOST_ROWS_ABOVE = 5_000


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet counts
    start: int  # where it lies in the text
    end: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def heads(self, below: "Row") -> bool:
        """Whether this could be the header of `below`. One cell alone above several is a title."""
        named = any(is_text(name) and is_value(cell) for name, cell in zip(self.cells, below.cells, strict=False))
        return named and (len(self.filled) > 1 or len(below.filled) == 1 or not self.cells[0])


@dataclass
class Block:
    """A table in `text`: the rows of words `above` it, a `sample` of its first rows, and where it ends."""

    text: str
    separator: str
    above: list[Row]
    sample: list[Row] = field(default_factory=list)
    end: int = 0
    sheet: str = ""

    @property
    def title(self) -> str:
        lines = [row.filled[0] for row in self.above[-3:] if len(row.filled) == 1]
        return self.sheet or (lines[-1] if lines else "")

    @property
    def is_details(self) -> bool:
        """Whether it only describes the file, as `Exported,2024-01-31` or a title with a number in it does."""
        rows = [row.filled for row in self.sample]
        if len(rows) == 1 and len(rows[0]) == 1:
            return not any(row.heads(self.sample[0]) for row in self.above)
        short = len(rows) < 3 or (len(rows) < 30 and max(map(len, rows)) <= 2)
        return short and len({row[0] for row in rows if is_text(row[0])}) == len(rows)

    def claims(self, row: Row) -> bool:
        """Whether a row with no value is bad or missing data: it has a spreadsheet error, or one of the labels."""
        if any(re.fullmatch(r"#[A-Z/0]+[!?]", cell) for cell in row.cells):
            return True
        texts = [(place, cell) for place, cell in enumerate(row.cells) if is_text(cell)]
        labels = [pair for pair in texts if any(pair in enumerate(each.cells) for each in self.sample)]
        return bool(labels) and len(texts) - len(labels) <= 1


def find_separator(text: str) -> str:
    """The separator that sets the most numbers and dates free or, where the first rows have none, is the commonest."""
    lines = list(islice(filter(None, map(str.strip, text[:100_000].splitlines())), _SAMPLE_ROWS))
    words = [line for line in lines if is_text(line.strip('"'))]
    if 0 < 2 * len(words) < len(lines) and "," not in words[0] and "," not in words[-1]:
        return "\t"  # one column, in which a comma is part of a number

    def freed(separator: str) -> int:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
        return sum(len(cell.strip()) for row in rows for cell in row if is_value(cell))

    # Spaces come last, since they would also free the numbers in a sentence.
    best = max(",;\t|", key=lambda mark: (freed(mark), sum(mark in line for line in lines)))
    return " " if not freed(best) and freed(" ") > len(lines) else best


def find_blocks(text: str, separator: str, header: int | None) -> list[Block]:
    """The tables of `text`. With `header`, the first of them has its names in that row, or none if it is 0."""
    blocks: list[Block] = []
    words: list[Row] = []  # the rows since the last one that held a value
    rows = read_rows(text, separator, 0, 1)
    if header is not None:
        blocks.append(Block(text, separator, list(islice(rows, header))[-1:]))
    while row := next(rows, None):
        if not any(map(is_value, row.cells)):
            words.append(row)
            if not blocks and len(words) > _MOST_ROWS_ABOVE:
                break
            if blocks and len(words) > _MOST_ROWS_ABOVE:  # a long run of gaps, to be taken as it is
                blocks[-1].end, words = row.end, []
            continue
        if not blocks or _starts_anew(blocks[-1], words, row):
            blocks.append(Block(text, separator, _close(blocks[-1], words) if blocks else words))
        block, words = blocks[-1], []
        block.end = row.end
        if len(block.sample) < _SAMPLE_ROWS:
            block.sample.append(row)
        else:
            block.end = _next_break(text, separator, row.end)
            if block.end == len(text):
                break
            rows = read_rows(text, separator, block.end, row.number + text.count("\n", row.start, block.end))
    if blocks:
        _close(blocks[-1], words)
    return [block for block in blocks if block.sample]


def _starts_anew(block: Block, words: list[Row], row: Row) -> bool:
    if not block.sample or not any(each.heads(row) and not block.claims(each) for each in words):
        return False
    if not all(each.filled for each in words):
        return True
    # With no empty row between them, a header differs from a row of bad cells only by what follows it.
    unlike = is_value(row.filled[0]) or len(row.filled) > max(len(each.filled) for each in block.above + block.sample)
    return unlike and block.is_details


def _close(block: Block, words: list[Row]) -> list[Row]:
    """Give the block the rows that touch it, so that a bad last row is reported, and return the others."""
    touching = list(takewhile(lambda row: row.filled, words))
    block.end = touching[-1].end if touching else block.end
    return words if block.is_details else words[len(touching) :]


def read_rows(text: str, separator: str, position: int, number: int) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        nonlocal position
        for line in _LINE.finditer(text, position):
            position = line.end()
            yield line[0]

    start = position
    for count, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), number):
        if len(cells) - cells.count("") > checks.MAX_ARMS + 1:  # one may hold dates
            raise ValueError(f"Row {count} has more cells than the limit of {checks.MAX_ARMS:,} arms: keep fewer.")
        yield Row(count, start, position, [label(cell) for cell in cells])
        start = position


def _next_break(text: str, separator: str, start: int) -> int:
    """Where the next empty row is, of those that are not followed by a plain number, which would be more data."""
    mark = re.escape(separator)
    number = re.compile(rf"(?:[^\n]*?{mark})?? *-?\d++\.?\d*+ *[{mark}\r\n]")
    quotes, position = 0, start
    for match in re.compile(rf"\n[ \r{mark}]*+\n[\s{mark}]*+").finditer(text, start - 1):
        quotes, position = quotes + text.count('"', position, match.start()), match.start() + 1
        if quotes % 2 == 0 and not number.match(text, match.end()):  # an odd count is inside a cell
            return position
    return len(text)
