"""`read_arms`."""

import os
from typing import Any, NamedTuple

import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.data.log import arm_labels, log_records
from mv_bandit_gym.data.messages import listing
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.prices import refuse_prices
from mv_bandit_gym.data.sources import load
from mv_bandit_gym.data.table import Table
from mv_bandit_gym.data.wide import wide_records
from mv_bandit_gym.problem.arms import EmpiricalArms


class Reading(NamedTuple):
    arms: EmpiricalArms
    gaps: list[int]  # of each arm
    notes: list[str]  # on what was left out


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
    decimal: str | None = None,
    encoding: str | None = None,
) -> EmpiricalArms:
    """Arms that replay the values in a CSV file, an Excel workbook or a DataFrame.

    By default each column of numbers is an arm, except for dates, row numbers, ids and volumes.

    - `columns`: the columns, or the tickers of a price download, to use as arms.
    - `arm`, `reward`: for a log with a row for each pull, the columns that hold the arm's name and its reward.
    - `prices`: True turns prices into simple returns, in date order. False takes what looks like prices as rewards.

    The others settle what a file leaves open. An error says when one is needed.

    - `table`: which of several tables or sheets, by its name or its number from 1.
    - `header`: the row with the column names, counted from 1, or 0 if there is none.
    - `missing`: one or several more values that mark a gap, such as -99.99. `[]` says that such a value is real.
    - `decimal`: the decimal mark, "." or ",".
    - `encoding`: that of a text file which is not in UTF-8, UTF-16 or Windows-1252.
    """
    return read(source, Options(columns, arm, reward, prices, table, header, missing, decimal, encoding)).arms


def read(source: Any, options: Options) -> Reading:
    """The arms, and what the command says about them."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return _read(source, options)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source is {checks.shown(source)}: give the path of a file, or a pandas DataFrame.")
    try:
        return _read(source, options)
    except ValueError as error:
        raise ValueError(f"{os.fspath(source)}: {error}") from None


def _read(source: Any, options: Options) -> Reading:
    def preview(start: Table) -> None:
        if options.arm is not None:
            arm_labels(start, start.find("arm", options.arm))

    table = load(source, options, preview)
    arm = None if options.arm is None else table.find("arm", options.arm)
    table.drop_summary(arm)
    records = wide_records(table, options) if arm is None else log_records(table, options, arm)

    empty = [record.name for record in records if not len(record.values)]
    records = [record for record in records if len(record.values)]
    if not records or (empty and options.columns):
        need = "two prices" if options.prices else "one value"
        cause = f"There is too little data for {listing(empty)}" if empty else "No row names an arm"
        raise ValueError(f"{cause}: each arm needs at least {need}.")
    if empty:
        table.notes.append(f"Arms left out for having no values: {listing(empty)}.")
    values = {record.name: record.values for record in records}
    if options.prices is None:
        refuse_prices(values, [table.name(record.column) for record in records], table)
    return Reading(EmpiricalArms(values), [record.gaps for record in records], table.notes)
