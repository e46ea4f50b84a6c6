"""A log: a table with a row for each pull, and a column that names its arm."""

import re
import unicodedata

import numpy as np

from mv_bandit_gym import checks
from mv_bandit_gym.data import cells, columns, prices
from mv_bandit_gym.data.columns import Role, having
from mv_bandit_gym.data.messages import listing
from mv_bandit_gym.data.options import Options
from mv_bandit_gym.data.table import Record, Table
from mv_bandit_gym.data.timeline import Timeline, date_columns, require_order
from mv_bandit_gym.data.vocabulary import SUMMARY, folded


def log_records(table: Table, options: Options, arm: int) -> list[Record]:
    roles = columns.roles(table) if options.prices or options.reward is None else {}
    roles.pop(arm, None)
    reward = _reward_column(table, roles, options, arm)
    names, codes = arm_labels(table, arm)
    values = table.numbers(reward)
    known = ~np.isnan(values)
    if unlabelled := np.count_nonzero(known & (codes == len(names))):
        table.notes.append(f"Left out {unlabelled:,} of the rows, for having no {table.name(arm)!r}.")
    used = {arm, reward}
    if options.prices:
        if not (dated := having(roles, Role.DATES)):
            require_order(table, roles)
        timeline = Timeline(table, date_columns(table, dated, reward))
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
    columns.note_left_out(table, used, {})
    return records


def _reward_column(table: Table, roles: dict[int, Role], options: Options, arm: int) -> int:
    if options.reward is not None:
        if (reward := table.find("reward", options.reward)) == arm:
            raise ValueError(f"arm and reward are both {options.reward!r}: name two different columns.")
        return reward
    found = having(roles, Role.VALUES)
    found = [column for _, column in prices.closing_columns(table, found)] if options.prices else found
    if len(found) != 1:
        others = listing(table.name(column) for column in found or roles)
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
