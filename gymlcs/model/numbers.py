"""The numbers that a list's text shows, and the same list with others in their places.

A bare term, as in `setpoint - level`, shows none. A discrete choice is no number, and nor is the 3
of `gear is 3`, the 0 of `max(x, 0)` or the threshold behind `a car is in sight`. The numbers of
constraints are no part of the list, and nor are those of the definitions on which they rest.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from gymlcs.model.actions import Outputs, Scores
from gymlcs.model.constraints import constraints_of
from gymlcs.model.formulas import Call, Formula, Term, written
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Bounded, Earlier, Interval, Test, WeightedSum
from gymlcs.model.text import definitions_in_words
from gymlcs.model.thresholds import as_meant

Change = Callable[[float], float]


def numbers(policy: Policy) -> list[float]:
    """Those of its definitions, and then rule by rule."""
    found: list[float] = []

    def note(number: float) -> float:
        found.append(float(number))
        return number

    _changed(policy, note)
    return found


def with_numbers(policy: Policy, given: Iterable[float]) -> Policy:
    """The same rules, with these in the places of `numbers`."""
    given = [float(number) for number in given]
    if len(given) != (count := len(numbers(policy))):
        raise ValueError(f"the policy has {count} numbers, and not {len(given)}")
    following = iter(given)
    return _changed(policy, lambda _: next(following))


def _changed(policy: Policy, change: Change) -> Policy:
    language, fixed = policy.language, _under_constraints(policy.language)
    definitions = [
        it if it.name in fixed else replace(it, formula=_formula(it.formula, change))
        for it in language.definitions
    ]
    if definitions != language.definitions:
        language = language.changed(definitions=definitions_in_words(definitions, language))
    clauses = tuple(_clause(clause, language, change) for clause in policy.clauses)
    return replace(policy, language=language, clauses=clauses)


def _under_constraints(language: Language) -> set[str]:
    names = {name for constraint in constraints_of(language) for name in constraint.needs}
    for definition in reversed(language.definitions):
        if definition.name in names:
            names.update(definition.formula.names())
    return names


def _clause(clause: Clause, language: Language, change: Change) -> Clause:
    tests, action = tuple(_test(test, language, change) for test in clause.tests), clause.action
    tests = tuple(as_meant(test, language.by_name) for test in tests)
    if isinstance(action, Outputs | Scores):
        choices = {name for name, part in language.actions.parts.items() if part.is_choice}
        formulas = tuple(
            (name, it if name in choices and not it.terms else _formula(it, change))
            for name, it in action.formulas
        )
        action = replace(action, formulas=formulas)
    return replace(clause, tests=tests, action=action)


def _test(test: Test, language: Language, change: Change) -> Test:
    if isinstance(test, Earlier):
        return replace(test, test=_test(test.test, language, change))
    if not isinstance(test, Bounded) or test.low == test.high or _is_unsaid(test, language):
        return test
    fields: dict[str, Any] = {"low": change(test.low)} if math.isfinite(test.low) else {}
    if isinstance(test, WeightedSum):
        fields["terms"] = tuple(_term(term, change) for term in test.terms)
    if math.isfinite(test.high):
        fields["high"] = change(test.high)
    return replace(test, **fields)


def _is_unsaid(test: Test, language: Language) -> bool:
    """Whether it is a sentence with no number, such as `a car is in sight`."""
    if not (isinstance(test, Interval) and (asked := test.question)):
        return False
    return any((it.is_upper, it.number) == asked[:2] for it in language[test.attribute].sayings)


def _formula(formula: Formula, change: Change) -> Formula:
    terms = tuple(_term(term, change) for term in formula.terms)
    return Formula(change(formula.constant) if formula.constant or not terms else 0.0, terms)


def _term(term: Term, change: Change) -> Term:
    weight, factor = term.weight if term.is_bare else written(change(term.weight)), term.attribute
    if isinstance(factor, Call):
        factor = Call(
            factor.function,
            tuple(it if it == Formula() else _formula(it, change) for it in factor.arguments),
        )
    return Term(weight, factor, term.symbol)
