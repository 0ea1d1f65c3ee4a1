"""Two forms of one list: the form that is pruned, and the form that is read."""

import math
from dataclasses import replace

import numpy as np

from gymlcs.lists.linear.sample import Clauses, Flags, ListOnRows, weights_of, with_weights
from gymlcs.model.actions import Action, Constant, Outputs, Scores
from gymlcs.model.formulas import Formula, Term
from gymlcs.model.policy import Clause
from gymlcs.model.tests import Interval, Symbol, Test, WeightedSum


def relative_scores(clauses: Clauses, sample: ListOnRows) -> Clauses:
    """Only the differences of a rule's scores matter. The one that leaves the least becomes 0."""

    def relative(clause: Clause) -> Clause:
        if not isinstance(clause.action, Scores):
            return clause
        options = [
            tuple((name, _minus(formula, base)) for name, formula in clause.action.formulas)
            for _, base in clause.action.formulas
        ]
        least = min(options, key=lambda pairs: sum(_influences(f, sample).sum() for _, f in pairs))
        return replace(clause, action=Scores(least))

    return tuple(map(relative, clauses))


def readable(clauses: Clauses, sample: ListOnRows, digits: int, max_rules: float) -> Clauses:
    """With weights of so many significant digits. A last choice of two becomes IF and ELSE."""
    *rest, last = clauses
    pair = isinstance(last.action, Scores) and len(last.action.formulas) == 2
    if pair and not last.tests and len(clauses) < max_rules:
        clauses = (*rest, *_as_test(last, sample.language.has_gaps))
    return tuple(
        replace(
            clause,
            tests=tuple(_round_test(test, sample, reached, digits) for test in clause.tests),
            action=_round_action(clause.action, sample, decides, digits),
        )
        for clause, (reached, decides) in zip(clauses, sample.deciders(clauses), strict=True)
    )


def _as_test(clause: Clause, has_gaps: bool) -> Clauses:
    """A missing value counts as 0 in a score but fails a test, so with gaps the scores stay."""
    assert isinstance(clause.action, Scores)
    (first, of_first), (second, of_second) = clause.action.formulas
    lead = _minus(of_second, of_first)
    if has_gaps or not lead.terms:
        return (clause,)
    test = WeightedSum(lead.terms, low=-lead.constant, strict_low=True)
    return replace(clause, tests=(test,), action=Constant(second)), replace(
        clause, action=Constant(first)
    )


def _round_test(test: Test, sample: ListOnRows, where: Flags, digits: int) -> Test:
    """The weight that matters most becomes 1."""
    if not isinstance(test, WeightedSum):
        return test
    unit = test.terms[_influences(test.formula, sample).argmax()].weight or 1.0
    low, high = (
        _rounded(_divided(Formula(-end, test.terms), unit), sample, where, digits)
        for end in (test.low, test.high)
    )
    ends = [(0.0 - low.constant, test.strict_low), (0.0 - high.constant, test.strict_high)]
    (least, strict_low), (most, strict_high) = ends if unit > 0 else ends[::-1]
    new = replace(
        test, terms=low.terms, low=least, high=most, strict_low=strict_low, strict_high=strict_high
    )
    return _plainest(new)


def _plainest(test: WeightedSum) -> Test:
    """A sum of one term, of weight 1, has a shorter form."""
    if len(test.terms) != 1:
        return test
    _, name, symbol = test.terms[0]
    if symbol is None:
        return Interval(name, **{key: it for key, it in vars(test).items() if key != "terms"})
    without, within = (test.closed[0] <= value <= test.closed[1] for value in (0, 1))
    return test if without == within else Symbol(name, symbol, negated=without != test.negated)


def _round_action(
    action: Action | None, sample: ListOnRows, where: Flags, digits: int
) -> Action | None:
    if not isinstance(action, Scores | Outputs):
        return action
    if len(action.choices) == 1:
        return Constant(action.choices[0])
    unit = 1.0
    if isinstance(action, Scores):
        terms = Formula(0.0, tuple(term for _, f in action.formulas for term in f.terms))
        unit = abs(terms.terms[_influences(terms, sample).argmax()].weight) if terms.terms else 1.0
    formulas = ((name, _divided(formula, unit or 1.0)) for name, formula in action.formulas)
    return type(action)(tuple((name, _rounded(f, sample, where, digits)) for name, f in formulas))


def _rounded(formula: Formula, sample: ListOnRows, where: Flags, digits: int) -> Formula:
    """The constant makes up for the weights' rounding. Its own digits go as far as those of the
    formula's spread, so it vanishes if it is tiny, and stays exact beside a large offset.
    """
    old = weights_of(formula)
    new = np.array([float(f"{weight:.{digits}g}") for weight in old])
    factors = sample.factors(formula.terms)[:, where if where.any() else sample.everywhere]
    constant = float(formula.constant + (old - new) @ factors.mean(axis=1))
    size = (new @ (factors - factors[:, :1])).std() or abs(constant)
    if 0 < size < math.inf:
        constant = round(constant, digits - 1 - math.floor(math.log10(size)))
    return with_weights(formula, new, constant)


def _influences(formula: Formula, sample: ListOnRows) -> np.ndarray:
    return abs(weights_of(formula)) * sample.factors(formula.terms).std(axis=1)


def _divided(formula: Formula, unit: float) -> Formula:
    return with_weights(formula, weights_of(formula) / unit, formula.constant / unit)


def _minus(formula: Formula, other: Formula) -> Formula:
    weights: dict[tuple[str, str | float | None], float] = {}
    for sign, terms in (1, formula.terms), (-1, other.terms):
        for weight, name, symbol in terms:
            weights[name, symbol] = weights.get((name, symbol), 0.0) + sign * weight
    kept = tuple(Term(weight, *factor) for factor, weight in weights.items() if weight)
    return Formula(formula.constant - other.constant, kept)
