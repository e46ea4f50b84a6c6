"""Choosing an arm: at random, among the untried, or by the highest score. Ties always break at random."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mv_bandit_gym.agents.engine.state import ArmTable, Game
from mv_bandit_gym.jit import inlined

Generator = np.random.Generator
Contest = tuple[int, float, int]  # the winning arm so far, its score, and how many arms share that score
NOBODY: Contest = (0, -np.inf, 0)


@inlined
def any_of(count: int, rng: Generator) -> int:
    return int(rng.random() * count)


@inlined
def enter(contest: Contest, index: int, score: float, rng: Generator) -> Contest:
    """The contest once one more arm has entered it."""
    winner, best, ties = contest
    if score > best:
        return index, score, 1
    if score == best:
        return (index if any_of(ties + 1, rng) == 0 else winner), best, ties + 1
    return contest


@inlined
def fewest_pulls(arms: ArmTable, rng: Generator) -> int:
    fewest, count = arms[0].pulls, 0
    for index in range(len(arms)):
        fewest = min(fewest, arms[index].pulls)
    for index in range(len(arms)):
        count += arms[index].pulls == fewest
    index, skip = -1, any_of(count, rng)
    while skip >= 0:
        index += 1
        skip -= arms[index].pulls == fewest
    return index


@inlined
def decide(arms: ArmTable, game: Game, rng: Generator, choose: Callable[..., int], score: Any) -> int:
    """Every agent first plays each untried arm once, in random order, and then follows its own rule."""
    if game.tried < len(arms):
        return fewest_pulls(arms, rng)
    return choose(arms, game, rng, score)


@inlined
def highest(arms: ArmTable, game: Game, rng: Generator, score: Callable[..., float]) -> int:
    """The arm with the highest `score(arm, rho, t, setting)`, where t counts from 1.

    If the score is `steady`, it changes only when its own arm is pulled. So while only the last winner has been
    pulled, and it still beats the runner-up's score (`game.bar`), no other arm need be looked at.
    """
    rho, t, setting, leader = game.rho, game.rounds + 1, game.setting, game.leader
    others = game.rounds - arms[leader].pulls
    if game.steady and others == game.others and score(arms[leader], rho, t, setting) > game.bar:
        return leader

    top = second = -np.inf
    for index in range(len(arms)):  # with no branches, which the processor could not predict
        value = arms[index].score = score(arms[index], rho, t, setting)
        leader = index if value > top else leader
        second, top = max(second, min(top, value)), max(top, value)
    if second == top:
        contest = NOBODY
        for index in range(len(arms)):
            contest = enter(contest, index, arms[index].score, rng)
        leader = contest[0]
    game.leader, game.bar, game.others = leader, second, game.rounds - arms[leader].pulls
    return leader


@inlined
def lowest(arms: ArmTable, rng: Generator) -> int:
    """The arm with the lowest `arm.score`. Scores within 1e-7 tie, so that a change of unit cannot break a tie."""
    least, contest = np.inf, NOBODY
    for arm in arms:
        least = min(least, arm.score)
    for index in range(len(arms)):
        if arms[index].score <= least + 1e-7:
            contest = enter(contest, index, 0.0, rng)
    return contest[0]


@inlined
def stay(arms: ArmTable, game: Game, index: int, pulls: int) -> int:
    """Choose this arm for its next `pulls` pulls, unless another arm's reward comes in meanwhile."""
    game.leader, game.until, game.others = index, game.rounds + pulls, game.rounds - arms[index].pulls
    return index


@inlined
def staying(arms: ArmTable, game: Game) -> bool:
    return game.rounds < game.until and game.rounds - arms[game.leader].pulls == game.others
