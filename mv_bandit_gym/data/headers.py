"""The names of a table's columns, from the rows above its data."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from mv_bandit_gym.data.cells import CURRENCY, is_number, is_text, is_value
from mv_bandit_gym.data.dates import is_date
from mv_bandit_gym.data.layout import Block, Row
from mv_bandit_gym.data.messages import passing
from mv_bandit_gym.data.vocabulary import PRICE_FIELD, folded

_UNIT = re.compile(rf"[(\[].*[)\]]|(in )?(%|percent|{CURRENCY})|[-=:]*")


class Header(NamedTuple):
    names: list[str]
    first: Row  # of the data


def find_header(block: Block, header: int | None, wanted: Iterable[str]) -> Header:
    """`header` is the user's word on which row it is, and `wanted` are names that the user expects in it."""
    top = block.sample[0]
    if header == 0:
        return Header([f"column {place + 1}" for place in range(len(top.cells))], top)
    if header is not None and [row.number for row in block.above] == [header]:
        return Header(block.above[0].cells, _after(block.above[0]))

    above = [row for row in block.above if row.filled]
    while len(above) > 1 and block.claims(above[-1]):
        above.pop()
    heads = [row for row in above if any(row.heads(below) for below in block.sample[:10])]
    if _names_with_numbers(block.sample) and all(row.reach < top.reach for row in heads):
        return Header(top.cells, block.sample[1])
    if not heads:
        raise ValueError(
            f"No row of column names was found above the data, which starts in row {top.number}: if that row has the "
            f"names, pass {passing(header=top.number)}; if there are none, {passing(header=0)}."
        )

    wanted = set(map(folded, wanted))
    best = max(heads, key=lambda row: (len(wanted & set(map(folded, row.cells))), len(set(_names(row))), row.number))
    levels = [row for row in heads if abs(row.number - best.number) <= 1 and len(row.cells) == len(best.cells)]
    levels = [row for row in levels if any(_names(row)[1:]) and (row is levels[0] or len(row.filled) > 1)][-2:]
    repeats = len(set(best.filled)) < len(best.filled)
    download = any(2 * sum(bool(PRICE_FIELD.search(cell)) for cell in row.filled) > len(row.filled) for row in levels)
    if len(levels) < 2 or not (repeats or download):
        return Header(best.cells, _after(above[-1] if _is_units(above[-1]) else best))
    return Header(_joined(levels[0], levels[1], above[-1]), _after(above[-1]))


def _joined(upper: Row, lower: Row, last: Row) -> list[str]:
    """Names of two levels, such as fields and tickers. A third row, if there is one, names the dates."""
    names, merged = [], ""
    for one, two, three in zip_longest(upper.cells, lower.cells, [] if last is lower else last.cells, fillvalue=""):
        merged = one or merged  # a merged cell has its text only at its left end
        names.append(three or (f"{merged} {two}".strip() if two else one))
    return names


def _after(row: Row) -> Row:
    return Row(row.number + 1, row.end, row.end, [])


def _names(row: Row) -> list[str]:
    return ["" if _UNIT.fullmatch(cell) else cell for cell in row.cells]


def _is_units(row: Row) -> bool:
    return 2 * sum(map(bool, _names(row))) <= len(row.filled)


def _names_with_numbers(sample: list[Row]) -> bool:
    """Whether the first row is a header although it holds values: `date,7203,6758`, or pandas' `0,1,2`."""
    if len(sample) < 2:
        return False
    top, below = sample[0].cells, sample[1].cells
    counts = [[str(first + place) for place in range(len(top))] for first in (0, 1)]
    return (
        (len(top) > 1 and top in counts)
        or (not top[0] and is_value(below[0]))
        or any((is_text(a) and is_value(b)) or (is_date(a) and is_number(b)) for a, b in zip(top, below, strict=False))
    )
