"""Examples as bitsets, so that one instruction tests 64 of them or more."""

from collections.abc import Iterable

import numpy as np

from gymlcs.compiled import Ints, Ints2D, Struct, kernel, vector_kernel
from gymlcs.compiled.bits import count_ones
from gymlcs.encoding.layout import MISSING


class BitTable(Struct):
    """A rule is matched by narrowing the set `matched`, which starts as the examples still `open`.

    A column's values lie in numbered *cells*. The examples are dealt in turn to *strata*, of which
    one is in use at a time.
    """

    classes: int
    cells: Ints
    first_set: Ints
    """Of each column: its set k holds the examples in its cells below k."""
    first_weight: int
    weight_bits: int
    """For each class, and then for all, a set for each bit of an example's count."""
    sets_per_stratum: int
    sets: Ints2D
    strata: int
    base: int
    """Where the sets of the stratum in use begin. The first holds all of its examples."""
    open: Ints
    matched: Ints
    totals: Ints
    """The weight of each class in the stratum, and then of all."""
    class_of: Ints
    counts: Ints
    examples: Ints
    """Those in use."""

    def __init__(
        self, columns: Iterable[Ints], cells: Ints, class_of: Ints, counts: Ints, strata: int = 1
    ) -> None:
        """A column has each example's cell, or `MISSING`. No example is in use before `use`."""
        self.cells, self.class_of, self.counts, self.strata = cells, class_of, counts, strata
        self.classes, self.first_set = class_of.max() + 1, np.cumsum([1, *(cells + 1)])
        self.first_weight, self.weight_bits = self.first_set[-1], int(counts.max()).bit_length()
        self.sets_per_stratum = self.first_weight + (self.classes + 1) * self.weight_bits
        words = -(-len(counts) // (64 * strata))
        self.sets = np.zeros((strata * self.sets_per_stratum, words), np.int64)
        self.open, self.matched = np.zeros(words, np.int64), np.zeros(words, np.int64)
        self.totals = np.zeros(self.classes + 1, np.int64)
        for number, codes in enumerate(columns):
            self.add_column(number, codes)

    def use(self, examples: Ints) -> None:
        self.examples = examples
        by_stratum = self.sets.reshape(self.strata, self.sets_per_stratum, -1)
        by_stratum[:, 0] = by_stratum[:, self.first_weight :] = 0
        self.add_weights()
        self.turn_to(0)

    @kernel
    def include(self, which: int, example: int) -> None:
        place, stratum = divmod(example, self.strata)
        self.sets[stratum * self.sets_per_stratum + which, place >> 6] |= 1 << (place & 63)

    @kernel
    def add_weights(self) -> None:
        for example in self.examples:
            self.include(0, example)
            for bit in range(self.weight_bits):
                if self.counts[example] >> bit & 1:
                    self.include(self.weight_set(self.class_of[example], bit), example)
                    self.include(self.weight_set(self.classes, bit), example)

    @kernel
    def add_column(self, column: int, codes: Ints) -> None:
        for example in range(len(codes)):
            if codes[example] != MISSING:
                self.include(self.first_set[column] + codes[example] + 1, example)
        for stratum in range(self.strata):
            first = stratum * self.sets_per_stratum + self.first_set[column]
            for which in range(first, first + self.cells[column]):
                for word in range(len(self.open)):
                    self.sets[which + 1, word] |= self.sets[which, word]

    @kernel
    def weight_set(self, of_class: int, bit: int) -> int:
        return self.first_weight + of_class * self.weight_bits + bit

    # Matching

    @kernel
    def turn_to(self, generation: int) -> None:
        """Generations use the strata in turn."""
        self.base = generation % self.strata * self.sets_per_stratum
        self.open_all()
        for of_class in range(self.classes + 1):
            self.totals[of_class] = self.weight(of_class)

    @vector_kernel
    def open_all(self) -> None:
        everyone, still_open, matched = self.sets[self.base], self.open, self.matched
        for word in range(len(matched)):
            still_open[word] = matched[word] = everyone[word]

    @vector_kernel
    def narrow(self, column: int, first: int, end: int, outside: bool) -> None:
        """Keep the examples in a run of cells, or those `outside` it."""
        start, matched, flip = self.base + self.first_set[column], self.matched, -int(outside)
        before, through = self.sets[start + first], self.sets[start + end]
        for word in range(len(matched)):
            matched[word] &= before[word] ^ through[word] ^ flip

    @vector_kernel
    def keep(self, examples: Ints) -> None:
        """Keep the examples of a bitset."""
        matched = self.matched
        for word in range(len(matched)):
            matched[word] &= examples[word]

    @vector_kernel
    def weight(self, of_class: int) -> int:
        """Of the matched examples of a class. One past the last class stands for all."""
        total, matched = 0, self.matched
        for bit in range(self.weight_bits):
            weights, count = self.sets[self.base + self.weight_set(of_class, bit)], 0
            for word in range(len(matched)):
                count += count_ones(matched[word] & weights[word])
            total += count << bit
        return total

    @kernel
    def count_classes(self, counts: Ints) -> None:
        for of_class in range(self.classes):
            counts[of_class] = self.weight(of_class)

    @vector_kernel
    def close_matched(self) -> bool:
        """The rule has decided its examples; the next starts from the rest. Were there any?"""
        found, still_open, matched = 0, self.open, self.matched
        for word in range(len(matched)):
            found |= matched[word]
            still_open[word] = matched[word] = still_open[word] ^ matched[word]
        return found != 0
