"""Players: the ways to play a block of runs. An agent is played compiled if it can be, and otherwise in Python."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from mv_bandit_gym.agents.base import check_fit
from mv_bandit_gym.agents.engine.choosing import decide
from mv_bandit_gym.agents.engine.compiled import CompiledAgent
from mv_bandit_gym.agents.engine.state import learn
from mv_bandit_gym.envs.single import MeanVarianceBanditEnv
from mv_bandit_gym.errors import AgentError
from mv_bandit_gym.experiments.recording import Recording
from mv_bandit_gym.jit import bind, box, inlined, is_ours, kernel
from mv_bandit_gym.problem import regret, streams
from mv_bandit_gym.problem.problem import Problem

# Reports that so many more steps are done. It raises if the experiment has been stopped.
Tick = Callable[[int], None]


class Player(ABC):
    """Plays one agent on one problem. An agent that needs its own way brings it, as a method `player(problem)`."""

    steps_a_second: float  # roughly: it only decides how runs are grouped, and whether new processes will pay
    threads: ClassVar[bool] = False  # whether it releases the GIL
    packages: ClassVar[tuple[str, ...]] = ()  # further ones whose versions belong with the results
    label = ""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def block_size(self, runs: int) -> int:
        """The runs in a block: a fraction of a second's work, but enough blocks to share out.

        It must not depend on the machine or on the other agents, since blocks are summed and rounding shows.
        """
        quick = int(0.4 * self.steps_a_second / self.problem.horizon)
        shared = max(math.ceil(runs / 8), quick // 40 if self.threads else 1)  # compiled blocks take 1 ms to set up
        return max(1, min(quick, shared, 1000, 10**6 // self.problem.arms.n_arms))

    @abstractmethod
    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        """Play a run for each seed, and fill in the recording."""

    def choices(self, seed: int) -> list[int]:
        """The arms that one run plays, in order. With the seed, they fix its rewards and its regrets."""
        raise ValueError(f"The agent {self.label!r} cannot be replayed step by step.")

    @contextmanager
    def blame(self, seed: int) -> Iterator[None]:
        """Say which run an exception came from."""
        try:
            yield
        except (Exception, SystemExit) as error:
            raise AgentError(
                f"The agent {self.label!r} raised {type(error).__name__}: {error} "
                f"(to replay it, give seed={seed} to env.reset and to the agent, with rho={self.problem.rho:g})"
            ) from error


class PythonPlayer(Player):
    """The plain loop, as a user would write it."""

    steps_a_second = 1e5

    def __init__(self, problem: Problem, build: Callable[..., Any]) -> None:
        super().__init__(problem)
        self.build = build

    def new_agent(self, seed: int) -> Any:
        with self.blame(seed):
            agent = self.build(self.problem.arms.n_arms, self.problem.rho, horizon=self.problem.horizon, seed=seed)
        check_fit(agent, self.problem)
        return agent

    def choices(self, seed: int) -> list[int]:
        env = MeanVarianceBanditEnv(arms=self.problem.arms, rho=self.problem.rho, horizon=self.problem.horizon)
        agent, (observation, _), arms = self.new_agent(seed), env.reset(seed=seed), []
        with self.blame(seed):
            for _ in range(self.problem.horizon):
                arms.append(agent.act(observation))
                observation, reward, _, _, _ = env.step(arms[-1])
                agent.update(arms[-1], reward)
        return arms

    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        env = MeanVarianceBanditEnv(arms=self.problem.arms, rho=self.problem.rho, horizon=self.problem.horizon)
        for run, seed in enumerate(seeds):
            agent = self.new_agent(seed)
            observation, _ = env.reset(seed=seed)
            act, update, step = agent.act, agent.update, env.step
            done, ledgers = 0, []
            with self.blame(seed):
                for checkpoint in recording.steps.tolist():
                    while done < checkpoint:
                        stride = min(checkpoint - done, 1000)
                        for _ in range(stride):
                            arm = act(observation)
                            observation, reward, _, _, _ = step(arm)
                            update(arm, reward)
                        done += stride
                        tick(stride)
                    ledgers.append(env.ledger)
            recording.ledgers[run], recording.arms[run], recording.pulls[run] = ledgers, env.arms, env.pulls


class CompiledPlayer(PythonPlayer):
    """The same loop, put together from the same functions, but compiled."""

    threads = True

    def __init__(self, problem: Problem, build: Callable[..., Any]) -> None:
        super().__init__(problem, build)
        self.steps_a_second = 3e8 / (problem.arms.n_arms + 10)
        # A built-in class gives an agent that differs only by its seed, so one agent can serve every run.
        cls = build.func if isinstance(build, functools.partial) else build
        self.reuses = isinstance(cls, type) and is_ours(cls)

    def play(self, seeds: Sequence[int], recording: Recording, tick: Tick) -> None:
        problem, agent, rng = self.problem, self.new_agent(seeds[0]), streams.stream(0, "environment")
        stride = min(2**17, 2**21 // problem.arms.n_arms)  # so that Ctrl-C never waits long
        ledger, last = np.zeros(len(regret.EMPTY)), None
        books = box(rng, ledger, recording.steps, recording.ledgers, recording.pulls)
        fresh = [(memory, bytes(memory)) for memory in agent.memory()]
        for run, seed in enumerate(seeds):
            if self.reuses:
                for memory, blank in fresh:  # `agent.reset()`, at a tenth of the cost
                    memory[:] = blank
                streams.restart(agent.rng, seed, "agent")
            elif run:
                agent = self.new_agent(seed)
            streams.restart(rng, seed, "environment")
            arms = recording.arms[run] = problem.arms.draw(rng)
            if arms is not last:
                last, truth = arms, (arms.table, arms.means, arms.gaps(problem.rho))
            if not run:
                compiled = kernel(_advancing, agent.choose, agent.score, arms.noise, arms.pay, release_gil=True)
                advance = bind(compiled, agent.handle(), books, truth, 0, 0)
            ledger.fill(0)
            for done in range(0, problem.horizon, stride):
                count = min(stride, problem.horizon - done)
                advance(agent.handle(), books, truth, run, count)
                tick(count)


def _advancing(choose: Any, score: Any, noise: Any, pay: Any) -> Callable[..., None]:
    def advance(handle: Any, books: Any, truth: Any, run: int, count: int) -> None:
        """Play `count` more steps of a run."""
        (arms, games, agent_rng), (table, means, gaps) = handle.content, truth
        rng, saved, steps, ledgers, pulls = books.content
        game, ledger = games[0], (saved[0], saved[1], saved[2], saved[3], saved[4], saved[5], saved[6])
        checkpoint = 0
        while steps[checkpoint] <= ledger[0]:
            checkpoint += 1
        for _ in range(count):
            value = noise(rng, None)
            arm = np.uint64(decide(arms, game, agent_rng, choose, score))  # unsigned: no test for a negative index
            reward = pay(table, arm, value)
            learn(arms, game, arm, reward)
            ledger = record(ledger, reward, means[arm], gaps[arm])
            pulls[run, arm] += 1
            if ledger[0] == steps[checkpoint]:
                for entry, total in enumerate(ledger):
                    ledgers[run, checkpoint, entry] = total
                checkpoint += 1
        for entry, total in enumerate(ledger):
            saved[entry] = total

    return advance


record = inlined(regret.record)


def player_for(label: str, build: Any, problem: Problem, seed: int) -> Player:
    """The player for an agent. It builds the agent once, so that one which does not fit is refused before any run."""
    if hasattr(build, "player"):
        player = build.player(problem)
    else:
        player = PythonPlayer(problem, build)
        player.label = label
        agent = player.new_agent(seed)
        if isinstance(agent, CompiledAgent) and agent.runs_compiled and _unchanged(agent):
            player = CompiledPlayer(problem, build)
    player.label = label
    return player


def _unchanged(agent: CompiledAgent) -> bool:
    return all(is_ours(getattr(agent, name)) and name not in vars(agent) for name in ("act", "update"))
