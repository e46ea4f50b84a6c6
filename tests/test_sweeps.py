"""Long sweeps: real kills, a full disk, resuming, and a real Dask cluster."""

import os
import signal
import subprocess
import sys
import time
from functools import partial

import joblib
import pytest
from distributed import Client, LocalCluster

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import EpsilonGreedy
from mv_bandit_gym.experiments import journal

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
compare = partial(mvb.compare, progress=False)

# It plays at random. While the file `trap` exists, the run with the seed in it springs the trap.
AGENT = """
import os, pathlib, time
from mv_bandit_gym.agents import Agent

class Trapped(Agent):
    def __init__(self, *args, seed, **keywords):
        super().__init__(*args, seed=seed, **keywords)
        trap = pathlib.Path({trap!r})
        if trap.exists() and trap.read_text() == str(seed):
            trap.unlink(missing_ok=True)
            {spring}

    def act(self, observation=None):
        return self.rng.integers(self.n_arms)
"""
SETTINGS = {"horizon": 200, "runs": 16, "rho": 1}
FLAGS = "--agents", "mvts", "--agent", "mine.py:Trapped", "--horizon", "200", "--runs", "16"


def set_trap(folder, spring):
    (folder / "mine.py").write_text(AGENT.format(trap=str(folder / "trap"), spring=spring))
    (folder / "trap").write_text(str(compare("uniform", **SETTINGS).final()["seed"][9]))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".png"}


def start(folder, *arguments):
    command = [sys.executable, "-m", "mv_bandit_gym", "compare", *arguments]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=restore)


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_sweep_resumes_to_the_same_files(name, tmp_path, command, monkeypatch):
    set_trap(tmp_path, "time.sleep(100)")
    process = start(tmp_path, *FLAGS, "--out", "broken", "--n-jobs", "1")
    wait_until(lambda: not (tmp_path / "trap").exists(), process)
    process.send_signal(getattr(signal, name))
    errors = process.communicate(timeout=50)[1]
    assert process.returncode != 0 and "Traceback" not in errors
    assert ("--out broken --resume" in errors) == (name == "SIGINT")

    assert "unfinished sweep" in command("compare", *FLAGS, "--out", "broken").err
    assert (
        "seed is 1, but that sweep has 0" in command("compare", *FLAGS, "--seed", 1, "--out", "broken", "--resume").err
    )
    with pytest.raises(ValueError, match="resume it"):
        mvb.Results.load("broken")
    (tmp_path / "broken/unfinished/1-2-4.npz").write_bytes(b"PK\x03\x04 cut short")

    played, write = [], journal.Journal.write
    monkeypatch.setattr(journal.Journal, "write", lambda *args: (played.append(args[1:3]), write(*args)))
    assert command("compare", *FLAGS, "--out", "broken", "--resume").status == 0
    assert played == [(1, range(first, first + 2)) for first in (2, 8, 10, 12, 14)]
    command("compare", *FLAGS, "--out", "whole")
    assert files(tmp_path / "broken") == files(tmp_path / "whole")


@posix_only
def test_ctrl_c_stops_compiled_threads_in_mid_run(tmp_path):
    script = """if True:
        import os, signal, threading, time, mv_bandit_gym as mvb
        mvb.compare("mvts", horizon=10, runs=1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            mvb.compare("mvts", horizon=10**10, runs=2, n_jobs=2)  # many minutes of work
        except KeyboardInterrupt:
            while threading.active_count() > 1:
                time.sleep(0.05)
            print("stopped")
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).stdout.split() == [
        b"stopped"
    ]


@pytest.mark.parametrize("writes_that_fit", [0, 5, 19])  # the last fails among the final tables
def test_a_sweep_resumes_after_a_full_disk(writes_that_fit, tmp_path, monkeypatch):
    sweep = partial(compare, ["mvts", "vts"], horizon=60_000, runs=16)  # 16 blocks
    room = iter(range(writes_that_fit))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        sweep(out=tmp_path / "broken")
    sweep(out=tmp_path / "broken", resume=True)
    sweep(out=tmp_path / "whole")
    assert files(tmp_path / "broken") == files(tmp_path / "whole")


def test_resume_returns_finished_results_only_for_the_same_agents(tmp_path):
    def sweep(epsilon):
        return compare({"e": partial(EpsilonGreedy, epsilon=epsilon)}, **SETTINGS, out=tmp_path, resume=True)

    assert sweep(0.1).final().equals(sweep(0.1).final())
    with pytest.raises(ValueError, match="Cannot resume"):
        sweep(0.2)


def test_a_dask_cluster_gives_the_same_results_though_a_worker_dies(tmp_path, command, monkeypatch):
    set_trap(tmp_path, "os._exit(1)")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster:
        assert command("compare", *FLAGS, "--scheduler", cluster.scheduler_address, "--out", "cluster").status == 0
        assert not (tmp_path / "trap").exists()
        command("compare", *FLAGS, "--out", "local")
        assert files(tmp_path / "cluster") == files(tmp_path / "local")

        # From Python, with a module that the workers cannot import.
        (tmp_path / "private").mkdir()
        (tmp_path / "mine.py").rename(tmp_path / "private/only_here.py")
        monkeypatch.syspath_prepend(tmp_path / "private")
        agents = ["mvts", __import__("only_here").Trapped]
        with Client(cluster), joblib.parallel_config(backend="dask"):
            assert compare(agents, **SETTINGS).final().equals(mvb.Results.load("local").final())
