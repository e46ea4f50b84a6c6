"""The tutorial runs, and shows what its text says."""

import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[1] / "examples" / "tutorial.ipynb"

# Each claim's words, and the code that checks it once the notebook has run.
CLAIMS = {
    "Arm 2 has the highest mean": "arms.means.argmax() == 2",
    "arm 1 is best by far": "arms.gaps(1)[[0, 2]].min() > 3",
    "over 90% of its pulls on arm 1": "first_report['pulls'][1] > 900",
    "It knows little about the other two": "(first_report['high'] - first_report['low']).idxmin() == 1",
    "Either arm alone has no pseudo-regret": "all(abs(cost[f'always arm {arm}']) < 1e-9 for arm in (0, 1))",
    "Switching once costs as much": "np.allclose([cost['alternate'], cost['switch once']], 2 * 200 * 200 / 400)",
    "about half their pseudo-regret": "all(50 < switching[name]['regret'] < 150 for name in list(plans)[2:])",
    "Both beliefs narrow": "(np.diff([[widths[arm, T] for T in (3, 30, 300)] for arm in range(3)], axis=1) < 0).all()",
    "to within the noise": "gap('mine', 'mvts').difference_low < 0 < gap('mine', 'mvts').difference_high",
    "both beat MV-LCB": "all(gap(name, 'mv-lcb').difference_high < 0 for name in ('mine', 'mvts'))",
    "far worse than any of them": "all(gap('risk-neutral-ts', name).ratio_low > 2 for name in list(agents)[:3])",
    "Arms 1 and 2 tie": "arms.best(13).tolist() == [False, True, True]",
    "mostly plays the steady arm 1": "(shares.loc[:3, 1] > 0.5).all()",
    "well above, the rich arm 2": "(shares.loc[30:, 2] > 0.5).all()",
    "hardly plays arm 0": "shares[0].max() < 0.02",
    "far below uniform play": "ppo.shape == (3, horizon) and ppo[:, -1].max() < final['uniform'] / 2",
    "many times better": "ppo[:, -1].min() > 5 * final['mvts']",
}
HELPERS = """
cost = {name: row["pseudo_regret"] for name, row in switching.items()}
final = rivals.summary().set_index("agent")["mean"]
gap = lambda a, b: race.paired(a, b, confidence=0.999).iloc[0]
"""


def test_the_tutorial_is_stored_without_outputs():
    notebook = nbformat.read(TUTORIAL, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_the_tutorial_shows_what_it_claims(tmp_path):
    notebook = nbformat.read(TUTORIAL, 4)
    prose = " ".join(" ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown").split())
    assert [words for words in CLAIMS if words not in prose] == []

    checks = "\n".join(f"assert {code}, {words!r}" for words, code in CLAIMS.items())
    notebook.cells.append(nbformat.v4.new_code_cell(HELPERS + checks))
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    NotebookClient(notebook).execute(cwd=tmp_path, env=environment | {"OMP_NUM_THREADS": "1"})

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 5
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
