"""`read_arms`."""

import os
from contextlib import suppress
from typing import Any

import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.data import columns, prices, sources, summaries
from mv_bandit_gym.data.log import log_records
from mv_bandit_gym.data.options import Options, listing
from mv_bandit_gym.data.table import Role, Table
from mv_bandit_gym.data.timeline import Timeline
from mv_bandit_gym.data.wide import wide_records
from mv_bandit_gym.problem.arms import EmpiricalArms


def read_arms(
    source: Any,
    *,
    columns: Any = None,
    arm: Any = None,
    reward: Any = None,
    prices: bool | None = None,
    table: int | str | None = None,
    header: int | None = None,
    missing: Any = None,
    blanks: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> EmpiricalArms:
    """Arms that replay the values in a CSV file, an Excel workbook or a DataFrame.

    By default each column of numbers is an arm, unless its values show it to be dates, ids, a volume or a total.

    - `columns`: the columns, or the tickers of a price download, to use as arms.
    - `arm`, `reward`: for a log with a row for each pull, the columns that hold the arm's name and its reward.
    - `prices`: True turns prices into simple returns, in date order. False takes what looks like prices as rewards.

    The others settle what a file leaves open. An error says when one is needed.

    - `table`: which of several tables or sheets, by its name or its number from 1.
    - `header`: the row with the column names, counted from 1, or 0 if there is none.
    - `missing`: one or several more values that mark a gap, such as -99.99. `[]` says that every odd value is real.
    - `blanks`: in a log, "zero" if a blank reward means 0, as for no sale, or "skip" if it is unknown.
    - `decimal`: the decimal mark, "." or ",".
    - `encoding`: that of a text file which is not in UTF-8, UTF-16 or Windows-1252.
    """
    return read(**locals())[0]


def read(source: Any, **keywords: Any) -> tuple[EmpiricalArms, list[int], list[str]]:
    """The arms, and what the command says about them: the gaps in each, and notes on what was left out."""
    options = Options(**keywords)
    if isinstance(source, pd.DataFrame | pd.Series):
        return _read(sources.from_frame(pd.DataFrame(source), options))
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source is {checks.shown(source)}: give the path of a file, or a pandas DataFrame.")
    try:
        return _read(sources.from_file(source, options))
    except ValueError as error:
        raise ValueError(f"{os.fspath(source)}: {error}") from None


def _read(table: Table) -> tuple[EmpiricalArms, list[int], list[str]]:
    options = table.options
    arm = None if options.arm is None else table.find("arm", options.arm)
    summaries.drop_labelled(table, arm)
    table.roles = columns.roles(table)
    records, timeline = wide_records(table) if arm is None else log_records(table, arm), Timeline(table)
    used = {arm, *(record.column for record in records)}
    reasons = {each: "not needed" if role is Role.VALUES else role for each, role in table.roles.items()}
    if parts := [f"{table.name(each)!r} ({reasons[each]})" for each in reasons if each not in used]:
        table.notes.append(f"Columns left out: {'; '.join(parts[:30])}{'; ...' * (len(parts) > 30)}.")
    if options.prices:
        records = [record._replace(values=prices.returns(table, record, timeline, records)) for record in records]
    elif arm is None:  # rewards need no order, but with one, a file gives the same draws either way up
        with suppress(ValueError):
            records = [record._replace(values=record.values[timeline.order(record)]) for record in records]

    empty = [record.name for record in records if not len(record.values)]
    records = [record for record in records if len(record.values)]
    if not records or (empty and options.columns):
        cause = f"There is too little data for {listing(empty)}" if empty else "No row names an arm"
        raise ValueError(f"{cause}: each arm needs at least {'two prices' if options.prices else 'one value'}.")
    if empty:
        table.notes.append(f"Arms left out for having no values: {listing(empty)}.")
    if options.prices is None:
        prices.refuse_prices(table, records, timeline)
    values, gaps = {each.name: each.values for each in records}, [each.gaps for each in records]
    del records  # their rows take as much memory as their values
    return EmpiricalArms(values), gaps, table.notes
