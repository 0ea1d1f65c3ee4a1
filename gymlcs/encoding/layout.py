"""The compiled side of encoding: checks a row of attributes and packs it for matching."""

import math
from collections.abc import Sequence

import numpy as np

from gymlcs.compiled import Bools, Floats, Floats2D, Ints, Struct, kernel, vector_kernel
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.scale import Scale

MISSING = -1


class Layout(Struct):
    """Where each attribute lives. Symbols are bit fields in words; ordered values are floats.

    Symbols and ordered values (dimensions) are each numbered from 0, in the order of the row.
    """

    width: int
    symbols: int
    dimensions: int
    words: int
    allows_missing: bool
    low: Floats
    high: Floats
    least: Floats
    most: Floats
    """What is accepted. An ordered value may pass its bounds, as those of a Box often do."""
    integer: Bools
    symbol_position: Ints
    """A symbol's place in the row."""
    symbol_count: Ints
    """How many values a symbol has."""
    symbol_word: Ints
    symbol_shift: Ints
    symbol_mask: Ints
    symbol_at_bit: Ints
    dimension_position: Ints
    scale: Scale

    saved = ["scale"]

    def __init__(self, attributes: Sequence[Attribute], allows_missing: bool = False) -> None:
        self.attributes = list(attributes)
        self.width, self.allows_missing = len(attributes), allows_missing
        largest = np.finfo(float).max
        self.low = np.array([a.low if a.integer else -largest for a in attributes], float)
        self.high = np.array([a.high if a.integer else largest for a in attributes], float)
        self.integer = np.array([attribute.integer for attribute in attributes])
        ordered = np.array([attribute.ordered for attribute in attributes])
        self.least = np.where(ordered, np.minimum(self.low, -(2.0**53)), self.low)
        self.most = np.where(ordered, np.maximum(self.high, 2.0**53), self.high)
        self.symbol_position = np.flatnonzero(~ordered).astype(np.int64)
        self.dimension_position = np.flatnonzero(ordered).astype(np.int64)
        self.symbols, self.dimensions = len(self.symbol_position), len(self.dimension_position)
        self.scale = Scale([attribute for attribute in attributes if attribute.ordered])
        self._place_symbols([attribute.count for attribute in attributes if not attribute.ordered])

    def _place_symbols(self, counts: list[int]) -> None:
        owners: list[int] = []
        starts, masks = [], []
        for symbol, count in enumerate(counts):
            bits = max(1, (count - 1).bit_length())
            if len(owners) % 64 + bits > 64:  # a field never straddles two words
                owners += [symbol] * (-len(owners) % 64)
            starts.append(len(owners))
            masks.append((2**bits - 1) << len(owners) % 64)
            owners += [symbol] * bits
        self.words = math.ceil(len(owners) / 64)
        self.symbol_count = np.array(counts, np.int64)
        self.symbol_word, self.symbol_shift = np.divmod(np.array(starts, np.int64), 64)
        self.symbol_mask = np.array(masks, np.uint64).view(np.int64)
        self.symbol_at_bit = np.array(owners, np.int64)

    @vector_kernel
    def first_fault(self, row: Floats) -> int:
        """The position of the first value that its attribute cannot take, or -1."""
        faults = 0
        for position in range(len(row)):  # no early exit, so that it runs on vectors
            faults += self.is_fault(position, row[position])
        if faults:
            for position in range(len(row)):
                if self.is_fault(position, row[position]):
                    return position
        return -1

    @kernel
    def first_faulty(self, rows: Floats2D) -> int:
        """The first row that has a fault, or -1."""
        for row in range(len(rows)):
            if self.first_fault(rows[row]) >= 0:
                return row
        return -1

    @kernel
    def is_fault(self, position: int, value: float) -> bool:
        within = (self.least[position] <= value) & (value <= self.most[position])
        whole = (not self.integer[position]) | (np.floor(value) == value)
        return not ((within & whole) | (self.allows_missing & (value != value)))


class Percept(Struct):
    """One checked input, as rules match it."""

    layout: Layout
    codes: Ints
    """Each symbol's value, counted from 0, or `MISSING`."""
    bits: Ints
    """The codes, packed."""
    known: Ints
    """Ones, except in the fields of missing symbols."""
    values: Floats
    """The ordered values in their real units, NaN where missing."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.codes = np.zeros(layout.symbols, np.int64)
        self.bits = np.zeros(layout.words, np.int64)
        self.known = np.zeros(layout.words, np.int64)
        self.values = np.zeros(layout.dimensions)

    @kernel
    def load(self, row: Floats) -> None:
        """Take a row that `Layout.first_fault` has passed."""
        layout = self.layout
        word, bits, known = 0, 0, -1
        for symbol in range(layout.symbols):
            if layout.symbol_word[symbol] != word:
                self.bits[word], self.known[word] = bits, known
                word, bits, known = word + 1, 0, -1
            position = np.uint64(layout.symbol_position[symbol])
            if row[position] == row[position]:
                code = int(row[position] - layout.low[position])
                bits |= code << layout.symbol_shift[symbol]
            else:
                code = MISSING
                known &= ~layout.symbol_mask[symbol]
            self.codes[symbol] = code
        if layout.symbols:
            self.bits[word], self.known[word] = bits, known
        for dimension in range(layout.dimensions):
            self.values[dimension] = row[layout.dimension_position[dimension]]

    @kernel
    def copy_from(self, other: "Percept") -> None:
        for symbol in range(len(self.codes)):
            self.codes[symbol] = other.codes[symbol]
        for word in range(len(self.bits)):
            self.bits[word], self.known[word] = other.bits[word], other.known[word]
        for dimension in range(len(self.values)):
            self.values[dimension] = other.values[dimension]
