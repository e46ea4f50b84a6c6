"""The Python side of `lockstep`: it lays out runs in lanes, draws their noise and calls the compiled loop."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mv_bandit_gym.checks import MAX_REWARD
from mv_bandit_gym.engine.compiling import Kernel, kernel_for
from mv_bandit_gym.engine.lockstep import LANES, LEDGER, RUN, Tables, World, template
from mv_bandit_gym.engine.native import array_at
from mv_bandit_gym.engine.noise import Rngs, filler
from mv_bandit_gym.engine.records import STATISTICS, addresses, layout, words
from mv_bandit_gym.engine.rules import Rule
from mv_bandit_gym.problem.base import Arms
from mv_bandit_gym.problem.problem import Problem
from mv_bandit_gym.problem.streams import NOISE_BLOCK

_SLOTS = {name: slot for slot, (name, _, _) in enumerate(RUN)}
_PULLS, _PENDING = (slot for slot, (name, _, _) in enumerate(STATISTICS) if name in ("pulls", "pending"))


class Start(NamedTuple):
    """An agent as it is when its run begins, but for its generator."""

    rule: Rule
    arms: np.ndarray
    memory: np.ndarray
    rewards: int
    last: int
    untried: int
    pending: int


class Group(NamedTuple):
    """Up to `LANES` runs that the same code can play. Each field has an entry for each run."""

    agent_states: np.ndarray  # the four words of each agent's generator
    starts: Sequence[Start]
    arms: Sequence[Arms]
    seeds: Sequence[int]
    rngs: Rngs | None  # the environments' generators, if the arms were drawn from them

    def only(self, lanes: list[int]) -> "Group":
        parts: Any = [part and [part[lane] for lane in lanes] for part in self[1:]]
        return Group(self.agent_states[lanes], *parts)


def kind_of(start: Start, arms: Arms) -> tuple[Any, ...]:
    """Runs can be in one group if this is the same for them."""
    return start.rule, values_of(start.rule), start.rewards, arms.pay, *(column.dtype for column in arms.table)


def values_of(rule: Rule) -> tuple[Any, ...]:
    return tuple((np.shape(value), np.asarray(value).tobytes()) for value in rule.numbers.values())


def lockstep_kernel(rule: Rule, arms: Arms) -> Kernel:
    pay, source_type = _paying(arms.pay, tuple(column.dtype for column in arms.table))
    return kernel_for(rule, template, LANES, pay=pay, source_type=source_type)


@lru_cache(64)
def _paying(pay: Callable[..., float], dtypes: tuple[np.dtype, ...]) -> tuple[Callable[..., float], np.dtype]:
    """A function that calls `pay` on one lane's table, and the type of the record that says where that table is."""
    numbers = range(len(dtypes))
    table = "".join(f"array_at(source.address{n}, source.length{n}, dtype{n}), " for n in numbers)
    space = {"pay": pay, "array_at": array_at} | {f"dtype{n}": dtypes[n] for n in numbers}
    exec(f"def paying(source, arm, noise): return pay(({table}), arm, noise)", space)
    names = ["means", "gaps", *(f"{part}{n}" for n in numbers for part in ("address", "length"))]
    return space["paying"], layout(tuple((name, int, 0) for name in names), LANES)  # type: ignore[return-value]


def play(
    group: Group, problem: Problem, checkpoints: np.ndarray, tick: Callable[[int], None]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each run's ledger at each checkpoint, and its pulls of each arm. None if compiled code could not finish."""
    first, lanes = group.starts[0], len(group.starts)
    kernel = lockstep_kernel(first.rule, group.arms[0])
    if kernel.call is None:
        return None
    starts = [first] if all(start is first for start in group.starts) else group.starts
    arms = _in_lanes([words(start.arms) for start in starts])
    memory = _in_lanes([words(start.memory) for start in starts])
    lists = addresses(arms, arms[0].nbytes) + 8 * np.arange(lanes)[:, None]
    spare, runs = lists[0].copy(), _in_lanes([np.zeros(len(RUN), np.int64)])
    runs[:4] = np.resize(group.agent_states.view(np.int64), (LANES, 4)).T  # idle lanes need a sound generator too
    for name in "last", "untried", "pending":
        runs[_SLOTS[name], : lanes if len(starts) > 1 else LANES] = [getattr(start, name) for start in starts]
    sources, _kept_alive = _sources(group.arms, problem.rho)
    batch = min(problem.batch, problem.horizon + 1)
    tables = Tables(
        arms, memory, runs, sources, lists.ctypes.data, spare.ctypes.data, len(arms), lanes, batch, first.rewards
    )

    # A call lasts for a stretch of steps: long enough to be worth it, and so short that Ctrl-C never waits long.
    stretch = NOISE_BLOCK * int(np.clip(2**22 // (NOISE_BLOCK * lanes * len(arms)), 1, 4))
    noise, fill = np.empty((min(stretch, problem.horizon), lanes)), filler(group.arms, group.seeds, group.rngs)
    late = np.empty((batch, LANES), np.int64), np.empty((batch, LANES))
    world = World(noise, *late, checkpoints.copy(), np.empty((len(LEDGER), len(checkpoints), lanes)))
    settings, chosen_before = first.rule.settings(kernel.floats), _times_chosen(arms)
    for start in range(0, problem.horizon, stretch):
        count = min(stretch, problem.horizon - start)
        fill(noise[:count])
        try:
            if not kernel.call(settings, tuple(tables), tuple(world), start, start + count):
                return None
        except Exception:  # the plain loop will raise it again, and can say in which run
            return None
        tick(count * lanes)
    if not (np.abs(world.ledgers[:, -1]) < MAX_REWARD**2).all():  # some arm has paid what is no reward
        return None
    return world.ledgers.transpose(2, 1, 0), (_times_chosen(arms) - chosen_before).T[:lanes]


def _in_lanes(values: list[np.ndarray]) -> np.ndarray:
    """These arrays side by side along a new last axis, or the only one in every lane. It starts on a cache line."""
    size = values[0].size * LANES
    room = np.empty(size + 8, np.int64)
    skip = -room.ctypes.data % 64 // 8
    table = room[skip : skip + size].reshape(*values[0].shape, LANES)
    table[...] = values[0][..., None]
    for lane, each in enumerate(values[1:], 1):
        table[..., lane] = each
    return table


def _times_chosen(arms: np.ndarray) -> np.ndarray:
    return arms[:, _PULLS] + arms[:, _PENDING].view(float).astype(np.int64)


def _sources(lanes: Sequence[Arms], rho: float) -> tuple[np.ndarray, list[Any]]:
    """The lanes' records of the type that `_paying` gives, and the arrays that they point to."""
    arrays, places = [], {}
    for arms in lanes:
        if id(arms) not in places:
            means, gaps, *table = own = list(map(np.ascontiguousarray, (arms.means, arms.gaps(rho), *arms.table)))
            columns = (number for column in table for number in (column.ctypes.data, len(column)))
            places[id(arms)] = [means.ctypes.data, gaps.ctypes.data, *columns]
            arrays.append(own)
    sources = np.zeros((2 + 2 * len(lanes[0].table), LANES), np.int64)
    sources[:, : len(lanes)] = np.transpose([places[id(arms)] for arms in lanes])
    return sources, arrays
