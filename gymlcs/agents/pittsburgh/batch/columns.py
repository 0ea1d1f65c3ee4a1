"""An attribute's values in cells, so that a test is a set of cells; and such a set in words."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats, Floats2D, Ints
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import MISSING
from gymlcs.lists.cuts import ends_between
from gymlcs.lists.rows import ColumnTest
from gymlcs.model.tests import Interval, Missing, Symbol, SymbolSet


def worth_of_a_sighting(rows: Floats2D, counts: Ints) -> float:
    """A stream cannot say whether a repeat is news. It counts for the share of the possible rows
    that have occurred: fully in a small truth table, and hardly at all among real values.
    """
    possible = math.prod(len(np.unique(column)) for column in rows.T)
    repeats = int(counts.sum()) - len(rows)
    return (len(rows) + repeats * min(len(rows) / possible, 1.0)) / (len(rows) + repeats)


MAX_CELLS = 62
"""Of a column whose tests are the bits of one word."""
Spacing = Literal["width", "frequency"]


@dataclass(frozen=True)
class Column:
    """In `allowed`, bit k says whether cell k passes. A missing value fails every test."""

    attribute: Attribute
    position: int
    values: Floats
    """The different values among the examples, in order."""
    cell_of: Ints
    """The cell of each of those."""
    cells: int
    has_gaps: bool

    def codes(self, rows: NDArray[np.float64]) -> Ints:
        """Each row's cell, or `MISSING`. The rows are among those that it was made from."""
        values, order = np.append(self.values, np.nan), np.append(self.cell_of, MISSING)
        changes = np.flatnonzero(np.diff(order, prepend=MISSING - 1))
        return order[changes][np.searchsorted(values[changes], rows[:, self.position], "right") - 1]

    def tests(self, allowed: int) -> list[ColumnTest] | None:
        """None if no example passes."""
        cells = np.array([allowed >> cell & 1 for cell in range(self.cells)], bool)
        passes = cells[self.cell_of]
        if cells.all():
            return []
        if not passes.any():
            return None
        if passes.all():  # only empty cells fail, and so do the gaps
            return [~Missing(self.attribute.name)] if self.has_gaps else []
        return self._intervals(passes) if self.attribute.ordered else self._symbols(passes)

    def _symbols(self, passes: NDArray[np.bool_]) -> list[ColumnTest]:
        """Names the values that pass or those that fail, whichever are fewer."""
        negated = bool(passes.mean() > 0.5)
        words = tuple(map(self.attribute.word, self.values[passes != negated]))
        if len(words) == 1:
            return [Symbol(self.attribute.name, words[0], negated=negated)]
        return [SymbolSet(self.attribute.name, words, negated=negated)]

    def _intervals(self, passes: NDArray[np.bool_]) -> list[ColumnTest]:
        """One interval from the first value that passes to the last, less the holes in it."""
        edges = np.flatnonzero(np.diff(passes, prepend=False, append=False)).tolist()
        holes = zip(edges[1:-1:2], edges[2::2], strict=True)
        unbounded = (edges[0], edges[-1]) == (0, len(passes))
        outer = [] if unbounded else [self._interval(edges[0], edges[-1])]
        return [*outer, *(~self._interval(*hole) for hole in holes)]

    def _interval(self, first: int, end: int) -> Interval:
        low = self._ends_before(first)[1] if first else -math.inf
        high = self._ends_before(end)[0] if end < len(self.values) else math.inf
        return Interval(self.attribute.name, low=low, high=high)

    def _ends_before(self, place: int) -> tuple[float, float]:
        lower, upper = self.values[place - 1 : place + 1].tolist()
        return ends_between(lower, upper, self.attribute.integer)


Columns = list[list[Column]]
"""Those of each attribute."""


def columns_of(
    attribute: Attribute, position: int, rows: Any, grids: tuple[int, ...], spacing: Spacing
) -> list[Column]:
    """One for a symbol. For an ordered value, one for each of these numbers of cells."""
    given = rows[:, position]
    values, counts = np.unique(given[~np.isnan(given)], return_counts=True)
    if not attribute.ordered:
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        cells = [np.minimum(ranks, MAX_CELLS - 1)]  # the rarest values share the last cell
    elif spacing == "width":
        cells = [of_equal_width(values, grid) for grid in grids]
    else:
        cells = [of_equal_frequency(counts, grid) for grid in grids]
    gaps = bool(np.isnan(given).any())
    return [
        Column(attribute, position, values, it, int(it.max(initial=0)) + 1, gaps) for it in cells
    ]


def of_equal_width(values: Floats, cells: int) -> Ints:
    """The cell of each value. Some cells may be empty."""
    if len(values) < 2:
        return np.zeros(len(values), np.int64)
    shares = np.arange(1, cells) / cells
    return np.searchsorted(values[0] * (1 - shares) + values[-1] * shares, values, "right")


def of_equal_frequency(counts: Ints, cells: int) -> Ints:
    """The cell of each value, given how often each occurs. No cell is empty."""
    if len(counts) <= cells:
        return np.arange(len(counts))
    middles = (np.cumsum(counts) - counts / 2) / counts.sum()
    return np.unique(np.floor(middles * cells), return_inverse=True)[1]
