"""The literals of a search as the tests of a list, and the price of each."""

import math
from collections.abc import Sequence

import numpy as np

from gymlcs.lists.draft import Draft
from gymlcs.lists.simpler import without_dead_rules
from gymlcs.lists.vocabulary import Vocabulary
from gymlcs.model.actions import Constant
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Earlier, Interval, LastAction, Sight, Symbol, Test, Word


class Literals:
    """What each literal of a vocabulary says, and what it costs."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.language = vocabulary.language
        self.tests = [vocabulary.test(literal) for literal in range(128 * vocabulary.words)]
        self.costs = np.array([awkwardness(test, self.language) for test in self.tests])

    def notches(self, literal: int) -> list[int]:
        """The same test with the next threshold down, and up."""
        own, beside = self.tests[literal], [literal - 1, (literal + 1) % len(self.tests)]
        like = ((at, it) for at in beside if at >= 0 and isinstance(it := self.tests[at], Interval))
        return [
            at for at, it in like if isinstance(own, Interval) and it.attribute == own.attribute
        ]

    def as_list(self, rules: Sequence[Draft]) -> Policy:
        language, names = self.language, self.language.actions.names
        clauses = [
            Clause(_joined([self.tests[it] for it in literals], language), Constant(names[action]))
            for literals, action in rules
        ]
        return without_dead_rules(Policy(language, clauses))


def _joined(tests: list[Test | None], language: Language) -> tuple[Test, ...]:
    """With `x >= 1 AND x < 2` as `1 <= x < 2`, unless each has a sentence."""
    joined: dict[object, Test] = {}
    for test in filter(None, tests):
        key: object = test
        if isinstance(test, Interval) and not language[test.attribute].sayings:
            key = test.attribute
        if isinstance(test, Interval) and isinstance(other := joined.get(key), Interval):
            top = min(test, other, key=lambda it: it.high)
            low = max(test.low, other.low)
            test = Interval(test.attribute, low=low, high=top.high, strict_high=top.strict_high)
        joined[key] = test
    return tuple(joined.values())


def awkwardness(test: Test | None, language: Language) -> float:
    """A test's price, in rules. Of two that do as well, the plainer is cheaper.

    What is near at hand or anywhere in a region also carries over to other layouts, where a
    far cell, a colour or a compass direction is mostly a landmark.
    """
    if test is None:
        return math.inf
    cost = 1.0 + 0.1 * test.negated
    if isinstance(test, Earlier):
        return cost - 0.7 + awkwardness(test.test, language)
    if isinstance(test, Interval):
        return cost * language[test.attribute].price
    if isinstance(test, LastAction | Word):
        return cost + 0.4
    if isinstance(test, Symbol | Sight) and language.grid.things:
        thing, place = (
            (test.value, test.attribute) if isinstance(test, Symbol) else (test.thing, test.place)
        )
        landmark = str(thing).startswith(("something", "a thing", "unseen")) or place == "direction"
        cost += 0.4 * landmark + 0.25 * sum(letter.isdigit() for letter in place)
        cost += 0.15 * ("named" in str(thing))
    return cost
