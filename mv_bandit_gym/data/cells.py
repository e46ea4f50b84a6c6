"""What one cell holds: a gap, a number as people write it, a date or text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache

GAPS = ["", *". .. - -- – — NA N/A n/a n.a. #N/A <NA> ND NaN nan NaT null NULL None \\N".split(" ")]  # noqa: SIM905
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR)"

_GAPS = {gap.casefold() for gap in GAPS}
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_MINUSES = str.maketrans("−–", "--")
_AMOUNT = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{CURRENCY})? ?(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,'’ ]{{0,400}}\d)?\.?)"
    rf"(?P<power>[eE][-+]?\d{{1,3}})? ?(?P<after>%|{CURRENCY})?(?P<end>[-)]?)"
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{2,3}})*[{other}'’ ]\d{{3}})(?:[{mark}](\d*))?")
    for mark, other in (".,", ",.")
}
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}

MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?\b[, ]*"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?[-+:\w /]*"
_SPELLINGS = (
    r"\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}[.日]?",
    r"\d{4}(?:[-/]|[- ]?[qm])\d{1,2}|(?:\d{1,2}[-/]|q\d[- ]?)\d{4}",
    rf"(?:{_DAY}[-/. ]*|\d{{4}}[-/ ])?{_MONTH}[-/ ]*(?:{_DAY}[-/, ]+)?'?\d{{2,4}}|\d{{2,4}}[-/ ]{_MONTH}",
)
_DATE = re.compile(rf"(?:{WEEKDAY})?(?:{'|'.join(_SPELLINGS)})(?:[t, ]+{CLOCK})?|{CLOCK}", re.IGNORECASE)


def label(cell: object) -> str:
    """A cell as a name. Spaces around it, and the way its accents are stored, make no difference."""
    whole = isinstance(cell, float) and cell.is_integer()
    return unicodedata.normalize("NFC", f"{cell:.0f}" if whole else str(cell)).strip()


def is_gap(text: str) -> bool:
    return text.strip().casefold() in _GAPS


@lru_cache(4096)
def amount(text: str, decimal: str) -> tuple[float, str] | None:
    """The number in `text` and its unit (a currency, "%" or ""), or None if it is not a number."""
    text = unicodedata.normalize("NFKC", text).translate(_MINUSES).strip()
    if text.casefold() in _TRUTHS:
        return _TRUTHS[text.casefold()], ""
    if not (parts := _AMOUNT.fullmatch(text)) or not (digits := _DIGITS[decimal].fullmatch(parts["digits"])):
        return None
    sign = _SIGNS.get(parts["lead"] + parts["sign"] + parts["end"])
    if sign is None:
        return None
    whole = re.sub(r"\D", "", digits[1])
    value = Decimal(f"{sign}{whole}.{digits[2] or 0}{parts['power'] or ''}")
    unit = parts["after"] or parts["before"] or ""
    return float(value / 100 if unit == "%" else value), unit


def number(text: str) -> float | None:
    """The number in `text`, with either decimal mark."""
    found = amount(text, ".") or amount(text, ",")
    return found[0] if found else None


def is_number(text: str) -> bool:
    return number(text) is not None


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def is_value(text: str) -> bool:
    return is_number(text) or is_date(text.strip())


def is_text(text: str) -> bool:
    return not is_gap(text) and not is_value(text)


def decimal_mark(texts: Iterable[str], doubt_points: bool = False) -> str | None:
    """The decimal mark that these cells show, if any. `1,234` alone shows none, and is refused.

    So is `1.234` with `doubt_points`, which is for files from places where a point may group thousands.
    """
    votes: Counter[str] = Counter()
    doubtful = None
    for text in texts:
        point, comma = amount(text, "."), amount(text, ",")
        if bool(point) != bool(comma):
            votes["." if point else ","] += 1
        elif point != comma and ("," in text or doubt_points):
            doubtful = text.strip()
    if doubtful and not votes:
        cure = "say which is the decimal mark, with decimal='.' (--decimal .) or decimal=',' (--decimal ,)"
        raise ValueError(f"{doubtful!r} may have decimals or thousands, and no other number settles it: {cure}.")
    return votes.most_common(1)[0][0] if votes else None
