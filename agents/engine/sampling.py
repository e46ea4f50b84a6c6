"""Thompson sampling that skips the draws which cannot change the choice. The law of the choice is exact.

Drawing for every arm in every round is most of the cost, and nearly all of those draws lose. So:

1. `game.bar` is a score that the winner seldom falls below, set from the winners of the last window of rounds.
2. An arm's score is a function of a point (x, y) of two standard normals (see `draws`). Each arm gets a fence: a
   straight line, `arm.distance` from the origin, inside which its score is under the bar.
3. A point beyond the fence is rare and has a known rate. So instead of testing for one in each round, we draw the
   waiting time until one is `due`, and until then the arm sleeps. An arm too near the bar for a fence stays awake.
4. A round draws for the arms that are awake or due. If one of them passes the bar, it has beaten every sleeper.
   If none does, the sleepers draw too, given that their points are inside their fences.

Waiting times are memoryless, so the bar and the fences may be changed at any time on the strength of past rounds.
They affect the speed only.

**The fence.** A score with a normal and a gamma is a concave function of x plus one of y, so it lies under its
tangent plane, and the fence is where that plane meets the bar. A score with a beta is convex in the beta, whose own
contours are straight lines, so over a square it is highest at a corner. It gets four fences, in a square.

**Beyond a fence** at distance c, the normal density along the fence's direction is at most φ(z)·z/c. That has the
mass φ(c)/c and is sampled as √(c² + 2·Exp). A point is due at that rate, times the number of fences, and over 0.95
for each gamma. It is kept with the ratio of the true density to the proposed one; if not, the point is inside.
"""

import math
from collections.abc import Callable

import numpy as np

from mv_bandit_gym.agents.engine.choosing import NOBODY, Generator, any_of, enter
from mv_bandit_gym.agents.engine.draws import LEAST_ACCEPTANCE, PROBE, TAIL, USUAL, Direct, Point
from mv_bandit_gym.agents.engine.state import Arm, ArmTable, Game
from mv_bandit_gym.jit import inlined

Score = Callable[..., float]

# Which draws a score makes, as bits: 1 uses x, 2 makes a gamma of y, and 4 makes a gamma of x too.
NORMAL, GAMMA, BETA = 1, 2, 7

_LONGEST_WINDOW = 256
_HIGHEST_RATE = 0.5  # an arm that would be due more often is cheaper awake
_FARTHEST = 5.0
_STEP = 0.25
_NEVER = 2**62


def sample_directly(arms: ArmTable, game: Game, rng: Generator, score: Score) -> int:
    """The arm with the highest `score(arm, rho, draw)`, with new draws for each arm. This is the definition."""
    contest, draw = NOBODY, Direct(rng)
    for index in range(len(arms)):
        contest = enter(contest, index, score(arms[index], game.rho, draw), rng)
    return contest[0]


@inlined
def sample(arms: ArmTable, game: Game, rng: Generator, score: Score) -> int:
    """An arm with the same law as `sample_directly` gives it. `game.setting` says which draws the score makes."""
    game.clock += 1
    clock, draws, contest = game.clock, int(game.setting), NOBODY

    if clock > game.until or game.next_due == 0:
        _plan(arms, game, rng, score, draws)

    for place in range(game.awake):
        index = arms[place].awake
        contest = enter(contest, index, _inside(arms[index], game, rng, score, draws, False), rng)

    if clock >= game.next_due:
        next_due = _NEVER
        for index in range(len(arms)):
            arm = arms[index]
            if arm.due == clock:
                value = _beyond(arm, game, rng, score, draws, contest[1])
                if not math.isnan(value):
                    contest, arm.drawn = enter(contest, index, value, rng), clock
                arm.due += 1 + _wait(arm, rng)
            next_due = min(next_due, arm.due if arm.due else _NEVER)
        game.next_due = next_due

    if contest[1] <= game.bar:
        for index in range(len(arms)):
            if arms[index].due > 0 and arms[index].drawn != clock:
                contest = enter(contest, index, _inside(arms[index], game, rng, score, draws, True), rng)
    game.lowest = min(game.lowest, contest[1])
    return contest[0]


@inlined
def _plan(arms: ArmTable, game: Game, rng: Generator, score: Score, draws: int) -> None:
    """Fence every arm if a window has ended, or else the sleepers that a reward has moved. List who is awake."""
    renew, awake = game.clock > game.until, 0
    if renew:
        _move_bar(game)
    for index in range(len(arms)):
        arm = arms[index]
        if renew or (arm.due == 0 and arm.hazard > 0):
            _set_fence(arm, game, rng, score, draws)
            arm.due = game.clock + _wait(arm, rng) if arm.hazard > 0 else 0
        arms[awake].awake = index
        awake += arm.due == 0
    game.awake, game.next_due = awake, game.clock


