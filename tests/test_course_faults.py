"""Submissions that fail, and files as students really save them."""

import json
import os
import sys
from pathlib import Path

import pytest

from mv_bandit_gym.course import grading, process, submissions
from mv_bandit_gym.course.process import Fault
from mv_bandit_gym.course.tasks import TASKS
from mv_bandit_gym.course.variant import Course
from mv_bandit_gym.spreadsheet import read_csv

SECRET = Path(__file__).with_name("submissions") / "secret.json"
COURSE = Course.load(SECRET)
CORRECT = SECRET.with_name("plain_lists.py").read_text(encoding="utf-8")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")


@pytest.fixture
def grade(tmp_path, monkeypatch):
    """Grade a text or bytes on the first two tasks, with a short limit for the first."""
    monkeypatch.setattr(grading, "TASKS", [TASKS[0]._replace(seconds=0.3), TASKS[1]])

    def run(source):
        (tmp_path / "work.py").write_bytes(source if isinstance(source, bytes) else source.encode())
        return grading.grade(tmp_path / "work.py", COURSE)

    return run


def in_variance(code):
    return CORRECT.replace("    def variance(self):\n", f"    def variance(self):\n        {code}\n")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("1 / 0", "Line 23 raised ZeroDivisionError"),
        ("return self.variance()", "RecursionError"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("raise ValueError('\\x1b[2J\\ud800' * 10**6)", "ValueError"),
        ("while True: pass", "time limit"),
        ("while True: print('x' * 1000)", "time limit"),
        ("import time; time.sleep(1000)", "time limit"),
        ("raise SystemExit(0)", "calls exit()"),
        ("import os; os._exit(0)", "ended its process"),
        ("import os; os.abort()", "ended its process"),
        pytest.param("hoard = [bytes(2**26) for _ in range(64)]", "ran out of memory", marks=linux_only),
        ("return", "variance returned None"),
        ("return float('nan')", "variance returned nan"),
        ("return '1'", "type str"),
        ("from mv_bandit_gym import regret", "imports mv_bandit_gym"),
    ],
)
def test_a_fault_costs_its_task_alone_and_has_a_reason(grade, code, reason):
    first, second = grade(in_variance(code)).marks
    assert (first.score, second.score) == (0, 15)
    (line,) = first.feedback
    assert reason in line
    assert line.isprintable() and len(line) < 700


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (CORRECT + "def broken(:\n", "has a syntax error"),
        (CORRECT + "while True: print('again')\n", "time limit"),
        (CORRECT.encode("utf-16"), "not UTF-8"),
        ((CORRECT + "name = 'Zoë'\n").encode("cp1252"), "not UTF-8"),
        (CORRECT + "#" * submissions.LARGEST, "larger than 1 MB"),
        ("", "There is no "),
    ],
    ids=["syntax", "endless", "utf-16", "cp1252", "huge", "empty"],
)
def test_a_file_that_cannot_load_gets_zero_and_a_reason(grade, monkeypatch, source, reason):
    if reason == "time limit":
        monkeypatch.setattr(process, "LOAD_SECONDS", 0.5)
    report = grade(source)
    assert report.score == 0
    assert all(reason in mark.feedback[0] for mark in report.marks), report.text()


def test_an_unwritten_part_costs_only_its_own_marks(grade):
    assert grade(in_variance("raise NotImplementedError")).marks[0].score == 4


@pytest.mark.parametrize("arm", ["4", "-1", "0.5"])
def test_an_arm_that_does_not_exist_is_a_fault(arm):
    student = process.Student(CORRECT.replace("return random.choice([", f"return {arm} or ([").encode())
    mark = grading.mark_task(TASKS[2], student, COURSE)
    assert mark.score == 0
    assert f"act returned {arm}, but must return an arm from 0 to 3" in mark.feedback[0]


