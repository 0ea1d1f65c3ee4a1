"""Rules as a search leaves them, and the examples that they match."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gymlcs.compiled import Bools, Floats2D, Ints
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, Missing, Symbol, SymbolSet

ColumnTest = Interval | Symbol | SymbolSet | Missing


class Draft(NamedTuple):
    tests: tuple[ColumnTest, ...]
    label: int


class Sample(NamedTuple):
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

    def default(self) -> Draft:
        return Draft((), self.rarest_first()[-1])


def worth_of_a_sighting(rows: Floats2D, counts: Ints) -> float:
    """A stream cannot say whether a repeat is news. It counts for the share of the possible rows
    that have occurred: fully in a small truth table, and hardly at all among real values.
    """
    possible = math.prod(len(np.unique(column)) for column in rows.T)
    repeats = int(counts.sum()) - len(rows)
    return (len(rows) + repeats * min(len(rows) / possible, 1.0)) / (len(rows) + repeats)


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
