"""What the printers share: checks, formulas, columns and rules as expressions.

A subclass gives the spelling of one language. In what it prints, `x` holds the inputs.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gymlcs.encoding.attributes import Attribute
from gymlcs.model import lowered as kinds
from gymlcs.model.actions import Action, Outputs
from gymlcs.model.constraints import Constraint, Span, constraints_of, roughly
from gymlcs.model.definitions import CHANGE, FIRST, LARGEST, NOW, PAST, SUM, DerivedColumn
from gymlcs.model.formulas import BRACKETS, PRODUCT, Call, Formula, Term, Value
from gymlcs.model.language import Language
from gymlcs.model.limits import grain_of
from gymlcs.model.lowered import Check, lowered
from gymlcs.model.phrases import exact
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Earlier, LastAction, Message, Test
from gymlcs.model.text import rule_in_words
from gymlcs.model.thresholds import last_passing

_SHORT = 8
"""The most characters of a threshold that is worth printing in single precision."""


def recalls(policy: Policy) -> bool:
    """Whether some test reads the memory itself, and not an attribute."""
    tests = (test for clause in policy.clauses for test in clause.tests)
    return any(isinstance(test, Earlier | LastAction | Message) for test in tests)


def looks_back(language: Language) -> bool:
    return any(column.operation != NOW for column in language.columns)


def as_read(language: Language) -> list[Attribute]:
    """The attributes of the whole observation. A unit's settings may make them symbols or words."""
    attributes = list(language.plant.observations.attributes)
    for row in language.units.inputs if language.units else ():
        for own, at in zip(language.observations.attributes, row, strict=True):
            whole = attributes[at]
            if whole.ordered and not own.ordered:
                attributes[at] = replace(own, name=whole.name)
            elif own.words:
                words = own.words[int(whole.low - own.low) :][: whole.count]
                attributes[at] = replace(whole, words=words)
    return attributes


@functools.cache
def templates(package: str) -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


class End(NamedTuple):
    """An upper end. A lower one is the upper end of the negated value."""

    number: float
    strict: bool
    single: bool = False
    """Whether the number must first be rounded to a float32."""


class Branch(NamedTuple):
    """A rule of a first-match list."""

    clause: Clause
    words: str
    tests: list[str]
    is_legal: list[str]
    """What must also hold, if it is not to give way to a mask or a constraint."""
    is_else: bool


class Limit(NamedTuple):
    """What a constraint leaves of one output, or of the discrete actions."""

    output: str | None
    low: str = ""
    high: str = ""
    forbidden: tuple[Any, ...] = ()
    """Names of actions, or values of the output."""


