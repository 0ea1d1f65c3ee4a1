"""Looking ahead with sequences, which cross the situations that single actions cannot predict."""

import heapq
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.agents.anticipatory.bacs.learner import SEQUENCE, BACSLearner
from gymlcs.agents.anticipatory.learner import ENDS, GAIN
from gymlcs.agents.anticipatory.planning import Situation, forbidden_in, gave_up, search_limit
from gymlcs.encoding.layout import MISSING
from gymlcs.population.population import NOWHERE


def moves(learner: BACSLearner, situation: Situation) -> Iterator[tuple[list[int], Situation, int]]:
    """Each sequence that a reliable rule speaks for, with its likeliest outcome and signals."""
    matches, effects = learner.elsewhere, learner.effects
    learner.imagine(np.array(situation, np.int64))
    learner.population.match(learner.before, matches)
    offered = learner.population.consequent[matches.slots[: matches.size], SEQUENCE]
    for sequence in np.unique(offered).tolist():
        slot = learner.most_reliable(matches, sequence - 1)  # as an action's index is one less
        if slot != NOWHERE and not learner.is_a_guess(slot):
            outcome = effects.likeliest(slot)
            effects.apply(slot, outcome, learner.before, learner.after)
            actions = sequences.unpacked(sequence, learner.base)
            yield actions, tuple(learner.after.codes.tolist()), effects.signals(slot, outcome)


def cheapest_path(
    learner: BACSLearner, row: Any, start: Situation, goal: Situation | None, masked: set[int]
) -> list[int] | None:
    """As `shortest_path`, by Dijkstra's method: a move costs as many steps as it has actions."""
    forbidden_anywhere = forbidden_in(learner, (MISSING,) * len(start))
    frontier: list[tuple[int, list[int], Situation, int]] = [(0, [], start, 0)]
    visited, to_any_end = set[Situation](), None
    limit, sure_up_to = search_limit(start), math.inf
    while frontier:
        _, path, situation, signals = heapq.heappop(frontier)
        if len(path) > sure_up_to:
            break
        if situation == goal or (goal is None and signals == ENDS | GAIN):
            return path
        if signals & ENDS:
            to_any_end = to_any_end or path
        elif situation not in visited:
            if len(visited) + len(frontier) >= limit:
                sure_up_to = min(sure_up_to, len(path) + 1)  # a longer plan might be beaten here
                continue
            visited.add(situation)
            forbidden = forbidden_in(learner, situation, None if path else row)
            forbidden |= set() if path else masked
            for actions, outcome, signals in moves(learner, situation):
                if actions[0] not in forbidden and forbidden_anywhere.isdisjoint(actions[1:]):
                    longer = path + actions
                    heapq.heappush(frontier, (len(longer), longer, outcome, signals))
    if sure_up_to < math.inf:
        raise gave_up(limit)
    return to_any_end if goal is None else None
