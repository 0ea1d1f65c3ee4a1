"""Discovery: a child is its parent and one more test, the one that the gradient most wants.

Where the steps that pass a test pull the votes another way than the parent's other steps do, a rule
for just those steps can learn what the parent cannot.
"""

import math

import numpy as np

from gymlcs.agents.policy_gradient.credit import Credit
from gymlcs.agents.policy_gradient.experience import StepRows
from gymlcs.agents.policy_gradient.population import ROOT, PGCSPopulation, add_to_rows
from gymlcs.agents.policy_gradient.settings import (
    MOST_TESTS,
    PARENTS_PER_CHILD,
    PRIOR_SAMPLES,
    QUANTILES,
    SHARE_RATE,
    YOUTH,
    PGCSSettings,
)
from gymlcs.compiled import Bools, Floats, Floats2D, Ints, Ints2D, Slots, Struct, kernel
from gymlcs.compiled.bits import lowest_one, without_lowest_one
from gymlcs.engine.random import Random
from gymlcs.lists.vocabulary import CUTS, Vocabulary, holds

# Keeps the thresholds of real values where the policy now goes.
#
# One that a rule tests stays put. The others move after each batch, to that batch's quantiles.


_DRAWN = 8 * QUANTILES


class Thresholds(Struct):
    vocabulary: Vocabulary
    random: Random
    movable: Bools
    tested: Ints
    drawn: Floats

    def __init__(self, vocabulary: Vocabulary, random: Random) -> None:
        self.vocabulary, self.random, dimensions = vocabulary, random, range(vocabulary.dimensions)
        self.movable = np.array([not vocabulary.has_every_cut(d) for d in dimensions], bool)
        self.tested, self.drawn = np.zeros(vocabulary.words, np.int64), np.zeros(_DRAWN)

    @kernel
    def follow(self, batch: StepRows, played: int, population: PGCSPopulation) -> None:
        words = self.vocabulary.words
        for word in range(words):
            self.tested[word] = 0
        for slot in range(population.size):
            for place in range(population.rules[slot].tests):
                literal = population.literals[slot, place]
                self.tested[(literal >> 6) % words] |= 1 << (literal & 63)
        for dimension in range(len(self.movable)):
            if self.movable[dimension]:
                self.move(dimension, self.draw_sorted(batch, played, dimension))
        for row in range(batch.size):
            self.vocabulary.read_cuts(batch.values[row], batch.bits[row])

    @kernel
    def draw_sorted(self, batch: StepRows, played: int, dimension: int) -> int:
        count = 0
        for _ in range(_DRAWN):
            value, place = batch.values[self.random.below(played), dimension], count
            if value == value:
                while place and self.drawn[place - 1] > value:
                    self.drawn[place] = self.drawn[place - 1]
                    place -= 1
                self.drawn[place] = value
                count += 1
        return count

    @kernel
    def move(self, dimension: int, count: int) -> None:
        """A quantile gets a free slot, unless a threshold is near it already."""
        cuts, free, reach = self.vocabulary.cuts[dimension], 0, count // (4 * QUANTILES)
        for slot in range(CUTS):
            cuts[slot] = cuts[slot] if self.tested[dimension] >> slot & 1 else math.inf
        for part in range(1, QUANTILES if count else 0):
            place, near = part * count // QUANTILES, False
            for slot in range(CUTS):
                near |= self.drawn[place - reach] <= cuts[slot] <= self.drawn[place + reach]
            while free < CUTS and cuts[free] < math.inf:
                free += 1
            if free < CUTS and not near:
                cuts[free] = self.drawn[place]


_GLANCE = 32


@kernel
def split_score(squared_difference: float, passing: float, matching: float) -> float:
    """The fall in squared error, if the passing steps could have a mean pull of their own."""
    return squared_difference / (passing * (1.0 - passing / matching) + PRIOR_SAMPLES)


