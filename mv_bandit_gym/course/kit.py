"""Writing an assignment: the student's folder, the instructor's, and the autograder's zip."""

import re
import shutil
import textwrap
import zipfile
from pathlib import Path

from mv_bandit_gym.course import challenge, process
from mv_bandit_gym.course.tasks import TASKS, TOTAL
from mv_bandit_gym.course.variant import Course

_HERE = Path(__file__).parent
_TEMPLATES = _HERE / "templates"
_CONSTANTS = "code", "kappa0", "mu0", "v0", "alpha0", "beta0", "fee", "bonus", "offset"


def write(folder: Path, course: Course) -> None:
    """Make `folder`, which must be new. If the writing stops, nothing is left."""
    if course.secret is None or course != Course.of_secret(course.secret):
        raise ValueError(f"Course {course.code} lacks its secret, and its solution is not written from the code alone.")
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise ValueError(f"{folder} exists, and nothing is overwritten: choose a new folder.") from None
    try:
        values = _values(course)
        for reader in "student", "instructor":
            (folder / reader).mkdir()
            for template in (_TEMPLATES / reader).glob("*.in"):
                text = re.sub(r"\{\{(\w+)\}\}", lambda blank: str(values[blank[1]]), template.read_text("utf-8"))
                (folder / reader / template.stem).write_text(text, "utf-8", newline="\n")
        course.save(folder / "instructor" / "secret.json")
        _write_zip(folder / "instructor")
    except BaseException:
        shutil.rmtree(folder)
        raise


def _values(course: Course) -> dict[str, object]:
    """What fills the templates' blanks. The secret is not among them."""
    arms = challenge.ForecastArms(course.code)
    tasks = [f"| {k}. {task.name} | {task.marks} | {task.seconds:g} s |" for k, task in enumerate(TASKS, 1)]
    parts = [f"| {k} | `{part.name}` | {part.marks} |" for k, task in enumerate(TASKS, 1) for part in task.parts]
    return (
        {name: getattr(course, name) for name in _CONSTANTS}
        | {name: value for name, value in vars(challenge).items() if name.isupper()}
        | {name: _listed(getattr(arms, name).tolist()) for name in ("forecast_means", "forecast_variances")}
        | {"tasks": "\n".join(tasks), "parts": "\n".join(parts), "total": TOTAL}
        | {"memory": process.MEMORY // 2**30, "load_seconds": process.LOAD_SECONDS}
    )


def _listed(values: list[float]) -> str:
    return f"[\n{textwrap.indent(textwrap.fill(str(values)[1:-1], 60), '    ')}\n]"


def _write_zip(instructor: Path) -> None:
    """The scripts, the secret, and as much of this package as grades: no agents and no solutions."""
    package = _HERE.parent
    members = {path.name: path for path in [*(_TEMPLATES / "autograder").iterdir(), instructor / "secret.json"]}
    for path in [*package.glob("*.py"), *_HERE.glob("*.py")]:
        members[path.relative_to(package.parent).as_posix()] = path
    with zipfile.ZipFile(instructor / "autograder.zip", "x") as archive:
        for name, path in sorted(members.items()):
            text = path.read_text("utf-8")  # which undoes a Windows checkout's line ends: bash cannot read those
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts wherever the zip was made
            entry.external_attr = (0o100755 if text.startswith("#!") else 0o100644) << 16
            archive.writestr(entry, text, zipfile.ZIP_DEFLATED)
