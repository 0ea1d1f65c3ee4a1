"""`LET` lines: attributes that are derived from the observation, or remembered from earlier."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from gymlcs.model.formulas import BRACKETS, FUNCTIONS, Call, Formula, Spell
from gymlcs.model.phrases import Mistake, Phrase

if TYPE_CHECKING:
    from gymlcs.model.language import Language, Situation

KEYWORD = "LET"
NOW, SUM, CHANGE, PAST, FIRST = range(5)
MOST_STEPS = 64
LARGEST = sys.float_info.max
_PREFIXES = {"sum of": SUM, "change of": CHANGE, "previous": PAST, "first of": FIRST}


class DerivedColumn(NamedTuple):
    """A lowered definition, which looks back by one step at the most.

    operation   at the first step   later
    NOW         the formula         the formula
    SUM         the formula         the column before, plus the formula
    CHANGE      0                   the formula, less what it was before
    PAST        the formula         what the formula was before
    FIRST       the formula         the column before

    It is missing if a value that it needs is, but a sum skips such a step. It never overflows.
    """

    name: str
    operation: int
    formula: Formula

    @property
    def copied(self) -> str | None:
        """The attribute of which it is an earlier value. That of a symbol is a symbol too."""
        name = next(self.formula.names(), None)
        is_copy = name and self.operation in (PAST, FIRST) and self.formula == Formula.of(name)
        return name if is_copy else None

    def value(self, now: Situation, before: Situation | None) -> Any:
        if self.operation == FIRST and before:
            return before.inputs[self.name]
        if self.copied and now.language[self.copied].words:
            return (before or now).inputs[self.copied]
        present, past = (
            self.formula.value(it) if self.formula.is_known(it) else None
            for it in (now, before or now)
        )
        if self.operation == SUM:
            return finite((before.inputs[self.name] if before else 0.0) + (present or 0.0))
        if self.operation == CHANGE:
            return None if present is None or past is None else finite(present - past)
        value = past if self.operation == PAST else present
        return None if value is None else finite(value)


def finite(value: float) -> float:
    return 0.0 if math.isnan(value) else min(max(value, -LARGEST), LARGEST)


@dataclass(frozen=True)
class Definition:
    """`LET error = setpoint - level`, or `sum of error`, `change of level`, `level 3 steps ago`"""

    name: str
    formula: Formula
    operation: int = NOW
    steps: int = 1
    """How far a past value lies back."""

    def columns(self) -> Iterator[DerivedColumn]:
        """A value from further back is handed on through a column for each step."""
        formula = self.formula
        for wait in range(self.steps - 1, 0, -1):
            yield (column := DerivedColumn(f"{self.name} after {_steps(wait)}", PAST, formula))
            formula = Formula.of(column.name)
        yield DerivedColumn(self.name, self.operation, formula)

    def in_words(self, spell: Spell = str) -> str:
        words, terms = self.formula.in_words(spell), self.formula.terms
        is_name = len(terms) == 1 and self.formula == Formula.of(terms[0].attribute)
        if self.operation != NOW and not (is_name and terms[0].is_bare):
            words = f"({words})"
        forms = "{}", "sum of {}", "change of {}", f"{{}} {_steps(self.steps)} ago", "first of {}"
        return f"{KEYWORD} {spell(self.name)} = {forms[self.operation].format(words)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language, *, is_new: bool = True) -> Definition:
        phrase = phrase.after(KEYWORD.lower()) or phrase
        equals = next(phrase.places("="), 0)
        if not 0 < equals < len(phrase) - 1:
            raise phrase.mistake(
                "expected a name and its value, such as `LET error = goal - level`"
            )
        name, value = _name(phrase.part(0, equals)), phrase.part(equals + 1)
        if is_new and name in language.by_name:
            raise phrase.mistake(f"there is an attribute {name!r} already")
        if language.attribute_names.find(value) is None:
            for operation, operand, steps in _with_memory(value):
                try:
                    return cls(name, _operand(operand, language, operation), operation, steps)
                except Mistake as mistake:
                    try:  # an attribute's own name may begin with such words
                        return cls(name, Formula.parse(value, language))
                    except Mistake:
                        raise mistake from None
        return cls(name, Formula.parse(value, language))


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count > 1)}"


def _name(phrase: Phrase) -> str:
    is_quoted = len(phrase) == 1 and phrase.keys == [None]
    name = phrase.tokens[0].text if is_quoted else " ".join(str(phrase).split())
    is_sum = {*phrase.keys} & {*"+-*(),<>"} or phrase.number() is not None
    if not name.strip() or (not is_quoted and (is_sum or name.casefold() in FUNCTIONS)):
        raise phrase.mistake(f"expected a new name, not {str(phrase)!r}")
    return name


def _with_memory(phrase: Phrase) -> Iterator[tuple[int, Phrase, int]]:
    """The operation, its operand and its steps, if the phrase has such a form."""
    for words, operation in _PREFIXES.items():
        if rest := (phrase.after("the") or phrase).after(words):
            yield operation, rest, 1
    if phrase.keys[-2:] in (["step", "ago"], ["steps", "ago"]) and len(phrase) > 3:
        count = phrase.part(len(phrase) - 3, len(phrase) - 2)
        steps: Any = count.number()
        if steps not in range(1, MOST_STEPS + 1):
            raise count.mistake(f"expected a whole number of steps from 1 to {MOST_STEPS}")
        yield PAST, phrase.part(0, len(phrase) - 3), int(steps)


def _operand(phrase: Phrase, language: Language, operation: int) -> Formula:
    """One name, or brackets: `sum of a - b` could be read in two ways."""
    if operation in (PAST, FIRST) and (name := language.attribute_names.find(phrase)):
        return Formula.of(name)
    formula = Formula.parse(phrase, language)
    if formula.constant or len(formula.terms) != 1:
        raise phrase.mistake(f"put it in brackets, as in `({phrase})`")
    call = formula.terms[0].attribute
    is_bracketed = isinstance(call, Call) and call.function == BRACKETS
    return call.arguments[0] if is_bracketed and phrase.bracketed() else formula