class Discovery(Struct):
    population_size: int
    max_tests: int
    offspring: int
    population: PGCSPopulation
    batch: StepRows
    credit: Credit
    random: Random
    words: int
    common: Ints
    """The tests that most rows pass. Adding up the rows that differ from this is quicker."""
    support: Floats
    sums: Floats2D
    """For each test, the rows of the parent that differ from `common` in it, and their pulls."""
    parent_sum: Floats
    differing: Slots
    children: Ints2D
    lengths: Ints
    scores: Floats
    shares: Floats

    def __init__(self, credit: Credit, config: PGCSSettings) -> None:
        self.credit, self.batch, self.random = credit, credit.batch, credit.random
        self.population, self.words = credit.population, credit.batch.bits.shape[1] // 2
        parents, columns = PARENTS_PER_CHILD * config.offspring, self.population.actions
        self.common, self.support = np.zeros(self.words, np.int64), np.zeros(64 * self.words)
        self.sums, self.parent_sum = np.zeros((64 * self.words, columns)), np.zeros(columns)
        self.differing = np.zeros(64 * self.words, np.int32)
        self.children = np.zeros((parents, MOST_TESTS), np.int64)
        self.lengths = np.zeros(parents, np.int64)
        self.scores, self.shares = np.zeros((2, parents))

    @kernel
    def breed(self) -> None:
        """Each parent offers its best child, and the best of those are born."""
        self.find_common_tests()
        for child in range(len(self.scores)):
            parent = self.any_matching_rule() if child else ROOT
            self.lengths[child] = self.population.rules[parent].tests
            for place in range(self.lengths[child]):
                self.children[child, place] = self.population.literals[parent, place]
            self.scores[child] = 0.0
            if self.lengths[child] < self.max_tests:
                self.specialise(child, self.add_up_pulls(child))
        born = 0
        for _ in range(len(self.scores)):
            best = 0
            for child in range(len(self.scores)):
                best = child if self.scores[child] > self.scores[best] else best
            literals, length = self.children[best], self.lengths[best]
            wanted = self.scores[best] > 0.0 and born < self.offspring
            if wanted and not self.population.has(literals, length):
                self.population.add(literals, length, self.shares[best])
                born += 1
            self.scores[best] = 0.0

    @kernel
    def find_common_tests(self) -> None:
        """Roughly, since only the speed depends on it."""
        rows = range(0, self.batch.size, self.batch.size // _GLANCE + 1)
        for word in range(self.words):
            self.common[word] = 0
            for bit in range(64):
                passing = 0
                for row in rows:
                    passing += self.batch.bits[row, word] >> bit & 1
                self.common[word] |= int(2 * passing > len(rows)) << bit

    @kernel
    def any_matching_rule(self) -> int:
        """One that matches a random step, so that rules breed where the policy goes."""
        row = self.random.below(self.credit.played)
        return self.credit.match_sets[row, self.random.below(self.credit.match_counts[row])]

    @kernel
    def add_up_pulls(self, child: int) -> int:
        """Over the rows that match its tests so far, which it counts."""
        pulls, columns, matching = self.credit.pulls, len(self.parent_sum), 0
        for column in range(columns):
            self.parent_sum[column] = 0.0
        for row in range(self.batch.size):
            bits, matches = self.batch.bits[row], 1
            for place in range(self.lengths[child]):
                matches &= holds(self.children[child, place], bits)
            if not matches:
                continue
            matching += 1
            for column in range(columns):
                self.parent_sum[column] += pulls[row, column]
            count = 0
            for word in range(self.words):
                differing = bits[word] ^ self.common[word]
                while differing:
                    test = np.uint64(64 * word + lowest_one(differing))
                    differing = without_lowest_one(differing)
                    self.support[test] += 1.0
                    self.differing[np.uint64(count)] = test
                    count += 1
            add_to_rows(self.sums, self.differing, count, pulls[row])
        return matching

    @kernel
    def specialise(self, child: int, matching: int) -> None:
        """Add the best test that makes a new rule, or its negation if that is the rarer."""
        literals, length, chosen = self.children[child], self.lengths[child], 0
        for test in range(len(self.support)):
            passing, difference = self.support[test], 0.0
            for column in range(len(self.parent_sum) if passing else 0):
                expected = self.parent_sum[column] * passing / matching
                difference += (self.sums[test, column] - expected) ** 2
                self.sums[test, column] = 0.0
            self.support[test] = 0.0
            score = split_score(difference, passing, matching) if 0 < passing < matching else 0.0
            if score > self.scores[child]:
                negated = (holds(test, self.common) == 1) == (2 * passing <= matching)
                literals[length] = test + len(self.support) * negated
                if not self.population.has(literals, length + 1):
                    self.scores[child], chosen = score, literals[length]
                    self.shares[child] = min(passing, matching - passing) / self.batch.size
        literals[length], self.lengths[child] = chosen, length + 1

    @kernel
    def track_shares(self) -> None:
        credit, rules = self.credit, self.population.rules
        for slot in range(self.population.size):
            rules[slot].share *= 1.0 - SHARE_RATE
            rules[slot].age += 1
        for row in range(credit.played):
            for place in range(credit.match_counts[row]):
                rules[credit.match_sets[row, place]].share += SHARE_RATE / credit.played

    @kernel
    def delete_surplus(self) -> None:
        """The rule of least influence goes; a young one only if all are young."""
        population = self.population
        while population.size > self.population_size:
            weakest, least = ROOT + 1, (True, math.inf)
            for slot in range(ROOT + 1, population.size):
                young = population.rules[slot].age < YOUTH
                standing = young, population.influence(slot, self.credit.error_size)
                if standing < least:
                    weakest, least = slot, standing
            population.delete(weakest)
