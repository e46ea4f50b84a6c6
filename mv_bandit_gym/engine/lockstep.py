"""The compiled loop of `compare`: up to 64 runs advance side by side, one to each lane of the processor's vectors.

Each number of a record is stored beside the same number of the other lanes (see `records.layout`). So a loop over
the lanes that calls the rule's `score` reads and writes neighbouring words, and LLVM turns it into vector code.
Each lane has its own generator and makes the draws of `deciding.decide` in the same order, so it plays exactly as
the agent would alone.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mv_bandit_gym.engine.counting import absorb
from mv_bandit_gym.engine.deciding import UNDECIDED, Contest, decide, enter, highest, place_of, settle
from mv_bandit_gym.engine.native import array_at, interleave, lowest_bit, record_at
from mv_bandit_gym.engine.records import Fields, layout
from mv_bandit_gym.engine.rules import Round
from mv_bandit_gym.engine.sampling import STATE, CompiledDraw
from mv_bandit_gym.problem.regret import Ledger, record, regrets

LANES = 64
BUNDLE = 16  # lanes are scored so many at a time, whether or not all are in use
_LEDGER = ("steps", "origin", "mean", "squares", "true_mean", "true_squares", "gaps")  # see `problem.regret`

# What a lane keeps of its run. `STATE` comes first, so that the same record serves as the generator.
RUN: Fields = (
    *STATE,
    *((name, int, 0) for name in ("last", "untried", "pending", "choice", "winner", "ties")),
    *((name, float, 0) for name in ("top", "arm_mean", "arm_gap", "best_mean", "best_variance")),
    *((name, float, 0) for name in _LEDGER),
)
_RUN, _STATE = layout(RUN, LANES), layout(STATE, LANES)


class Tables(NamedTuple):
    """The lanes' records, and what all lanes have in common."""

    arms: np.ndarray
    memory: np.ndarray
    runs: np.ndarray
    sources: np.ndarray  # where each lane finds its arms' true means, their gaps, and the table that they pay from
    lists: int  # the address of each lane's list of its arms
    spare: int  # the address of one more such list
    n_arms: int
    lanes: int  # how many are in use
    batch: int
    history: int  # the rewards that each agent had seen before its run began


class World(NamedTuple):
    """What the agents do not see."""

    noise: np.ndarray  # by step, from that at which the call starts, and lane
    late_arms: np.ndarray  # by step of the batch, and lane
    late_rewards: np.ndarray
    checkpoints: np.ndarray
    curves: np.ndarray  # by metric, checkpoint and lane
    rho: float


def _arm(rule: Any, tables: Tables, place: int, lane: int) -> Any:
    return record_at(tables.arms, place * rule.arm_size + 8 * lane, rule.arm_type)


def _round(rule: Any, tables: Tables, settings: Any, t: int, lane: int, quick: bool) -> Round:
    arms = array_at(tables.lists + 8 * lane * tables.n_arms, tables.n_arms, rule.arm_type)
    draw: Any = CompiledDraw(record_at(tables.runs, 8 * lane, _STATE), quick)
    memory = record_at(tables.memory, 8 * lane, rule.memory_type)
    return Round(arms, memory, draw, settings, t, record_at(tables.runs, 8 * lane, _RUN).last)


def _decide_alone(rule: Any, tables: Tables, settings: Any, t: int, lane: int) -> int:
    run, now = record_at(tables.runs, 8 * lane, _RUN), _round(rule, tables, settings, t, lane, False)
    spare = array_at(tables.spare, tables.n_arms, rule.arm_type)
    return decide(rule, now, spare, run.untried, run.pending)


def _decide_together(rule: Any, tables: Tables, settings: Any, t: int, scored: bool) -> bool:
    """Set each lane's choice, once all arms have paid. Returns whether steady scores are now all worked out."""
    undecided = 0
    for lane in range(tables.lanes):
        now = _round(rule, tables, settings, t, lane, False)
        choice = place_of(rule.choose(now, None, None), tables.n_arms)
        record_at(tables.runs, 8 * lane, _RUN).choice = choice
        undecided += choice == UNDECIDED

    if not rule.score_is_pure or undecided <= 2 + tables.lanes // 6:  # vector code would mostly work for nothing
        for lane in range(tables.lanes if undecided else 0):
            run = record_at(tables.runs, 8 * lane, _RUN)
            if run.choice == UNDECIDED:
                run.choice = highest(rule, _round(rule, tables, settings, t, lane, False))
        return scored

    for lane in range(tables.lanes):
        run = record_at(tables.runs, 8 * lane, _RUN)
        run.winner, run.top, run.ties = 0, -math.inf, 0
    for place in range(tables.n_arms):
        if not scored:
            _score_all_lanes(rule, tables, settings, t, place)
        for lane in range(tables.lanes):
            run, arm = record_at(tables.runs, 8 * lane, _RUN), _arm(rule, tables, place, lane)
            run.winner, run.top, run.ties = enter(Contest(run.winner, run.top, run.ties), place, arm._score)
    for lane in range(tables.lanes):
        run, now = record_at(tables.runs, 8 * lane, _RUN), _round(rule, tables, settings, t, lane, False)
        if run.choice == UNDECIDED:
            run.choice = settle(Contest(run.winner, run.top, run.ties), now.arms, now.draw)
    return True


