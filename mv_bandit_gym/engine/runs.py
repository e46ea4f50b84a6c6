"""The Python side of `lockstep`: it lays out runs in lanes, draws their noise and calls the compiled loop."""

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mv_bandit_gym.checks import MAX_REWARD
from mv_bandit_gym.engine.compiling import Kernel, kernel_for
from mv_bandit_gym.engine.lockstep import LANES, RUN, Tables, World, template
from mv_bandit_gym.engine.native import array_at
from mv_bandit_gym.engine.noise import Rngs, filler
from mv_bandit_gym.engine.records import STATISTICS, addresses, layout, slot_of, words
from mv_bandit_gym.engine.rules import Rule
from mv_bandit_gym.problem.base import Arms
from mv_bandit_gym.problem.problem import Problem
from mv_bandit_gym.problem.regret import METRICS
from mv_bandit_gym.problem.streams import NOISE_BLOCK

Value = TypeVar("Value")

_STRETCH = 4 * NOISE_BLOCK  # the steps whose noise is drawn at a time
_PULLS, _PENDING = slot_of("pulls", STATISTICS), slot_of("pending", STATISTICS)


class Start(NamedTuple):
    """An agent as it is when its run begins, but for its generator. It has no pending choices."""

    rule: Rule
    arms: np.ndarray
    memory: np.ndarray
    rewards: int
    last: int
    untried: int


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
    numbers = range(2, 2 + len(dtypes))  # the means and the gaps come first
    table = "".join(f"array_at(source.address{n}, source.length{n}, dtype{n}), " for n in numbers)
    space = {"pay": pay, "array_at": array_at} | {f"dtype{n}": dtypes[n - 2] for n in numbers}
    exec(f"def paying(source, arm, noise): return pay(({table}), arm, noise)", space)
    names = ["means", "length0", "gaps", "length1", *(f"{part}{n}" for n in numbers for part in ("address", "length"))]
    return space["paying"], layout(tuple((name, int, 0) for name in names), LANES)  # type: ignore[return-value]


def play(
    group: Group, problem: Problem, checkpoints: np.ndarray, tick: Callable[[int], None]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each run's regrets by metric and checkpoint, and its pulls by arm. None if compiled code could not finish."""
    kernel = lockstep_kernel(group.starts[0].rule, group.arms[0])
    if kernel.call is None:
        return None
    lanes, batch = len(group.seeds), min(problem.batch, problem.horizon + 1)
    tables, _kept_alive = _tables(group, problem.rho, batch)
    late = np.empty((batch, LANES), np.int64), np.empty((batch, LANES))
    noise, fill = np.empty((min(_STRETCH, problem.horizon), lanes)), filler(group.arms, group.seeds, group.rngs)
    curves = np.empty((len(METRICS), len(checkpoints), lanes))
    settings, chosen_before = group.starts[0].rule.settings(kernel.floats), _times_chosen(tables.arms)

    # The calls start short and grow for as long as they are quick, so that Ctrl-C never waits long for a slow rule.
    done, stride = 0, 1 + 2**17 // (lanes * tables.n_arms)
    longest = min(_STRETCH, 128 * stride)  # the opening is quick however many arms there are, and the rest is not
    while done < problem.horizon:
        if done % _STRETCH == 0:
            fill(noise[: problem.horizon - done])
        own_noise = noise[done % _STRETCH :][: min(stride, problem.horizon - done)]
        world, began = World(own_noise, *late, checkpoints, curves, problem.rho), time.monotonic()
        try:
            if not kernel.call(settings, tuple(tables), tuple(world), done, done + len(own_noise)):
                return None
        except Exception:  # the plain loop will raise it again, and can say in which run
            return None
        stride = min(2 * stride, longest) if time.monotonic() - began < 0.02 else max(stride // 2, 1)
        done += len(own_noise)
        tick(len(own_noise) * lanes)
    if not np.abs(curves[:, -1]).max() < MAX_REWARD**2:  # some arm has paid what is no reward
        return None
    return curves.transpose(2, 0, 1), (_times_chosen(tables.arms) - chosen_before).T[:lanes]


def _tables(group: Group, rho: float, batch: int) -> tuple[Tables, list[Any]]:
    """The lanes' records at the start, and the arrays that they hold only the addresses of."""
    lanes, starts, sets = len(group.seeds), _distinct(group.starts), _distinct(group.arms)
    arms, memory = _in_lanes([words(each.arms) for each in starts]), _in_lanes([words(each.memory) for each in starts])
    lists = addresses(arms, arms[0].nbytes) + 8 * np.arange(lanes)[:, None]
    spare = lists[0].copy()

    columns = [list(map(np.ascontiguousarray, (each.means, each.gaps(rho), *each.table))) for each in sets]
    sources = _in_lanes([np.array([(array.ctypes.data, len(array)) for array in own]).ravel() for own in columns])

    runs = _in_lanes([np.zeros(len(RUN), np.int64)])
    runs[:4, :lanes] = group.agent_states.view(np.int64).T
    for name in "last", "untried":
        runs[slot_of(name, RUN), :lanes] = [getattr(each, name) for each in starts]
    bests = [(each, own[1].argmin()) for each, own in zip(sets, columns, strict=True)]
    runs.view(float)[slot_of("best_mean", RUN), :lanes] = [each.means[best] for each, best in bests]
    runs.view(float)[slot_of("best_variance", RUN), :lanes] = [each.variances[best] for each, best in bests]
    places = lists.ctypes.data, spare.ctypes.data
    tables = Tables(arms, memory, runs, sources, *places, len(arms), lanes, batch, starts[0].rewards)
    return tables, [lists, spare, columns]


def _distinct(values: Sequence[Value]) -> Sequence[Value]:
    """Just the first, if all are the same object."""
    return values[:1] if len(set(map(id, values))) == 1 else values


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
