"""`mv-bandit assignment` and `mv-bandit grade`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from mv_bandit_gym.cli import options, tables


def assignment(
    folder: Annotated[Path, Argument(help="A new folder.")],
    secret: Annotated[
        Path | None, Option(metavar="FILE", help="An earlier course's secret.json, to write that course again.")
    ] = None,
) -> None:
    """Write a course assignment, with solutions and an autograder."""
    from mv_bandit_gym.course import kit
    from mv_bandit_gym.course.variant import Course

    course = Course.load(secret) if secret else Course.new()
    kit.write(folder, course)
    print(f"Wrote course {course.code}.")
    print(f"Hand out {folder / 'student'}")
    print(f"Keep {folder / 'instructor'} to yourself, and start with its README.md")


def grade(
    path: Annotated[Path, Argument(help="A submission, or a folder with a file or a folder for each student.")],
    secret: Annotated[
        Path | None, Option(metavar="FILE", help="The instructor's secret.json. Without it, this is the self-check.")
    ] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write one result in Gradescope's format.")] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Where a folder's grades go. By default a new folder in results/.")
    ] = None,
    progress: options.Progress = True,
) -> None:
    """Grade a submission, or a folder of them. This runs their code, and is no sandbox."""
    if not path.exists():
        raise ValueError(f"{path} does not exist: give a submission's file, or a folder of submissions.")
    if json and path.is_dir():
        raise ValueError(f"--json holds one result, but {path} is a folder: give one file, or use --csv.")
    if csv and not path.is_dir():
        raise ValueError(f"--csv holds a class's grades, but {path} is one file: give a folder, or use --json.")
    if (out := json or csv) and out.exists():
        raise ValueError(f"{out} exists, and nothing is overwritten: remove it or choose another path.")

    from mv_bandit_gym.course import grading
    from mv_bandit_gym.course.variant import Course

    course = Course.load(secret) if secret else None
    if path.is_dir():
        return _grade_class(path, course, csv, progress)
    report = grading.grade(path, course)
    print(report.text())
    if json:
        report.write_json(json)


def _grade_class(folder: Path, course: Any, csv: Path | None, progress: bool) -> None:
    import pandas as pd

    from mv_bandit_gym.course import grading, submissions
    from mv_bandit_gym.experiments.progress import display
    from mv_bandit_gym.spreadsheet import write_csv

    found, others = submissions.in_class(folder)
    if not found:
        raise ValueError(f"{folder} holds no submissions: give it a Python file or a folder for each student.")
    rows: list[dict[str, Any]] = []
    with options.folder_for(csv and csv.parent, False, "grade") as out:
        out.mkdir(parents=True, exist_ok=True)  # a path that cannot be made fails now, and not after the grading
        with display(lambda: len(rows) / len(found), progress):
            for path in found:
                name = path.name if path.is_dir() else path.stem
                rows.append({"student": grading.printable(name)} | grading.grade(path, course).row())
        table, csv = pd.DataFrame(rows).astype({"leaderboard": float}), csv or out / "grades.csv"
        write_csv(csv, table)
    tables.show(
        f"Graded for {course.title}" if course else "Graded on the public self-check: give --secret for real marks",
        {"student": table["student"]} | {name: map(tables.number, table[name]) for name in table.columns[1:-2]},
    )
    for path in others:
        print(f"Not graded, since it is neither a Python file nor a folder: {grading.printable(path.name)}")
    print(f"Wrote the marks and the feedback to {csv}")
