"""Matches a whole population at once, 64 rules to a word and several words to an instruction."""

import numpy as np

from gymlcs.compiled import Ints, Ints2D, Slots, Struct, kernel, vector_kernel
from gymlcs.compiled.bits import count_ones, lowest_one, without_lowest_one
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.engine.episode import RuleSet
from gymlcs.population.conditions import Conditions

_ROWS = 16
"""The most rows that one attribute gets. Where values share a row, survivors are checked."""
_BLOCK = 16
"""Rows are read in whole blocks of words, which leaves the vector loop no remainder."""
_NOBODY = 0


def rows_of(layout: Layout) -> np.ndarray:
    """How many rows each symbol, and then each dimension, gets."""
    return np.r_[np.minimum(layout.symbol_count, _ROWS), [_ROWS] * layout.dimensions]


class MatchIndex(Struct):
    """For each value of each attribute, a row of bits: the rules that reject that value.

    A rule matches unless one of the input's rows has its bit.
    """

    conditions: Conditions
    alive: Ints
    rejects: Ints2D
    first_row: Ints
    exact: bool
    input_rows: Ints
    rejected: Ints
    survivors: Slots

    def __init__(self, conditions: Conditions) -> None:
        layout = conditions.layout
        self.conditions = conditions
        self.first_row = np.cumsum(np.r_[_NOBODY + 1, rows_of(layout)], dtype=np.int64)
        self.exact = layout.dimensions == 0 and bool(np.all(layout.symbol_count <= _ROWS))
        words = -(-len(conditions.care) // (64 * _BLOCK)) * _BLOCK
        self.alive, self.rejected = np.zeros(words, np.int64), _aligned(1, words)[0]
        self.rejects = _aligned(int(self.first_row[-1]), words)
        self.input_rows = np.zeros(layout.width + 8, np.int64)
        self.survivors = np.zeros(len(conditions.care) + 4, np.int32)

    @kernel
    def toggle(self, slot: int) -> None:
        """Enter a rule, or take it out again."""
        conditions, layout = self.conditions, self.conditions.layout
        column, bit = slot >> 6, 1 << (slot & 63)
        self.alive[column] ^= bit
        for word in range(layout.words):
            care = conditions.care[slot, word]
            while care:
                symbol = layout.symbol_at_bit[64 * word + lowest_one(care)]
                care &= ~layout.symbol_mask[symbol]
                first = self.first_row[symbol]
                accepted = first + (conditions.symbol(slot, symbol) & (_ROWS - 1))
                if self.first_row[symbol + 1] == first + 2:
                    self.rejects[2 * first + 1 - accepted, column] ^= bit
                else:
                    for row in range(first, self.first_row[symbol + 1]):
                        self.rejects[row, column] ^= bit if row != accepted else 0
        for dimension in range(layout.dimensions):
            first = self.first_row[layout.symbols + dimension]
            lowest = self.bin(dimension, conditions.lower[slot, dimension])
            highest = self.bin(dimension, conditions.upper[slot, dimension])
            for row in range(_ROWS):
                self.rejects[first + row, column] ^= bit if row < lowest or row > highest else 0

    @kernel
    def bin(self, dimension: int, value: float) -> int:
        place = self.conditions.layout.scale.unit(dimension, value) * _ROWS
        return int(place) if place < _ROWS else _ROWS - 1

    @kernel
    def clear(self) -> None:
        for word in range(len(self.alive)):
            if self.alive[word]:
                self.alive[word] = 0
                for row in range(len(self.rejects)):
                    self.rejects[row, word] = 0

    @kernel
    def match(self, percept: Percept, end: int, found: RuleSet) -> None:
        """Fill `found` with the matching rules among the slots below `end`, in order."""
        layout, rows = self.conditions.layout, self.input_rows
        for symbol in range(layout.symbols):
            code = percept.codes[symbol]
            row = self.first_row[symbol] + (code & (_ROWS - 1))
            rows[symbol] = _NOBODY if code == MISSING else row
        for dimension in range(layout.dimensions):
            place, value = layout.symbols + dimension, percept.values[dimension]
            known = value == value
            rows[place] = self.first_row[place] + self.bin(dimension, value) if known else _NOBODY
        words = (end + 63) >> 6
        self.gather_rejections(-(-words // _BLOCK) * _BLOCK)
        count, size = self.list_survivors(words), 0
        if self.exact:
            for place in range(count):
                found.slots[place] = self.survivors[place]
            size = count
        else:
            for place in range(count):
                slot = found.slots[np.uint64(size)] = self.survivors[place]
                size += self.conditions.matches(slot, percept)
        found.size = size

    @kernel
    def list_survivors(self, words: int) -> int:
        """Returns their number. Writing four, wanted or not, spares the processor wrong guesses."""
        count = 0
        for word in range(words):
            bits, place = ~self.rejected[word], count
            count += count_ones(bits)
            while True:
                for ahead in range(4):
                    self.survivors[np.uint64(place + ahead)] = 64 * word + lowest_one(bits)
                    bits = without_lowest_one(bits)
                place += 4
                if not bits:
                    break
        return count

    @vector_kernel
    def gather_rejections(self, words: int) -> None:
        rows, rejects, rejected = self.input_rows, self.rejects, self.rejected
        for word in range(words):
            rejected[word] = ~self.alive[word]
        for place in range(0, self.conditions.layout.width, 4):  # the last are `_NOBODY`
            a, b = rejects[rows[place]], rejects[rows[place + 1]]
            c, d = rejects[rows[place + 2]], rejects[rows[place + 3]]
            for word in range(words):
                rejected[word] |= a[word] | b[word] | c[word] | d[word]


def _aligned(rows: int, words: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    memory = np.zeros(rows * words + 8, np.int64)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + rows * words].reshape(rows, words)