@inlined
def _move_bar(game: Game) -> None:
    """Start a window. The margin allows for winners that drift down, as they do where the draws are narrow."""
    if game.until == 0:
        game.bar = -np.inf
    else:
        game.margin = max(game.margin * 0.5, game.bar - game.lowest)
        game.bar = game.lowest - game.margin
    game.lowest, game.until = np.inf, game.clock + min(32 + game.clock // 8, _LONGEST_WINDOW)


@inlined
def _set_fence(arm: Arm, game: Game, rng: Generator, score: Score, draws: int) -> None:
    """Set the fence's direction (`cos`, `sin`) and `distance`, and the `hazard` of being due: 0 to stay awake."""
    rho = game.rho
    # The plane is taken at the foot of the last fence, so it improves each time. Any plane is a true bound.
    foot = 0.0 if draws == BETA else arm.distance
    x, y = foot * arm.cos, foot * arm.sin
    centre = score(arm, rho, Point(x, y, PROBE, rng))
    left = score(arm, rho, Point(x - _STEP, y, PROBE, rng))
    right = score(arm, rho, Point(x + _STEP, y, PROBE, rng))
    down = score(arm, rho, Point(x, y - _STEP, PROBE, rng))
    up = score(arm, rho, Point(x, y + _STEP, PROBE, rng))
    slope_x, slope_y = (right - left) / (2 * _STEP), (up - down) / (2 * _STEP)
    slope = arm.slope = math.sqrt(slope_x * slope_x + slope_y * slope_y)
    arm.cos, arm.sin = (slope_x / slope, slope_y / slope) if slope > 0 else (1.0, 0.0) if draws & NORMAL else (0.0, 1.0)

    if draws == BETA:
        distance = min(arm.distance + _STEP, _FARTHEST)
        while distance > 1 and not _square_fits(arm, game, rng, score, distance):
            distance -= _STEP
    else:
        # Slopes from differences are not quite the tangent's. For a concave function, this lift makes up for it.
        lift = 2 * centre - (left + right + down + up) / 2 + 1e-14 * abs(centre)
        room = game.bar - (centre + lift - slope_x * x - slope_y * y)
        distance = min(room / slope, _FARTHEST) if room > 0 else 0.0

    rate = math.exp(-distance * distance / 2) / (math.sqrt(2 * math.pi) * distance)
    rate *= 4 / LEAST_ACCEPTANCE**2 if draws == BETA else 1 / LEAST_ACCEPTANCE if draws & GAMMA else 1.0
    arm.distance, arm.hazard = distance, -math.log1p(-rate) if rate < _HIGHEST_RATE else 0.0


@inlined
def _square_fits(arm: Arm, game: Game, rng: Generator, score: Score, distance: float) -> bool:
    x, y = distance * (arm.cos - arm.sin), distance * (arm.sin + arm.cos)
    for _ in range(4):
        if not score(arm, game.rho, Point(x, y, PROBE, rng)) <= game.bar:
            return False
        x, y = -y, x
    return True


@inlined
def _wait(arm: Arm, rng: Generator) -> int:
    """The rounds that pass before the arm is next due."""
    return int(rng.standard_exponential() / arm.hazard)


@inlined
def _inside(arm: Arm, game: Game, rng: Generator, score: Score, draws: int, fenced: bool) -> float:
    """A draw of the arm's score: given that its point is inside the fence if `fenced`, or else a free one."""
    while True:
        x = rng.standard_normal() if draws & NORMAL else 0.0
        y = rng.standard_normal() if draws & GAMMA else 0.0
        if fenced:
            along, across = x * arm.cos + y * arm.sin, y * arm.cos - x * arm.sin
            if (max(abs(along), abs(across)) if draws == BETA else along) > arm.distance:
                continue
        value = score(arm, game.rho, Point(x, y, USUAL, rng))
        if not math.isnan(value):
            return value


@inlined
def _beyond(arm: Arm, game: Game, rng: Generator, score: Score, draws: int, best: float) -> float:
    """The score of an arm that is due, or NaN if the proposal is not kept, so that its point is inside after all."""
    along = math.sqrt(arm.distance * arm.distance + 2 * rng.standard_exponential())
    if draws != BETA and game.bar + arm.slope * (along - arm.distance) < best:
        return -np.inf  # even the plane loses, so it does not matter whether the proposal is kept
    across = rng.standard_normal() if draws & NORMAL and draws & GAMMA else 0.0
    ways = 2 if draws == BETA and abs(across) > arm.distance else 1  # a corner lies beyond two fences
    if rng.random() * along * ways > arm.distance:
        return math.nan
    x, y = along * arm.cos - across * arm.sin, along * arm.sin + across * arm.cos
    for _ in range(any_of(4, rng) if draws == BETA else 0):
        x, y = -y, x
    return score(arm, game.rho, Point(x, y, TAIL, rng))
