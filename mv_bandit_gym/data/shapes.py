"""The two shapes of a table: a column for each arm, and a log with a row for each pull."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.data import cells, columns, prices
from mv_bandit_gym.data.columns import Role
from mv_bandit_gym.data.dates import is_date
from mv_bandit_gym.data.messages import listing, passing
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.table import Table, matches
from mv_bandit_gym.data.timeline import Timeline, date_columns
from mv_bandit_gym.data.vocabulary import SUMMARY, folded


class Record(NamedTuple):
    name: str
    column: int
    values: np.ndarray
    gaps: int


def wide(table: Table, options: Options) -> list[Record]:
    roles = columns.roles(table)
    chosen = _arm_columns(table, roles, options)
    numbers = [table.numbers(column) for _, column in chosen]
    used = np.flatnonzero(~np.isnan(numbers).all(axis=0))
    timeline_of = cache(lambda dated_by: Timeline(table, dated_by))
    records = []
    for (name, column), values in zip(chosen, numbers, strict=True):
        rows, timeline = np.flatnonzero(~np.isnan(values)), timeline_of(date_columns(table, roles, column))
        gaps = len(used) - len(rows)
        if options.prices:
            _require_order(table, roles)
            records.append(Record(name, column, prices.returns(table, column, values, rows, timeline), gaps))
            continue
        with suppress(ValueError):  # rewards need no order, but with one, a file gives the same draws either way up
            rows = timeline.sorted(rows)
        records.append(Record(name, column, values[rows], gaps))
    _check_keys(table, roles, used, options)
    _note_left_out(table, {column for _, column in chosen}, roles)
    return records


def _arm_columns(table: Table, roles: dict[int, Role], options: Options) -> list[tuple[str, int]]:
    found = [column for column, role in roles.items() if role is Role.VALUES]
    chosen = prices.closing_columns(table, found) if options.prices else [(table.names[each], each) for each in found]
    if options.columns:
        offered, chosen = chosen, []
        for name in options.columns:
            if len(places := matches((each for each, _ in offered), name)) == 1:
                chosen.append(offered[places[0]])
            else:
                column = table.find("columns", name)
                chosen.append((table.name(column), column))
    elif labels := [table.name(column) for column, role in roles.items() if role is Role.LABELS]:
        example = (
            passing(arm=labels[0]) if options.prices or not chosen else passing(arm=labels[0], reward=chosen[-1][0])
        )
        raise ValueError(
            f"It looks like a log, since labels repeat in {listing(labels)}: name the columns to use, as in {example}. "
            "If each arm has a column of its own, list those in columns (--columns)."
        )
    elif not chosen:
        held = ", ".join(f"{table.name(column)!r} ({role})" for column, role in list(roles.items())[:20])
        raise ValueError(f"No column holds rewards, only {held}: list the ones to use in columns (--columns).")
    elif 2 * sum(is_date(name) or bool(re.fullmatch(r"(19|20)\d\d", name)) for name, _ in chosen) > len(chosen):
        raise ValueError(
            "The columns are named by dates, so the arms seem to be in rows: transpose the table. "
            "If those columns are the arms, list them in columns (--columns)."
        )
    if len(chosen) > checks.MAX_ARMS:
        raise ValueError(f"It has {len(chosen):,} arms, over the limit of {checks.MAX_ARMS:,}: list some in columns.")
    name, count = Counter(name for name, _ in chosen).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} columns are named {name!r}: give each arm its own name.")
    return chosen


def _check_keys(table: Table, roles: dict[int, Role], used: np.ndarray, options: Options) -> None:
    """Refuse a row that its date or number marks as no part of the data, and dates that repeat as a log's do."""
    keys = [column for column, role in roles.items() if role in (Role.DATES, Role.IDS)]
    for column in keys[:1]:
        filled = table.frame[column].iloc[used].map(cells.label, na_action="ignore").astype(object).fillna("")
        fits = filled.map(cells.is_value).to_numpy(bool)
        # An empty key is harmless, except in the last rows, where it is the mark of an unlabelled total.
        strays = ~fits & ((filled != "").to_numpy() | (fits[::-1].cumsum()[::-1] == 0))
        if fits.mean() > 0.6 and strays.any() and not (len(keys) > 1 and filled.iloc[strays.argmax()] == ""):
            complaint = f"unlike the {roles[column]} in other rows: correct it or, if the row is not data, delete it"
            raise table.refuse(used[strays.argmax()], column, complaint)
    dated = [column for column in keys if roles[column] is Role.DATES]
    if dated and not options.columns and table.frame.iloc[used].duplicated(dated).mean() > 0.4:
        raise ValueError(
            f"It looks like a log, since the dates in {table.name(dated[0])!r} repeat: name its columns as arm and "
            "reward (--arm, --reward). If each arm has a column of its own, list those in columns (--columns)."
        )


