"""Each interface timed beside its peer: the tables of docs/speed.md. Run it on a quiet machine.

    python benchmarks/speed.py [targets] [sizes]

A time is the least of three, after a first call that loads or compiles the code.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from statistics import geometric_mean

import gymnasium as gym
import numpy as np
import numpy_peers
from tables import table

import mv_bandit_gym as mvb
from mv_bandit_gym.agents import BY_NAME, MVTS, Agent
from mv_bandit_gym.problem.instances import INSTANCES

ID, PAPER, HORIZON, RUNS = "MeanVarianceBandit-v0", INSTANCES["paper"], 30_000, 500
RHOS = 0.001, 1, 1000


class Greedy(Agent):
    def act(self, observation=None):
        if not self.pulls.all():
            return self.pulls.argmin()
        return (self.rho * self.means - self.variances).argmax()


def seconds(call, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def ours(agent, arms=PAPER, rho=1, horizon=HORIZON, runs=RUNS, n_jobs=1):
    """Nanoseconds a step through `compare`."""
    run = partial(mvb.compare, [agent], arms=arms, rho=rho, n_jobs=n_jobs, progress=False)
    run(horizon=10, runs=2)
    return seconds(lambda: run(horizon=horizon, runs=runs)) / (horizon * runs) * 1e9


def peer(agent, arms=PAPER, rho=1, horizon=6000, runs=RUNS):
    """Nanoseconds a step in the NumPy batch, whose cost a step does not depend on the horizon."""
    run = partial(numpy_peers.batch, agent, arms.means, arms.variances, rho, horizon, runs)
    return seconds(run) / (horizon * runs) * 1e9


def plain_loop():
    env = gym.make(ID)
    agent, (observation, _), terminated = MVTS.for_env(env, seed=0), env.reset(seed=0), False
    while not terminated:
        arm = agent.act(observation)
        observation, reward, terminated, _, _ = env.step(arm)
        agent.update(arm, reward)


def vector(name, mode, steps):
    envs = gym.make_vec(name, 1024, mode)
    envs.reset(seed=0)
    actions = envs.action_space.sample()
    return seconds(lambda: [envs.step(actions) and None for _ in range(steps)]) / (steps * 1024) * 1e9


def process(*arguments):
    return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True), 12) * 1e3


def faster(name, ours, peer, target):
    return [name, f"{ours:,.0f} ns", f"{peer:,.0f} ns", f"{peer / ours:.1f}× as fast", target]


def target_rows():
    pairs = [(ours("mvts", rho=rho), peer("mvts", rho=rho)) for rho in RHOS]
    for rho, pair in zip(RHOS, pairs, strict=True):
        yield faster(f"`mvts` through `compare`, one core, ρ = {rho:g}", *pair, "3×")
    yield faster("The geometric mean of those", *map(geometric_mean, zip(*pairs, strict=True)), "5×")
    for name in (name for name in BY_NAME if name not in ("mvts", "joint-ts", "npts")):
        arms, rhos = (INSTANCES["paper-bernoulli"], (0.111, 0.444, 0.889)) if name == "bmvts" else (PAPER, RHOS)
        slowest = max(ours(name, arms, rho) for rho in rhos)
        yield faster(f"`{name}`, at its slowest ρ", slowest, peer(name, arms, rhos[1]), "2×")
    yield faster("Two cores against one", ours("mvts", n_jobs=2), pairs[1][0], "1.7×")

    loop = partial(numpy_peers.loop, PAPER.means, PAPER.variances, 1, HORIZON)
    yield faster(
        "The plain loop with MVTS, against `loop`", *(seconds(f) / HORIZON * 1e9 for f in (plain_loop, loop)), "3×"
    )
    for name in ID, "MeanVarianceBanditRL-v0":
        yield faster(
            f"1,024 copies of `{name}`, against `sync`", vector(name, None, 1000), vector(name, "sync", 50), "30×"
        )

    make = f"import gymnasium; env = gymnasium.make('mv_bandit_gym:{ID}')"
    for name, arguments, target in [
        ("A new process up to `gym.make`", ["-c", make], "1.3×"),
        (
            "Up to the first `act`",
            ["-c", f"{make}; from mv_bandit_gym.agents import MVTS; MVTS.for_env(env).act()"],
            "5×",
        ),
        ("`mv-bandit --help`", ["-m", "mv_bandit_gym", "--help"], "2.5×"),
    ]:
        time, bare = process(*arguments), process("-c", "import gymnasium")
        yield [name, f"{time:.0f} ms", f"{bare:.0f} ms", f"{time / bare:.2f}× as long", f"at most {target}"]


def peak_megabytes(horizon):
    script = f"""if True:
        import pathlib, re, mv_bandit_gym as mvb
        mvb.compare("mvts", horizon={horizon}, runs=1, progress=False)
        print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    """
    return int(subprocess.check_output([sys.executable, "-c", script])) / 1024


def size_rows():
    rng = np.random.default_rng(0)
    two, twenty, many = (mvb.GaussianArms(rng.random(n), rng.uniform(0.05, 1, n)) for n in (2, 20, 1000))
    yield faster("2 random arms", ours("mvts", two), peer("mvts", two), "")
    yield faster("20 random arms", ours("mvts", twenty, runs=200), peer("mvts", twenty), "")
    # The peer's first round draws nothing, so its time is taken as the difference of two horizons.
    steady = 2 * peer("mvts", many, horizon=2000, runs=20) * (HORIZON - 1000) / HORIZON
    yield faster("1,000 random arms, 4 runs", ours("mvts", many, runs=4), steady, "")
    yield faster("Horizon 1,000", ours("mvts", horizon=1000), peer("mvts", horizon=1000), "")
    for runs in 500, 100_000:
        size = {"horizon": 100, "runs": runs}
        yield faster(f"Horizon 100, {runs:,} runs", ours("mvts", **size), peer("mvts", **size), "")
    yield faster("One run", ours("mvts", runs=1), peer("mvts", runs=1), "")
    yield faster("Horizon 10 million, one run", ours("mvts", horizon=10**7, runs=1), peer("mvts", runs=1), "")
    yield faster(
        "Horizon 100, 100,000 runs, two cores against one", *(ours("mvts", **size, n_jobs=n) for n in (2, 1)), ""
    )
    yield faster("A user's greedy agent, two cores against one", *(ours(Greedy, runs=60, n_jobs=n) for n in (2, 1)), "")


def targets():
    table(["Interface", "Ours", "Peer", "Ratio", "Target"], target_rows())


def sizes():
    table(["MVTS through `compare`, ρ = 1", "Ours", "Peer", "Ratio"], (row[:-1] for row in size_rows()))
    with tempfile.TemporaryDirectory() as folder:
        paths = (f"{folder}/{number}" for number in count())

        def row(runs):
            results = mvb.compare(horizon=100, runs=runs, progress=False)
            results.save(saved := next(paths))
            steps = [
                lambda: results.save(next(paths)),
                lambda: mvb.Results.load(saved),
                lambda: results.plot(next(paths) + ".png"),
                lambda: results.plot_spread(next(paths) + ".png"),
            ]
            return [f"{5 * runs:,}", *(f"{seconds(step):.2f} s" for step in steps)]

        table(["Rows of results", "`save`", "`load`", "`plot`", "`plot_spread`"], map(row, (100, 100_000)))
    if sys.platform == "linux":
        table(["Horizon", "Peak memory"], ([f"{n:,}", f"{peak_megabytes(n):.0f} MB"] for n in (100, 10**7)))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["targets", "sizes"]:
        {"targets": targets, "sizes": sizes}[name]()
