"""Prices: which columns have them, whether a column looks like them, and their returns."""

import re
from dataclasses import replace

import numpy as np

from mv_bandit_gym.data.columns import Role, roles
from mv_bandit_gym.data.messages import listing, passing
from mv_bandit_gym.data.table import Table
from mv_bandit_gym.data.timeline import Timeline
from mv_bandit_gym.data.vocabulary import CLOSES, PRICE_FIELD, folded


def closing_columns(table: Table, columns: list[int]) -> list[tuple[str, int]]:
    """Each instrument's name and its best column: `Adj Close`, else `Close`. A table of plain prices stays whole."""
    names = {column: table.names[column] for column in columns}
    bare = {re.sub(r"^\d ", "", folded(name)) for name in names.values()}
    single = {"open", "high", "low"} <= bare or "price" in bare
    best: dict[str, tuple[int, int]] = {}
    for column, name in names.items():
        for rank, close in enumerate(CLOSES if single else CLOSES[:2]):  # `Price` alone may be part of any name
            if close.search(name) and not folded(name).startswith("prev"):
                ticker = "" if single else close.sub("", name, count=1).strip(" _.,:-*()<>'")
                best[ticker] = min(best.get(ticker, (rank, column)), (rank, column))
                break
    chosen = {column: ticker or names[column] for ticker, (_, column) in best.items()}
    if "" not in best:
        chosen |= {column: name for column, name in names.items() if not (best and PRICE_FIELD.search(name))}
    return [(chosen[column], column) for column in sorted(chosen)]


def returns(table: Table, column: int, prices: np.ndarray, rows: np.ndarray, timeline: Timeline) -> np.ndarray:
    """The simple returns from each price in `rows` to the next in time."""
    if (bad := prices[rows] <= 0).any():
        cure = f"if it marks a gap, pass {passing(missing=f'{prices[rows[bad.argmax()]]:g}')}"
        raise table.refuse(
            rows[bad.argmax()], column, f"but a price is above 0: {cure}; if these are returns, drop prices"
        )
    ordered = prices[timeline.sorted(rows)]
    return ordered[1:] / ordered[:-1] - 1


def refuse_prices(records: dict[str, np.ndarray], headings: list[str], table: Table) -> None:
    """Stop if records that are about to be used as rewards look like prices. `headings` are their columns' names."""
    # A bill rate drifts as a price does, but is smaller than the returns beside it.
    floor = max((values[:1000].max() for values in records.values() if values[:1000].min() < 0), default=0)
    dated = Role.DATES in roles(replace(table, frame=table.frame.iloc[:30, :10])).values()
    suspects = [
        heading
        for heading, values in zip(headings, records.values(), strict=True)
        if CLOSES[0].search(heading) or CLOSES[1].search(heading) or _wanders(values[:1000], floor, dated)
        if values[:1000].min() > 0
    ]
    if suspects:
        raise ValueError(
            f"The values in {listing(dict.fromkeys(suspects))} look like prices, not rewards: pass "
            f"{passing(prices=True)} to use their returns, or {passing(prices=False)} to use them as they are."
        )


def _wanders(values: np.ndarray, floor: float, dated: bool) -> bool:
    if values.max() <= floor or np.ptp(values) == 0:
        return False
    # Von Neumann's ratio: near 2 for independent draws, and near 0 for a random walk.
    ratio = np.mean(np.diff(values) ** 2) / values.var()
    if len(values) >= (10 if dated else 20) and ratio < 0.8:
        return True
    return dated and len(values) < 60 and values.max() < 1.5 * values.min()  # too few for the ratio to be sure
