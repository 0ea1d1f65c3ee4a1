"""Looking ahead with sequences, which cross the situations that single actions cannot predict."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.agents.anticipatory.bacs.learner import SEQUENCE, BACSLearner
from gymlcs.agents.anticipatory.learner import ENDS, GAIN
from gymlcs.agents.anticipatory.planning import MAX_CODES, MAX_SITUATIONS, Situation, forbidden_in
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
    learner: BACSLearner, row: Any, start: Situation, goal: Situation | None
) -> list[int] | None:
    """As `shortest_path`, by Dijkstra's method: a move costs as many steps as it has actions."""
    forbidden_anywhere = forbidden_in(learner, (MISSING,) * len(start))
    frontier: list[tuple[int, list[int], Situation, int]] = [(0, [], start, 0)]
    visited, to_any_end = set[Situation](), None
    limit = min(MAX_SITUATIONS, MAX_CODES // len(start))
    while frontier:
        _, path, situation, signals = heapq.heappop(frontier)
        if situation == goal or (goal is None and signals == ENDS | GAIN):
            return path
        if signals & ENDS:
            to_any_end = to_any_end or path
        elif situation not in visited and len(visited) + len(frontier) < limit:
            visited.add(situation)
            forbidden = forbidden_in(learner, situation, None if path else row)
            for actions, outcome, signals in moves(learner, situation):
                if actions[0] not in forbidden and forbidden_anywhere.isdisjoint(actions[1:]):
                    longer = path + actions
                    heapq.heappush(frontier, (len(longer), longer, outcome, signals))
    return to_any_end if goal is None else None