def _score_all_lanes(rule: Any, tables: Tables, settings: Any, t: int, place: int) -> None:
    """Score one arm in every lane: all with quick draws, and then in full where those went wrong."""
    redo = 0
    for first in range(0, tables.lanes, BUNDLE):
        for offset in range(BUNDLE):
            lane = first + offset
            run, arm = record_at(tables.runs, 8 * lane, _RUN), _arm(rule, tables, place, lane)
            wanted = run.choice == UNDECIDED
            if wanted or rule.score_is_harmless or (rule.score_is_steady and lane < tables.lanes):
                a, b, c, counter = run.a, run.b, run.c, run.counter
                if rule.score_draws:
                    run.redo = 0
                score = rule.score(_round(rule, tables, settings, t, lane, True), arm, None)
                if rule.score_draws:
                    kept = wanted & (run.redo == 0)  # or else the generator goes back to where it was
                    run.a, run.b = run.a if kept else a, run.b if kept else b
                    run.c, run.counter = run.c if kept else c, run.counter if kept else counter
                    redo |= int(wanted != kept) << lane
                arm._score = score
            interleave()
    while redo:
        lane = lowest_bit(redo)
        redo &= redo - 1
        arm = _arm(rule, tables, place, lane)
        arm._score = rule.score(_round(rule, tables, settings, t, lane, False), arm, None)


def _pull(rule: Any, tables: Tables, world: World, noise: np.ndarray, place_in_batch: int) -> bool:
    """Pull each lane's choice, and enter the reward in its ledger. Returns False if a choice is a failure's code."""
    choices, rewards = world.late_arms[place_in_batch], world.late_rewards[place_in_batch]
    for lane in range(tables.lanes):
        run, source = record_at(tables.runs, 8 * lane, _RUN), record_at(tables.sources, 8 * lane, rule.source_type)
        choice = run.choice
        if choice < 0:
            return False
        run.last = choices[lane] = choice
        rewards[lane] = rule.pay(source, choice, noise[lane])
        run.arm_mean = array_at(source.means, tables.n_arms, np.float64)[choice]
        run.arm_gap = array_at(source.gaps, tables.n_arms, np.float64)[choice]
        if tables.batch > 1:
            run.pending += 1
            _arm(rule, tables, choice, lane).pending += 1
    for lane in range(tables.lanes):
        run = record_at(tables.runs, 8 * lane, _RUN)
        ledger = record(_ledger(run), rewards[lane], run.arm_mean, run.arm_gap)
        run.steps, run.origin, run.mean, run.squares, run.true_mean, run.true_squares, run.gaps = ledger
    return True


def _ledger(run: Any) -> Ledger:
    return run.steps, run.origin, run.mean, run.squares, run.true_mean, run.true_squares, run.gaps


def _note_regrets(tables: Tables, world: World, checkpoint: int) -> None:
    first, second, third = world.curves[0, checkpoint], world.curves[1, checkpoint], world.curves[2, checkpoint]
    for lane in range(tables.lanes):
        run = record_at(tables.runs, 8 * lane, _RUN)
        first[lane], second[lane], third[lane] = regrets(_ledger(run), world.rho, run.best_mean, run.best_variance)


def _deliver(rule: Any, tables: Tables, world: World, settings: Any, t: int, place_in_batch: int, scored: bool) -> None:
    """Give each lane's agent one reward of the batch, as `Agent.update` does."""
    for lane in range(tables.lanes):
        run, reward = record_at(tables.runs, 8 * lane, _RUN), world.late_rewards[place_in_batch, lane]
        arm = _arm(rule, tables, world.late_arms[place_in_batch, lane], lane)
        if tables.batch > 1:
            run.pending -= 1
            arm.pending -= 1
        run.untried -= arm._count == 0
        arm._pulls += 1
        absorb(arm, reward)
        now = _round(rule, tables, settings, t, lane, False)
        rule.learn(now, arm, reward)
        if rule.score_is_steady and scored:
            arm._score = rule.score(now, arm, None)


def template(rule: Any) -> tuple[Callable[..., int], tuple[Any, ...]]:
    def advance(settings: Any, tables_fields: Any, world_fields: Any, start: int, stop: int) -> int:
        """Play from step `start` up to `stop`. Returns 0 if a rule has failed in some lane."""
        tables, world = Tables(*tables_fields), World(*world_fields)
        checkpoint, opening, scored = 0, True, False
        for step in range(start, stop):
            place_in_batch = step % tables.batch
            t = tables.history + step - place_in_batch + 1
            if opening:
                opening = False
                for lane in range(tables.lanes):
                    opening |= record_at(tables.runs, 8 * lane, _RUN).untried > 0
            if opening:
                for lane in range(tables.lanes):
                    record_at(tables.runs, 8 * lane, _RUN).choice = _decide_alone(rule, tables, settings, t, lane)
            else:
                # A steady score changes only with its own arm, so `_deliver` can keep the scores up to date.
                scored = _decide_together(rule, tables, settings, t, scored) and rule.score_is_steady
                scored &= tables.batch == 1
            if not _pull(rule, tables, world, world.noise[step - start], place_in_batch):
                return 0
            if place_in_batch == tables.batch - 1:
                for place in range(tables.batch):
                    _deliver(rule, tables, world, settings, t + place + 1, place, scored)

            while world.checkpoints[checkpoint] <= step:
                checkpoint += 1
            if world.checkpoints[checkpoint] == step + 1:
                _note_regrets(tables, world, checkpoint)
        return 1

    whole, real = np.zeros((1, 1), np.int64), np.zeros((1, 1))
    tables = Tables(whole[None], whole[None], whole, whole, 0, 0, 0, 0, 0, 0)
    return advance, (tuple(tables), tuple(World(real, whole, real, whole[0], real[None], 0.0)), 0, 0)
