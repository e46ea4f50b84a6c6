"""`Results`: what `compare` found."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from mv_bandit_gym import checks
from mv_bandit_gym.experiments import folders
from mv_bandit_gym.files import PathLike
from mv_bandit_gym.problem.regret import METRICS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """The runs of a comparison, with its `settings` and the `versions` of the packages that made it.

    `metric` is `"pseudo_regret"`, `"regret"` or `"expected_regret"`. A plot returns a matplotlib figure: given
    a `path` it is saved there, and otherwise it is opened in pyplot, ready for `plt.show()` or a notebook.
    """

    def __init__(self, tables: dict[str, pd.DataFrame], settings: dict[str, Any], versions: dict[str, str]) -> None:
        self.tables, self.settings, self.versions = tables, settings, versions

    @property
    def agents(self) -> list[str]:
        return list(self.settings["agents"])

    def final(self) -> pd.DataFrame:
        """A row for each run: `agent`, `rho`, `run`, `seed` and the three metrics at the horizon."""
        return self.tables["runs"].drop(columns="best_arm_share")

    def curves(self, metric: str = "pseudo_regret") -> pd.DataFrame:
        """The metric's `mean` over the runs and its `standard_error`, by `agent`, `rho` and `step`."""
        curves = self.tables["curves"]
        return curves[curves["metric"] == _metric(metric)].drop(columns="metric").reset_index(drop=True)

    def pulls(self) -> pd.DataFrame:
        """The `mean` pulls in a run and their `standard_error`, by `agent`, `rho` and `arm` (with its `name`)."""
        return self.tables["pulls"].copy()

    def summary(self, metric: str = "pseudo_regret") -> pd.DataFrame:
        """By `agent` and `rho`: the final metric's `mean`, `standard_error`, `median` and 99th percentile (`p99`),
        and the share of all pulls that went to a best arm."""
        groups = self.tables["runs"].groupby(["agent", "rho"], sort=False)
        values = groups[_metric(metric)]
        table = values.agg(mean="mean", standard_error="sem", median="median")
        return table.assign(p99=values.quantile(0.99), best_arm_share=groups["best_arm_share"].mean()).reset_index()

    def values(self, agent: str, rho: float, metric: str = "pseudo_regret") -> Any:
        """One agent's final metric at one ρ, as an array in the order of the runs."""
        runs, agent = self.tables["runs"], checks.choice("agent", agent, self.agents)
        if rho not in self.settings["rho"]:
            raise ValueError(f"rho is {checks.shown(rho)}: choose from {self.settings['rho']}.")
        return runs.loc[(runs["agent"] == agent) & (runs["rho"] == rho), _metric(metric)].to_numpy(copy=True)

    def paired(self, a: str, b: str, metric: str = "pseudo_regret", confidence: float = 0.95) -> pd.DataFrame:
        """By `rho`: a's mean less b's, and a's over b's, each with an interval that uses the runs' shared seeds."""
        from mv_bandit_gym.experiments.intervals import mean_interval, ratio_interval

        confidence, rows = checks.confidence(confidence), []
        for rho in self.settings["rho"]:
            first, second = self.values(a, rho, metric), self.values(b, rho, metric)
            rows.append([rho, *mean_interval(first - second, confidence), *ratio_interval(first, second, confidence)])
        names = [name + end for name in ("difference", "ratio") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, columns=["rho", *names])

    def plot(self, path: PathLike | None = None, *, metric: str = "pseudo_regret") -> "Figure":
        """The mean metric against time, with 95% confidence bands, in a panel for each ρ."""
        return _plots().curves(self, _metric(metric), path)

    def plot_rho(self, path: PathLike | None = None, *, metric: str = "pseudo_regret") -> "Figure":
        """The mean final metric against ρ, with 95% confidence bands."""
        return _plots().against_rho(self, _metric(metric), path)

    def plot_spread(self, path: PathLike | None = None, *, metric: str = "pseudo_regret") -> "Figure":
        """How the final metric is spread over the runs, which shows a heavy tail that the mean hides."""
        return _plots().spread(self, _metric(metric), path)

    def plot_pulls(self, path: PathLike | None = None) -> "Figure":
        """Each agent's share of pulls on each arm."""
        return _plots().pulls(self, path)

    def save(self, folder: PathLike) -> None:
        """Write CSV and JSON files into a folder that holds no results yet."""
        folder = Path(folder)
        folders.require_free(folder)
        try:
            folders.write(self, folder)
        except BaseException:
            for name in folders.FILES if folder.is_dir() else ():  # leave the folder free for another try
                (folder / name).unlink(missing_ok=True)
            raise

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        return cls(*folders.read(Path(folder)))

    def __repr__(self) -> str:
        heading = f"Pseudo-regret after {self.settings['horizon']:,} steps, over {self.settings['runs']:,} runs"
        return f"{heading}\n{self.summary().to_string(index=False)}"


def _metric(metric: str) -> str:
    return checks.choice("metric", metric, METRICS)


def _plots() -> Any:
    from mv_bandit_gym.experiments import plots

    return plots
