"""Our last pass over a list for labelled rows: it drops what does not pay, and moves thresholds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gymlcs.compiled import Bools, Floats
from gymlcs.lists.cuts import ends_between
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import ColumnTest, Sample, passing
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, SymbolSet

_PASSES = 3
_VALUE_BITS = 3.5
"""For each threshold or symbol that a test names. At 2, small tables keep rules for noise."""


def error_bits(errors: float, examples: float, classes: int) -> float:
    """What it takes to say which examples are wrong, and what their classes are."""
    share = min(errors / examples, 1 - 1 / classes)
    entropy = -sum(part * math.log2(part) for part in (share, 1 - share) if part)
    return examples * (entropy + share * math.log2(classes - 1))


def surprise(hits: float, trials: float, chance: float) -> float:
    """The bits saved by describing these trials by their own share of hits, if that is higher."""
    if hits <= chance * trials:
        return 0.0
    parts = (hits, chance), (trials - hits, 1 - chance)
    return sum(count * math.log2(count / trials / prior) for count, prior in parts if count > 0)


class Pruner:
    """A list is judged by its description length: the bits of its tests and of its errors."""

    def __init__(self, sample: Sample, language: Language) -> None:
        """The sample has two classes or more."""
        self.rows, self.labels = np.asfortranarray(sample.rows), sample.labels
        self.weights, self.language = sample.counts * sample.worth, language
        self.total, self.classes = self.weights.sum(), len(sample.rarest_first())

    def description_length(self, drafts: Sequence[Draft[ColumnTest]]) -> float:
        return self._bits(self.errors(drafts), [test for draft in drafts for test in draft.tests])

    def is_significant(self, sample: Sample, draft: Draft[ColumnTest]) -> bool:
        """Whether a rule tells more about these examples than it takes to state it."""
        weights, right = sample.counts * sample.worth, sample.labels == draft.action
        matched = passing(draft.tests, sample.rows, self.language)
        chance = weights[right].sum() / weights.sum()
        saved = surprise(weights[matched & right].sum(), weights[matched].sum(), chance)
        return saved > self._bits(0.0, draft.tests)

    def _bits(self, errors: float, tests: Sequence[ColumnTest]) -> float:
        naming = math.log2(self.rows.shape[1])
        theory = sum(naming + _VALUE_BITS * _values_in(test) for test in _halves(tests))
        return theory + error_bits(max(errors, 0.0), self.total, self.classes)

    def _matched(self, tests: Sequence[ColumnTest]) -> Bools:
        return passing(tests, self.rows, self.language)

    def errors(self, drafts: Sequence[Draft[ColumnTest]]) -> float:
        answers = np.full(len(self.rows), -1)
        for tests, label in reversed(drafts):
            answers[self._matched(tests)] = label
        return self.weights[answers != self.labels].sum()

    def pruned(self, drafts: Sequence[Draft[ColumnTest]]) -> list[Draft[ColumnTest]]:
        """The last draft is the default. A rule that loses all its tests takes its place."""
        drafts = [Draft(tuple(_halves(tests)), label) for tests, label in drafts]
        for _ in range(_PASSES):
            before, drafts = drafts, self._pass(drafts)
            if drafts == before:
                break
        return [Draft(tuple(_joined(tests)), label) for tests, label in drafts]

    def _pass(self, drafts: list[Draft[ColumnTest]]) -> list[Draft[ColumnTest]]:
        """From the last rule to the first, each against the answers of those after it."""
        *rules, default = drafts
        deciders = np.full(len(self.rows), len(rules))
        for place in reversed(range(len(rules))):
            deciders[self._matched(rules[place].tests)] = place
        kept, answers = [default], np.full(len(self.rows), default.action)
        errors = self.errors(drafts)
        for place, (tests, label) in reversed(list(enumerate(rules))):
            improvement = (self.labels == label).astype(float) - (self.labels == answers)
            gains = self.weights * improvement * (deciders >= place)
            without = errors + gains[self._matched(tests)].sum()
            shorter = self._shortened(list(tests), gains, without)
            matched = self._matched(shorter)
            errors = without - gains[matched].sum()
            if self._bits(errors, shorter) < self._bits(without, []):
                answers[matched] = label
                kept = [Draft(tuple(shorter), label), *(kept if shorter else ())]
            else:
                errors = without
        return kept

    def _shortened(
        self, tests: list[ColumnTest], gains: Floats, without: float
    ) -> list[ColumnTest]:
        """Each row that the rule matches takes its gain from the errors `without` the rule."""
        fails = ~np.array([self._matched([test]) for test in tests], bool).reshape(-1, len(gains))
        while tests:
            failures = fails.sum(axis=0, dtype=np.int32)
            errors, near = without - gains[failures == 0].sum(), np.flatnonzero(failures == 1)
            savings = [
                self._bits(errors, [test]) - self._bits(errors - freed, [])
                for test, freed in zip(tests, fails[:, near] @ gains[near], strict=True)
            ]
            if savings[idlest := int(np.argmax(savings))] < 0:
                break
            del tests[idlest]
            fails = np.delete(fails, idlest, axis=0)
        for place, test in enumerate(tests):
            if isinstance(test, Interval) and _values_in(test) == 1:
                fails[place] = False
                tests[place] = self._placed(test, np.where(fails.any(axis=0), 0.0, gains))
                fails[place] = ~self._matched([tests[place]])
        return tests

    def _placed(self, test: Interval, gains: Floats) -> Interval:
        """A threshold goes to the nearest of the best gaps between the rows at stake."""
        values = self.rows[:, self.language.positions[test.attribute]]
        at_stake = np.flatnonzero((gains != 0) & ~np.isnan(values))
        values, places = np.unique(values[at_stake], return_inverse=True)
        is_upper = math.isinf(test.low)
        below = np.count_nonzero(values <= test.high if is_upper else values < test.low)
        if not 0 < below < len(values):
            return test
        totals = np.cumsum(np.bincount(places, gains[at_stake] * (1 if is_upper else -1)))[:-1]
        best = 1 + np.flatnonzero(np.isclose(totals, totals.max(), rtol=1e-12))
        below = best[np.abs(best - below).argmin()]
        lower, upper = values[below - 1 : below + 1].tolist()
        high, low = ends_between(lower, upper, self.language[test.attribute].integer)
        return replace(test, high=high) if is_upper else replace(test, low=low)


def _values_in(test: ColumnTest) -> int:
    if isinstance(test, Interval):
        return math.isfinite(test.low) + math.isfinite(test.high)
    return len(test.values) if isinstance(test, SymbolSet) else 1


def _halves(tests: Sequence[ColumnTest]) -> Iterator[ColumnTest]:
    """Each end of an interval is a test of its own."""
    for test in tests:
        if isinstance(test, Interval) and not test.negated and math.isfinite(test.high - test.low):
            yield from (replace(test, high=math.inf), replace(test, low=-math.inf))
        else:
            yield test


def _joined(tests: Sequence[ColumnTest]) -> list[ColumnTest]:
    joined: list[ColumnTest] = []
    for test in tests:
        match joined[-1:], test:
            case [Interval(name, negated=False) as lower], Interval(same, negated=False) if (
                name == same
            ):
                joined[-1] = replace(lower, high=test.high)
            case _:
                joined.append(test)
    return joined
