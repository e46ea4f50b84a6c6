"""Dates, however they are spelled. Only their order matters here."""

import re

import numpy as np
import pandas as pd

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]*day)?\b[, ]*"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?[-+:\w /]*"
_SPELLINGS = (
    r"\d{1,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}[.日]?",
    r"\d{4}(?:[-/]|[- ]?[qm])\d{1,2}|(?:\d{1,2}[-/]|q\d[- ]?)\d{4}",
    rf"(?:{_DAY}[-/. ]*|\d{{4}}[-/ ])?{_MONTH}[-/ ]*(?:{_DAY}[-/, ]+)?'?\d{{2,4}}|\d{{2,4}}[-/ ]{_MONTH}",
)
_DATE = re.compile(rf"(?:{WEEKDAY})?(?:{'|'.join(_SPELLINGS)})(?:[t, ]+{_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_NUMERIC_FORMATS = "Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "Ym", "mY"
_FORMATS = *_NUMERIC_FORMATS, "dbY", "bdY", "Ybd", "dby", "bdy", "bY", "Yb", "by", "yb", "b", ""


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def readings(column: pd.Series) -> list[np.ndarray]:
    """The column as numbers that sort in time, NaN where it does not fit: once for each format that fits best.

    There are several if, say, no day is above 12.
    """
    if pd.api.types.is_numeric_dtype(column):
        return [column.to_numpy(float, na_value=np.nan)]
    codes, distinct = pd.factorize(column)
    texts = pd.Series([str(cell).strip() for cell in distinct], dtype=object)
    found = [_seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))]
    if np.isnan(found[0]).any():
        days, clocks = zip(*map(_split, texts), strict=True)
        some = days[:: len(days) // 20 + 1]  # enough to rule out most formats
        found += [_days(days, letters) + clocks for letters in _FORMATS if not np.isnan(_days(some, letters)).all()]
        found.append(pd.to_numeric(texts, errors="coerce").to_numpy(float))
    misses = [np.isnan(each).sum() for each in found]
    return [np.append(each, np.nan)[codes] for each, count in zip(found, misses, strict=True) if count == min(misses)]


def _split(text: str) -> tuple[str, float]:
    """The day in a plain spelling, such as `31 jan 2024`, and the time of day in seconds."""
    text, seconds = text.lower(), 0.0
    if clock := re.search(_CLOCK, text):
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
        text, seconds = text[: clock.start()], 3600 * hour + 60 * int(clock[2]) + float(clock[3] or 0)
    text = re.sub(rf"^{WEEKDAY}|(?<=\d)(?:st|nd|rd|th|t|m)(?![a-z])|[年月日]", " ", text)
    text = re.sub(r"q([1-4])", lambda quarter: f" {_MONTHS[3 * int(quarter[1]) - 1]} ", text)
    words = [word if word.isdigit() else word[:3] for word in re.findall(r"\d+|[^\W\d]+", text)]
    return " ".join(words), seconds if words or clock else np.nan


def _days(days: tuple[str, ...], letters: str) -> np.ndarray:
    if not letters:  # a time of day alone
        return np.where([day == "" for day in days], 0.0, np.nan)
    pattern = " ".join(f"%{letter}" for letter in letters)
    stamps = pd.to_datetime(pd.Series(days), format=pattern, utc=True, errors="coerce")
    if "y" in letters:  # a record is of the past, so 62 is 1962
        stamps = stamps.mask(stamps.dt.year > pd.Timestamp.now().year + 1, stamps - pd.DateOffset(years=100))
    return _seconds(stamps)


def _seconds(stamps: pd.Series) -> np.ndarray:
    return (stamps - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds().to_numpy()
