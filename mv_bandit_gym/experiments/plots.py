"""The plots of `Results`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from mv_bandit_gym.experiments.intervals import reach
from mv_bandit_gym.experiments.results import Results
from mv_bandit_gym.files import PathLike
from mv_bandit_gym.plotting.drawing import legend, literal, panels, styles

_MOST_PANELS = 24
_MOST_ARMS = 30
NAMES = {"regret": "regret", "pseudo_regret": "pseudo-regret", "expected_regret": "expected regret"}


def _shown_rhos(results: Results) -> list[float]:
    """Every ρ or, of very many, an even selection."""
    rhos = results.settings["rho"]
    return [rhos[int(index)] for index in np.linspace(0, len(rhos) - 1, min(len(rhos), _MOST_PANELS)).round()]


def _band(axes: Any, x: Any, mean: Any, error: Any, runs: int, style: dict[str, Any], **line: Any) -> None:
    """A line with its 95% confidence band."""
    axes.plot(x, mean, **style, **line)
    half = reach(runs) * error
    axes.fill_between(x, mean - half, mean + half, color=style["color"], alpha=0.18, linewidth=0)


def finish(figure: Figure, results: Results, shown: str = "bands") -> None:
    """Add the caption and the legend."""
    runs = results.settings["runs"]
    figure.suptitle(f"Mean of {runs:,} runs, with 95% confidence {shown}" if runs > 1 else "One run", fontsize="medium")
    legend(figure, styles(results.agents))


def curve_panel(axes: Any, results: Results, table: Any, rho: float, label: str) -> None:
    lines = styles(results.agents)
    for agent, rows in table[table["rho"] == rho].groupby("agent", sort=False):
        _band(axes, rows["step"], rows["mean"], rows["standard_error"], results.settings["runs"], lines[agent])
    axes.set(title=f"ρ = {rho:g}", xlabel="step", ylabel=label)
    axes.margins(x=0)


def curves(results: Results, metric: str, path: PathLike | None) -> Figure:
    rhos, table = _shown_rhos(results), results.curves(metric)
    with panels(len(rhos), path) as (figure, grid):
        for axes, rho in zip(grid, rhos, strict=True):
            curve_panel(axes, results, table, rho, NAMES[metric])
        finish(figure, results)
    return figure


def against_rho(results: Results, metric: str, path: PathLike | None) -> Figure:
    lines, table = styles(results.agents), results.summary(metric).sort_values("rho")
    with panels(1, path, size=(7.5, 4.4)) as (figure, (axes,)):
        for agent, rows in table.groupby("agent", sort=False):
            runs = results.settings["runs"]
            _band(axes, rows["rho"], rows["mean"], rows["standard_error"], runs, lines[agent], marker="o", markersize=4)
        positive = table["rho"][table["rho"] > 0]
        if positive.max() >= 100 * positive.min():
            axes.set_xscale("symlog", linthresh=positive.min(), linscale=0.5)  # a log axis that can also show 0
            axes.set_xlim(
                table["rho"].min() / 1.3 - positive.min() / 8 * (len(positive) < len(table)), positive.max() * 1.3
            )
        _log_if_wide(axes, "y", table["mean"])
        axes.set(xlabel="risk tolerance ρ", ylabel=f"{NAMES[metric]} after {results.settings['horizon']:,} steps")
        finish(figure, results)
    return figure


def _log_if_wide(axes: Any, which: str, values: Any) -> None:
    if 0 < 20 * np.min(values) < np.max(values):
        axes.set(**{f"{which}scale": "log", f"{which}lim": (np.min(values) / 1.6, np.max(values) * 1.6)})


def spread(results: Results, metric: str, path: PathLike | None, rhos: list[float] | None = None) -> Figure:
    rhos, lines = rhos or _shown_rhos(results), styles(results.agents)
    mean_mark: Any = {"marker": "D", "color": "black", "markerfacecolor": "white", "linestyle": ""}
    median_mark: Any = {"marker": "|", "color": "black", "markersize": 22, "markeredgewidth": 2, "linestyle": ""}
    with panels(len(rhos), path, size=(5.0, 1.3 + 0.5 * len(lines))) as (figure, grid):
        for axes, rho in zip(grid, rhos, strict=True):
            samples = [results.values(agent, rho, metric) for agent in lines]
            for row, (values, style) in enumerate(zip(samples, lines.values(), strict=True)):
                # Evenly spaced ranks, so that the worst run shows however many there are.
                dots = np.sort(values)[np.linspace(0, len(values) - 1, min(len(values), 1000)).astype(int)]
                heights = row + 0.6 * (np.arange(len(dots)) * 0.618034 % 1 - 0.5)
                axes.scatter(dots, heights, s=7, color=style["color"], alpha=0.55, linewidths=0)
                axes.plot(np.median(values), row, **median_mark)
                axes.plot(values.mean(), row, **mean_mark)
            _log_if_wide(axes, "x", samples)
            axes.set_yticks(range(len(lines)), map(literal, lines))
            axes.set(title=f"ρ = {rho:g}", xlabel=f"final {NAMES[metric]} of each run", ylabel="agent")
            axes.set_ylim(len(lines) - 0.5, -0.5)
        legend(figure, {}, [(Line2D([], [], **mean_mark), "mean"), (Line2D([], [], **median_mark), "median")])
    return figure


def pulls(results: Results, path: PathLike | None) -> Figure:
    rhos, lines, table = _shown_rhos(results), styles(results.agents), results.pulls()
    horizon, width = results.settings["horizon"], 0.8 / len(lines)
    with panels(len(rhos), path, size=(9.0, 3.2), columns=1) as (figure, grid):
        for axes, rho in zip(grid, rhos, strict=True):
            rows = table[table["rho"] == rho]
            totals = rows.groupby("arm")["mean"].sum()
            rows = rows[rows["arm"].isin(totals.nlargest(_MOST_ARMS).index)]
            for place, (agent, own) in enumerate(rows.groupby("agent", sort=False)):
                error = reach(results.settings["runs"]) * own["standard_error"].fillna(0) / horizon
                x = np.arange(len(own)) - 0.4 + (place + 0.5) * width
                axes.bar(x, own["mean"] / horizon, width, yerr=error, color=lines[agent]["color"], error_kw={"lw": 0.8})
            names = [literal(name) + "\n(best)" * best for name, best in zip(own["name"], own["best"], strict=True)]
            crowded = len(names) * own["name"].str.len().max() > 90
            axes.set_xticks(range(len(names)), names, rotation=40 * crowded, ha="right" if crowded else "center")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            label = "arm" if len(totals) <= _MOST_ARMS else f"arm (the {_MOST_ARMS} most pulled)"
            axes.set(title=f"ρ = {rho:g}", xlabel=label, ylabel="share of pulls", ylim=(0, None))
            axes.grid(False, axis="x")
        finish(figure, results, "intervals")
    return figure
