"""What an ACS2 rule carries beside its condition, action, effect and mark."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Ints, Ints2D, Struct, kernel
from gymlcs.compiled.bits import count_ones, lowest_one, without_lowest_one
from gymlcs.compiled.migration import Migrations, SavedState
from gymlcs.encoding.layout import MISSING, Percept
from gymlcs.engine.random import Random
from gymlcs.population.conditions import Conditions
from gymlcs.population.population import Population, from_common_record, rule_record

# A rule's mark: for each attribute, the values under which the rule has anticipated wrongly.


_MOST_VALUES = 512
"""The values of a larger symbol share bits. A power of two."""


class Marks(Struct):
    """One bit for each value of each symbol."""

    conditions: Conditions
    random: Random
    values: Ints2D
    first_bit: Ints
    symbol_at_bit: Ints
    present: Ints
    """The bits of the situation that is being learned."""

    saved = ["values"]

    def __init__(self, conditions: Conditions, random: Random) -> None:
        self.conditions, self.random = conditions, random
        counts = np.minimum(conditions.layout.symbol_count, _MOST_VALUES)
        words = -(-int(counts.sum()) // 64)
        self.first_bit = np.cumsum(counts, dtype=np.int64) - counts
        # Padded to whole words, so that any bit of a saved mark names some symbol.
        self.symbol_at_bit = np.resize(np.repeat(np.arange(len(counts)), counts), 64 * words)
        self.values = np.zeros((len(conditions.care), words), np.int64)
        self.present = np.zeros(words, np.int64)

    @kernel
    def attend(self, percept: Percept) -> None:
        for word in range(len(self.present)):
            self.present[word] = 0
        for symbol in range(len(percept.codes)):
            if percept.codes[symbol] != MISSING:
                bit = self.first_bit[symbol] + (percept.codes[symbol] & (_MOST_VALUES - 1))
                self.present[np.uint64(bit >> 6)] |= 1 << (bit & 63)

    @kernel
    def mark(self, slot: int) -> None:
        for word in range(len(self.present)):
            self.values[slot, word] |= self.present[word]

    @kernel
    def clear(self, slot: int) -> None:
        for word in range(len(self.present)):
            self.values[slot, word] = 0

    @kernel
    def is_marked(self, slot: int) -> bool:
        anything = 0
        for word in range(len(self.present)):
            anything |= self.values[slot, word]
        return anything != 0

    @kernel
    def differs(self, slot: int) -> bool:
        """Whether a marked rule has failed anywhere but in the present situation."""
        difference = 0
        for word in range(len(self.present)):
            difference |= self.values[slot, word] ^ self.present[word]
        return difference != 0

    @kernel
    def is_only_here(self, slot: int) -> bool:
        """Whether a rule has failed in the present situation, and in no other."""
        return self.is_marked(slot) and not self.differs(slot)

    @kernel
    def specialise(self, slot: int, draft: int, percept: Percept) -> None:
        """Tell the present situation from those of a rule's mark, in a draft's condition: by one
        attribute whose value is not in the mark or, failing that, by all that vary in it.
        """
        mark, present, clear_differences = self.values[slot], self.present, 0
        for word in range(len(present)):
            clear_differences += count_ones(present[word] & ~mark[word])
        skip = self.random.below(clear_differences) if clear_differences else 0
        for word in range(len(present)):
            bits = present[word] & ~mark[word] if clear_differences else mark[word] & ~present[word]
            while bits:
                symbol = self.symbol_at_bit[64 * word + lowest_one(bits)]
                if skip == 0 and percept.codes[symbol] != MISSING:
                    self.conditions.set_symbol(draft, symbol, percept.codes[symbol])
                    if clear_differences:
                        return
                skip -= skip > 0
                bits = without_lowest_one(bits)


ESTIMATES: dict[str, type] = {
    "quality": float,  # q
    "prediction": float,  # r
    "experience": int,
    "immediate_reward": float,  # ir
    "ga_time": int,  # t_ga
    "alp_time": float,  # t_alp: the step at which it was last applied
    "application_average": float,  # aav: the mean delay between its applications
    "drift": float,  # ours: the recent mean of the errors of r, with their signs
}


def _gather_estimates(state: SavedState) -> None:
    """Four of them used to be the first columns of `extra`."""
    names = "immediate_reward", "alp_time", "application_average", "drift"
    slots, outcomes = state.owner.extra.shape
    extra = state.take("extra", float, (slots, len(names) + outcomes))
    state.put("extra", extra[:, len(names) :].copy())
    from_common_record(quality="fitness", **dict(zip(names, extra.T, strict=False)))(state)


class ACS2Population(Population):
    """`extra` has the probability of each outcome of the effect."""

    rules: Annotated[NDArray[Any], rule_record(**ESTIMATES)]

    migrations = Migrations("ACS2 rules", _gather_estimates)
