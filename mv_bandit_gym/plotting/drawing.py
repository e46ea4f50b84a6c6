"""What all plots share: figures, colours, and labels that stay plain text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mv_bandit_gym.files import PathLike, atomic

# Okabe and Ito's palette and then Paul Tol's muted one, which were both made for colour-blind readers.
COLOURS = {
    "mvts": "#0072B2",
    "mts": "#E69F00",
    "vts": "#009E73",
    "mv-lcb": "#CC79A7",
    "mv-imed": "#D55E00",
    "mv-lcb-sani": "#56B4E9",
    "ppo": "#000000",
    "bmvts": "#332288",
    "expexp": "#999933",
    "epsilon-greedy": "#882255",
    "risk-neutral-ts": "#44AA99",
    "a2c": "#AA4499",
    "dqn": "#117733",
    "uniform": "#888888",
}
PALETTE = tuple(COLOURS.values())

_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
}


def literal(text: str) -> str:
    """A user's text, so that matplotlib shows it as written and not as a formula. A very long one is cut."""
    return (text if len(text) <= 40 else text[:39] + "…").replace("$", r"\$")


def styles(labels: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A built-in agent always has its own colour. Others take the colours left, and then dashes as well."""
    spare = [colour for name, colour in COLOURS.items() if name not in labels] or list(PALETTE)
    others = list(product(["-", "--", ":"], spare))
    result, count = {}, 0
    for label in labels:
        dashes, colour = ("-", COLOURS[label]) if label in COLOURS else others[count % len(others)]
        count += label not in COLOURS
        result[label] = {"color": colour, "linestyle": dashes}
    return result


@contextmanager
def panels(
    count: int, path: PathLike | None, size: tuple[float, float] = (5.0, 3.8), columns: int = 3
) -> Iterator[tuple[Figure, list[Any]]]:
    """A figure and its axes to draw on. It is then saved to `path` or, with no path, left open in pyplot."""
    if path is not None and not Path(path).suffix:
        raise ValueError(f"path is {str(path)!r}: give a file name that ends in a format, such as .png, .svg or .pdf.")
    if path is not None and Path(path).exists():
        raise ValueError(
            f"{path} exists, and nothing is overwritten: choose another path, or call the figure's savefig."
        )
    columns = min(count, 2 if count == 4 else columns)
    rows = math.ceil(count / columns)
    options: Any = {"figsize": (max(7.0, size[0] * columns), size[1] * rows + 0.6), "layout": "constrained"}
    with mpl.rc_context(_STYLE):
        if path is None:
            from matplotlib import pyplot

            figure = pyplot.figure(**options)
        else:
            figure = Figure(**options)
        yield figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        if path is not None:
            with atomic(path) as file:
                figure.savefig(file, format=Path(path).suffix[1:], dpi=120)


def legend(figure: Figure, lines: dict[str, dict[str, Any]], extra: Iterable[tuple[Any, str]] = ()) -> None:
    """One legend under all panels."""
    entries = [(Line2D([], [], linewidth=2.5, **style), literal(label)) for label, style in lines.items()] + list(extra)
    handles, texts = zip(*entries, strict=True)
    inches = [0.7 + 0.075 * len(text) for text in texts]
    columns = len(texts) if sum(inches) < figure.get_figwidth() else max(1, int(figure.get_figwidth() / max(inches)))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns)
