"""How YACS and MACS find conditions without a GA: they split a rule where experience points."""

import numpy as np

from gymlcs.agents.anticipatory.bins import as_conditions, per_word
from gymlcs.agents.anticipatory.latent.lookahead import LookaheadLearner, check_memory
from gymlcs.compiled import Bools, Floats, Floats2D, Ints2D, Struct, kernel, require
from gymlcs.compiled.bits import shift_right
from gymlcs.encoding.layout import MISSING, Layout, Percept
from gymlcs.engine.episode import DRAFTS, RuleSet
from gymlcs.engine.learner import any_best, best
from gymlcs.engine.random import Random
from gymlcs.population.conditions import WILDCARD, Conditions
from gymlcs.population.equations import widrow_hoff
from gymlcs.population.population import DRAFT, TWIN, Population

NEUTRAL = 0.5
"""The estimate of an attribute of which nothing is known."""
NO_SYMBOL = -1


class Estimates(Struct):
    """For each `#` of each rule, the improvement that is expected from specifying it."""

    conditions: Conditions
    layout: Layout
    rate: float
    improvement: Floats2D
    last_situation: Ints2D
    """Two rows to a rule: where it was last wrong, and where it was last right."""
    has_situation: Bools
    sums: Floats
    is_wildcard: Bools

    saved = ["improvement", "last_situation", "has_situation"]

    def __init__(self, conditions: Conditions, rate: float) -> None:
        self.conditions, self.layout, self.rate = conditions, conditions.layout, rate
        slots, symbols = len(conditions.care), self.layout.symbols
        check_memory(8 * slots * symbols, f"this population_size with {symbols:,} attributes")
        self.improvement = np.zeros((slots, symbols))
        self.last_situation = np.zeros((2 * slots, self.layout.words), np.int64)
        self.has_situation = np.zeros(2 * slots, bool)
        self.sums, self.is_wildcard = np.zeros(symbols), np.zeros(symbols, bool)

    def restored(self) -> None:
        require((self.improvement >= 0) & (self.improvement <= 1), "an estimate is out of range")
        fields = per_word(self.layout, self.layout.symbol_mask)
        used = self.last_situation[self.last_situation.any(axis=1)]
        as_conditions(self.layout, np.broadcast_to(fields, used.shape), used).restored()

    @kernel
    def clear(self, slot: int) -> None:
        self.has_situation[2 * slot] = self.has_situation[2 * slot + 1] = False
        for symbol in range(self.layout.symbols):
            self.improvement[slot, symbol] = NEUTRAL

    @kernel
    def update(self, slot: int, symbol: int, helps: bool) -> None:
        estimate = self.improvement[slot, symbol]
        self.improvement[slot, symbol] = widrow_hoff(estimate, 1.0 * helps, self.rate)

    @kernel
    def compare(self, slot: int, situation: Percept, right: bool) -> None:
        """A `#` gains if it hides a difference from the last situation of the other result."""
        layout, same, other = self.layout, 2 * slot + right, 2 * slot + 1 - right
        for symbol in range(layout.symbols if self.has_situation[other] else 0):
            word, mask = layout.symbol_word[symbol], layout.symbol_mask[symbol]
            if self.conditions.care[slot, word] & mask == 0:
                difference = situation.bits[word] ^ self.last_situation[other, word]
                self.update(slot, symbol, difference & mask != 0)
        for word in range(layout.words):
            self.last_situation[same, word] = situation.bits[word]
        self.has_situation[same] = True

    @kernel
    def where_right(self, slot: int, symbol: int) -> int:
        """An attribute's code in the last situation in which a rule was right."""
        word = self.last_situation[2 * slot + 1, self.layout.symbol_word[symbol]]
        return shift_right(word & self.layout.symbol_mask[symbol], self.layout.symbol_shift[symbol])

    @kernel
    def best_wildcard(self, group: RuleSet, random: Random) -> int:
        """The `#` of the highest summed estimate, for rules of one condition; or `NO_SYMBOL`."""
        for symbol in range(self.layout.symbols):
            self.is_wildcard[symbol] = self.conditions.symbol(group.slots[0], symbol) == WILDCARD
            self.sums[symbol] = 0.0
            for place in range(group.size):
                self.sums[symbol] += self.improvement[group.slots[place], symbol]
        if best(self.sums, self.is_wildcard) == NO_SYMBOL:
            return NO_SYMBOL
        return any_best(self.sums, self.is_wildcard, random)


@kernel
def draft_like(learner: LookaheadLearner, parent: int) -> None:
    """Make `DRAFT` an untested rule with a parent's condition, action, effect and reward."""
    population = learner.population
    learner.new_draft(population.rules[parent].action)
    population.conditions.copy(parent, DRAFT)
    for word in range(population.consequent.shape[1]):
        population.consequent[DRAFT, word] = population.consequent[parent, word]
    population.rules[DRAFT].immediate_reward = population.rules[parent].immediate_reward


@kernel
def mutspec(learner: LookaheadLearner, slot: int, symbol: int) -> None:
    """Replace a rule by a child for each value that an attribute has been seen to have in it."""
    conditions, situations = learner.population.conditions, learner.situations
    learner.population.copy(slot, TWIN)
    learner.remove(slot)
    all_born = learner.population.births + conditions.layout.symbol_count[symbol]
    for row in range(situations.table.size):
        if situations.matches(row, conditions, TWIN) and situations.code(row, symbol) != MISSING:
            draft_like(learner, TWIN)
            conditions.set_symbol(DRAFT, symbol, situations.code(row, symbol))
            learner.add_child(symbol)
            if learner.population.births == all_born:
                break


@kernel
def overlap(conditions: Conditions, first: int, second: int) -> bool:
    """Whether some situation would match both."""
    for word in range(conditions.layout.words):
        shared = conditions.care[first, word] & conditions.care[second, word]
        if shared & (conditions.bits[first, word] ^ conditions.bits[second, word]):
            return False
    return True


@kernel
def overlaps_any(conditions: Conditions, rivals: RuleSet) -> bool:
    place = 0
    while place < rivals.size and not overlap(conditions, DRAFT, rivals.slots[place]):
        place += 1
    return place < rivals.size


@kernel
def set_apart(conditions: Conditions, situation: Percept, rivals: RuleSet, random: Random) -> None:
    """Give `DRAFT` a condition that matches a situation and overlaps no rival, of which none
    matches it. The condition is drawn at random, and has no attribute to spare.
    """
    symbols = conditions.layout.symbols
    conditions.clear(DRAFT)
    for place in range(rivals.size):
        rival, symbol = rivals.slots[place], random.below(symbols)
        for _ in range(symbols if overlap(conditions, DRAFT, rival) else 0):
            symbol = (symbol + 1) % symbols
            code = situation.codes[symbol]
            if MISSING != code != conditions.symbol(rival, symbol) != WILDCARD:
                conditions.set_symbol(DRAFT, symbol, code)
                break
    for symbol in range(symbols):
        if conditions.symbol(DRAFT, symbol) != WILDCARD:
            conditions.set_symbol(DRAFT, symbol, WILDCARD)
            if overlaps_any(conditions, rivals):
                conditions.set_symbol(DRAFT, symbol, situation.codes[symbol])


@kernel
def gather(population: Population, action: int, found: RuleSet) -> None:
    """All the rules for an action, whatever they match."""
    size = 0
    for slot in range(DRAFTS, population.end):
        rule = population.rules[slot]
        found.slots[np.uint64(size)] = slot
        size += (rule.action == action) & (rule.numerosity > 0)
    found.size, found.births = size, population.births
