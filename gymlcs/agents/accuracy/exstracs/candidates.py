"""The rules that evolve in one run."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.accuracy.exstracs.levels import NO_TEST, LevelTable, attribute_of
from gymlcs.compiled import Floats, Ints, Ints2D, kernel
from gymlcs.compiled.bits import lowest_one, without_lowest_one
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.layout import Layout
from gymlcs.engine.episode import RuleSet
from gymlcs.population.population import Population, rule_record

UNTESTED = -1

_RECORD = rule_record(
    length=int,
    matches=int,
    correct=int,
    accuracy=float,
    fitness=float,
    set_size=float,
    ga_time=int,
)


class Candidates(Population):
    """A rule lists its few tests, so that its cost does not grow with the table's width.

    They are its genes, in the order of their attributes. It has no symbols and no intervals.
    """

    rules: Annotated[NDArray[Any], _RECORD]
    tests: Ints2D
    table: LevelTable
    block: int
    """Examples come in order, so rules are matched against 64 of them at a time."""
    matched: Ints
    """For each rule, a bit for each example of the block."""
    matching: Ints2D
    """For each example of the block, a bit for each rule."""

    def __init__(self, table: LevelTable, limit: int, most_tests: int) -> None:
        super().__init__(Layout([Attribute("", 0, 0)]), len(table.shares), limit, genes=most_tests)
        self.tests, self.table = self.conditions.genes, table
        self.matched = np.zeros(len(self.rules), np.int64)
        self.matching = np.zeros((64, -(-len(self.rules) // 64)), np.int64)

    @kernel
    def rematch(self, slot: int) -> None:
        """Call when a rule is born or dies, and for all when the block changes."""
        alive = self.rules[slot].numerosity > 0
        matched = self.table.match_block(self.tests[slot], self.block) if alive else 0
        changed, self.matched[slot] = matched ^ self.matched[slot], matched
        while changed:
            self.matching[lowest_one(changed), slot >> 6] ^= 1 << (slot & 63)
            changed = without_lowest_one(changed)

    @kernel
    def match_example(self, example: int, found: RuleSet) -> None:
        size = 0
        for word in range((self.end + 63) >> 6):
            bits = self.matching[example & 63, word]
            while bits:
                found.slots[np.uint64(size)] = 64 * word + lowest_one(bits)
                bits = without_lowest_one(bits)
                size += 1
        found.size, found.births = size, self.births

    @kernel
    def place_of(self, slot: int, attribute: int) -> int:
        """Of a rule's test of an attribute, or `UNTESTED`."""
        for place in range(self.rules[slot].length):
            if attribute_of(self.tests[slot, place]) == attribute:
                return place
        return UNTESTED

    @kernel
    def put(self, draft: int, test: int) -> None:
        """Add the test of an attribute that a draft does not test yet."""
        place = self.rules[draft].length
        self.rules[draft].length += 1
        while place and self.tests[draft, place - 1] > test:
            self.tests[draft, place] = self.tests[draft, place - 1]
            place -= 1
        self.tests[draft, place] = test

    @kernel
    def drop(self, draft: int, place: int) -> int:
        """Take a test out of a draft, and return it."""
        test, last = self.tests[draft, place], self.rules[draft].length - 1
        for later in range(place, last):
            self.tests[draft, later] = self.tests[draft, later + 1]
        self.tests[draft, last], self.rules[draft].length = NO_TEST, last
        return test


# Which of the evolved rules answer, and with what votes.


LAST_RESORT = 1e-6
"""The vote of a rule that should decide only where no other matches."""


class Voters(NamedTuple):
    """A row of each for each rule."""

    tests: Ints2D
    labels: Ints
    votes: Floats
    copies: Ints


def quick_filter(candidates: Candidates, filtering: bool) -> Voters:
    """Drop the rules that are mostly wrong, and those of several tests that are right only once.

    A rule of a rare class gets a higher vote. Where no rule matches, the commonest class wins.
    """
    table, slots = candidates.table, candidates.living()
    tests, rules = candidates.tests[slots], candidates.rules[slots]
    labels, copies = rules["action"].astype(np.int64), rules["numerosity"].astype(np.int64)
    kept = np.ones(len(slots), bool)
    if filtering:
        pairs = zip(tests, labels.tolist(), strict=True)
        correct = np.array([table.count(*pair)[1] for pair in pairs])
        kept = (rules["accuracy"] > 0.5) & ((correct > 1) | (rules["length"] == 1))
    votes = rules["fitness"] * copies * (1 - table.shares[labels])
    return Voters(
        np.pad(tests[kept], ((0, 1), (0, 0))),
        np.append(labels[kept], table.shares.argmax()),
        np.append(votes[kept], LAST_RESORT),
        np.append(copies[kept], 1),
    )
