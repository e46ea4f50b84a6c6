"""The grader's figures in docs/course.md.

python benchmarks/grading.py time       the time of one submission, from the command line
python benchmarks/grading.py failures   how often a correct solution loses marks, over seeds
python benchmarks/grading.py open       the open task's scores, over courses
"""

import runpy
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from mv_bandit_gym import agents
from mv_bandit_gym.course import challenge, kit
from mv_bandit_gym.course.grading import grade, mark_task
from mv_bandit_gym.course.process import Student
from mv_bandit_gym.course.tasks import TASKS
from mv_bandit_gym.course.variant import Course

STYLES = Path(__file__).parents[1] / "tests" / "submissions"
COURSES, SEEDS = 40, 100


def solution(course, folder):
    kit.write(folder / course.code, course)
    return folder / course.code / "instructor" / "solution.py"


def courses():
    return [Course.of_secret(f"{number:032x}") for number in range(COURSES)]


def timing(folder):
    ours, endless = solution(Course.load(STYLES / "secret.json"), folder), folder / "endless.py"
    starter = (ours.parents[1] / "student" / "submission.py").read_text("utf-8")
    endless.write_text(starter.replace("raise NotImplementedError\n", "while True: pass\n"), "utf-8")
    for path in ours, STYLES / "scipy_batch.py", endless:
        start = time.perf_counter()
        command = sys.executable, "-m", "mv_bandit_gym", "grade", path, "--secret", STYLES / "secret.json"
        total = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()[-1]
        print(f"{path.name}: {time.perf_counter() - start:.1f} s. {total}")


def failures(folder):
    """Tasks 1 to 4. Each seed gives new cases, and new seeds to the solution's generators."""
    failed = 0
    for course in courses():
        student = Student(solution(course, folder).read_bytes())
        for seed in range(SEEDS):
            marks = [mark_task(task, student, Course(course.code, f"{course.secret} {seed}")) for task in TASKS[:4]]
            if lost := [mark.feedback for mark in marks if mark.score < mark.task.marks]:
                failed += 1
                print(course.code, seed, lost, flush=True)
        student.stop()
    count = COURSES * SEEDS
    high = stats.beta.ppf(0.95, failed + 1, count - failed)
    print(f"{failed} of {count:,} gradings lost marks. With 95% confidence, the rate is under 1 in {1 / high:,.0f}.")


def percent(build, course):
    episodes = range(challenge.EPISODES)
    players = [build(challenge.N_ARMS, challenge.RHO, horizon=challenge.HORIZON, seed=seed) for seed in episodes]

    def policy(arms, rewards):
        for place in () if arms is None else episodes:
            players[place].update(int(arms[place]), float(rewards[place]))
        return np.array([player.act() for player in players])

    return 100 * challenge.pseudo_regret(course, policy) / challenge.pseudo_regret(course, challenge.paper_mvts(course))


def open_task(folder):
    paths = [solution(course, folder) for course in courses()]
    ours = [runpy.run_path(path)["Challenger"] for path in paths]
    others = {name: cls for name, cls in agents.BY_NAME.items() if not cls.binary_rewards}
    others["greedy"] = partial(agents.EpsilonGreedy, epsilon=0)
    entrants = {"the solution": ours, "another course's solution": ours[1:] + ours[:1]}
    entrants["the solution's MVTS"] = [runpy.run_path(path)["MVTS"] for path in paths]
    print(f"Pseudo-regret as a percentage of MVTS's, over {COURSES} courses")
    for name, builds in (entrants | {name: [build] * COURSES for name, build in others.items()}).items():
        scores = [percent(build, course) for build, course in zip(builds, courses(), strict=True)]
        print(f"{name:26} mean {np.mean(scores):5.1f}, from {min(scores):5.1f} to {max(scores):5.1f}", flush=True)
    totals = [grade(path, course).score for path, course in zip(paths[1:] + paths[:1], courses(), strict=True)]
    print(f"Another course's solution, on all tasks: {totals.count(0)} of {COURSES} score 0, the best {max(totals):g}")


if __name__ == "__main__":
    jobs = {"time": timing, "failures": failures, "open": open_task}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder))
