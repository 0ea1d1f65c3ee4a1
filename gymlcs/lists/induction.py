"""Fits a short list to the steps of a log. A set of steps is the bits of an int.

Every action counts alike, however rare: a list scores 1 for each action that it takes at all, and
that action's F1. That alone would reward a rule around a few stray actions. So each rule and test
must also shorten the description of the log, which noise cannot do (minimum description length).
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats2D, Ints2D, kernel
from gymlcs.encoding.layout import Layout
from gymlcs.engine.cycle import BAD_OBSERVATION
from gymlcs.engine.episode import Episode, Task
from gymlcs.engine.interface import refusal
from gymlcs.lists.cuts import round_start
from gymlcs.lists.rows import RowSets, as_set
from gymlcs.lists.vocabulary import Vocabulary
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, Test

_PRICE = 0.004
"""What a rule or a test must add to the score."""
_MOST_RULES, _MOST_TESTS = 100, 6
_MOST_MOVES, _PATIENCE = 600, 30
"""A search ends after so many moves, or after so many in a row that did not help."""
_SAMPLE = 1000
"""A threshold is proposed from so many steps of each side, and then placed by all."""


class Threshold(NamedTuple):
    """`x >= at` if it is `upward`, and else `x < at`."""

    position: int
    upward: bool
    at: float


Literal = Threshold | Test
Tests = tuple[Literal, ...]


class FittedList(NamedTuple):
    conditions: list[Tests]
    """Of the rules before the ELSE."""
    decided: list[int]
    """The steps that each rule decides, the ELSE included."""
    actions: list[int]
    """The commonest among each rule's steps."""
    right: int
    score: float
    nats: float
    """The length of the description: of the tests, and of the actions given the tests."""


class LoggedSteps(RowSets):
    """A log's inputs and actions, and the steps that pass each test."""

    def __init__(self, language: Language, inputs: Floats2D, actions: NDArray[np.int64]) -> None:
        super().__init__(len(inputs), remembered_tests=1024)
        self.language = language
        self.taking = {int(action): as_set(actions == action) for action in np.unique(actions)}
        ordered = [at for at, attribute in enumerate(language.attributes) if attribute.ordered]
        self.columns = {at: inputs[:, at].copy() for at in ordered}
        self.symbolic = _symbolic_tests(language, inputs)
        self._distinct = {at: len(np.unique(column)) for at, column in self.columns.items()}

    def _passing(self, test: Literal) -> int:
        if not isinstance(test, Threshold):
            return self.symbolic[test]
        column = self.columns[test.position]
        return as_set(column >= test.at if test.upward else column < test.at)

    def decided_by(self, conditions: list[Tests], members: int) -> list[int]:
        decided = []
        for tests in (*conditions, ()):
            decided.append(self.matching(tests, members))
            members ^= decided[-1]
        return decided

    def agreeing(self, decided: list[int], actions: list[int]) -> int:
        return sum(steps & self.taking[it] for steps, it in zip(decided, actions, strict=True))

    def rows(self, members: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.flags(members))

    def nats(self, tests: Tests, members: int) -> float:
        """What it takes to name these tests. Few steps leave few places for a threshold."""
        total = 0.0
        for test in tests:
            places = self._distinct[test.position] if isinstance(test, Threshold) else 1
            places = min(places, members.bit_count() + 1)
            total += math.log((len(self.symbolic) + 2 * len(self.columns)) * places)
            members &= self.passing(test)
        return total

    def as_tests(self, literals: Tests) -> tuple[Test, ...]:
        """With the cuts of one attribute as one interval."""
        ends: dict[int, list[float]] = {}
        for cut in sorted(it for it in literals if isinstance(it, Threshold)):
            low, high = ends.get(cut.position, [-math.inf, math.inf])
            ends[cut.position] = [cut.at, high] if cut.upward else [low, min(high, cut.at)]
        intervals = []
        for position, (low, high) in ends.items():
            attribute = self.language.attributes[position]
            high, strict = high - attribute.integer, high < math.inf and not attribute.integer
            intervals.append(Interval(attribute.name, low=low, high=high, strict_high=strict))
        return (*(it for it in literals if not isinstance(it, Threshold)), *intervals)


@kernel
def _read_all(vocabulary: Vocabulary, episode: Episode, inputs: Floats2D, bits: Ints2D) -> bool:
    for row in range(len(inputs)):
        for position in range(episode.observed):
            episode.offered[position] = inputs[row, position]
        if episode.layout.first_fault(episode.offered) >= 0:
            return False
        episode.begin()
        episode.look()
        vocabulary.read(episode, bits[row])
    return True


