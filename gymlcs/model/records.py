"""Any tests as the `condition` of a rule's record, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from gymlcs.encoding.attributes import Attribute
from gymlcs.model.condition import ANYTHING, Condition, Range, parse
from gymlcs.model.language import Language
from gymlcs.model.phrases import Phrase
from gymlcs.model.tests import Interval, Symbol, Test, parse_test
from gymlcs.model.text import test_in_words
from gymlcs.model.thresholds import as_meant, closed_range


class _RichCondition(Condition):
    """A test that is no symbol or closed interval is a key in words, with True or False."""

    tests_given: tuple[Test, ...]
    by_name: Mapping[str, Attribute]

    def tests(self) -> tuple[Test, ...]:
        return self.tests_given

    def _named(self) -> Mapping[str, Attribute]:
        return self.by_name

    __str__ = Condition.in_words


class ReadCondition(Condition):
    """Tests read from words. A list takes them as they are, and a population as ranges."""

    def __init__(self, tests: Sequence[Test], language: Language) -> None:
        self.tests_read, ranges = tuple(tests), dict[int, Range]()
        others = []
        for test in tests:
            position, span = _as_range(test, language)
            if isinstance(test, Interval) and not test.negated and language[test.attribute].ordered:
                low, high = ranges.get(position, ANYTHING)
                first, last = closed_range(test, language[test.attribute])
                ranges[position] = max(low, first), min(high, last)
            elif span is None or position in ranges:
                others.append(test)
            else:
                ranges[position] = span
        super().__init__(language.attributes, ranges)
        self.update((test_in_words(test, language), True) for test in others)


def condition_of(tests: Sequence[Test], language: Language) -> Condition:
    ranges: dict[int, Range] = {}
    others = []
    for test in tests:
        position, span = _as_range(test, language)
        if span is None or position in ranges:
            others.append(test)
        else:
            ranges[position] = span
    if not others:
        return Condition(language.attributes, ranges)
    condition = _RichCondition(language.attributes, ranges)
    condition.tests_given, condition.by_name = tuple(tests), language.by_name
    for test in others:
        denial = test_in_words(~test, language, keep_digits=True)
        if test.negated and denial not in condition:
            condition[denial] = False
        else:
            condition[test_in_words(test, language, keep_digits=True)] = True
    return condition


def _as_range(test: Test, language: Language) -> tuple[int, Range | None]:
    if test.negated or not isinstance(test, Symbol | Interval):
        return -1, None
    position, ordered = language.positions[test.attribute], language[test.attribute].ordered
    if isinstance(test, Symbol):
        return position, (language.number_of(test.attribute, test.value),) * 2
    closed = ordered and test.closed == (test.low, test.high) != ANYTHING
    return position, test.closed if closed else None


def tests_in(condition: Any, language: Language) -> tuple[Test, ...]:
    """The inverse of `condition_of`. It also takes the terse form, such as `01#1`."""
    if isinstance(condition, ReadCondition):
        return condition.tests_read
    others = []
    if isinstance(condition, Mapping):
        in_words = {
            words: wanted
            for words, wanted in condition.items()
            if isinstance(wanted, bool) and words not in language.positions
        }
        for words, wanted in in_words.items():
            test = as_meant(parse_test(Phrase.of(str(words)), language), language.by_name)
            others.append(test if wanted else ~test)
        condition = {name: wanted for name, wanted in condition.items() if name not in in_words}
    plain = Condition(language.attributes, parse(language.attributes, condition))
    return (*plain.tests(), *others)
