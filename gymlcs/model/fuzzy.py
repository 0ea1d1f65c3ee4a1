"""Tests in words, which hold to a degree. The product of a rule's degrees weighs its vote."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymlcs.model.condition import Condition, Range
from gymlcs.model.formulas import Spell
from gymlcs.model.language import Situation
from gymlcs.model.phrases import exact
from gymlcs.model.tests import OnAttribute, Test

TERMS = ("very small", "small", "medium", "large", "very large")


def membership(value: float, peaks: tuple, chosen: tuple) -> float:
    """How well a value fits the chosen terms. Each fits fully at its peak, and not at the next."""
    term = sum(value >= peak for peak in peaks[1:-1])
    low, high = peaks[term], peaks[term + 1]
    share = 1.0 if value >= high else 0.0 if value <= low else (value - low) / (high - low)
    if chosen[term] and chosen[term + 1]:
        return 1.0
    return chosen[term] * (1.0 - share) + chosen[term + 1] * share


@dataclass(frozen=True)
class Fuzzy(OnAttribute):
    """`radius is large or very large`. No first-match list has one, so it is not parsed."""

    kind = "fuzzy"
    terms: tuple[str, ...]
    peaks: tuple[float, ...]

    @property
    def chosen(self) -> tuple[int, ...]:
        return tuple(int(term in self.terms) for term in TERMS)

    @property
    def support(self) -> Range:
        """The least interval outside which it does not hold at all."""
        ends = -math.inf, *self.peaks, math.inf
        return ends[TERMS.index(self.terms[0])], ends[TERMS.index(self.terms[-1]) + 2]

    def degree(self, situation: Situation) -> float:
        value = situation.inputs[self.attribute]
        return 1.0 if value is None else membership(value, self.peaks, self.chosen)

    def is_so(self, situation: Situation) -> bool:
        return self.degree(situation) > 0.0

    def in_words(self, spell: Spell = str) -> str:
        others = [term for term in TERMS if term not in self.terms]
        words = f"not {others[0]}" if len(others) == 1 else " or ".join(self.terms)
        return f"{spell(self.attribute)} is {words}"

    def legend(self) -> str:
        peaks = (f"{term} at {exact(peak)}" for term, peak in zip(TERMS, self.peaks, strict=True))
        return f"# {self.attribute} is {', '.join(peaks)}"

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Test:
        return cls(fields["attribute"], tuple(fields["terms"]), tuple(fields["peaks"]))


class FuzzyCondition(Condition):
    """An ordered attribute maps to a list of terms. Its range is where they hold at all."""

    def __init__(self, symbols: Condition, graded: Sequence[Fuzzy]) -> None:
        positions = {attribute.name: at for at, attribute in enumerate(symbols.attributes)}
        supports = {positions[test.attribute]: test.support for test in graded}
        super().__init__(symbols.attributes, symbols.ranges | supports)
        self.update((test.attribute, list(test.terms)) for test in graded)
        self._tests, self._graded = (*symbols.tests(), *graded), graded

    def tests(self) -> tuple[Test, ...]:
        return self._tests

    def legend(self) -> list[str]:
        return [test.legend() for test in self._graded]

    __str__ = Condition.in_words


def terms_in(name: str, given: Any) -> set[str]:
    """The terms of an attribute, from a list of them or from `large or very large`."""
    words = given.split(" or ") if isinstance(given, str) else given
    if not (isinstance(words, list | tuple) and words and all(word in TERMS for word in words)):
        raise ValueError(f"{name} needs one or more of {', '.join(TERMS)}: not {given!r}")
    return set(words)
