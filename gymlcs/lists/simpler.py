"""How much of a list there is to read, and the lists that are one step simpler."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import compress

from gymlcs.encoding.attributes import Attribute
from gymlcs.model.actions import Outputs, Scores
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.shadows import living
from gymlcs.model.tests import Interval, Test, WeightedSum

# Thresholds with fewer digits.


_WHOLE_DIGITS = 2
"""A count of 19 reads as well as one of 20."""


def rounded(threshold: float, attribute: Attribute, digits: int) -> float:
    """To so many significant digits, of which none gives 0."""
    if not (attribute.ordered and math.isfinite(threshold)):
        return threshold
    digits = max(digits, _WHOLE_DIGITS) if attribute.integer else digits
    nearest = float(f"{threshold:.{digits}g}") if digits else 0.0
    return nearest if math.isfinite(nearest) else threshold


Clauses = tuple[Clause, ...]
Change = tuple[Hashable, Clauses]
"""What was changed, in a form that later changes elsewhere leave as it is; and the new rules."""

_LENGTHS = (32, 16, 12, 8, 6, 5, 4, 3, 2, 1)


def lengths_below(length: int) -> list[int]:
    """Those that a review's table shows, the longest first."""
    return [shorter for shorter in _LENGTHS if shorter < length]


def size(policy: Policy) -> int:
    """What there is to read: each action that is named, each plain test and each weight."""
    total = 0
    for clause in policy.clauses:
        total += sum(len(it.terms) if isinstance(it, WeightedSum) else 1 for it in clause.tests)
        if isinstance(clause.action, Scores | Outputs):
            total += sum(1 + len(formula.terms) for _, formula in clause.action.formulas)
        else:
            total += 1
    return total


def without_dead_rules(policy: Policy) -> Policy:
    return replace(policy, clauses=tuple(compress(policy.clauses, living(policy))))


def without_rule(clauses: Clauses, place: int) -> Clauses:
    """If the last rule goes, the one before it takes all that is left."""
    rest = clauses[:place] + clauses[place + 1 :]
    return rest if place < len(rest) else (*rest[:-1], replace(rest[-1], tests=()))


def rule_deletions(policy: Policy) -> Iterator[Change]:
    clauses = tuple(policy.clauses)
    for place in reversed(range(len(clauses) if len(clauses) > 1 else 0)):
        yield clauses[place], without_rule(clauses, place)


def test_deletions(policy: Policy) -> Iterator[Change]:
    """An interval with two ends is two tests."""
    clauses = tuple(policy.clauses)
    for place, clause in enumerate(clauses):
        for at, test in enumerate(clause.tests):
            for rest in _parts_of(test) if len(clause.tests) > 1 else _parts_of(test)[1:]:
                wider = replace(clause, tests=(*clause.tests[:at], *rest, *clause.tests[at + 1 :]))
                yield (clause, wider), (*clauses[:place], wider, *clauses[place + 1 :])


def _parts_of(test: Test) -> list[tuple[Test, ...]]:
    """What may be left of it: nothing, or one of two ends."""
    if not isinstance(test, Interval) or test.negated:
        return [()]
    above = Interval(test.attribute, low=test.low, strict_low=test.strict_low)
    below = Interval(test.attribute, high=test.high, strict_high=test.strict_high)
    return [()] if test in (above, below) else [(), (above,), (below,)]


def roundings(policy: Policy) -> Iterator[Change]:
    """Of the thresholds on all attributes at once, and then on each, the roundest first."""
    tests = [test for clause in policy.clauses for test in clause.tests]
    names = tuple(dict.fromkeys(test.attribute for test in tests if isinstance(test, Interval)))
    singles = [((name,), digits) for name in names for digits in (0, 1, 2)]
    for attributes, digits in [(names, 1), (names, 2), *singles]:
        rounder = _rounded(policy, attributes, digits)
        if rounder.clauses != tuple(policy.clauses) and living(rounder) == living(policy):
            yield (attributes, digits), tuple(rounder.clauses)


def _rounded(policy: Policy, attributes: tuple[str, ...], digits: int) -> Policy:
    def rounder(test: Test) -> Test:
        if not (isinstance(test, Interval) and test.attribute in attributes):
            return test
        attribute = policy.language[test.attribute]
        low, high = (rounded(end, attribute, digits) for end in (test.low, test.high))
        return replace(test, low=low, high=high)

    clauses = tuple(replace(it, tests=tuple(map(rounder, it.tests))) for it in policy.clauses)
    return replace(policy, clauses=clauses)
