"""Finding students' work among the files that they hand in."""

import re
from pathlib import Path

from mv_bandit_gym.course.process import Fault
from mv_bandit_gym.course.variant import DEMONSTRATION

LARGEST = 2**20  # bytes
_DEFINES_A_TASK = re.compile(
    rb"\b(class|def) +(RunningStats|regret|pseudo_regret|lcb_index|MVLCB|Posterior|MVTS|Challenger)\b"
)


def _is_clutter(path: Path) -> bool:
    """What an editor, a virtual environment or an archiver leaves behind."""
    return path.name.startswith(".") or path.name in ("__MACOSX", "__pycache__", "site-packages")


def _is_python(path: Path) -> bool:
    # Windows hides the .txt that Notepad adds. A link could point at the instructor's solution.
    return path.name.lower().endswith((".py", ".py.txt")) and path.is_file() and not path.is_symlink()


def in_class(folder: Path) -> tuple[list[Path], list[Path]]:
    """The submissions in a folder, each a Python file or a student's own folder, and the files that are neither."""
    entries = sorted(path for path in folder.iterdir() if not _is_clutter(path))
    found = [path for path in entries if path.is_dir() or _is_python(path)]
    return found, [path for path in entries if path not in found]


def read(path: Path) -> tuple[bytes, list[str]]:
    """The source to grade from a file or a student's folder, and any notes on the choice."""
    if not path.is_dir():
        if path.suffix.lower() == ".ipynb":
            raise Fault(f"{path.name} is a notebook: hand in your code as submission.py.")
        if len(source := _head(path)) > LARGEST:
            raise Fault(f"{path.name} is larger than {LARGEST // 2**20} MB: hand in your code alone.")
        return source, []

    names = [each.relative_to(path) for each in sorted(path.rglob("*")) if _is_python(each)]
    names = [name for name in names if not any(map(_is_clutter, [name, *name.parents]))]
    names = [name for name in names if _DEFINES_A_TASK.search(_head(path / name))] or names
    usual = [name for name in names if name.name.lower() == "submission.py"]
    listed = ", ".join(name.as_posix() for name in names[:10])
    if not names:
        raise Fault("There is no Python file: hand in submission.py.")
    if len(usual or names) > 1:
        raise Fault(f"Several files could be the submission ({listed}): hand in one, named submission.py.")
    (chosen,) = usual or names
    return read(path / chosen)[0], [f"Of {listed}, only {chosen.as_posix()} was graded."] * (len(names) > 1)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST + 1)


def code_in(source: bytes) -> str:
    """The course's code, from the line that the starter has. It is read as text, and the file is not run."""
    found = re.search(rb"""\bCOURSE *= *["']([0-9a-f]{8})["']""", source)
    return found[1].decode() if found else DEMONSTRATION
