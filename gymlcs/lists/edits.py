"""Lists that differ from another by one term or one rule."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations
from typing import Any

from gymlcs.lists import simpler
from gymlcs.model.actions import Action, Constant, Outputs
from gymlcs.model.constraints import constraints_of
from gymlcs.model.definitions import Definition
from gymlcs.model.formulas import BRACKETS, Call, Formula, Term, written
from gymlcs.model.language import Language
from gymlcs.model.limits import Limits
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Test, watched_in
from gymlcs.model.text import definitions_in_words

Place = tuple[int, str]
"""A formula: the number of its rule, and its output."""
FEW_CHOICES = 4
"""A discrete output with more, and no names for them, is taken for a quantity."""


def constant(language: Language, values: list[float]) -> Policy:
    """From a value for each output; or else from the index of the action."""
    if not (outputs := language.actions.outputs):
        return Policy(language, (Clause((), Constant(language.actions.names[int(values[0])])),))
    action = Outputs(tuple(zip(outputs, map(Formula, values), strict=True)))
    return within_bounds(Policy(language, (Clause((), action),)))


def at_rest(language: Language) -> Policy:
    """Every output as near to 0 as it can be, or else the first action."""
    return constant(language, language.actions.rest.tolist() or [0])


def within_bounds(policy: Policy) -> Policy:
    """With its constants as they will act, under the constraints that always hold."""
    actions, limits = policy.language.actions, Limits.of(policy.language.actions)
    for constraint in constraints_of(policy.language):
        limits = limits if constraint.tests else limits.within(constraint.limits(actions))
    for place, formula in formulas(policy, choices=True):
        at, part = actions.outputs.index(place[1]), actions.parts[place[1]]
        if not formula.terms:
            bounded = part._replace(low=limits.lowest[at], high=limits.highest[at])
            if (value := bounded.nearest(formula.constant)) != formula.constant:
                policy = with_formula(policy, place, Formula(value))
    return policy


def is_constant(policy: Policy) -> bool:
    has_terms = any(formula.terms for _, formula in formulas(policy, choices=True))
    return not has_terms and all(
        not it.tests and isinstance(it.action, Constant | Outputs) for it in policy.clauses
    )


def is_quantity(language: Language, output: str) -> bool:
    part = language.actions.parts[output]
    has_order = not part.is_choice or (part.high - part.low >= FEW_CHOICES and not part.words)
    return has_order and part.low < part.high


def formulas(policy: Policy, *, choices: bool = False) -> Iterator[tuple[Place, Formula]]:
    for number, clause in enumerate(policy.clauses):
        for output, formula in clause.action.formulas if isinstance(clause.action, Outputs) else ():
            if choices or is_quantity(policy.language, output):
                yield (number, output), formula


def with_formula(policy: Policy, place: Place, formula: Formula) -> Policy:
    clauses, (number, output) = list(policy.clauses), place
    clauses[number] = replace(
        clauses[number], action=setting(clauses[number].action, output, formula)
    )
    return replace(policy, clauses=tuple(clauses))


def setting(action: Action | None, output: str, formula: Formula) -> Outputs:
    assert isinstance(action, Outputs)
    return Outputs(tuple((dict(action.formulas) | {output: formula}).items()))


def difference(one: str, other: str) -> Call:
    return Call(BRACKETS, (Formula(0.0, (Term(1.0, one), Term(-1.0, other))),))


def untied(policy: Policy, old: Policy) -> Policy:
    """With a gain for each side of every difference that the old list lacks."""
    known = {term.attribute for _, formula in formulas(old) for term in formula.terms}
    for place, formula in formulas(policy):
        weights: dict[Any, float] = {}
        for term in formula.terms:
            names = tuple(Formula.of(term.attribute).names())
            is_new = (
                len(names) == 2
                and term.attribute == difference(*names)
                and term.attribute not in known
            )
            for own in map(Term, (term.weight, -term.weight), names) if is_new else [term]:
                weights[own[1:]] = (
                    weights[own[1:]] + own.weight if own[1:] in weights else own.weight
                )
        terms = tuple(Term(weight, *factor) for factor, weight in weights.items())
        policy = with_formula(policy, place, Formula(formula.constant, terms))
    return policy


def with_definition(policy: Policy, definition: Definition) -> Policy:
    """Its name must be new."""
    old = policy.language.settings.get("definitions", [])
    language = policy.language
    words = definitions_in_words([definition], language)
    return replace(policy, language=language.changed(definitions=[*old, *words]))


def numbered(stem: str) -> Iterator[str]:
    """`total`, `total2`, `total3` and so on."""
    return (stem if number == 1 else f"{stem}{number}" for number in range(1, 2**16))


def unused_name(language: Language, stem: str) -> str:
    return next(name for name in numbered(stem) if name not in language.by_name)


def with_rule(policy: Policy, test: Test, action: Action) -> Policy:
    """In front of the list for its outputs. An ELSE that sets others too leaves these to it."""
    rule, lists = Clause((test,), action), policy.lists()
    for at, (first, *rest) in enumerate(lists):
        if first.outputs == rule.outputs:
            lists[at] = (rule, first, *rest)
            break
        if {*rule.outputs} < {*first.outputs}:
            assert isinstance(first.action, Outputs) and not rest
            own, others = (
                Outputs(
                    tuple(it for it in first.action.formulas if (it[0] in rule.outputs) == side)
                )
                for side in (True, False)
            )
            lists[at] = (rule, Clause((), own), Clause((), others))
            break
    return replace(policy, clauses=tuple(chain(*lists)))


def with_test(policy: Policy, number: int, test: Test) -> Policy:
    clauses = list(policy.clauses)
    clauses[number] = replace(clauses[number], tests=(*clauses[number].tests, test))
    return replace(policy, clauses=tuple(clauses))


def without_a_rule_or_test(policy: Policy) -> Iterator[Policy]:
    lists = policy.lists()
    for at, clauses in enumerate(lists):
        own = replace(policy, clauses=clauses)
        for _, fewer in chain(simpler.rule_deletions(own), simpler.test_deletions(own)):
            yield replace(policy, clauses=tuple(chain(*lists[:at], fewer, *lists[at + 1 :])))


def opposite_pairs(formula: Formula) -> Iterator[tuple[Term, Term]]:
    """Terms whose weights nearly cancel, as those of a setpoint and a level do."""
    plain = [it for it in formula.terms if isinstance(it.attribute, str) and it.symbol is None]
    for one, other in combinations(sorted(plain, key=lambda term: -term.weight), 2):
        if one.weight > 0 > other.weight and math.isclose(one.weight, -other.weight, rel_tol=0.3):
            yield one, other


def about_its_level(formula: Formula) -> Formula:
    """`4 * (21.75 - temp)` for `87 - 4 * temp`."""
    if len(formula.terms) != 1 or not formula.constant:
        return formula
    (weight, factor, symbol), sign = formula.terms[0], math.copysign(1, formula.terms[0].weight)
    if formula.terms[0].is_bare or not (weight and isinstance(factor, str) and symbol is None):
        return formula
    inner = Formula(formula.constant / abs(weight), (Term(sign, factor),))
    return Formula(0.0, (Term(written(abs(weight)), Call(BRACKETS, (inner,))),))


def with_positive_gains(formula: Formula) -> Formula:
    """`2 * (b - a)` for `-2 * (a - b)`."""
    return Formula(formula.constant, tuple(map(_with_a_positive_gain, formula.terms)))


def _with_a_positive_gain(term: Term) -> Term:
    names = tuple(Formula.of(term.attribute).names())
    if term.weight < 0 and len(names) == 2 and term.attribute == difference(*names):
        return Term(-term.weight, difference(*names[::-1]))
    return term


def without_unused_definitions(policy: Policy) -> Policy:
    language, used = policy.language, names_in(policy)
    for definition in reversed(language.definitions):
        if definition.name in used:
            used.update(definition.formula.names())
    kept = [it for it in language.definitions if it.name in used]
    if kept == language.definitions:
        return policy
    words = definitions_in_words(kept, language)
    return replace(policy, language=language.changed(definitions=words or None))


def names_in(policy: Policy) -> set[str]:
    """Of the attributes that its rules and constraints read."""
    tests = [test for clause in policy.clauses for test in clause.tests]
    names = {name for test in (*tests, *watched_in(tests)) for name in test.needs}
    for action in (clause.action for clause in policy.clauses):
        names.update(name for _, it in getattr(action, "formulas", ()) for name in it.names())
    return names | {name for it in constraints_of(policy.language) for name in it.needs}
