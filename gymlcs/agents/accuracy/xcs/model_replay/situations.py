"""Numbers the distinct inputs, and tests conditions against them."""

import numpy as np

from gymlcs.compiled import Ints, Struct, kernel, require
from gymlcs.compiled.bits import shift_right
from gymlcs.encoding.layout import Layout, Percept
from gymlcs.population.conditions import WILDCARD, Conditions
from gymlcs.population.key_table import KeyTable


class Situations(Struct):
    """A situation's key is its packed symbols and then its ordered values, which are integers."""

    layout: Layout
    table: KeyTable
    key: Ints

    saved = ["table"]

    def __init__(self, layout: Layout, capacity: int) -> None:
        self.layout = layout
        self.key = np.zeros(layout.words + layout.dimensions, np.int64)
        self.table = KeyTable(capacity, len(self.key))

    def restored(self) -> None:
        layout, keys = self.layout, self.table.keys[: self.table.size]
        fields = (keys[:, layout.symbol_word] & layout.symbol_mask).view(np.uint64)
        codes = fields >> layout.symbol_shift.view(np.uint64)
        require(codes < layout.symbol_count, "a remembered symbol is outside its space")
        used = np.zeros(layout.words, np.int64)
        np.bitwise_or.at(used, layout.symbol_word, layout.symbol_mask)
        require(keys[:, : layout.words] & ~used == 0, "a remembered input has stray bits")
        values, positions = keys[:, layout.words :], layout.dimension_position
        inside = (layout.low[positions] <= values) & (values <= layout.high[positions])
        require(inside, "a remembered value is outside its space")

    @kernel
    def find(self, percept: Percept) -> int:
        """A percept's situation, or `ABSENT`."""
        self.load_key(percept)
        return self.table.find(self.key)

    @kernel
    def enter(self, percept: Percept) -> int:
        self.load_key(percept)
        return self.table.enter(self.key)

    @kernel
    def load_key(self, percept: Percept) -> None:
        words = self.layout.words
        for word in range(words):
            self.key[word] = percept.bits[word]
        for dimension in range(self.layout.dimensions):
            self.key[words + dimension] = int(percept.values[dimension])

    @kernel
    def recall(self, situation: int, percept: Percept) -> None:
        """The inverse of `enter`."""
        layout, key = self.layout, self.table.keys[situation]
        for word in range(layout.words):
            percept.bits[word], percept.known[word] = key[word], -1
        for symbol in range(layout.symbols):
            field = key[np.uint64(layout.symbol_word[symbol])] & layout.symbol_mask[symbol]
            percept.codes[symbol] = shift_right(field, layout.symbol_shift[symbol])
        for dimension in range(layout.dimensions):
            percept.values[dimension] = key[layout.words + dimension]

    @kernel
    def next_match(self, conditions: Conditions, slot: int, start: int, stop: int) -> int:
        """The first situation from `start` that a condition matches, or else `stop`."""
        keys, words = self.table.keys, self.layout.words
        care, bits = conditions.care[slot], conditions.bits[slot]
        lower, upper = conditions.lower[slot], conditions.upper[slot]
        for situation in range(start, stop):
            key, misfit = keys[np.uint64(situation)], 0
            for word in range(words):
                misfit = (key[word] ^ bits[word]) & care[word]
                if misfit:
                    break
            if misfit:
                continue
            for dimension in range(len(lower)):
                misfit |= not lower[dimension] <= key[words + dimension] <= upper[dimension]
            if not misfit:
                return situation
        return stop

    @kernel
    def narrow_to(self, conditions: Conditions, draft: int, situation: int) -> None:
        """Make a draft match one situation and no other."""
        layout, key = self.layout, self.table.keys[situation]
        for symbol in range(layout.symbols):
            conditions.care[draft, layout.symbol_word[symbol]] |= layout.symbol_mask[symbol]
        for word in range(layout.words):
            conditions.bits[draft, word] = key[word]
        for dimension in range(layout.dimensions):
            value = key[layout.words + dimension]
            conditions.lower[draft, dimension] = conditions.upper[draft, dimension] = value

    @kernel
    def widen_to(self, conditions: Conditions, draft: int, situation: int) -> None:
        """Widen a draft by as little as makes it match a situation too."""
        layout, key = self.layout, self.table.keys[situation]
        for symbol in range(layout.symbols):
            word = layout.symbol_word[symbol]
            if (key[word] ^ conditions.bits[draft, word]) & layout.symbol_mask[symbol]:
                conditions.set_symbol(draft, symbol, WILDCARD)
        for dimension in range(layout.dimensions):
            value = key[layout.words + dimension]
            conditions.lower[draft, dimension] = min(conditions.lower[draft, dimension], value)
            conditions.upper[draft, dimension] = max(conditions.upper[draft, dimension], value)
