"""What guides the search: expert knowledge from before a run, and attribute tracking within it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.accuracy.exstracs.levels import LevelTable
from gymlcs.compiled import Bools, Floats, Floats2D, Ints, Struct, kernel, vector_kernel
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.random import Random

Array = NDArray[Any]

_UNIT = 255
"""The greatest difference in one attribute. Whole numbers can be summed in vectors."""
_MOST_WORK = 3e10
"""Pairs of examples times attributes."""


def multisurf(table: LevelTable) -> Floats:
    """How much more each attribute differs between near examples of two classes than of one
    (Urbanowicz et al. 2018). The table is in random order, so its start is a fair sample.
    """
    wanted = max(2000, 100 * table.width)  # a wider table hides an interaction better
    size = min(table.size, wanted, int(math.sqrt(_MOST_WORK / table.width)))
    values = np.zeros((table.width, size), np.uint8)
    for attribute, levels in enumerate(table.levels[:, :size]):
        known = levels[levels != MISSING]  # a gap takes the value of some other example
        filled = np.where(levels == MISSING, np.resize(known[::-1], size), levels).astype(int)
        stretch = _UNIT / max(table.top[attribute], 1) if table.ordered[attribute] else 1
        values[attribute] = np.round(filled * stretch)
    scores, distances = np.zeros(table.width), np.zeros(size, np.int32)
    hits, misses = np.zeros((2, size), np.uint8)
    _score(values, table.ordered, table.class_of, distances, hits, misses, scores)
    return scores / (_UNIT * size)


@kernel
def _score(
    values: Array,
    ordered: Bools,
    labels: Ints,
    distances: Array,
    hits: Array,
    misses: Array,
    scores: Floats,
) -> None:
    for target in range(len(distances)):
        for attribute in range(len(values)):
            _add_differences(values[attribute], ordered[attribute], target, distances)
        hit_count, miss_count = _find_neighbours(distances, labels, target, hits, misses)
        for attribute in range(len(values)):
            to_hits, to_misses = _sums(values[attribute], ordered[attribute], target, hits, misses)
            scores[attribute] += to_misses / max(miss_count, 1) - to_hits / max(hit_count, 1)


@vector_kernel
def _add_differences(values: Array, ordered: bool, target: int, distances: Array) -> None:
    """Ordered values differ by their gap, and unequal symbols by `_UNIT`, which has every bit."""
    own, jump = values[target], np.uint8(0 if ordered else _UNIT)
    for other in range(len(values)):
        gap = np.uint8(max(own, values[other]) - min(own, values[other]))
        distances[other] += np.uint8(gap | jump) if gap else gap


@vector_kernel
def _sums(values: Array, ordered: bool, target: int, hits: Array, misses: Array) -> tuple[Any, Any]:
    """Of the same differences, which are written out again since a call would stop the vectors."""
    own, jump = values[target], np.uint8(0 if ordered else _UNIT)
    to_hits = to_misses = np.int32(0)
    for other in range(len(values)):
        gap = np.uint8(max(own, values[other]) - min(own, values[other]))
        difference = np.uint8(gap | jump) if gap else gap
        to_hits = np.int32(to_hits + np.uint8(difference & hits[other]))
        to_misses = np.int32(to_misses + np.uint8(difference & misses[other]))
    return to_hits, to_misses


@vector_kernel
def _find_neighbours(
    distances: Array, labels: Ints, target: int, hits: Array, misses: Array
) -> tuple[int, int]:
    """Mark and count those nearer than the mean less half a deviation, and clear `distances`."""
    total = squares = hit_count = miss_count = 0
    for other in range(len(distances)):
        total += distances[other]
        squares += int(distances[other]) * int(distances[other])
    others, label = max(len(distances) - 1, 1), labels[target]
    mean = total / others
    limit = math.ceil(mean - math.sqrt(max(squares / others - mean * mean, 0.0)) / 2)
    distances[target] = limit
    for other in range(len(distances)):
        near, alike = distances[other] < limit, labels[other] == label
        hit, miss = near & alike, near & (not alike)
        hits[other], misses[other], distances[other] = 0xFF * hit, 0xFF * miss, 0
        hit_count += hit
        miss_count += miss
    return hit_count, miss_count


class Tracking(Struct):
    """For each example, how much each attribute has helped to classify it."""

    scores: Floats2D
    example: int
    """Whose scores are now fed back."""
    least: float
    spread: float

    def __init__(self, table: LevelTable) -> None:
        self.scores = np.zeros((table.size, table.width))

    @kernel
    def draw_example(self, random: Random) -> None:
        self.example = random.below(len(self.scores))
        least, most = math.inf, 0.0
        for attribute in range(self.scores.shape[1]):
            score = self.scores[self.example, attribute]
            least, most = min(least, score), max(most, score)
        self.least, self.spread = least, most - least

    @kernel
    def chance_of(self, attribute: int) -> float:
        """The drawn example's score, rescaled to run from 0 to just under 1."""
        above = self.scores[self.example, attribute] - self.least
        return above / (1.01 * self.spread) if self.spread else 0.5
