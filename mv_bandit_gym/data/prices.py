"""Prices: their returns, and whether a column looks like them."""

import numpy as np

from mv_bandit_gym.data.options import passing
from mv_bandit_gym.data.table import Record, Table
from mv_bandit_gym.data.timeline import Timeline
from mv_bandit_gym.data.vocabulary import CLOSES

# The largest factors between one price and the next that pass for real: if one like it undoes it, and in any case.
_LARGEST_SPIKE, _LARGEST_MOVE = 5, 30


def returns(table: Table, record: Record, timeline: Timeline, records: list[Record]) -> np.ndarray:
    """The simple returns from each of the record's prices to the next in time."""
    if len(bad := record.values[record.values <= 0]):
        others = [each.column for each in records if not (each.values <= 0).any()] * (table.options.arm is None)
        cure = f"pass {table.choosing(others)} for the prices alone" if others else f"pass {passing(prices=False)}"
        gap = "correct it"
        if bad[0].is_integer() and (bad == bad[0]).all():
            gap = f"if it marks a gap, pass {passing(missing=[*table.missing, f'{bad[0]:.0f}'])}"
        complaint = f"but a price is above 0: if that column has returns, {cure}; otherwise, {gap}"
        raise table.refuse(record.rows[(record.values <= 0).argmax()], record.column, complaint)
    order = timeline.order(record)
    ratios, rows = record.values[order][1:] / record.values[order][:-1], record.rows[order]
    up, down = ratios > _LARGEST_SPIKE, ratios < 1 / _LARGEST_SPIKE
    jumps = np.flatnonzero(up | down if up.any() and down.any() else np.maximum(ratios, 1 / ratios) > _LARGEST_MOVE)
    if len(jumps) and table.options.missing != []:
        first, numbers = jumps[0], table.frame.index[rows]
        back = f", and it jumps again in row {numbers[jumps[1] + 1]}" if len(jumps) > 1 else ""
        complaint = (
            f"which is {ratios[first]:.4g} times the price in row {numbers[first]}{back}: downloads can mix units, "
            f"such as pence and pounds, so correct the wrong prices or empty their cells; {table.if_real()}"
        )
        raise table.refuse(rows[first + 1], record.column, complaint)
    return ratios - 1


def refuse_prices(table: Table, records: list[Record], timeline: Timeline) -> None:
    """Stop if records that are about to be used as rewards look like prices."""
    # A bill rate drifts as a price does, but is smaller than the returns beside it.
    floor = max((each.values[:1000].max() for each in records if each.values[:1000].min() < 0), default=0)
    positive, suspects = [each for each in records if each.values[:1000].min() > 0], {}
    for _, column, rows, values, _ in positive:
        named = [bool(close.search(table.name(column))) for close in CLOSES]
        likely = any(named[:2]) or _wanders(values[:1000], floor, bool(timeline.dated))
        # A series of prices has each date once, where a log that is sorted by shop has them again and again.
        if likely and (any(named) or not table.frame.iloc[rows, timeline.columns(column)].duplicated().mean() > 0.4):
            suspects[column] = any(named)
    if suspects:
        mixed = table.options.arm is None and len(positive) < len(records) and not any(suspects.values())
        only = {"columns": [each.name for each in positive]} if mixed and len(positive) <= 30 else {}
        cure = f"{passing(prices=True, **only)} for their returns, or {passing(prices=False)} to use them as they are"
        raise ValueError(f"The values in {table.listing(suspects)} look like prices, not rewards: pass {cure}.")


def _wanders(values: np.ndarray, floor: float, dated: bool) -> bool:
    usual = np.abs(np.log(values / np.median(values))) < np.log(_LARGEST_MOVE)
    values = values[usual] if usual.mean() > 0.6 else values  # so that a few in the wrong unit do not hide the rest
    if values.max() <= floor or np.ptp(values) == 0:
        return False
    # Von Neumann's ratio: near 2 for independent draws, and near 0 for a random walk.
    if len(values) >= (10 if dated else 20) and np.mean(np.diff(values) ** 2) < 0.8 * values.var():
        return True
    return dated and len(values) < 60 and values.max() < 1.5 * values.min()  # too few for the ratio to be sure
