"""Rows of inputs in Python, and those that pass tests: as flags, or as the bits of an int."""

import functools
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from gymlcs.compiled import Bools, Floats2D, Ints
from gymlcs.lists.draft import Draft
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, Missing, Symbol, SymbolSet

ColumnTest = Interval | Symbol | SymbolSet | Missing


class Sample(NamedTuple):
    """Labelled rows."""

    rows: Floats2D
    labels: Ints
    counts: Ints
    """How often each example was seen. Every score is weighted by these."""
    worth: float = 1.0
    """Of one sighting, as evidence: below 1 if they come from passes over the same table."""

    def part(self, chosen: Bools) -> "Sample":
        return Sample(self.rows[chosen], self.labels[chosen], self.counts[chosen], self.worth)

    def rarest_first(self) -> list[int]:
        """The labels that occur."""
        weights = np.bincount(self.labels, self.counts)
        return [label for label in np.argsort(weights, kind="stable").tolist() if weights[label]]

    def balanced(self) -> "Sample":
        """With weights that are alike for each class, and add up to Kish's effective size."""
        weights = 1 / np.bincount(self.labels, self.counts)[self.labels]
        scale: Any = np.sum(self.counts * weights) / np.sum(self.counts * weights**2)
        return self._replace(counts=self.counts * weights * scale)

    def default(self) -> Draft[ColumnTest]:
        return Draft((), self.rarest_first()[-1])


def passing(tests: Iterable[ColumnTest], rows: Floats2D, language: Language) -> Bools:
    """Which rows pass all of these tests."""
    passes = np.ones(len(rows), bool)
    for test in tests:
        values = rows[:, language.positions[test.attribute]]
        if isinstance(test, Missing):
            passes &= np.isnan(values) != test.negated
            continue
        if isinstance(test, Interval):
            inside = (test.low <= values) & (values <= test.high)
        else:
            words = [test.value] if isinstance(test, Symbol) else test.values
            inside = np.isin(values, [language.number_of(test.attribute, word) for word in words])
        passes &= (inside != test.negated) & ~np.isnan(values)
    return passes


def as_set(flags: Bools) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class RowSets:
    """For a search that keeps sets of rows as ints. A subclass says which rows pass one test."""

    def __init__(self, count: int, remembered_tests: int | None = None) -> None:
        self.count, self.all = count, (1 << count) - 1
        self.passing = functools.lru_cache(remembered_tests)(self._passing)

    def _passing(self, test: Any) -> int:
        raise NotImplementedError

    def matching(self, tests: Iterable[Hashable], members: int) -> int:
        for test in tests:
            members &= self.passing(test)
        return members

    def flags(self, members: int) -> Bools:
        packed = np.frombuffer(members.to_bytes(self.count // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.count, bitorder="little").view(bool)
