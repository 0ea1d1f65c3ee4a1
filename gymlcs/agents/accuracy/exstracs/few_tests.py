"""The kind of condition of ExSTraCS: a few tests of levels, within the specificity limit."""

import math

import numpy as np

from gymlcs.agents.accuracy.exstracs.candidates import UNTESTED, Candidates
from gymlcs.agents.accuracy.exstracs.knowledge import Tracking
from gymlcs.agents.accuracy.exstracs.levels import LevelTable, attribute_of, ends_of, new_test
from gymlcs.compiled import Floats, Ints, Struct, kernel
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.random import Random
from gymlcs.population.population import DRAFT, TWIN
from gymlcs.population.selection import Roulette

_LEAST_SCORE = 0.01
_TICKETS = 2**24


def specificity_limit(table: LevelTable) -> int:
    """The fewest attributes whose values have as many combinations as there are examples."""
    values = np.mean(np.where(table.ordered, 2, table.top + 1))
    enough = values ** np.arange(1, min(table.width, 64) + 1) >= table.size
    return int(enough.argmax()) + 1 if enough.any() else len(enough)


class FewTests(Struct):
    """It has the operators of `Boxes`, where a situation is the number of an example."""

    table: LevelTable
    candidates: Candidates
    tracking: Tracking
    random: Random
    limit: int
    mutation_rate: float
    expert_knowledge: bool
    ranking: Ints
    """The attributes, from the highest score of expert knowledge down."""
    scores: Floats
    by_score: Roulette
    feeding_back: bool
    """Whether this run of the GA heeds the tracking scores."""

    def __init__(self, candidates: Candidates, random: Random, limit: int, scores: Floats) -> None:
        self.table, self.candidates = candidates.table, candidates
        self.tracking, self.random, self.limit = Tracking(self.table), random, limit
        self.ranking = np.argsort(-scores, kind="stable")
        self.scores = scores if scores.min() > 0 else scores - scores.min() + _LEAST_SCORE
        self.by_score = Roulette(len(scores))
        self.by_score.tickets[:] = np.ceil(_TICKETS * self.scores)
        self.by_score.restored()

    @kernel
    def cover(self, draft: int, example: int) -> None:
        """Test a random number of attributes: the best that the example has."""
        wanted = 1 + self.random.below(self.limit)
        for rank in range(self.table.width):
            best = self.ranking[rank]
            self.specify(
                draft, best if self.expert_knowledge else self.to_add(draft, False), example
            )
            if self.candidates.rules[draft].length == wanted:
                return

    @kernel
    def specify(self, draft: int, attribute: int, example: int) -> None:
        """Add a test that the example passes. An interval spans from 25% to 75% of the range."""
        level, top = self.table.levels[attribute, example], self.table.top[attribute]
        if level != MISSING:
            share = (0.25 + 0.5 * self.random.uniform()) * self.table.ordered[attribute]
            radius = int(share * top / 2 + self.random.uniform())
            self.put_interval(draft, attribute, level - radius, level + radius)

    @kernel
    def put_interval(self, draft: int, attribute: int, one: int, other: int) -> None:
        """From its ends in either order. One that spans the whole range is no test."""
        top = self.table.top[attribute]
        low, high = min(max(min(one, other), 0), top), min(max(one, other, 0), top)
        if high - low < top:
            self.candidates.put(draft, new_test(attribute, low, high))

    @kernel
    def favours(self, attribute: int, otherwise: float) -> bool:
        """A draw by the attribute's tracking score, if that is being fed back."""
        chance = self.tracking.chance_of(attribute) if self.feeding_back else otherwise
        return self.random.chance(chance)

    @kernel
    def cross(self, first: int, second: int) -> None:
        """Uniform crossover. Feedback gathers the well-scored attributes in the first child."""
        candidates, done = self.candidates, -1
        while True:
            attribute = min(self.next_tested(first, done), self.next_tested(second, done))
            if attribute == self.table.width:
                break
            here = candidates.place_of(first, attribute)
            there, done = candidates.place_of(second, attribute), attribute
            if here == UNTESTED or there == UNTESTED:
                test = candidates.drop(second if here == UNTESTED else first, max(here, there))
                candidates.put(first if self.favours(attribute, 0.5) else second, test)
            elif self.table.ordered[attribute]:
                self.cross_intervals(candidates.drop(first, here), candidates.drop(second, there))
        self.keep_to_limit(first)
        self.keep_to_limit(second)

    @kernel
    def next_tested(self, draft: int, after: int) -> int:
        for place in range(self.candidates.rules[draft].length):
            if attribute_of(self.candidates.tests[draft, place]) > after:
                return attribute_of(self.candidates.tests[draft, place])
        return self.table.width

    @kernel
    def cross_intervals(self, first: int, second: int) -> None:
        """Exchange one of their ends, or give one child the span of both."""
        attribute, child = attribute_of(first), self.random.below(2)
        (low, high), (other_low, other_high) = ends_of(first), ends_of(second)
        if self.random.chance(0.5):
            self.put_interval(child, attribute, low, other_high)
            self.put_interval(DRAFT + TWIN - child, attribute, other_low, high)
        else:
            self.put_interval(child, attribute, min(low, other_low), max(high, other_high))

    @kernel
    def keep_to_limit(self, draft: int) -> None:
        """Drop the tests of the lowest tracking scores, and of equals any."""
        candidates = self.candidates
        while candidates.rules[draft].length > self.limit:
            worst, lowest = 0, math.inf
            for place in range(candidates.rules[draft].length):
                score = self.tracking.chance_of(attribute_of(candidates.tests[draft, place]))
                score += 1e-9 * self.random.uniform()
                if score < lowest:
                    worst, lowest = place, score
            candidates.drop(draft, worst)

    @kernel
    def mutate_in_niche(self, draft: int, example: int) -> None:
        """Change the number of tests by at most a geometric draw, or else swap one for another."""
        random, length = self.random, self.candidates.rules[draft].length
        steps = random.failures(1.0 - self.mutation_rate) if self.mutation_rate else 0
        least, most = max(length - steps, 1), max(min(length + steps, self.limit), 1)
        change = least + random.below(most - least + 1) - length
        swaps = int(change == 0 and not random.chance(self.mutation_rate))
        guided = self.expert_knowledge and random.chance(0.5)
        for _ in range(max(-change, swaps)):
            self.generalise(draft, self.to_drop(draft, guided))
        for _ in range(max(change, swaps)):
            if self.candidates.rules[draft].length < self.table.width:
                attribute = self.to_add(draft, guided)
                if self.favours(attribute, 1.0):
                    self.specify(draft, attribute, example)
        self.keep_to_limit(draft)

    @kernel
    def generalise(self, draft: int, place: int) -> None:
        """Drop a test. Half of the time an interval stays, and an end may move instead."""
        attribute, random = attribute_of(self.candidates.tests[draft, place]), self.random
        if not (self.table.ordered[attribute] and random.chance(0.5)):
            if not self.favours(attribute, 0.0):
                self.candidates.drop(draft, place)
        elif self.favours(attribute, 0.5):
            low, high = ends_of(self.candidates.drop(draft, place))
            moved, fixed = (low, high) if random.chance(0.5) else (high, low)
            distance = 1 + random.below((self.table.top[attribute] + 1) // 2)
            self.put_interval(draft, attribute, fixed, moved + distance * (2 * random.below(2) - 1))

    @kernel
    def to_add(self, draft: int, guided: bool) -> int:
        """An untested attribute: any, or one in proportion to its score."""
        length, tests = self.candidates.rules[draft].length, self.candidates.tests[draft]
        if not guided:
            attribute = self.random.below(self.table.width - length)
            for place in range(length):
                attribute += attribute_of(tests[place]) <= attribute
            return attribute
        for place in range(length):
            self.by_score.set(attribute_of(tests[place]), 0)
        attribute = self.by_score.spin(self.random)
        for place in range(length):
            tested = attribute_of(tests[place])
            self.by_score.set(tested, math.ceil(_TICKETS * self.scores[tested]))
        return attribute

    @kernel
    def to_drop(self, draft: int, guided: bool) -> int:
        """The place of a test: any, or one in inverse proportion to its attribute's score."""
        chosen, total = 0, 0.0
        for place in range(self.candidates.rules[draft].length):
            score = self.scores[attribute_of(self.candidates.tests[draft, place])]
            weight = 1.0 / score if guided else 1.0
            total += weight
            if self.random.chance(weight / total):
                chosen = place
        return chosen

    @kernel
    def contains(self, general: int, specific: int) -> bool:
        """Whether the first has fewer tests, and matches all that the second does."""
        candidates = self.candidates
        for place in range(candidates.rules[general].length):
            test = candidates.tests[general, place]
            other = candidates.place_of(specific, attribute_of(test))
            if other == UNTESTED:
                return False
            (low, high), (inner_low, inner_high) = (
                ends_of(test),
                ends_of(candidates.tests[specific, other]),
            )
            if inner_low < low or inner_high > high:
                return False
        return candidates.rules[general].length < candidates.rules[specific].length
