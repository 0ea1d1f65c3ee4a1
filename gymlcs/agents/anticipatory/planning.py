"""Looking ahead with the model. A situation here is a tuple of the binned input's codes."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.learner import ENDS, GAIN, UNKNOWN, AnticipatoryLearner
from gymlcs.encoding.layout import MISSING
from gymlcs.model import language
from gymlcs.model.constraints import constraints_of

MAX_SITUATIONS = 100_000
MAX_CODES = 10_000_000
"""A search stops at either: so many situations, or so many attributes in all of them."""

Situation = tuple[int, ...]


def successors(
    learner: AnticipatoryLearner, situation: Situation
) -> Iterator[tuple[int, Situation, int]]:
    """Each action that a reliable rule speaks for, with its likeliest outcome and signals."""
    outcomes = np.empty((learner.actions, len(situation)), np.int64)
    signals = np.empty(learner.actions, np.int64)
    learner.anticipate(np.array(situation, np.int64), outcomes, signals)
    for action in np.flatnonzero(signals != UNKNOWN).tolist():
        yield action, tuple(outcomes[action].tolist()), int(signals[action])


def forbidden_in(learner: AnticipatoryLearner, situation: Situation, row: Any = None) -> set[int]:
    """The actions that a constraint might forbid anywhere in the bins; or at `row`, if known."""
    terms, bins = learner.task.language, learner.bins
    if not (constraints := constraints_of(terms)):
        return set()
    ends = np.full((2, len(situation)), math.nan if row is None else row)
    if row is None:
        known = {at: bins.layout.low[at] + c for at, c in enumerate(situation) if c != MISSING}
        for at, span in bins.real({at: (value, value) for at, value in known.items()}).items():
            ends[:, at] = np.clip(span, terms.attributes[at].low, terms.attributes[at].high)
    least, most = (language.Situation(terms, terms.named(end)) for end in ends.tolist())
    limits = (it.limits(terms.actions) for it in constraints if it.may_apply(least, most))
    return {action for limit in limits for action in np.flatnonzero(~limit.legal).tolist()}


def search_limit(start: Situation) -> int:
    return min(MAX_SITUATIONS, MAX_CODES // len(start))


def gave_up(limit: int) -> RuntimeError:
    """What lies past the limit is unknown, so neither None nor a worse end would be true."""
    return RuntimeError(
        f"plan gave up at its limit of {limit:,} situations: give a nearer goal, or use predict"
    )


def shortest_path(
    learner: AnticipatoryLearner,
    row: Any,
    start: Situation,
    goal: Situation | None,
    masked: set[int],
) -> list[int] | None:
    """Breadth first, to the goal. Without one: to a rewarded end, or else to any end.

    `row` is the observation whose bins are `start`, and `masked` are the actions illegal there.
    """
    if start == goal:
        return []
    arrivals: dict[Situation, tuple[Situation, int]] = {start: (start, UNKNOWN)}

    def path_through(situation: Situation, action: int) -> list[int]:
        path = [action]
        while situation != start:
            situation, action = arrivals[situation]
            path.append(action)
        return path[::-1]

    frontier, to_any_end = deque([start]), None
    limit, is_whole = search_limit(start), True
    while frontier:
        situation = frontier.popleft()
        forbidden = forbidden_in(learner, situation, row if situation == start else None)
        for action, outcome, signals in successors(learner, situation):
            if action in forbidden or (situation == start and action in masked):
                continue
            if outcome == goal or (goal is None and signals == ENDS | GAIN):
                return path_through(situation, action)
            if signals & ENDS:
                to_any_end = to_any_end or path_through(situation, action)
            elif outcome not in arrivals:
                is_whole = len(arrivals) < limit
                if is_whole:
                    arrivals[outcome] = situation, action
                    frontier.append(outcome)
    if not is_whole:
        raise gave_up(limit)
    return to_any_end if goal is None else None
