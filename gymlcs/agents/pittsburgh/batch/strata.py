"""A sample as the bit table on which rules of cells evolve."""

from collections.abc import Iterable

import numpy as np

from gymlcs.agents.pittsburgh.batch.columns import Columns
from gymlcs.compiled import Bools, Ints, kernel
from gymlcs.compiled.bits import lowest_one
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.random import Random
from gymlcs.lists.bit_table import BitTable
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

_LEAST_STRATUM = 64
"""Fewer examples would say too little of the whole."""


def generator_from(random: Random) -> np.random.Generator:
    """For draws of whole arrays. It follows from the learner's stream, which files keep."""
    return np.random.default_rng(random.word() % 2**64)


class StratifiedTable(BitTable):
    """Examples are numbered in the order of their classes, so each stratum has the same mix.

    A class is a place in `labels`, which has those that occur.
    """

    width: int
    ordered: Bools
    first_column: Ints
    """Of each attribute. An ordered one has a column for each of its grids."""
    worth: float
    class_start: Ints
    """Where those of each class begin among the `examples`."""

    def __init__(self, columns: Columns, sample: Sample, strata: int, random: Random) -> None:
        rows, labels, counts, self.worth = sample
        self.columns, self.width = [column for some in columns for column in some], len(columns)
        self.labels, classes = np.unique(labels, return_inverse=True)
        self.ordered = np.array([some[0].attribute.ordered for some in columns])
        self.first_column = np.cumsum([0, *map(len, columns)])
        shuffled = generator_from(random).permutation(len(rows))
        self.order = order = shuffled[np.argsort(classes[shuffled], kind="stable")]
        codes = (column.codes(rows)[order] for column in self.columns)
        cells = np.array([column.cells for column in self.columns])
        strata = max(1, min(strata, len(rows) // _LEAST_STRATUM))
        super().__init__(codes, cells, classes[order], counts[order], strata)
        self.leave(np.ones(len(rows), bool))

    def leave(self, chosen: Bools) -> None:
        """For Python: use only these rows of the sample, which must have every class."""
        self.use(np.flatnonzero(chosen[self.order]))
        self.class_start = np.cumsum([0, *np.bincount(self.class_of[self.examples])])

    def draft(self, allowed: Iterable[tuple[int, int]], of_class: int) -> Draft | None:
        """For Python: a rule from columns, each with a bit for each cell that passes.

        None if it has a test that no example passes.
        """
        tests = [self.columns[column].tests(cells) for column, cells in allowed]
        if None in tests:
            return None
        return Draft(tuple(it for some in tests for it in some or ()), int(self.labels[of_class]))

    @kernel
    def any_example(self, of_class: int, random: Random) -> int:
        first = self.class_start[of_class]
        return self.examples[first + random.below(self.class_start[of_class + 1] - first)]

    @kernel
    def any_matched(self, of_class: int, random: Random) -> int:
        """In a table without strata: the next matched example of a class after any, or -1."""
        first = self.class_start[of_class]
        count = self.class_start[of_class + 1] - first
        start = random.below(count)
        for step in range(start, start + count):
            example = self.examples[first + step % count]
            if self.matched[example >> 6] >> (example & 63) & 1:
                return example
        return -1

    @kernel
    def cell_of(self, column: int, example: int) -> int:
        """`MISSING` if it has no value there."""
        place, stratum = divmod(example, self.strata)
        first = stratum * self.sets_per_stratum + self.first_set[column]
        low, high = 0, self.cells[column]
        while low < high:
            middle = (low + high) // 2
            if self.sets[first + middle + 1, place >> 6] >> (place & 63) & 1:
                high = middle
            else:
                low = middle + 1
        return low if low < self.cells[column] else MISSING

    @kernel
    def exclude(self, column: int, excluded: int) -> None:
        """Keep the examples in the cells whose bits are clear. With none set, that is no test."""
        cells = self.cells[column]
        if excluded:
            self.narrow(column, 0, cells, False)
        edges = excluded ^ excluded << 1
        while edges:
            first = lowest_one(edges)
            end = lowest_one(edges ^ 1 << first)
            self.narrow(column, first, end, True)
            edges ^= 1 << first | 1 << end