def _require_order(table: Table, roles: dict[int, Role]) -> None:
    """With no dates, prices are taken from the top down, unless some text may be dates in an unknown spelling."""
    if Role.DATES in roles.values():
        return
    for column, role in roles.items():
        sample = table.sample(column) if role in (Role.TEXT, Role.UNNAMED, Role.IDS) else []
        numbers = pd.to_numeric(pd.Series(sample), errors="coerce")
        if sample and all(re.search(r"\d", text) for text in sample) and not numbers.is_monotonic_increasing:
            raise ValueError(
                f"Prices need an order, and column {table.name(column)!r} (such as {checks.shown(sample[0])}) gives "
                "none: write dates like 2024-01-31, or delete that column and put the oldest price first."
            )
    if (note := "There are no dates, so the first row is taken as the oldest.") not in table.notes:
        table.notes.append(note)


def log(table: Table, options: Options, arm: int) -> list[Record]:
    roles = columns.roles(table) if options.prices or options.reward is None else {}
    reward = _reward_column(table, roles, options, arm)
    names, codes = arm_labels(table, arm)
    values = table.numbers(reward)
    known = ~np.isnan(values)
    if unlabelled := np.count_nonzero(known & (codes == len(names))):
        table.notes.append(f"Left out {unlabelled:,} of the rows, for having no {table.name(arm)!r}.")
    used = {arm, reward}
    if options.prices:
        _require_order(table, {column: role for column, role in roles.items() if column != arm})
        timeline = Timeline(table, date_columns(table, roles, reward))
        used.update(timeline.columns)

    records, complete = [], known.all()
    order = np.argsort(codes, kind="stable")
    ends = np.searchsorted(codes, np.arange(len(names), dtype=codes.dtype), side="right", sorter=order)
    for name, group in zip(names, np.split(order, ends), strict=False):
        rows = group if complete else group[known[group]]
        if len(rows) == 1 and SUMMARY.fullmatch(folded(name)):
            raise table.refuse(rows[0], arm, "and so seems to be a summary of other rows: delete it")
        record = prices.returns(table, reward, values, rows, timeline) if options.prices else values[rows]
        records.append(Record(name, reward, record, len(group) - len(rows)))
    if len(records) > 5 and 10 * len(records) > 9 * np.count_nonzero(known):
        raise _too_many_arms(table, arm, "a different value in nearly every row")
    _note_left_out(table, used, {})
    return records


def _reward_column(table: Table, roles: dict[int, Role], options: Options, arm: int) -> int:
    if options.reward is not None:
        if (reward := table.find("reward", options.reward)) == arm:
            raise ValueError(f"arm and reward are both {options.reward!r}: name two different columns.")
        return reward
    found = [column for column, role in roles.items() if role is Role.VALUES and column != arm]
    found = [column for _, column in prices.closing_columns(table, found)] if options.prices else found
    if len(found) != 1:
        others = listing(table.name(column) for column in found or roles if column != arm)
        raise ValueError(f"reward is missing: name the column of values as reward (--reward), one of {others}.")
    return found[0]


def arm_labels(table: Table, arm: int) -> tuple[list[str], np.ndarray]:
    """The arms' names in order, and each row's place among them. A row with no label gets the place after the last."""
    column = table.frame[arm].astype("category").array
    codes, distinct = column.codes, column.categories
    if len(distinct) > checks.MAX_ARMS:
        raise _too_many_arms(table, arm, f"more different values than the limit of {checks.MAX_ARMS:,} arms")
    labels = [cells.label(cell) for cell in distinct]
    names = sorted(set(labels) - {""}, key=lambda name: (cells.amount(name, ".") or (np.inf, ""), name))
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", name).casefold()), name)
        if twin != name:
            raise ValueError(
                f"Column {table.name(arm)!r} has both {twin!r} and {name!r}: spell them alike if they are one arm, "
                "or further apart if they are two."
            )
    places = {name: place for place, name in enumerate(names)}
    small = np.min_scalar_type(len(names))  # which NumPy sorts in linear time
    return names, np.array([places.get(label, len(names)) for label in [*labels, ""]], small)[codes]


def _too_many_arms(table: Table, arm: int, cause: str) -> ValueError:
    return ValueError(
        f"arm is {table.name(arm)!r}, which has {cause}. An id column given as arm is the usual cause: "
        "name the column that says which option each row had."
    )


def _note_left_out(table: Table, used: set[int], roles: dict[int, Role]) -> None:
    reasons: dict[str, list[str]] = {}
    for column in table.frame:
        role = roles.get(column, Role.VALUES)
        if column not in used and (table.names[column] or roles.get(column, Role.EMPTY) is not Role.EMPTY):
            reasons.setdefault("not needed" if role is Role.VALUES else role, []).append(table.name(column))
    if reasons:
        parts = (f"{listing(names)} ({reason})" for reason, names in reasons.items())
        table.notes.append(f"Columns left out: {'; '.join(parts)}.")
