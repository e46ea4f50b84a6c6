"""The finished blocks of a sweep that is under way, kept in its folder so that it can be resumed."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from mv_bandit_gym import __version__, checks
from mv_bandit_gym.experiments import folders
from mv_bandit_gym.experiments.blocks import Block, Moments
from mv_bandit_gym.experiments.results import Results
from mv_bandit_gym.files import PathLike, atomic, read_json, write_json

_FORMAT = "unfinished sweep", 1


class Journal:
    """Opening one checks the folder: it must be free or, with `resume`, hold a sweep with the same settings."""

    def __init__(self, folder: PathLike, settings: dict[str, Any], resume: bool) -> None:
        self.folder = Path(folder)
        self.blocks = self.folder / folders.UNFINISHED
        self.header = self.blocks / "settings.json"
        self.settings = json.loads(json.dumps(settings))
        self.finished: Results | None = None
        if resume and (self.folder / folders.INDEX).exists():
            self.finished = Results.load(self.folder)
            self._require_same(self.settings, self.finished.settings)
            shutil.rmtree(self.blocks, ignore_errors=True)
        elif resume and self.header.exists():
            self._require_same(self.settings | {"release": __version__}, read_json(self.header, *_FORMAT))
        else:
            folders.require_free(self.folder)
            self.folder.mkdir(parents=True, exist_ok=True)

    def _require_same(self, wanted: dict[str, Any], found: dict[str, Any]) -> None:
        for name, value in wanted.items():
            if json.dumps(value) != json.dumps(found.get(name)):  # as text, since the agents' order counts
                raise ValueError(
                    f"Cannot resume {self.folder}: {name} is {checks.shown(value)}, but that sweep has "
                    f"{checks.shown(found.get(name))} (or an agent's code differs). Use its settings or a new folder."
                )

    def _path(self, cell: int, runs: range) -> Path:
        return self.blocks / f"{cell}-{runs.start}-{runs.stop}.npz"

    def read(self, cell: int, runs: range) -> Block | None:
        """A block, or None if it is missing or damaged, and so is to be played."""
        try:
            with self._path(cell, runs).open("rb") as file, np.load(file) as saved:
                curves, pulls = (Moments(len(runs), *saved[name]) for name in ("curves", "pulls"))
                return Block(saved["finals"], curves, pulls)
        except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            return None

    def write(self, cell: int, runs: range, block: Block) -> None:
        if not self.header.exists():  # not sooner: a sweep that fails at once leaves its folder free
            write_json(self.header, *_FORMAT, self.settings | {"release": __version__})
        curves, pulls = ([each.mean, each.squares] for each in (block.curves, block.pulls))
        with atomic(self._path(cell, runs)) as file:
            np.savez(file, finals=block.finals, curves=curves, pulls=pulls)

    def finish(self, results: Results) -> None:
        folders.write(results, self.folder)
        shutil.rmtree(self.blocks)