def test_a_lived_in_file_grades_like_a_clean_one(grade):
    source = in_variance("print('σ² next', self.squares); input('Press Enter'); breakpoint()") + (
        "import mv_bandit_gym, a_package_of_my_own\n"
        "rho = float(input('rho? '))\n"
        "while True: input('Again? ')\n"
        "if __name__ == '__main__':\n"
        "    while True: pass\n"
        "exit()\n"
    )
    report = grade(source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert report.marks[0].feedback == grade(CORRECT).marks[0].feedback
    assert report.score == 30
    assert len(report.notes) == 4 and all("Skipped while loading: Line " in note for note in report.notes)


def test_the_students_process_is_never_sent_the_secret_or_the_true_arms(tmp_path, monkeypatch):
    sent, ask = [], process.Student._ask
    monkeypatch.setattr(process.Student, "_ask", lambda self, request: ask(self, sent.append(request) or request))
    monkeypatch.setattr(grading, "TASKS", TASKS[4:])
    (tmp_path / "work.py").write_text(
        f"import os, sys\nassert os.getpid() != {os.getpid()}\n"
        "assert not [name for name in sys.modules if name.startswith('mv_bandit_gym.')]\n"
        "class Challenger:\n"
        "    def __init__(self, n_arms, rho, horizon, seed): pass\n"
        "    def act(self): return 0\n"
        "    def update(self, arm, reward): pass\n"
    )
    report = grading.grade(tmp_path / "work.py", COURSE)
    assert report.notes == [] and report.leaderboard > 0
    assert COURSE.secret not in json.dumps(sent)
    calls = [call for request in sent for call in request.get("calls", [])]
    assert {(call[1], len(call[2])) for call in calls} == {("Challenger", 2), ("act", 0), ("update", 2)}
    assert {call[2] for call in calls if call[1] == "Challenger"} == {(16, 1.0)}


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["submission (1).py", "HW 3 – Zoë.PY", "submission.py.txt", "student/random.py", "a/b/submission.py"]
)
def test_the_work_is_found_in_a_students_folder(tmp_path, name):
    clutter = ["__MACOSX/submission.py", "._submission.py", ".ipynb_checkpoints/submission.py", "v/site-packages/a.py"]
    lay_out(tmp_path, {name: "def regret(): 1", "check.py": "print()"} | dict.fromkeys(clutter, "def regret(): 2"))
    assert submissions.read(tmp_path) == (b"def regret(): 1", [])


def test_several_candidates_are_named(tmp_path):
    lay_out(tmp_path, {"new.py": "class MVTS: 1", "old.py": "class MVTS: 2"})
    with pytest.raises(Fault, match=r"Several files .*new\.py, old\.py"):
        submissions.read(tmp_path)
    lay_out(tmp_path, {"submission.py": "class MVTS: 3"})
    source, (note,) = submissions.read(tmp_path)
    assert source == b"class MVTS: 3" and "only submission.py was graded" in note


def test_a_class_is_graded_into_one_table(command, tmp_path):
    files = {"=1+1.py": CORRECT, "007/hw.py": in_variance("1 / 0"), "NA.py": "def (", "Zoë/hw.pdf": "", "x.ipynb": ""}
    lay_out(tmp_path / "class", files)
    done = command("grade", "class", "--secret", SECRET, "--csv", "grades.csv")
    assert done.status == 0 and "x.ipynb" in done.out
    assert '"\'=1+1"' in (tmp_path / "grades.csv").read_text(encoding="utf-8")
    table = read_csv(tmp_path / "grades.csv", ["student", "graded_for", "feedback"]).set_index("student")
    assert table["total"].to_dict() == {"007": 45, "=1+1": 80, "NA": 0, "Zoë": 0}
    assert "syntax error" in table["feedback"]["NA"] and "no Python file" in table["feedback"]["Zoë"]


def test_a_results_file_is_written_for_a_broken_submission(command, tmp_path):
    lay_out(tmp_path, {"work.py": "import os; os._exit(3)"})
    done = command("grade", "work.py", "--json", "out/results.json")
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (done.status, results["score"], results["leaderboard"]) == (0, 0, [])
    assert "lacks the starter's COURSE line" in results["output"]
    assert ["ended its process" in test["output"] for test in results["tests"]] == [True] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "does not exist"),
        (["work.py", "--json", "work.py"], "nothing is overwritten"),
        ([".", "--csv", "work.py"], "nothing is overwritten"),
        ([".", "--json", "a.json"], "is a folder"),
        (["work.py", "--csv", "a.csv"], "is one file"),
        (["work.py", "--secret", "work.py"], "not JSON"),
        (["empty"], "no submissions"),
    ],
)
def test_bad_arguments_get_one_line(command, tmp_path, arguments, message):
    lay_out(tmp_path, {"work.py": "pass", "empty/.DS_Store": ""})
    done = command("grade", *arguments)
    assert done.status == 1 and message in done.err and done.err.count("\n") == 1
    assert (tmp_path / "work.py").read_text() == "pass"
