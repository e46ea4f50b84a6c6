"""Grading one submission, and the report of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mv_bandit_gym import files
from mv_bandit_gym.course import submissions
from mv_bandit_gym.course.process import Fault, Student, Unwritten
from mv_bandit_gym.course.tasks import TASKS, TOTAL, Task
from mv_bandit_gym.course.variant import DEMONSTRATION, Course
from mv_bandit_gym.course.verdicts import Verdict

LEADERBOARD = "Regret (% of MVTS)"


@dataclass
class Mark:
    """The result of one task."""

    task: Task
    score: float
    feedback: list[str]
    leaderboard: float | None = None


@dataclass
class Report:
    course: Course
    marks: list[Mark]
    notes: list[str]

    @classmethod
    def zero(cls, course: Course, reason: str) -> "Report":
        return cls(course, [Mark(task, 0, [reason]) for task in TASKS], [])

    @property
    def score(self) -> float:
        return round(sum(mark.score for mark in self.marks), 1)

    @property
    def leaderboard(self) -> float | None:
        return self.marks[-1].leaderboard

    @property
    def heading(self) -> str:
        return "\n".join([f"Graded for {self.course.title}.", *self.notes])

    def text(self) -> str:
        lines = [self.heading]
        for number, mark in enumerate(self.marks, 1):
            lines += ["", f"Task {number}, {mark.task.name}: {mark.score:g} / {mark.task.marks}"]
            lines += [f"  {line}" for line in mark.feedback]
        return "\n".join([*lines, "", f"Total: {self.score:g} / {TOTAL}"])

    def row(self) -> dict[str, Any]:
        """The report as a line of a class's table."""
        scores = {f"task_{number}": mark.score for number, mark in enumerate(self.marks, 1)}
        rest = {"leaderboard": self.leaderboard, "graded_for": self.course.title, "feedback": self.text()}
        return {"total": self.score} | scores | rest

    def write_json(self, path: files.PathLike) -> None:
        """Write it in Gradescope's format."""
        tests = [
            {
                "number": str(number),
                "name": mark.task.name,
                "score": mark.score,
                "max_score": mark.task.marks,
                "output": "\n".join(mark.feedback),
            }
            for number, mark in enumerate(self.marks, 1)
        ]
        entry = {"name": LEADERBOARD, "value": self.leaderboard, "order": "asc"}
        document = {
            "score": self.score,
            "output": self.heading,
            "tests": tests,
            "leaderboard": [] if self.leaderboard is None else [entry],
        }
        with files.atomic(path) as file:
            file.write(json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")


def grade(path: Path, course: Course | None = None, user: str | None = None) -> Report:
    """Grade a file or a student's folder. With no course, this is the self-check of the one that the file names."""
    try:
        source, notes = submissions.read(path)
    except (Fault, OSError) as error:
        return Report.zero(course or Course(DEMONSTRATION), printable(str(error)))
    code = submissions.code_in(source)
    if course is None and code == DEMONSTRATION:
        notes.append("The file lacks the starter's COURSE line, so these are not your handout's constants: restore it.")
    elif course is not None and code not in (course.code, DEMONSTRATION):
        notes.append(f"The file's COURSE line names another course, {code}.")
    course = course or Course(code)

    student = Student(source, user)
    try:
        marks = [mark_task(task, student, course) for task in TASKS]
    finally:
        student.stop()
    notes += [f"Skipped while loading: {reason}" for reason in student.skipped]
    return Report(course, marks, [printable(note) for note in notes])


def mark_task(task: Task, student: Student, course: Course) -> Mark:
    """A wrong or unwritten part loses its own marks. A fault loses the task's."""
    try:
        student.begin(task.seconds)
    except Fault as fault:
        student.stop()
        return Mark(task, 0, [printable(str(fault))])
    mark = Mark(task, 0, [])
    for part in task.parts:
        try:
            verdict = part.check(student, course)
        except Unwritten as gap:
            verdict = Verdict(0, printable(str(gap)))
        except Fault as fault:
            student.stop()
            return Mark(task, 0, [printable(f"{part.name} failed, so this task gets no marks. {fault}")])
        score = round(verdict.share * part.marks, 1)
        mark.score += score
        mark.feedback.append(f"{part.name}: {score:g} / {part.marks}. {verdict.text}")
        mark.leaderboard = verdict.leaderboard
    return mark


def printable(text: str) -> str:
    """A student's words or file name, without anything that could steer a terminal or fail to be written."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