def _symbolic_tests(language: Language, inputs: Floats2D) -> dict[Test, int]:
    """Of tests that the same steps pass, only the first is kept, and so the plainest."""
    vocabulary = Vocabulary(language, last_action=False, earlier=False)
    layout, seed = Layout(language.attributes, language.has_gaps), np.random.SeedSequence(0)
    task = Task(layout, language.actions.count, inputs.shape[1], 0, 0, False, seed, language)
    episode, bits = Episode(task), np.zeros((len(inputs), 2 * vocabulary.words), np.int64)
    if not _read_all(vocabulary, episode, inputs, bits):
        raise refusal(BAD_OBSERVATION, episode)
    found: dict[int, Test] = {}
    for test, literal in sorted(vocabulary.index().items(), key=_awkwardness):
        found.setdefault(as_set(bits[:, literal >> 6] >> (literal & 63) & 1 != 0), test)
    return {test: steps for steps, test in found.items() if 0 < steps.bit_count() < len(inputs)}


def _awkwardness(item: tuple[Test, int]) -> tuple[bool, int]:
    return item[0].negated, len(item[0].in_words())


class Induction:
    """A local search over lists, which sees only the steps in `members`."""

    def __init__(
        self, steps: LoggedSteps, members: int, copies: float, random: np.random.Generator
    ) -> None:
        """If each step stands in the log in several `copies`, they are the evidence of one."""
        self.steps, self.members, self.copies, self.random = steps, members, copies, random
        self.taking = {action: it & members for action, it in steps.taking.items() if it & members}

    def best_list(self, most_rules: int | None) -> FittedList:
        most_rules, best, idle = most_rules or _MOST_RULES, self.fitted([]), 0
        for _ in range(_MOST_MOVES):
            start, idle = best, idle + 1
            if best.conditions and self.random.random() < 1 / 3:
                start = self.fitted(_without(best.conditions, self.any_of(len(best.conditions))))
            if (grown := self.with_new_rule(start)).score > best.score:
                grown = self.tidied(grown, most_rules)
                if grown.score > best.score:
                    best, idle = grown, 0
            if idle > _PATIENCE + 4 * len(self.taking) + 2 * len(best.conditions):
                break
        for place in range(len(best.conditions)):
            best = self.with_thresholds_placed(best, place)
        return self.tidied(best, most_rules)

    def any_of(self, count: int) -> int:
        return int(self.random.integers(count))

    def fitted(self, conditions: list[Tests]) -> FittedList:
        decided, taking = self.steps.decided_by(conditions, self.members), self.taking.values()
        counts = np.array([[(steps & it).bit_count() for it in taking] for steps in decided])
        chosen, logged = counts.argmax(axis=1), counts.sum(axis=0)
        hits = np.bincount(chosen, counts.max(axis=1), len(logged))
        taken = np.bincount(chosen, counts.sum(axis=1), len(logged))
        score = np.count_nonzero(hits) + (2 * hits / (taken + logged)).sum()
        score -= _PRICE * (len(conditions) + sum(map(len, conditions)))
        nats = sum(map(code_length, (counts / self.copies).tolist()))
        nats += sum(self.steps.nats(tests, self.members) for tests in conditions)
        actions = np.array(list(self.taking))[chosen].tolist()
        right = self.steps.agreeing(decided, actions)
        return FittedList(conditions, decided, actions, right, score, nats)

    def tidied(self, found: FittedList, most_rules: int) -> FittedList:
        """Without what chance explains, what does not pay its price, and what finds no room."""
        while found.conditions:
            simpler = list(map(self.fitted, _simplifications(found.conditions)))
            better = [it for it in simpler if it.score >= found.score or it.nats < found.nats]
            if not better and len(found.conditions) < most_rules:
                break
            shorter = simpler[: len(found.conditions)]
            found = max(better or shorter, key=lambda it: it.score)
        return found

    def with_new_rule(self, old: FittedList) -> FittedList:
        """For an action that the list gets wrong somewhere. Each such action is as likely."""
        missed = [action for action, steps in self.taking.items() if steps & ~old.right]
        if not missed:
            return old
        taking = self.taking[missed[self.any_of(len(missed))]]
        seed = int(self.random.choice(self.steps.rows(taking & ~old.right)))
        latest = next(place for place, steps in enumerate(old.decided) if steps >> seed & 1)
        place = (0, latest, self.any_of(latest + 1))[self.any_of(3)]
        reaching = sum(old.decided[place:])
        good, bad = reaching & taking & ~old.right, reaching & ~taking & old.right
        stages = [
            self.fitted([*old.conditions[:place], tests, *old.conditions[place:]])
            for tests in self.narrowings(good, bad, seed if self.any_of(2) else None)
        ]
        if not stages:
            return old
        return self.with_thresholds_placed(max(stages, key=lambda it: it.score), place)

    def narrowings(self, good: int, bad: int, seed: int | None) -> Iterator[Tests]:
        """Ever more tests, each chosen by its gain of information as in FOIL.

        With a `seed`, all hold in that step. That leads to rules whose first test gains little.
        """
        tests: Tests = ()
        while good and bad and len(tests) < _MOST_TESTS:
            offers = [*self.best_cuts(good, bad, seed), *self.best_symbolic(good, bad, seed)]
            if not offers:
                return
            test = max(offers, key=lambda offer: offer[0])[1]
            good, bad = good & self.steps.passing(test), bad & self.steps.passing(test)
            yield (tests := (*tests, test))

    def best_symbolic(self, good: int, bad: int, seed: int | None) -> list[tuple[float, Literal]]:
        needed = good if seed is None else 1 << seed
        tests = [
            (t, it) for t, it in self.steps.symbolic.items() if it & needed and it & bad != bad
        ]
        if not tests:
            return []
        kept = np.array([[(it & good).bit_count(), (it & bad).bit_count()] for _, it in tests])
        gains = _gains(kept[:, 0], kept[:, 1], bad.bit_count() / good.bit_count())
        return [(gains.max(), tests[gains.argmax()][0])]

    def best_cuts(self, good: int, bad: int, seed: int | None) -> Iterator[tuple[float, Literal]]:
        counts = good.bit_count(), bad.bit_count()
        samples = [
            self.random.choice(self.steps.rows(side), min(count, _SAMPLE), replace=False)
            for side, count in zip((good, bad), counts, strict=True)
        ]
        for position, column in self.steps.columns.items():
            for sign in 1.0, -1.0:
                wanted, unwanted = (np.sort(sign * column[rows]) for rows in samples)
                ends = wanted[wanted >= (-math.inf if seed is None else sign * column[seed])]
                if len(ends):
                    kept = wanted.searchsorted(ends, "right") * counts[0] / len(wanted)
                    wrong = unwanted.searchsorted(ends, "right") * counts[1] / len(unwanted)
                    gains = _gains(kept, wrong, counts[1] / counts[0])
                    end = sign * float(ends[gains.argmax()])
                    at = end if sign < 0 else math.nextafter(end, math.inf)
                    yield gains.max(), Threshold(position, sign < 0, at)

    def with_thresholds_placed(self, found: FittedList, place: int) -> FittedList:
        """Each of one rule's goes to a round number, where the most steps come out right."""
        steps, taking = self.steps, self.taking[found.actions[place]]
        reaching, tests = sum(found.decided[place:]), list(found.conditions[place])
        later = steps.decided_by(found.conditions[place + 1 :], reaching)
        right_later = steps.agreeing(later, found.actions[place + 1 :])
        for at, cut in enumerate(tests):
            if isinstance(cut, Threshold):
                matched = steps.matching(tuple(_without(tests, at)), reaching)
                good, bad = matched & taking & ~right_later, matched & right_later & ~taking
                tests[at] = cut._replace(at=self.threshold(cut, good, bad))
        return self.fitted(
            [*found.conditions[:place], tuple(tests), *found.conditions[place + 1 :]]
        )

    def threshold(self, cut: Threshold, good: int, bad: int) -> float:
        column = self.steps.columns[cut.position]
        wanted, unwanted = (np.sort(column[self.steps.rows(side)]) for side in (good, bad))
        values = np.union1d(wanted, unwanted)
        values, at = values[~np.isnan(values)], cut.at
        if len(values) > 1:
            lead_below = wanted.searchsorted(values[1:]) - unwanted.searchsorted(values[1:])
            gap = int(lead_below.argmin() if cut.upward else lead_below.argmax())
            at = round_start(*values[gap : gap + 2].tolist())
        return float(math.ceil(at)) if self.steps.language.attributes[cut.position].integer else at


def code_length(counts: list[float]) -> float:
    """The nats that it takes to send so many of each action, learning their shares on the way."""
    prior = 1 / len(counts)
    known = sum(math.lgamma(count + prior) - math.lgamma(prior) for count in counts if count)
    return math.lgamma(sum(counts) + 1) - known


def _gains(kept: NDArray[Any], wrong: NDArray[Any], odds: float) -> NDArray[np.float64]:
    return kept * (math.log1p(odds) - np.log1p(wrong / kept))


def _without(items: Any, place: int) -> Any:
    return items[:place] + items[place + 1 :]


def _simplifications(conditions: list[Tests]) -> Iterator[list[Tests]]:
    """First each list that lacks one rule, and then each that lacks one test."""
    for place in range(len(conditions)):
        yield _without(conditions, place)
    for place, tests in enumerate(conditions):
        for at in range(len(tests) if len(tests) > 1 else 0):
            yield [*conditions[:place], _without(tests, at), *conditions[place + 1 :]]
