"""Finding the tables in a text, among its titles, notes and empty rows.

Only the first rows of a table, and those after an empty row, are looked at here. pandas reads the rest.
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
_MOST_COLUMNS = 10 * checks.MAX_ARMS  # a price download has several for each arm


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

    @property
    def is_details(self) -> bool:
        """Whether it is only a short list such as `Exported,2024-01-31`, which describes the file."""
        keys = {row.filled[0] for row in self.sample if len(row.filled) <= 2 and is_text(row.filled[0])}
        return len(keys) == len(self.sample) < 30


def find_separator(text: str) -> str:
    """The separator that sets the most numbers and dates free."""
    lines = list(islice(filter(None, map(str.strip, text[:100_000].splitlines())), _SAMPLE_ROWS))
    words = [line for line in lines if is_text(line.strip('"'))]
    if 0 < 2 * len(words) < len(lines) and "," not in words[0] and "," not in words[-1]:
        return "\t"  # one column, in which a comma is part of a number

    def freed(separator: str) -> int:
        rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(row) > 1]
        return sum(len(cell.strip()) for row in rows for cell in row if is_value(cell))

    # Spaces come last, since they would also free the numbers in a sentence.
    best = max(",;\t|", key=freed)
    return " " if not freed(best) and freed(" ") > len(lines) else best


def find_blocks(text: str, separator: str, header: int | None) -> list[Block]:
    """The tables of `text`. With `header`, the first of them has its names in that row, or none if it is 0."""
    blocks: list[Block] = []
    words: list[Row] = []  # the rows since the last one that held a value
    rows = _rows(text, separator, 0, 1)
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
            if blocks:
                words = _close(blocks[-1], words)
            blocks.append(Block(text, separator, words))
        block, words = blocks[-1], []
        block.end = row.end
        if len(block.sample) < _SAMPLE_ROWS:
            block.sample.append(row)
        else:
            block.end = _next_empty_row(text, separator, row.end)
            if block.end < len(text):
                rows = _rows(text, separator, block.end, row.number + text.count("\n", row.start, block.end))
            else:
                break
    if blocks:
        _close(blocks[-1], words)
    return [block for block in blocks if block.sample]


def _starts_anew(block: Block, words: list[Row], row: Row) -> bool:
    if not block.sample or not words:
        return False
    if block.is_details and len(row.filled) > 2:
        return True
    after_break = block.is_details or not all(each.filled for each in words)
    return after_break and any(each.heads(row) for each in words)


def _close(block: Block, words: list[Row]) -> list[Row]:
    """Give the block the rows that touch it, so that a bad last row is reported, and return the others."""
    touching = list(takewhile(lambda row: row.filled, words))
    block.end = touching[-1].end if touching else block.end
    return words if block.is_details else words[len(touching) :]


def _rows(text: str, separator: str, position: int, number: int) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        nonlocal position
        for line in _LINE.finditer(text, position):
            position = line.end()
            yield line[0]

    start = position
    for count, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), number):
        if len(cells) > _MOST_COLUMNS:
            raise ValueError(f"Row {count} has {len(cells):,} cells, over the limit of {_MOST_COLUMNS:,}: keep fewer.")
        yield Row(count, start, position, [label(cell) for cell in cells])
        start = position


def _next_empty_row(text: str, separator: str, start: int) -> int:
    quotes, position = 0, start
    for match in re.compile(rf"\n[ \r{re.escape(separator)}]*+\n").finditer(text, start - 1):
        quotes, position = quotes + text.count('"', position, match.start()), match.start() + 1
        if quotes % 2 == 0:  # or else it is inside a cell
            return position
    return len(text)
