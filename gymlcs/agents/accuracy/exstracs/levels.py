"""The training table, with its values as levels, and tests of those."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import (
    Bools,
    Floats,
    Floats2D,
    Ints,
    array_field,
    kernel,
)
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import MISSING
from gymlcs.lists.bit_table import BitTable
from gymlcs.lists.cuts import ends_between

MOST_LEVELS = 256
NO_TEST = 0
_MOST_BITS = 2**30
"""Each level takes a bit for each example, so a huge table's ordered values get fewer levels."""

Levels2D = Annotated[NDArray[np.int16], array_field(np.int16, 2)]


@kernel
def new_test(attribute: int, low: int, high: int) -> int:
    """A test is one word. It holds if the attribute's level is from `low` to `high`."""
    return (attribute + 1) << 32 | low << 16 | high


@kernel
def attribute_of(test: int) -> int:
    return (test >> 32) - 1


@kernel
def ends_of(test: int) -> tuple[int, int]:
    return test >> 16 & 0xFFFF, test & 0xFFFF


class LevelTable(BitTable):
    """Each attribute's values are numbered from 0 as *levels*, of which it has at most 256."""

    size: int
    width: int
    shares: Floats
    """Of the examples, for each class."""
    ordered: Bools
    levels: Levels2D
    """By attribute and example; `MISSING` passes no test."""
    top: Ints
    """Each attribute's highest level."""

    def __init__(
        self, attributes: Sequence[Attribute], rows: Floats2D, labels: Ints, by_rank: bool
    ) -> None:
        self.size, self.width = rows.shape
        self.attributes, self.shares = attributes, np.bincount(labels) / len(labels)
        self.ordered = np.array([attribute.ordered for attribute in attributes])
        self.levels = np.full((self.width, self.size), MISSING, np.int16)
        most, self._spans = min(max(_MOST_BITS // rows.size, 32), MOST_LEVELS), []
        for attribute, column, levels in zip(attributes, rows.T, self.levels, strict=True):
            known = ~np.isnan(column)
            levels[known], *span = _levelled(attribute, column[known], most, by_rank)
            self._spans.append(span)
        self.top = np.array([len(lowest) - 1 for lowest, _ in self._spans], np.int64)
        columns = (levels.astype(np.int64) for levels in self.levels)
        super().__init__(columns, self.top + 1, labels, np.ones(self.size, np.int64))
        self.use(np.arange(self.size))

    def in_real_units(self, test: int) -> tuple[float, float]:
        """The least and the greatest value that pass. An interval has round ends."""
        position, (low, high) = attribute_of(test), ends_of(test)
        attribute, (lowest, highest) = self.attributes[position], self._spans[position]
        if not attribute.ordered:
            return lowest[low], highest[high]

        def ends_before(level: int) -> tuple[float, float]:
            return ends_between(highest.item(level - 1), lowest.item(level), attribute.integer)

        start = ends_before(low)[1] if low else -math.inf
        return start, ends_before(high + 1)[0] if high < self.top[position] else math.inf

    @kernel
    def match_block(self, tests: Ints, block: int) -> int:
        """A bit for each of 64 examples, set if it passes all the tests."""
        bits = self.open[block]
        for place in range(len(tests)):
            if tests[place] == NO_TEST:
                break
            first, (low, high) = self.first_set[attribute_of(tests[place])], ends_of(tests[place])
            bits &= self.sets[first + low, block] ^ self.sets[first + high + 1, block]
        return bits

    @kernel
    def match(self, tests: Ints) -> None:
        """Fill `matched` with all the examples that pass the tests."""
        self.open_all()
        for place in range(len(tests)):
            if tests[place] != NO_TEST:
                low, high = ends_of(tests[place])
                self.narrow(attribute_of(tests[place]), low, high + 1, False)

    @kernel
    def count(self, tests: Ints, label: int) -> tuple[int, int]:
        """How many examples pass the tests, and how many of those have this label."""
        self.match(tests)
        return self.weight(self.classes), self.weight(label)


def _levelled(
    attribute: Attribute, values: Floats, most: int, by_rank: bool
) -> tuple[Ints, Floats, Floats]:
    """The level of each value, and the lowest and highest value of each level."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if not attribute.ordered and len(distinct):
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        level_of = np.full(len(distinct), MISSING)
        level_of[commonest] = np.arange(len(commonest))
        return level_of[places], distinct[commonest], distinct[commonest]
    if len(distinct) < 2:
        return places, np.array([-np.inf]), np.array([np.inf])
    if by_rank:
        count = min(len(distinct), most)
        starts = np.arange(1, count) * len(distinct) // count
    else:
        shares = np.arange(1, most) / most
        edges = distinct[0] * (1 - shares) + distinct[-1] * shares
        starts = np.sort(distinct.searchsorted(edges).clip(1, len(distinct) - 1))
    lowest, highest = np.append(-np.inf, distinct[starts]), np.append(distinct[starts - 1], np.inf)
    return starts.searchsorted(places, "right"), lowest, highest
