"""Choosing the player for an agent: its own if it brings one, the compiled loop if it can be, and otherwise Python."""

from typing import Any

from mv_bandit_gym.engine import runs
from mv_bandit_gym.experiments.compiled_loop import CompiledPlayer, start_of
from mv_bandit_gym.experiments.plain_loop import PythonPlayer
from mv_bandit_gym.experiments.player import Player
from mv_bandit_gym.experiments.seeding import global_generators
from mv_bandit_gym.problem import streams
from mv_bandit_gym.problem.problem import Problem


def player_for(label: str, build: Any, problem: Problem, seed: int) -> Player:
    """It builds the agent once, so that one which does not fit is refused before any run."""
    if hasattr(build, "player"):
        own: Player = build.player(problem)
        own.label = label
        return own
    player = PythonPlayer(problem, build, label)
    with global_generators(seed):
        start = start_of(player.new_agent(seed))
    if start and runs.lockstep_kernel(start.rule, problem.arms.draw(streams.stream(seed, "environment"))).call:
        return CompiledPlayer(problem, build, label, start)
    return player
