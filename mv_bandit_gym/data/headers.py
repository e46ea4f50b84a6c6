"""The names of a table's columns, from the rows above its data."""

import re
from itertools import zip_longest

from mv_bandit_gym.data.cells import CURRENCY, is_date, is_number, is_text, is_value, number
from mv_bandit_gym.data.layout import Block, Row, read_rows
from mv_bandit_gym.data.options import Options, listing, passing
from mv_bandit_gym.data.vocabulary import DATE, ID, PRICE_FIELD, folded

_UNIT = re.compile(rf"[(\[].*[)\]]|(in )?(%|percent|{CURRENCY})|[-=:]*")
_TITLE = re.compile(r"#.*|[^\t]*:(\t.*)?|(\S+ ){2,}\S+")  # a comment, `Source:` or a lone phrase; tabs part the cells


def find_header(block: Block, options: Options) -> tuple[list[str], Row]:
    """The names, and the row at which the data starts."""
    top, wanted = block.sample[0], set(map(folded, options.names))
    if options.header == 0:
        return [f"column {place + 1}" for place in range(len(top.cells))], top
    if [row.number for row in block.above] == [options.header]:
        return block.above[0].cells, _after_words(block, block.above[0])

    above = [row for row in block.above if set(filter(is_text, row.cells)) - set(options.missing or ())]
    while len(above) > 1 and block.claims(above[-1]):
        above.pop()
    heads = [row for row in above if any(row.heads(below) for below in block.sample[:10])]
    last = max(place for place, cell in enumerate(top.cells) if cell)
    short = [row for row in above[-1:] if lacks_first_name(row.cells, [each.cells for each in block.sample])]
    if _names_with_numbers(block.sample) and not short and not any(any(row.cells[last:]) for row in heads):
        return top.cells, block.sample[1]
    if not (heads := heads or short):
        cures = f"{_choices([*above[-1:], top])}, or {passing(header=0)} if there are none"
        raise ValueError(f"No row of column names was found above the data: pass {cures}.")

    def rank(row: Row) -> tuple[int, int, bool]:
        keyed = DATE.fullmatch(folded(row.cells[0])) or ID.fullmatch(folded(row.cells[0]))
        return len(wanted & set(map(folded, row.cells))), len(set(_names(row))), bool(keyed)

    best = max(reversed(heads), key=rank)
    levels = [row for row in heads if abs(row.number - best.number) <= 1 and len(row.cells) == len(best.cells)]
    levels = [row for row in levels if any(_names(row)[1:]) and (row is levels[0] or len(row.filled) > 1)][-2:]
    download = any(2 * sum(bool(PRICE_FIELD.search(cell)) for cell in row.filled) > len(row.filled) for row in levels)
    if len(levels) == 2 and (download or len(set(best.filled)) < len(best.filled)):
        return _joined(levels[0], levels[1], above[-1]), _after_words(block, above[-1])
    blank = max((row.number for row in block.above if row.number < best.number and not row.filled), default=0)
    upper = [row for row in heads if blank < row.number < best.number and rank(row) == rank(best)]
    upper = [row for row in upper if not _TITLE.fullmatch("\t".join(row.filled))]
    lower = [row for row in heads if row.number > best.number and rank(row)[0] == rank(best)[0]]
    lower = [row for row in lower if 2 * sum(map(bool, _names(row))) > len(row.filled)]  # and not units
    if len(rivals := [*upper, best, *lower]) > 1:
        raise ValueError(f"Several rows of words could be the column names: pass {_choices(rivals)}.")
    return best.cells, _after_words(block, best)


def _choices(rows: list[Row]) -> str:
    return ", or ".join(f"{passing(header=row.number)} if they are {listing(row.filled, 3)}" for row in rows[-6:])


def _after_words(block: Block, header: Row) -> Row:
    """Skip the rows of words under a header, but no row that may be data with a bad cell."""
    for row in read_rows(block.text, block.separator, header.end, header.number + 1):
        if block.claims(row) or any(is_value(cell) or cell[:1].isdigit() for cell in row.cells):
            break
        header = row if any(row.heads(below) for below in block.sample[:10]) else header
    return Row(header.number + 1, header.end, header.end, [])


def lacks_first_name(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the rows start with a label of their own that has no cell in the header, as R and pandas can write."""
    if not names or {len(row) - len(names) for row in rows[:5]} != {1}:
        return False
    keys, extra = [row[0] for row in rows], [cell for row in rows for cell in row[len(names) - (not names[-1]) :]]
    labels = is_date(keys[0]) or keys[:2] == ["0", "1"] or len(set(keys)) == len(keys)
    unfit = any((number(key) or 0) % 1 for key in keys) or len({*map(is_value, keys[:2])}) > 1
    # Under a header that names the dates, or with a last cell such as 05, a decimal comma has made the extra cell.
    split = DATE.fullmatch(folded(names[0])) and len(keys[0]) >= 6 > len(rows[0][1])
    return labels and any(extra) and not (unfit or split or any(re.fullmatch(r"0\d+", cell) for cell in extra))


def _joined(upper: Row, lower: Row, last: Row) -> list[str]:
    """Names of two levels, such as fields and tickers. A third row, if there is one, names the dates."""
    names, merged = [], ""
    for one, two, three in zip_longest(upper.cells, lower.cells, [] if last is lower else last.cells, fillvalue=""):
        merged = one or merged  # a merged cell has its text only at its left end
        names.append(three or (f"{merged} {two}".strip() if two else one))
    return names


def _names(row: Row) -> list[str]:
    return ["" if _UNIT.fullmatch(cell) else cell for cell in row.cells]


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
