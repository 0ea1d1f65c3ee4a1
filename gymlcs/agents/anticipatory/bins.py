"""A model anticipates symbols, so each ordered value is cut into bins."""

import math
import sys
from typing import Any

import numpy as np

from gymlcs.compiled import Floats, Floats2D, Struct, kernel, require
from gymlcs.compiled.bits import shift_right
from gymlcs.compiled.migration import Migrations, add
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.encoding.scale import Scale
from gymlcs.model.condition import Range
from gymlcs.population.conditions import Conditions

FEW_INTEGERS = 32
"""An integer dimension of up to this many values gets a bin for each."""
_LARGEST = sys.float_info.max
_LEAST_SHARE_IN_USE = 1 / 4
"""Bins are a misfit if the bulk of the values lies in less than this share of them, or in one."""


class Bins(Struct):
    """`layout` is the input as the rules see it: all symbols, a bin's number among them."""

    source: Layout
    layout: Layout
    edges: Floats2D
    """For each dimension, where its second and later bins begin; then infinity."""
    fixed: bool
    """Whether the user has given rules, which other bins would rob of their meaning."""
    row: Floats

    saved = ["edges", "fixed"]
    migrations = Migrations("bins", add("fixed"))
    non_finite = ["edges"]

    def __init__(self, source: Layout, bins: int) -> None:
        self.source, self.row = source, np.zeros(source.width)
        self.edges = np.full((source.dimensions, max(bins, FEW_INTEGERS)), math.inf)
        attributes = list(source.attributes)
        self._dimension_at = {at: d for d, at in enumerate(source.dimension_position.tolist())}
        for position, dimension in self._dimension_at.items():
            edges = _edges(attributes[position], bins)
            self.edges[dimension, : len(edges)] = edges
            attributes[position] = Attribute(attributes[position].name, 0, len(edges))
        self.layout = Layout(attributes, source.allows_missing)

    def restored(self) -> None:
        counts = self.layout.high[self.source.dimension_position]
        in_use = np.arange(self.edges.shape[1]) < counts[:, None]
        require(np.isfinite(self.edges) == in_use, "a dimension has the wrong number of bins")
        require(self.edges[:, :-1] <= self.edges[:, 1:], "the edges of bins are out of order")

    @kernel
    def number(self, dimension: int, value: float) -> int:
        number = 0
        while value >= self.edges[dimension, number]:
            number += 1
        return number

    @kernel
    def replace_misfits(self) -> bool:
        """Cut by the learned scale where the bins hardly tell values apart. Returns if it did."""
        scale, replaced = self.source.scale, False
        for d in range(0 if self.fixed else self.source.dimensions):
            bins = 1 + self.number(d, _LARGEST)
            if not scale.squashed[d] or scale.squares[d] == 0.0 or bins == 1:
                continue
            in_use = 1 + self.number(d, scale.real(d, 0.8)) - self.number(d, scale.real(d, 0.2))
            for edge in range(bins - 1 if in_use < max(_LEAST_SHARE_IN_USE * bins, 2) else 0):
                cut = scale.real(d, (edge + 1) / bins)
                cut = np.ceil(cut) if scale.integer[d] else cut
                replaced |= cut != self.edges[d, edge]
                self.edges[d, edge] = cut
        return replaced

    @kernel
    def load(self, inputs: Floats, percept: Percept) -> None:
        """Bin a row that has been checked."""
        for position in range(len(inputs)):
            self.row[position] = inputs[position]
        for dimension in range(self.source.dimensions):
            position = self.source.dimension_position[dimension]
            if inputs[position] == inputs[position]:
                self.row[position] = self.number(dimension, inputs[position])
        percept.load(self.row)

    @kernel
    def take(self, inputs: Floats, loaded: Percept, percept: Percept) -> None:
        """As `load`, but quicker given the row's own percept."""
        if self.source.dimensions:
            self.load(inputs, percept)
        else:
            percept.copy_from(loaded)

    def real(self, ranges: dict[int, Range]) -> dict[int, Range]:
        """For Python: ranges with each bin's number replaced by its closed interval."""
        return {
            at: self._interval(at, int(span[0])) if at in self._dimension_at else span
            for at, span in ranges.items()
        }

    def binned(self, ranges: dict[int, Range]) -> dict[int, Range]:
        """For Python: the inverse of `real`. A single value stands for its bin."""
        return {
            at: (self._number(at, span),) * 2 if at in self._dimension_at else span
            for at, span in ranges.items()
            if span != (-math.inf, math.inf)
        }

    def typical(self, position: int, value: float) -> float:
        """For Python: the real value that stands for a symbol. For a bin, its middle."""
        if position not in self._dimension_at:
            return value
        attribute, edges = self.source.attributes[position], self._edges_at(position)
        low, high = self._interval(position, int(value))
        width = (edges[-2] - edges[1]) / (len(edges) - 3) if len(edges) > 3 else 1.0
        low, high = (high - width if low < edges[1] else low), min(high, edges[-2] + width)
        middle = (max(low, attribute.low) + min(high, attribute.high)) / 2
        middle = min(max(middle, attribute.low), attribute.high)
        if attribute.integer:
            return math.ceil(middle) if value == 0 else math.floor(middle)
        return middle

    def _edges_at(self, position: int) -> list[float]:
        edges = self.edges[self._dimension_at[position]]
        return [-math.inf, *edges[edges < math.inf].tolist(), math.inf]

    def _interval(self, position: int, number: int) -> Range:
        low, above = self._edges_at(position)[number : number + 2]
        if above == math.inf:
            return low, above
        whole = self.source.attributes[position].integer
        return low, above - 1 if whole else math.nextafter(above, -math.inf)

    def _number(self, position: int, span: Range) -> int:
        edges = self._edges_at(position)
        number = int(np.searchsorted(edges[1:-1], (span[0] + span[1]) / 2, side="right"))
        interval = self._interval(position, number)
        if span[0] != span[1] and not np.allclose(span, interval, rtol=1e-3, atol=1e-300):
            name = self.source.attributes[position].name
            raise ValueError(
                f"{name} needs one value or one whole bin, such as "
                f"[{interval[0]:.6g}, {interval[1]:.6g}], not [{span[0]:g}, {span[1]:g}]"
            )
        return number


def _edges(attribute: Attribute, bins: int) -> list[float]:
    if attribute.integer and attribute.high - attribute.low < FEW_INTEGERS:
        return np.arange(attribute.low + 1, attribute.high + 1).tolist()
    scale = Scale([attribute])  # as declared
    edges = [scale.real(0, number / bins) for number in range(1, bins)]
    return sorted({float(math.ceil(edge)) if attribute.integer else edge for edge in edges})


@kernel
def unpack(percept: Percept) -> None:
    """Bring a percept's codes into line with its words."""
    layout = percept.layout
    for symbol in range(layout.symbols):
        word, mask = layout.symbol_word[symbol], layout.symbol_mask[symbol]
        code = shift_right(percept.bits[word] & mask, layout.symbol_shift[symbol])
        percept.codes[symbol] = code if percept.known[word] & mask else MISSING


def as_conditions(layout: Layout, care: Any, bits: Any) -> Conditions:
    """For Python: rows of packed symbols, to be checked or read as conditions are."""
    conditions = Conditions(layout, len(care))
    conditions.care[:], conditions.bits[:] = care, bits
    return conditions


def per_word(layout: Layout, fields: Any) -> Any:
    """For Python: one field for each symbol, gathered into the layout's words."""
    words = np.zeros(layout.words, np.int64)
    np.bitwise_or.at(words, layout.symbol_word, fields)
    return words