class Printer(ABC):
    """It notes what the expressions need, which the source must then hold."""

    AND: ClassVar[str]
    OR: ClassVar[str]

    def __init__(self, language: Language) -> None:
        self.language = language
        self.read: set[str] = set()
        self.watched: dict[str, int] = {}
        """The source of each test of which it must be remembered whether it has held."""
        self.called: set[str] = set()

    # Spelling

    @abstractmethod
    def number(self, number: float, single: bool = False) -> str: ...

    @abstractmethod
    def variable(self, name: str, row: str) -> str: ...

    @abstractmethod
    def symbol(self, name: str, value: Value) -> str: ...

    @abstractmethod
    def is_missing(self, value: str, negated: bool = False) -> str: ...

    @abstractmethod
    def or_zero(self, value: str) -> str: ...

    @abstractmethod
    def denied(self, question: str) -> str: ...

    @abstractmethod
    def chained(self, lower: str, value: str, upper: str) -> str:
        """From `1 <`, a value and `<= 2`."""

    @abstractmethod
    def among(self, value: str, symbols: Sequence[str]) -> str: ...

    def flag(self, question: str) -> str:
        """1 or 0, as a factor."""
        return f"({question})"

    @abstractmethod
    def either(self, question: str, then: str, otherwise: str) -> str: ...

    @abstractmethod
    def function(self, name: str, *arguments: str) -> str:
        """`abs`, `min`, `max`, `finite`, `lower_end` or `upper_end`."""

    @abstractmethod
    def other_question(self, check: Check) -> str:
        """One that reads a grid or the memory, leaving negation aside."""

    @abstractmethod
    def allows(self, name: str, value: Formula | None = None) -> str:
        """Whether an action is legal, or this value of a discrete output."""

    def total(self, parts: Sequence[tuple[str, str]]) -> str:
        """From the sign and the rest of each."""
        text = " ".join(f"{sign} {rest}" for sign, rest in parts)
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    # Tests

    def input(self, name: str, row: str = "x") -> str:
        self.read.add(name)
        return self.variable(name, row)

    def tests(self, tests: Iterable[Test], *, missing_passes: bool) -> list[str]:
        checks = (lowered(test, self.language) for test in tests)
        return [self.check(check, missing_passes=missing_passes) for check in checks]

    def check(self, check: Check, *, missing_passes: bool) -> str:
        """Its expression, with what a missing value does to it."""
        inputs = [self.input(name) for name in check.needs if self.language.has_gaps]
        gaps = [self.is_missing(it, negated=not missing_passes) for it in inputs]
        if gaps and missing_passes:
            return self.any_of([*gaps, self._question(check)])
        return self.AND.join([*gaps, self._question(check)])

    def any_of(self, questions: Sequence[str]) -> str:
        return questions[0] if len(questions) == 1 else f"({self.OR.join(questions)})"

    def watch(self, check: Check) -> int:
        """The place of a test among those that are remembered."""
        return self.watched.setdefault(self.check(check, missing_passes=False), len(self.watched))

    def _question(self, check: Check) -> str:
        subject = check.subject
        match check.kind:
            case kinds.RANGE if check.low == check.high:
                attribute = self.language[subject]
                value = self.symbol(subject, attribute.word(check.low)) if attribute.words else None
                sign = "!=" if check.negated else "=="
                return f"{self.input(subject)} {sign} {value or self.number(check.low)}"
            case kinds.GAP:
                return self.is_missing(self.input(subject), check.negated)
            case kinds.RANGE:
                attribute = self.language[subject]
                is_single = attribute.float_type is np.float32 and not attribute.integer
                question = self._between(self.input(subject), check, is_single)
            case kinds.SUM if _is_set(check):
                symbols = [self.symbol(term.attribute, term.symbol) for term in subject.terms]
                question = self.among(self.input(check.needs[0]), symbols)
            case kinds.SUM:
                question = self._between(self.formula(subject, known=True), check, False)
            case _:
                question = self.other_question(check)
        return self.denied(question) if check.negated else question

    def _between(self, value: str, check: Check, is_single: bool) -> str:
        low, high = _shortest(min(-check.low, LARGEST), is_single), _shortest(check.high, is_single)
        least, below = self.number(0.0 - low.number, low.single), "<" if low.strict else "<="
        if check.high == math.inf:
            return f"{value} {below.replace('<', '>')} {least}"
        upper = f"{'<' if high.strict else '<='} {self.number(high.number, high.single)}"
        if check.low == -math.inf:
            return f"{value} {upper}"
        return self.chained(f"{least} {below}", value, upper)

    # Formulas

    def formula(self, formula: Formula, row: str = "x", *, known: bool = False) -> str:
        """Its terms are added in the model's order. With `known`, no input is missing."""
        parts = [
            self._term(term, row, known or not self.language.has_gaps) for term in formula.terms
        ]
        if formula.constant or not parts:
            constant = "-" if formula.constant < 0 else "+", self.number(abs(formula.constant))
            parts.insert(int(len(parts) == 1 and parts[0][0] == "+"), constant)
        return self.total(parts)

    def _term(self, term: Term, row: str, known: bool) -> tuple[str, str]:
        if isinstance(call := term.attribute, Call):
            arguments = [self.formula(it, row, known=True) for it in call.arguments]
            if call.function in (BRACKETS, PRODUCT):
                factor = " * ".join(f"({it})" for it in arguments)
                factor = f"({factor})" if call.function == PRODUCT else factor
            else:
                factor = self.function(call.function, *arguments)
            factor = factor if known else self._unless_missing(Formula.of(call), [row], 0.0, factor)
        elif term.symbol is not None:
            symbol = self.symbol(term.attribute, term.symbol)
            factor = self.flag(f"{self.input(term.attribute, row)} == {symbol}")
        else:
            factor = self.input(term.attribute, row)
            factor = factor if known else self.or_zero(factor)
        is_bare = abs(term.weight) == 1 and term.symbol is None
        scaled = factor if is_bare else f"{self.number(abs(term.weight))} * {factor}"
        return "-" if term.weight < 0 else "+", scaled

    def _unless_missing(
        self, formula: Formula, rows: list[str], stand_in: float, value: str
    ) -> str:
        names = dict.fromkeys(formula.names()) if self.language.has_gaps else ()
        gaps = [self.is_missing(self.input(name, row)) for row in rows for name in names]
        return self.either(self.OR.join(gaps), self.number(stand_in), value) if gaps else value

    def column(self, column: DerivedColumn) -> str:
        """`before` holds the last step's inputs. At the `first` step it is `x`."""
        name, operation, formula = column
        if operation == FIRST:
            at_first = self.column(column._replace(operation=PAST))
            return self.either("first", at_first, self.input(name, "before"))
        if column.copied and self.language[name].words:
            return self.input(column.copied, "before")
        now, past = (self.formula(formula, row, known=True) for row in ("x", "before"))
        now_apart, past_apart = (f"({it})" if _is_compound(formula) else it for it in (now, past))
        if operation == SUM:
            so_far = self.either("first", self.number(0.0), self.input(name, "before"))
            step = self._unless_missing(formula, ["x"], 0.0, now_apart)
            return self.function("finite", f"{so_far} + {step}")
        forms = {CHANGE: (["x", "before"], f"{now} - {past_apart}"), PAST: (["before"], past)}
        rows, value = forms.get(operation, (["x"], now))
        return self._unless_missing(formula, rows, math.nan, self.function("finite", value))

    def pair(self, position: int, value: str) -> str:
        """Reads a table's column of two numbers, as `FeatureKinds.read` does."""
        first, middle, ends = self.language.observations.kinds.pair(position)
        near = (
            f"{self.function('abs', f'{value} - {self.number(end)}')} <= {self.number(slack)}"
            for end, slack in ends
        )
        code = f"{self.number(first)} + ({value} > {self.number(middle)})"
        return self.either(self.OR.join(near), code, self.number(math.nan))

    # Rules

    def lists(self, policy: Policy) -> list[list[Branch]]:
        return [
            [self._branch(it, policy, place == len(own)) for place, it in enumerate(own, 1)]
            for own in policy.lists()
        ]

    def _branch(self, clause: Clause, policy: Policy, last: bool) -> Branch:
        assert clause.action is not None
        words = rule_in_words(clause, self.language, last)
        tests = self.tests(clause.tests, missing_passes=policy.missing_passes)
        return Branch(clause, words, tests, self._is_legal(clause.action), last and not tests)

    def _is_legal(self, action: Action) -> list[str]:
        if not isinstance(action, Outputs):
            return [self.any_of([self.allows(name) for name in action.choices])]
        parts = self.language.actions.parts
        return [self.allows(name, it) for name, it in action.formulas if parts[name].is_choice]

    # Constraints

    def constraints(self) -> list[tuple[str, list[str], list[Limit]]]:
        """The words, the tests and the limits of each."""
        return [
            (roughly(it), self.tests(it.checks, missing_passes=True), list(self._limits(it)))
            for it in constraints_of(self.language)
        ]

    def _limits(self, constraint: Constraint) -> Iterator[Limit]:
        actions, span = self.language.actions, constraint.subject
        legal, lowest, highest = constraint.limits(actions)
        if not actions.outputs:
            yield Limit(None, forbidden=tuple(compress(actions.names, ~legal)))
        elif isinstance(span, Span):
            grain = [*map(str, grain_of(actions.parts[span.attribute].dtype))]
            sides = zip(
                ("lower", "upper"), span.ends, (span.strict_low, span.strict_high), strict=True
            )
            low, high = (
                self.function(f"{side}_end", self.formula(end), str(int(strict)), *grain)
                if end
                else ""
                for side, end, strict in sides
            )
            yield Limit(span.attribute, low, high)
        elif not isinstance(span, tuple):
            at, part = actions.outputs.index(span.attribute), actions.parts[span.attribute]
            pairs = (lowest[at], part.low), (highest[at], part.high)
            low, high = ("" if end == own else self.number(float(end)) for end, own in pairs)
            yield Limit(span.attribute, low, high)
        else:
            for part, first in zip(actions.parts.values(), actions.first_flag, strict=True):
                count = int(part.high - part.low + 1) if part.is_choice else 0
                if len(steps := np.flatnonzero(~legal[first : first + count])):
                    yield Limit(part.name, forbidden=tuple((int(part.low) + steps).tolist()))


def _is_compound(formula: Formula) -> bool:
    return len(formula.terms) + bool(formula.constant) > 1


def _is_set(check: Check) -> bool:
    """Whether it asks if one attribute has any of some values."""
    kinds_of_term = {(it.weight, it.attribute, it.symbol is None) for it in check.subject.terms}
    is_any = (check.low, check.high, check.subject.constant) == (1, math.inf, 0) and check.needs
    return bool(is_any) and kinds_of_term == {(1, check.needs[0], False)}


def _shortest(high: float, is_single: bool) -> End:
    """Of the ends that pass the same values, the one with the fewest digits."""
    ends = [End(high, False), End(math.nextafter(high, math.inf), True)]
    if is_single and abs(high) < float(np.finfo(np.float32).max):
        last = np.float32(last_passing(high, np.float32))
        for reading, strict in (last, False), (np.nextafter(last, np.float32(math.inf)), True):
            shown = float(str(reading))
            if len(exact(shown)) <= _SHORT and np.float32(shown) == reading:
                ends.append(End(shown, strict, shown != float(reading)))
    usable = [end for end in ends if math.isfinite(end.number)] or ends
    return min(usable, key=lambda end: len(exact(end.number)))
