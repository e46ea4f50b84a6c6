"""Results on disk: CSV tables and a JSON index. `docs/results.md` describes the format."""

from pathlib import Path
from typing import Any

import pandas as pd

from mv_bandit_gym.files import read_json, write_json
from mv_bandit_gym.spreadsheet import read_csv, write_csv

INDEX = "results.json"
UNFINISHED = "unfinished"
_FORMAT = "results", 1
_TEXTS = {"runs": ["agent"], "curves": ["agent", "metric"], "pulls": ["agent", "name"]}
FILES = (INDEX, "summary.csv", *(f"{name}.csv" for name in _TEXTS))


def require_free(folder: Path) -> None:
    if (folder / UNFINISHED / "settings.json").exists():
        raise ValueError(f"{folder} holds an unfinished sweep: pass resume to complete it, or choose another folder.")
    for name in FILES:
        if (folder / name).exists():
            raise ValueError(
                f"{folder} already holds results ({name}), and nothing is overwritten: choose another folder."
            )


def write(results: Any, folder: Path) -> None:
    for name, table in (results.tables | {"summary": results.summary()}).items():
        write_csv(folder / f"{name}.csv", table)
    shapes = {name: {"rows": len(table), "columns": list(table)} for name, table in results.tables.items()}
    # The index goes last: it is what says that the results are whole.
    write_json(folder / INDEX, *_FORMAT, {"settings": results.settings, "versions": results.versions, "tables": shapes})


def read(folder: Path) -> tuple[dict[str, pd.DataFrame], dict[str, Any], dict[str, str]]:
    """The tables, the settings and the versions."""
    if not (folder / INDEX).exists():
        cure = "its sweep is unfinished, so resume it" if (folder / UNFINISHED).exists() else "check the path"
        raise ValueError(f"{folder} has no {INDEX}: {cure}.")
    index, tables = read_json(folder / INDEX, *_FORMAT), {}
    try:
        for name, texts in _TEXTS.items():
            table = tables[name] = read_csv(folder / f"{name}.csv", texts).astype({"rho": float})
            numbers = table.drop(columns=[*texts, "best"], errors="ignore")
            if {"rows": len(table), "columns": list(table)} != index["tables"][name]:
                raise ValueError(f"{name}.csv has lost or gained rows or columns")
            if numbers.select_dtypes(exclude="number").size or numbers.filter(regex="^(?!standard)").isna().any(
                axis=None
            ):
                raise ValueError(f"{name}.csv has cells that are not numbers")
        return tables, {"batch": 1} | index["settings"], index["versions"]
    except (KeyError, ValueError, FileNotFoundError) as error:
        raise ValueError(f"The results in {folder} are damaged ({error}): restore them from a copy.") from None
