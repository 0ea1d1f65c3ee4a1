"""The rules of PGCS. Each adds a vote for every action, and a share of the state's value."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.policy_gradient.settings import MOST_TESTS
from gymlcs.compiled import (
    Bools,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Slots,
    Struct,
    array_field,
    kernel,
    require,
)
from gymlcs.lists.vocabulary import holds

ROOT = 0
"""The rule with no tests, which is never deleted."""
MAX_WEIGHTS = 2**26
RULE = np.dtype(
    [
        ("tests", np.int64),
        ("experience", np.int64),
        ("age", np.int64),  # in batches
        ("updates", np.int64),
        ("share", np.float64),  # of recent steps that it matched
    ]
)


class PGCSPopulation(Struct):
    size: int
    actions: int
    rules: Annotated[NDArray[Any], array_field(RULE)]
    literals: Ints2D
    weights: Floats2D
    """For each rule, its votes and then its value, in units of a large reward."""
    momentum: Floats2D
    squares: Floats2D

    saved = ["size", "rules", "literals", "weights", "momentum", "squares"]

    def __init__(self, slots: int, actions: int, literal_count: int) -> None:
        if slots * actions > MAX_WEIGHTS:
            raise ValueError(f"population_size times the actions exceeds {MAX_WEIGHTS:,}")
        self.size, self.actions, self.literal_count = 1, actions, literal_count
        self.rules, self.literals = np.zeros(slots, RULE), np.zeros((slots, MOST_TESTS), np.int64)
        self.weights, self.momentum, self.squares = np.zeros((3, slots, actions + 1))
        self.rules["share"][ROOT] = 1.0

    def restored(self) -> None:
        tests = self.rules["tests"]
        require(1 <= self.size <= len(tests) and tests[ROOT] == 0, "the population lacks its root")
        require((tests >= 0) & (tests <= MOST_TESTS), "a rule has too many tests")
        require(tests[ROOT + 1 : self.size] > 0, "a second rule has no test")
        require((self.literals >= 0) & (self.literals < self.literal_count), "a bad test")
        require((self.squares >= 0) & (abs(self.weights) <= 1e150), "a vote is absurd")
        require(self.rules["updates"] >= 0, "a count is negative")

    @kernel
    def match(self, bits: Ints, found: Slots) -> int:
        """Fill `found` with the rules whose tests all hold, and count them.

        Each pass sifts the survivors by one more test, the newest and rarest first. It has no
        branch for the processor to guess, and a rule with no test left checks its first again.
        """
        found[0], count, longest = ROOT, 1, 0
        for slot in range(ROOT + 1, self.size):
            last = self.rules[np.uint64(slot)].tests - 1
            found[np.uint64(count)] = slot
            count += holds(self.literals[np.uint64(slot), np.uint64(last)], bits)
            longest = max(longest, last)
        for back in range(2, longest + 2):
            survivors, count = count, 1
            for place in range(1, survivors):
                rule = np.uint32(found[np.uint64(place)])
                test = np.uint64(max(self.rules[rule].tests - back, 0))
                found[np.uint64(count)] = rule
                count += holds(self.literals[rule, test], bits)
        return count

    @kernel
    def add_up(self, matching: Slots, count: int, totals: Floats) -> None:
        """Four columns at a time, whose sums the processor can run side by side."""
        for first in range(0, self.actions + 1, 4):
            a, b, c, d = four_from(first, self.actions)
            sum_a = sum_b = sum_c = sum_d = 0.0
            for place in range(count):
                row = self.weights[np.uint32(matching[np.uint64(place)])]
                sum_a, sum_b, sum_c, sum_d = (
                    sum_a + row[a],
                    sum_b + row[b],
                    sum_c + row[c],
                    sum_d + row[d],
                )
            totals[a], totals[b], totals[c], totals[d] = sum_a, sum_b, sum_c, sum_d

    @kernel
    def has(self, literals: Ints, count: int) -> bool:
        """Whether some rule has just these tests."""
        for rule in range(self.size):
            shared = 0
            for place in range(count if self.rules[rule].tests == count else 0):
                for other in range(count):
                    shared += self.literals[rule, place] == literals[other]
            if shared == count:
                return True
        return False

    @kernel
    def add(self, literals: Ints, count: int, share: float) -> None:
        """A new rule has no votes, so it changes nothing until it has learned."""
        slot = self.size
        rule = self.rules[slot]
        rule.tests, rule.share = count, share
        rule.experience = rule.age = rule.updates = 0
        for place in range(count):
            self.literals[slot, place] = literals[place]
        for column in range(self.actions + 1):
            self.weights[slot, column] = self.momentum[slot, column] = 0.0
            self.squares[slot, column] = 0.0
        self.size += 1

    @kernel
    def delete(self, slot: int) -> None:
        """The root takes over what the rule added to the value on average."""
        self.size -= 1
        last, value = self.size, self.actions
        self.weights[ROOT, value] += self.rules[slot].share * self.weights[slot, value]
        self.rules[slot] = self.rules[last]
        for place in range(MOST_TESTS):
            self.literals[slot, place] = self.literals[last, place]
        for column in range(self.actions + 1):
            self.weights[slot, column] = self.weights[last, column]
            self.momentum[slot, column] = self.momentum[last, column]
            self.squares[slot, column] = self.squares[last, column]

    @kernel
    def influence(self, slot: int, value_scale: float) -> float:
        """How much a rule changes the policy and the value, over all steps."""
        total = squares = 0.0
        for action in range(self.actions):
            total += self.weights[slot, action]
            squares += self.weights[slot, action] ** 2
        value = self.weights[slot, self.actions] / value_scale
        return self.rules[slot].share * (squares - total * total / self.actions + value * value)


@kernel
def four_from(first: int, last: int) -> tuple[Any, Any, Any, Any]:
    """Unsigned, which spares Numba's check for a negative index. The last may be repeated."""
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return np.uint64(first), np.uint64(second), np.uint64(third), np.uint64(fourth)


@kernel
def add_to_rows(table: Floats2D, rows: Slots, count: int, amounts: Floats) -> None:
    """Add the same amounts to each of the first `count` of some rows."""
    for first in range(0, len(amounts), 4):
        a, b, c, d = four_from(first, len(amounts) - 1)
        more_a, more_b, more_c, more_d = amounts[a], amounts[b], amounts[c], amounts[d]
        for place in range(count):
            row = table[np.uint32(rows[np.uint64(place)])]
            sums = row[a] + more_a, row[b] + more_b, row[c] + more_c, row[d] + more_d
            row[a], row[b], row[c], row[d] = sums


@kernel
def softmax(votes: Floats, legal: Bools, policy: Floats) -> None:
    """π(a) ∝ exp(votes for a), over the legal actions."""
    highest, total = -math.inf, 0.0
    for action in range(len(legal)):
        highest = max(highest, votes[action]) if legal[action] else highest
    for action in range(len(legal)):
        policy[action] = math.exp(max(votes[action] - highest, -50.0)) if legal[action] else 0.0
        total += policy[action]
    for action in range(len(legal)):
        policy[action] /= total
