"""One decision of one run. Python runs these functions as they stand, and numba compiles them.

`rule` is what `rules.callers` returns. A choice is an arm's place in `now.arms`, or one of the negative codes below.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from mv_bandit_gym.engine.draws import Draw
from mv_bandit_gym.engine.records import Arm
from mv_bandit_gym.engine.rules import Round

UNDECIDED = -1
NO_SUCH_ARM = -2  # `choose` returned something else than the place of an arm
NOT_A_NUMBER = -3  # less the index of the arm whose score is NaN


class Contest(NamedTuple):
    winner: int
    top: float
    ties: int  # how many arms have the top score


def decide(rule: Any, now: Round, spare: list[Arm], untried: int, pending: int) -> int:
    """The arm to play. The rule sees only the arms that have paid, which are listed in `spare` if some have not."""
    arms = now.arms
    if untried:
        owed = owed_arm(arms, now.draw, pending)
        if owed != UNDECIDED:
            return owed
        count, last = 0, -1
        for arm in arms:
            if arm.pulls:
                spare[count] = arm
                last = count if arm.index == now.last else last
                count += 1
        now = Round(spare[:count], now.memory, now.draw, now.settings, now.t, last)

    choice = place_of(rule.choose(now, None, None), len(now.arms))
    if choice == UNDECIDED:
        choice = highest(rule, now)
    return now.arms[choice].index if choice >= 0 else choice


def owed_arm(arms: Sequence[Arm], draw: Draw, pending: float) -> int:
    """A random arm with no result yet, of those that have no more than their share of the pending choices."""
    share = pending / len(arms)
    for arm in arms:
        if arm.pulls == 0 and arm.pending <= share:
            while True:  # there is at least one, and trying arms at random finds one sooner than listing them all
                candidate = arms[draw.integer(len(arms))]
                if candidate.pulls == 0 and candidate.pending <= share:
                    return candidate.index
    return UNDECIDED


def place_of(chosen: Any, count: int) -> int:
    """What `choose` returned, as a choice."""
    if chosen is None:
        return UNDECIDED
    place = chosen * 1.0
    return int(place) if 0 <= place < count and place == int(place) else NO_SUCH_ARM


def highest(rule: Any, now: Round) -> int:
    """The arm with the highest score."""
    if not rule.has_score:
        return NO_SUCH_ARM
    contest = Contest(0, -math.inf, 0)
    for place in range(len(now.arms)):
        arm = now.arms[place]
        arm._score = rule.score(now, arm, None)
        contest = enter(contest, place, arm._score)
    return settle(contest, now.arms, now.draw)


def enter(contest: Contest, place: int, score: float) -> Contest:
    """The contest once one more arm has entered it. A NaN takes the lead and keeps it, so that it is noticed."""
    leads = (score > contest.top) | (score != score)
    ties = contest.ties + (score == contest.top)
    return Contest(place if leads else contest.winner, score if leads else contest.top, 1 if leads else ties)


def settle(contest: Contest, arms: Sequence[Arm], draw: Draw) -> int:
    """The winner, drawn at random if several arms tie."""
    if contest.top != contest.top:
        return NOT_A_NUMBER - arms[contest.winner].index
    place = contest.winner
    if contest.ties > 1:
        place, skip = -1, draw.integer(contest.ties)
        while skip >= 0:
            place += 1
            skip -= arms[place]._score == contest.top
    return place
