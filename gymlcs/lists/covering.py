"""Builds a short decision list by sequential covering.

Each round takes the rule that decides the most open cases and none of them wrongly. The
candidates are the agent's own conditions and those of a few open cases, widened as far as they go.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gymlcs.lists.cases import Cases, Span
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import as_set
from gymlcs.lists.simpler import rounded

_SEEDS_IN_ALL, _FEWEST_SEEDS, _MOST_SEEDS = 12_000, 3, 40
_SHORT = 100
"""Other ways to build a list are worth their time only if it has no more rules than this."""
_SPARE_WHEN_CUTTING = 30
"""Beyond so many more than are wanted, rules are judged by their use alone, which is quick."""
_MOST_DIGITS = 4


def shortest_list(cases: Cases, conditions: Sequence[Sequence[Span]]) -> list[Draft[Span]]:
    """The shortest of three: the commonest outcome left to the last rule, rules of any outcome in
    any order, or the agent's own order, which is hard to beat if it has a list already.
    """
    lists = [_cover(cases, conditions, None, math.inf)]
    if len(lists[0]) <= _SHORT:
        outcomes, counts = np.unique(cases.outcomes, return_counts=True)
        default = int(outcomes[counts.argmax()])
        lists.insert(0, _cover(cases, conditions, default, len(lists[0])))
    if len(conditions) <= _SHORT:
        lists.append(_in_own_order(cases, conditions))
    return min(lists, key=len)


def _in_own_order(cases: Cases, conditions: Sequence[Sequence[Span]]) -> list[Draft[Span]]:
    rules, open_cases = [], cases.all
    for tests in conditions:
        matched = cases.flags(cases.matching(tests, open_cases))
        outcomes = np.unique(cases.outcomes[matched]).tolist()
        narrow = (Draft(tuple(tests), outcome) for outcome in outcomes)
        widened = (_widened(rule, cases, open_cases, open_cases) for rule in narrow)
        if rule := next(filter(None, widened), None):
            rules.append(rule)
            open_cases &= ~cases.decided_by(rule, open_cases)
    return rules + (_cover(cases.subset(open_cases), [], None, math.inf) if open_cases else [])


def _cover(
    cases: Cases, conditions: Sequence[Sequence[Span]], default: int | None, most: float
) -> list[Draft[Span]]:
    random, open_cases = np.random.default_rng(0), cases.all
    candidates = list(_faultless(cases, conditions))
    rules: list[Draft[Span]] = []
    while open_cases and len(rules) <= most:
        if 2 * open_cases.bit_count() < cases.all.bit_count() > 1000:  # smaller sets are faster
            cases = cases.subset(open_cases)
            open_cases = cases.all
        targets = open_cases if default is None else open_cases & ~cases.sides(default)[0]
        if default is not None and not targets:
            return [*rules, Draft((), default)]
        for candidate in _grown(cases, targets, open_cases, random):
            heapq.heappush(candidates, candidate)
        if rule := _take_best(candidates, cases, targets, open_cases):
            rules.append(rule)
            open_cases &= ~cases.decided_by(rule, open_cases)
        elif default is not None:  # masks put the default's rule before another
            default = None
        else:  # equal inputs differ in their outcome, so one has to give way
            open_cases &= open_cases - 1
    return rules


Candidate = tuple[int, int, Draft[Span]]
"""Minus the cases that it would decide, when last counted; its number of tests; the rule."""


def _candidate(rule: Draft[Span], cases: Cases, targets: int) -> Candidate:
    return -cases.decided_by(rule, targets).bit_count(), len(rule.tests), rule


def _faultless(cases: Cases, conditions: Sequence[Sequence[Span]]) -> list[Candidate]:
    """The conditions under which the agent always does one thing, whatever their rules said."""
    candidates = []
    for tests in conditions:
        if matched := cases.matching(tests, cases.all):
            rule = Draft(tuple(tests), cases.outcomes.item(matched.bit_length() - 1))
            if not matched & cases.sides(rule.action)[1]:
                candidates.append(_candidate(rule, cases, cases.all))
    return sorted(candidates)


def _grown(
    cases: Cases, targets: int, open_cases: int, random: np.random.Generator
) -> Iterable[Candidate]:
    """A faultless rule around each of a few cases."""
    wanted = np.clip(_SEEDS_IN_ALL // cases.inputs.size, _FEWEST_SEEDS, _MOST_SEEDS)
    for seed in random.permutation(np.flatnonzero(cases.flags(targets))).tolist():
        narrowest = Draft(tuple(cases.tests_passed_by(seed)), cases.outcomes.item(seed))
        if rule := _widened(narrowest, cases, targets, open_cases):
            yield _candidate(rule, cases, targets)
            if (wanted := wanted - 1) == 0:
                return


def _take_best(
    candidates: list[Candidate], cases: Cases, targets: int, open_cases: int
) -> Draft[Span] | None:
    """Counts only fall as cases close, so the best needs only a few of them renewed."""
    while candidates:
        renewed = _candidate(heapq.heappop(candidates)[2], cases, targets)
        if renewed[0] and candidates and renewed > candidates[0]:
            heapq.heappush(candidates, renewed)
        elif renewed[0]:
            again = _widened(renewed[2], cases, targets, open_cases) or renewed[2]
            return min(renewed, _candidate(again, cases, targets))[2]
    return None


def _widened(rule: Draft[Span], cases: Cases, targets: int, open_cases: int) -> Draft[Span] | None:
    """Keep only the tests that it takes to shut out the cases that want another outcome."""
    good, bad = cases.sides(rule.action)
    good, bad = good & targets, bad & open_cases
    if cases.matching(rule.tests, bad):
        return None
    tests = _best_tests(rule.tests, cases, good, bad)
    for test in list(tests):
        tests.remove(test)
        if unwanted := cases.matching(tests, bad):
            tests.append(cases.loosened(test, cases.matching(tests, good), unwanted))
    return Draft(tuple(sorted(tests)), rule.action)


def _best_tests(pool: Sequence[Span], cases: Cases, good: int, bad: int) -> list[Span]:
    """One after another by information gain, as in FOIL, until no bad case passes."""
    chosen = []
    sets = {test: cases.passing(test) for test in pool}
    while bad:
        sets = {test: passing for test, passing in sets.items() if passing & bad != bad}
        odds = math.log1p(bad.bit_count() / good.bit_count())
        gains = {}
        for test, passing in sets.items():
            kept, wrong = (passing & good).bit_count(), (passing & bad).bit_count()
            gains[test] = kept * (odds - math.log1p(wrong / kept))
        chosen.append(test := max(gains, key=gains.__getitem__))
        good, bad = good & sets[test], bad & sets[test]
    return chosen


class _Agreement:
    """Counts the steps in which lists take the outcomes that were recorded."""

    def __init__(self, cases: Cases, counts: NDArray[np.int64]) -> None:
        self.cases, self.counts = cases, counts
        self.matched = functools.cache(lambda rule: cases.decided_by(rule, cases.all))
        self.same = functools.cache(lambda outcome: as_set(cases.outcomes == outcome))

    def weight(self, members: int) -> int:
        return int(self.counts[self.cases.flags(members)].sum())

    def kept_by(self, rules: Iterable[Draft[Span]], members: int | None = None) -> int:
        kept, members = 0, self.cases.all if members is None else members
        for rule in rules:
            kept |= members & self.matched(rule) & self.same(rule.action)
            if not (members := members & ~self.matched(rule)):
                break
        return self.weight(kept)

    def least_used_first(self, rules: Sequence[Draft[Span]]) -> list[Draft[Span]]:
        """All but the last, which stays."""
        use = dict(zip(rules, map(self.weight, shares(rules, self.cases)), strict=True))
        return sorted(rules[:-1], key=use.__getitem__)


def pruned(
    rules: list[Draft[Span]], cases: Cases, counts: NDArray[np.int64], allowance: float
) -> list[Draft[Span]]:
    """Drop rules, the least used first, while that changes no more than `allowance` decisions."""
    agreement, rules = _Agreement(cases, counts), list(rules)
    for rule in agreement.least_used_first(rules):
        place, own = rules.index(rule), agreement.matched(rule)
        for earlier in rules[:place]:
            own &= ~agreement.matched(earlier)
        cost = agreement.kept_by([rule], own) - agreement.kept_by(rules[place + 1 :], own)
        if cost <= allowance:
            allowance -= cost
            del rules[place]
    return rules


def cut_to(
    size: int, rules: list[Draft[Span]], cases: Cases, counts: NDArray[np.int64]
) -> list[Draft[Span]]:
    """The `size` rules that keep the most decisions, with any tests dropped that now do harm."""
    agreement = _Agreement(cases, counts)
    rare = set(agreement.least_used_first(rules)[: -(size + _SPARE_WHEN_CUTTING)])
    rules = [rule for rule in rules if rule not in rare]
    defaults = [Draft[Span]((), outcome) for outcome in sorted({c.action for c in rules})]
    while len(rules) > size:
        shorter = (rules[:place] + rules[place + 1 :] for place in range(len(rules) - 1))
        *first, _ = max(shorter, key=agreement.kept_by)
        rules = max(([*first, last] for last in (rules[-1], *defaults)), key=agreement.kept_by)
    for place in range(len(rules)):
        for test in rules[place].tests:
            tests = tuple(other for other in rules[place].tests if other != test)
            wider = [*rules[:place], rules[place]._replace(tests=tests), *rules[place + 1 :]]
            if agreement.kept_by(wider) > agreement.kept_by(rules) and all(shares(wider, cases)):
                rules = wider
    return rules


def with_round_thresholds(
    rules: list[Draft[Span]], cases: Cases, counts: NDArray[np.int64], allowance: float
) -> list[Draft[Span]]:
    """All lose a digit in turn, while that changes no more than `allowance` decisions."""
    agreement = _Agreement(cases, counts)
    places = [(place, at) for place, it in enumerate(rules) for at in range(len(it.tests))]
    for digits, (place, at) in itertools.product(range(_MOST_DIGITS, -1, -1), places):
        old = rules[place]
        position, *ends = old.tests[at]
        low, high = (rounded(end, cases.attributes[position], digits) for end in ends)
        new = old._replace(tests=(*old.tests[:at], (position, low, high), *old.tests[at + 1 :]))
        if new != old:
            rounder = [*rules[:place], new, *rules[place + 1 :]]
            moved = agreement.matched(old) ^ agreement.matched(new)
            cost = agreement.kept_by(rules, moved) - agreement.kept_by(rounder, moved)
            if cost <= allowance and all(shares(rounder, cases)):
                rules, allowance = rounder, allowance - cost
    return rules


def shares(rules: Sequence[Draft[Span]], cases: Cases) -> Iterable[int]:
    """The cases that each rule of a list decides."""
    open_cases = cases.all
    for rule in rules:
        yield (decided := cases.decided_by(rule, open_cases))
        open_cases &= ~decided
