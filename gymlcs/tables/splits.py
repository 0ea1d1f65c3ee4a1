"""Finds the test of one column that best parts some rows, by whatever is to be gained."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from gymlcs.encoding.attributes import Attribute
from gymlcs.lists.cuts import ends_between
from gymlcs.lists.rows import ColumnTest
from gymlcs.model.tests import Interval, Missing, Symbol
from gymlcs.tables.answers import Floats, Ints

_CUTS, _SYMBOLS = 16, 64
"""The most that are tried at once in one column."""


class Goal(Protocol):
    """It judges a set of rows by sums, which add up from those of its parts."""

    def sums(self, position: int, groups: Sequence[Ints]) -> Floats:
        """For each group of rows, where the attribute at this position is to be tested."""

    def gains(self, passing: Floats, every: Floats) -> Floats:
        """For each of some tests, given the sums of the rows that pass it, and of all."""


class Split(NamedTuple):
    gain: float
    test: ColumnTest


def best_split(goal: Goal, inputs: Floats, attributes: Sequence[Attribute]) -> Split | None:
    """None if no test has a finite gain."""

    best, closer = None, iter(list[Split]())
    for at, attribute in enumerate(attributes):
        column = _Column(goal, at, attribute, inputs[:, at])
        thresholds = column.thresholds()
        for split in chain(column.other_tests(), islice(thresholds, 1)):
            if split.gain > (best.gain if best else -math.inf):
                best, closer = split, thresholds
    if best and isinstance(best.test, Interval):  # only the best column is worth a closer look
        return max([best, *closer], key=lambda it: it.gain)
    return best


class _Column:
    def __init__(self, goal: Goal, position: int, attribute: Attribute, column: Floats) -> None:
        self.goal, self.position, self.attribute = goal, position, attribute
        self.gaps = np.flatnonzero(np.isnan(column))
        self.order = np.argsort(column)[: len(column) - len(self.gaps)]
        self.values = column[self.order]
        self.cuts = 1 + np.flatnonzero(self.values[:-1] < self.values[1:])

    def sums_between(self, places: Ints) -> Floats:
        """The last is that of the gaps."""
        groups = [self.order[a:b] for a, b in pairwise([0, *places.tolist(), len(self.order)])]
        return self.goal.sums(self.position, [*groups, self.gaps])

    def other_tests(self) -> Iterator[Split]:
        """Whether it is missing, and the best of its symbols."""
        attribute, cuts = self.attribute, self.cuts
        if len(self.gaps):
            sums = self.sums_between(cuts[:0])
            gains = self.goal.gains(sums, sums.sum(axis=0))
            for negated, gain in zip((True, False), gains, strict=True):
                yield Split(gain, Missing(attribute.name, negated=negated))
        if len(cuts) and not attribute.ordered:
            sums = self.sums_between(cuts)
            common = np.argsort(-np.diff([0, *cuts, len(self.order)]), kind="stable")[:_SYMBOLS]
            gains = self.goal.gains(sums[common], sums.sum(axis=0))
            value = self.values[np.append(0, cuts)[common[gains.argmax()]]]
            yield Split(gains.max(), Symbol(attribute.name, attribute.word(value)))

    def thresholds(self) -> Iterator[Split]:
        """The best of a few, and then ever closer around that."""
        cuts = self.cuts
        while len(cuts) and self.attribute.ordered:
            tried = _spread(len(cuts))
            sums = self.sums_between(cuts[tried])
            below = np.cumsum(sums[:-1], axis=0)
            sides = np.concatenate([below[:-1], below[-1] - below[:-1]])
            gains = self.goal.gains(sides, sums.sum(axis=0))
            is_above, best = divmod(int(gains.argmax()), len(tried))
            lower, upper = self.values[cuts[tried[best]] - 1 :][:2].tolist()
            yield Split(gains.max(), _threshold(self.attribute, lower, upper, bool(is_above)))
            if len(tried) == len(cuts):
                break
            ends = [-1, *tried, len(cuts)]
            cuts = cuts[ends[best] + 1 : ends[best + 2]]


def _spread(count: int) -> Ints:
    return np.arange(count) if count <= _CUTS else np.arange(1, _CUTS + 1) * count // (_CUTS + 1)


def _threshold(attribute: Attribute, lower: float, upper: float, is_above: bool) -> Interval:
    """A round number between two neighbouring values."""
    high, low = ends_between(lower, upper, attribute.integer)
    return Interval(attribute.name, low=low) if is_above else Interval(attribute.name, high=high)


def joined(tests: Sequence[ColumnTest]) -> tuple[ColumnTest, ...]:
    """With one test for each column. Any later one narrows an earlier one, or implies it."""
    by_column: dict[str, ColumnTest] = {}
    for test in tests:
        before = by_column.get(test.attribute)
        if isinstance(before, Interval) and isinstance(test, Interval):
            test = replace(test, low=max(before.low, test.low), high=min(before.high, test.high))
        by_column[test.attribute] = test
    return tuple(by_column.values())
