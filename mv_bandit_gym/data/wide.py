"""A table with a column for each arm."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache

import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.data import cells, columns, prices
from mv_bandit_gym.data.columns import Role, having
from mv_bandit_gym.data.dates import is_date
from mv_bandit_gym.data.messages import listing, passing
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.table import Record, Table, matches
from mv_bandit_gym.data.timeline import Timeline, date_columns, require_order


def wide_records(table: Table, options: Options) -> list[Record]:
    if len(options.columns or table.names) > checks.MAX_ARMS + 1:  # one may hold dates
        raise ValueError(
            f"It has {len(table.names):,} columns, over the limit of {checks.MAX_ARMS:,} arms: list fewer in columns "
            "(--columns)."
        )
    roles = columns.roles(table)
    chosen = _arm_columns(table, roles, options)
    numbers = [table.numbers(column) for _, column in chosen]
    used = np.flatnonzero(~np.isnan(numbers).all(axis=0))
    timeline_of = cache(lambda dated_by: Timeline(table, dated_by))
    dated, records = having(roles, Role.DATES), []
    if options.prices and not dated:
        require_order(table, roles)
    for (name, column), values in zip(chosen, numbers, strict=True):
        rows, timeline = np.flatnonzero(~np.isnan(values)), timeline_of(date_columns(table, dated, column))
        gaps = len(used) - len(rows)
        if options.prices:
            records.append(Record(name, column, prices.returns(table, column, values, rows, timeline), gaps))
            continue
        with suppress(ValueError):  # rewards need no order, but with one, a file gives the same draws either way up
            rows = timeline.sorted(rows)
        records.append(Record(name, column, values[rows], gaps))
    _check_keys(table, roles, used, options)
    columns.note_left_out(table, {column for _, column in chosen}, roles)
    return records


def _arm_columns(table: Table, roles: dict[int, Role], options: Options) -> list[tuple[str, int]]:
    found = having(roles, Role.VALUES)
    chosen = prices.closing_columns(table, found) if options.prices else [(table.names[each], each) for each in found]
    if options.columns:
        offered, chosen = chosen, []
        for name in options.columns:
            if len(places := matches((each for each, _ in offered), name)) == 1:
                chosen.append(offered[places[0]])
            else:
                column = table.find("columns", name)
                chosen.append((table.name(column), column))
    elif labels := _label_names(table, roles, found, options):
        rewards = [name for name, _ in chosen if name not in labels and not options.prices]
        example = passing(arm=labels[0], reward=rewards[-1]) if rewards else passing(arm=labels[0])
        raise ValueError(
            f"It looks like a log, with labels in {listing(labels)}: name the columns to use, as in {example}. "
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
    name, count = Counter(name for name, _ in chosen).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} columns are named {name!r}: give each arm its own name.")
    return chosen


def _label_names(table: Table, roles: dict[int, Role], values: list[int], options: Options) -> list[str]:
    found = having(roles, Role.LABELS)
    if not found and not options.prices:
        found = columns.numbered_labels(table, values)
    return [table.name(column) for column in found]


def _check_keys(table: Table, roles: dict[int, Role], used: np.ndarray, options: Options) -> None:
    """Refuse a row that its date or number marks as no part of the data, and dates that repeat as a log's do."""
    keys = having(roles, Role.DATES, Role.IDS)
    if keys:
        texts = table.frame[keys[0]].iloc[used].astype(object).map(cells.label, na_action="ignore").fillna("")
        fits, empty = texts.map(cells.is_value).to_numpy(bool), (texts == "").to_numpy()
        # An empty key is harmless, except in the last rows, where it is the mark of an unlabelled total.
        # Tables side by side have several keys, and may differ in length.
        at_foot = (fits[::-1].cumsum()[::-1] == 0) & (len(keys) == 1)
        strays = ~fits & (~empty | at_foot)
        if fits.sum() > 0.6 * len(fits) and strays.any():
            complaint = f"unlike the {roles[keys[0]]} in other rows: correct it or, if the row is not data, delete it"
            raise table.refuse(used[strays.argmax()], keys[0], complaint)
    dated = having(roles, Role.DATES)
    if dated and not options.columns and table.frame.iloc[used].duplicated(dated).mean() > 0.4:
        raise ValueError(
            f"It looks like a log, since the dates in {table.name(dated[0])!r} repeat: name its columns as arm and "
            "reward (--arm, --reward). If each arm has a column of its own, list those in columns (--columns)."
        )
