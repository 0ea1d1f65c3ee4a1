"""A path of ever simpler lists, each step of which changes a sample's actions least."""

import functools
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.lists.linear.sample import Clauses, Flags, Floats, ListOnRows, weights_of, with_weights
from gymlcs.lists.simpler import without_rule
from gymlcs.model.actions import Outputs, Scores
from gymlcs.model.formulas import Formula
from gymlcs.model.policy import Clause
from gymlcs.model.tests import WeightedSum

_RIDGE = 0.01
"""Keeps the weights that stand in for a dropped one from growing large, in standard units."""
_LONG = 32
"""A formula of more terms loses a quarter of them in one step, and the others stay as they are."""


class Removal(NamedTuple):
    dropped: Hashable
    """Names what went, so that a step which cost too much is not taken again."""
    clauses: Clauses


def path(
    clauses: Clauses, sample: ListOnRows, actions: Floats, keep: Collection[Hashable]
) -> list[Removal]:
    """Down to a list from which nothing more can go, staying as near to `actions` as it can."""
    steps = []
    while options := list(_steps(clauses, sample, keep)):
        steps.append(min(options, key=lambda step: sample.change(step.clauses, actions)))
        clauses = steps[-1].clauses
    return steps


def shortened(clauses: Clauses, sample: ListOnRows, most: int) -> Clauses:
    """Without the rules that matter least, however much that is."""
    actions = sample.actions(clauses)
    while len(clauses) > most:
        options = (without_rule(clauses, number) for number in range(len(clauses)))
        clauses = min(options, key=lambda option: sample.change(option, actions))
    return clauses


def _steps(clauses: Clauses, sample: ListOnRows, keep: Collection[Hashable]) -> Iterator[Removal]:
    """The boldest come first, and so win ties."""
    for number in range(len(clauses) if len(clauses) > 1 else 0):
        if (rule := (len(clauses), number)) not in keep:
            yield Removal(rule, without_rule(clauses, number))
    for number, places in enumerate(sample.deciders(clauses)):
        rule = len(clauses), number
        for dropped, clause in _simpler_rules(rule, clauses[number], sample, places, keep):
            if dropped not in keep:
                yield Removal(dropped, (*clauses[:number], clause, *clauses[number + 1 :]))


def _simpler_rules(
    rule: Hashable,
    clause: Clause,
    sample: ListOnRows,
    places: tuple[Flags, Flags],
    keep: Collection[Hashable],
) -> Iterator[tuple[Hashable, Clause]]:
    tests, action, (reached, decides) = clause.tests, clause.action, places
    lighter = functools.partial(_lighter, sample=sample, keep=keep)
    for at, test in enumerate(tests):
        if len(tests) > 1:
            yield (rule, at), replace(clause, tests=tests[:at] + tests[at + 1 :])
        if isinstance(test, WeightedSum):
            for dropped, formula in lighter((rule, at), test.formula, reached):
                ends = {"low": test.low - formula.constant, "high": test.high - formula.constant}
                if formula.terms:
                    new = replace(test, terms=formula.terms, **ends)  # type: ignore[arg-type]
                    yield dropped, replace(clause, tests=(*tests[:at], new, *tests[at + 1 :]))
    if isinstance(action, Scores) and len(action.formulas) > _LONG:
        yield (
            (rule, len(action.formulas)),
            replace(clause, action=_thinned(action, sample, decides)),
        )
    elif isinstance(action, Scores | Outputs):
        for at, (name, old) in enumerate(action.formulas):
            before, after = action.formulas[:at], action.formulas[at + 1 :]
            if isinstance(action, Scores) and (before or after):
                yield (rule, name), replace(clause, action=Scores(before + after))
            for dropped, formula in lighter((rule, name), old, decides):
                formulas = *before, (name, formula), *after
                yield dropped, replace(clause, action=type(action)(formulas))


def _thinned(scores: Scores, sample: ListOnRows, where: Flags) -> Scores:
    """Without the quarter that win least often. Trying each of hundreds would take hours."""
    winners = sample.actions((Clause((), scores),))[0, where].astype(int)
    wins = np.bincount(winners, minlength=sample.legal.shape[1])[sample.indices(scores.choices)]
    kept = np.sort(np.argsort(wins, kind="stable")[len(wins) // 4 :])
    return Scores(tuple(scores.formulas[place] for place in kept))


def _lighter(
    row: Hashable, formula: Formula, where: Flags, *, sample: ListOnRows, keep: Collection[Hashable]
) -> Iterator[tuple[Hashable, Formula]]:
    """The formula without its least term, for which its mean or the other terms stand in."""
    names = [(row, term.attribute, term.symbol) for term in formula.terms]
    free = np.flatnonzero([name not in keep for name in names])
    if len(free) == 0:
        return
    factors = sample.factors(formula.terms)[:, where if where.any() else sample.everywhere]
    weights, mean = weights_of(formula), factors.mean(axis=1)
    spread = (factors - factors[:, :1]).std(axis=1)  # exactly 0 for a constant

    def moved(new: Floats) -> Formula:
        return with_weights(formula, new, formula.constant + (weights - new) @ mean)

    by_influence = free[np.argsort(abs(weights * spread)[free], kind="stable")]
    if len(weights) > _LONG or not spread.all():
        count = max(len(weights) // 4 * (len(weights) > _LONG), np.sum(spread[free] == 0), 1)
        gone = np.isin(np.arange(len(weights)), by_influence[:count])
        yield names[by_influence[:count][-1]], moved(np.where(gone, 0.0, weights))
        return
    least = by_influence[0]
    yield names[least], moved(np.where(np.arange(len(weights)) == least, 0.0, weights))
    standard = (factors - mean[:, None]) / spread[:, None]
    least, new = drop_by_regression(weights * spread, standard, free)
    yield names[least], moved(new / spread)


def drop_by_regression(
    weights: Floats, standard: Floats, free: NDArray[np.intp]
) -> tuple[int, Floats]:
    """Which of the `free` weights the others can best make up for, and the weights after that."""
    correlations = standard @ standard.T / standard.shape[1]
    inverse = np.linalg.inv(correlations + _RIDGE * np.eye(len(weights)))
    least = int(free[(weights**2 / inverse.diagonal())[free].argmin()])
    new = weights - weights[least] * inverse[least] / inverse[least, least]
    new[least] = 0.0
    return least, new
