import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import mv_bandit_gym as mvb
from mv_bandit_gym.experiments.intervals import ratio_interval

AWKWARD = ["=1+1", "<b>", "$5 off$", "'quoted", "NA", "007", " -x", "_hidden", 'a,"b";\nc', "Wärme", ""]
STORED = Path(__file__).with_name("stored")


@pytest.fixture(scope="module")
def results():
    return mvb.compare(["mvts", "mv-lcb", "uniform"], rho=[0, 1, 100], horizon=500, runs=30, progress=False)


@pytest.fixture(scope="module")
def awkward():
    arms = mvb.GaussianArms(range(len(AWKWARD)), [1] * len(AWKWARD), names=AWKWARD)
    return mvb.compare(dict.fromkeys(AWKWARD, "uniform"), arms=arms, horizon=20, runs=1, progress=False)


@pytest.mark.parametrize("which", ["results", "awkward"])
def test_saved_results_come_back_exactly(which, request, tmp_path):
    original = request.getfixturevalue(which)
    original.save(tmp_path / "new" / "folder")
    loaded = mvb.Results.load(tmp_path / "new" / "folder")
    for name, table in original.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True)
    assert (loaded.settings, loaded.versions["numpy"]) == (original.settings, np.__version__)


def test_no_cell_is_a_formula(awkward, tmp_path):
    awkward.save(tmp_path)
    for path in tmp_path.glob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            labels = {row["agent"] for row in csv.DictReader(file)}
        assert {"'=1+1", "' -x", "<b>"} <= labels


def test_format_1_still_opens():
    stored = mvb.Results.load(STORED / "results-1")
    assert stored.summary()[["agent", "mean"]].to_numpy().tolist() == [["=x", 4.0]]
    assert (stored.settings["horizon"], stored.pulls()["mean"].tolist()) == (2, [1, 1])
    assert stored.settings["batch"] == 1
    assert stored.curves()["step"].tolist() == [1, 2]


def test_nothing_is_overwritten(results, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    for write in (
        results.save,
        lambda folder: mvb.compare(out=folder),
        lambda folder: results.plot(folder / "summary.csv"),
    ):
        with pytest.raises(ValueError, match="nothing is overwritten"):
            write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("results.json", lambda text: text[:50], "damaged"),
        ("results.json", lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "upgrade"),
        ("results.json", lambda text: "[]", "not an mv-bandit-gym results file"),
        ("runs.csv", lambda text: text[: text.rindex("\n", 0, -1) + 1], "runs.csv has lost"),
        ("runs.csv", lambda text: text[:-9], "damaged"),
        ("curves.csv", lambda text: "", "damaged"),
    ],
)
def test_damage_is_named(name, edit, message, tmp_path):
    folder = shutil.copytree(STORED / "results-1", tmp_path / "copy")
    (folder / name).write_text(edit((folder / name).read_text()))
    with pytest.raises(ValueError, match=message):
        mvb.Results.load(folder)


def test_paired_agrees_with_scipy(results):
    for row in results.paired("mvts", "uniform", confidence=0.9).itertuples():
        final = results.final().query("rho == @row.rho").pivot(index="run", columns="agent", values="pseudo_regret")
        a, b = final["mvts"], final["uniform"]
        assert (row.difference, row.ratio) == pytest.approx(((a - b).mean(), a.mean() / b.mean()))
        assert (row.difference_low, row.difference_high) == pytest.approx(
            stats.ttest_rel(a, b).confidence_interval(0.9)
        )
        assert row.ratio_low < row.ratio < row.ratio_high
        for end in row.ratio_low, row.ratio_high:  # Fieller's ends are where the paired test only just rejects
            assert stats.ttest_rel(a, end * b).pvalue == pytest.approx(0.1)
    with pytest.raises(ValueError, match="Did you mean 'mvts'"):
        results.paired("mvt", "uniform")
    with pytest.raises(ValueError, match="Did you mean 'regret'"):
        results.summary("regrets")


def test_a_ratio_over_a_mean_that_may_be_zero_is_unbounded():
    assert ratio_interval(np.array([1, 2, 3]), np.array([-5, 1, 7]))[1:] == (-np.inf, np.inf)


def test_curves_are_drawn_with_bands_labels_and_steady_colours(results):
    figure = results.plot(metric="regret")
    for axes, (_, rows) in zip(figure.axes, results.summary("regret").groupby("rho"), strict=True):
        assert (axes.get_xlabel(), axes.get_ylabel(), len(axes.collections)) == ("step", "regret", 3)
        assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx(rows["mean"].tolist())
    colours = {tuple(line.get_color() for line in axes.lines) for axes in [*figure.axes, *results.plot_rho().axes]}
    assert colours == {("#0072B2", "#CC79A7", "#888888")}
    heights = [bar.get_height() for bar in results.plot_pulls().axes[0].patches]
    assert heights == pytest.approx((results.pulls().query("rho == 0")["mean"] / 500).tolist())
    dots = results.plot_spread().axes[1].collections[0].get_offsets()[:, 0]
    assert dots.tolist() == sorted(results.values("mvts", 1))
    pyplot.close("all")


@pytest.mark.parametrize("plot", ["plot", "plot_rho", "plot_spread", "plot_pulls"])
def test_labels_stay_text_in_plots(plot, awkward, tmp_path):
    with pyplot.rc_context({"svg.fonttype": "none"}):
        getattr(awkward, plot)(tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert all(f">{text}</text>" in drawn for text in ["$5 off$", "&lt;b&gt;", "_hidden", "=1+1"])
