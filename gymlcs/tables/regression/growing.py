"""Grows a list of rules with formulas, and stops where held-out rows gain no more.

The search is our own, and greedy, as that of a model tree is. Each step takes the test that helps
most, and gives the rows that pass it a new rule, just above the one that they came from.
"""

import functools
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from gymlcs.lists.rows import ColumnTest, passing
from gymlcs.model.actions import Outputs
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause
from gymlcs.tables.answers import Floats, Ints
from gymlcs.tables.regression.formulas import EXACT, CandidateTerms, Rows
from gymlcs.tables.splits import Split, best_split, joined
from gymlcs.tables.validation import folds

_FEWEST_ROWS = 10
_JUDGING_TERMS = 8
_PATIENCE = 3
_RIDGE, _TIE_BREAK = 1e-10, 1e-6


class Regression(NamedTuple):
    language: Language
    degree: int
    tolerance: float
    spreads: Floats
    """Of each output over the whole table, so that each counts alike whatever its units."""


class Piece:
    """A rule, with the formulas of the rows that it decides and the best way to part those."""

    def __init__(self, task: Regression, tests: tuple[ColumnTest, ...], rows: Rows) -> None:
        self.task, self.tests, self.rows = task, tests, rows
        self.candidates = CandidateTerms(rows, task.language.attributes, task.degree)
        self.formulas = [*map(self.candidates.fitted, range(len(task.spreads)))]
        self.error = float(rows.mean(self.misses(rows)))

    @functools.cached_property
    def split(self) -> Split | None:
        if len(self.rows.inputs) < 2 * _FEWEST_ROWS or self.error < EXACT:
            return None
        found = best_split(_LessError(self), self.rows.inputs, self.task.language.attributes)
        return found if found and found.gain > 0 else None

    def parted(self, test: ColumnTest) -> list["Piece"]:
        """A rule for the rows that pass a further test, and this one for the others."""
        return _sharing(self.task, [joined([*self.tests, test]), self.tests], self.rows)

    def misses(self, rows: Rows) -> Floats:
        """By row: the squared error as a share of the variance, were this rule to decide."""
        given = np.column_stack([formula.of(rows.inputs) for formula in self.formulas])
        actions = self.task.language.actions
        errors = (given.clip(actions.lowest, actions.highest) - rows.targets) / self.task.spreads
        return np.mean(errors**2, axis=1)

    def as_clause(self) -> Clause:
        language = self.task.language
        formulas = (it.as_formula(language.attributes) for it in self.formulas)
        return Clause(
            self.tests, Outputs(tuple(zip(language.actions.outputs, formulas, strict=True)))
        )


class _LessError:
    """The `Goal` of a split: each side's error under its own least squares.

    Both have the piece's leading terms and the tested column, whose slope may only show in parts.
    """

    def __init__(self, piece: Piece) -> None:
        rows, candidates, task = piece.rows, piece.candidates, piece.task
        count = len(rows.inputs)
        most = min(_JUDGING_TERMS * task.degree, count // _FEWEST_ROWS)
        leading = candidates.leading(range(len(task.spreads)), most)[0]
        self.own: dict[int, list[int]] = {}
        for at, (first, *others) in enumerate(candidates.terms):
            if first.ordered and others in ([], [first]) and at not in leading:
                self.own.setdefault(first.position, []).append(at)
        roots = np.sqrt(rows.weights)[:, None]
        targets = (rows.targets - rows.mean(rows.targets)) / task.spreads
        self.values, self.outputs = candidates.values * roots, len(task.spreads)
        # The first column counts the rows, and the second is the formula's constant.
        self.shared = np.hstack(
            [np.ones((count, 1)), roots, self.values[:, leading], targets * roots]
        )

    def sums(self, position: int, groups: Sequence[Ints]) -> Floats:
        columns = self.shared
        if own := self.own.get(position):
            columns = np.hstack([columns[:, :1], self.values[:, own], columns[:, 1:]])
        return np.array([(part := columns.take(rows, axis=0)).T @ part for rows in groups])

    def gains(self, passing: Floats, every: Floats) -> Floats:
        errors = self._errors(np.concatenate([passing, every - passing, every[None]]))
        left = errors[: len(passing)] + errors[len(passing) : -1]
        # Of two equal splits, the smaller side gets the test, so gaps go with the greater.
        sooner = 1 - _TIE_BREAK * passing[:, 0, 0] / every[0, 0]
        return np.subtract(errors[-1], left, out=-left, where=left < np.inf) * sooner

    def _errors(self, sums: Floats) -> Floats:
        """By generalised cross-validation, which allows for what so many terms fit by chance."""
        counts, terms, targets = sums[:, 0, 0], slice(1, -self.outputs), slice(-self.outputs, None)
        among, across = sums[:, terms, terms], sums[:, terms, targets]
        size = among.shape[1]
        slopes = np.linalg.solve(among + _RIDGE * among[-1].trace() * np.eye(size), across)
        errors = sums[:, targets, targets].trace(axis1=1, axis2=2) - np.sum(slopes * across, (1, 2))
        are_enough = counts >= max(_FEWEST_ROWS, 2 * size)
        return np.where(are_enough, errors / (1 - size / np.maximum(counts, 2 * size)) ** 2, np.inf)


Conditions = Sequence[tuple[ColumnTest, ...]]


def _decided(conditions: Conditions, rows: Rows, language: Language) -> Iterator[Ints]:
    """For each rule of a list, the rows that it is the first to match."""
    left = np.ones(len(rows.inputs), bool)
    for tests in conditions:
        yield (own := np.flatnonzero(left & passing(tests, rows.inputs, language)))
        left[own] = False


def _sharing(task: Regression, conditions: Conditions, rows: Rows) -> list[Piece]:
    shares = zip(conditions, _decided(conditions, rows, task.language), strict=True)
    return [Piece(task, tests, rows.at(own)) for tests, own in shares]


def misses(pieces: Sequence[Piece], rows: Rows) -> Floats:
    """By row: the weighted squared error of a list."""
    errors, language = np.zeros(len(rows.inputs)), pieces[0].task.language
    shares = _decided([piece.tests for piece in pieces], rows, language)
    for piece, own in zip(pieces, shares, strict=True):
        errors[own] = piece.misses(rows.at(own))
    return errors * rows.weights


def _lists(task: Regression, rows: Rows) -> Iterator[list[Piece]]:
    """Each has one rule more than the last."""
    pieces = [Piece(task, (), rows)]
    yield pieces
    allowed = task.tolerance * rows.weights.sum()
    while sum(piece.error * piece.rows.weights.sum() for piece in pieces) > allowed:
        if not (splits := [(it.split, at) for at, it in enumerate(pieces) if it.split]):
            return
        split, at = max(splits, key=lambda it: it[0].gain)
        yield (pieces := [*pieces[:at], *pieces[at].parted(split.test), *pieces[at + 1 :]])


def _held_out(task: Regression, rows: Rows, fold: slice) -> Iterator[tuple[Conditions, Floats]]:
    """Ever longer lists, with their misses in a fold. The longest comes again without end."""
    places = np.arange(len(rows.inputs))
    held, reaching = rows.at(places[fold]), dict[Piece, Ints]()
    errors, own = np.zeros(len(held.inputs)), np.arange(len(held.inputs))
    for pieces in _lists(task, rows.at(np.delete(places, fold))):
        for parted in reaching.keys() - pieces:  # only its rows have new answers
            own = reaching.pop(parted)
        new, errors = [it for it in pieces if it not in reaching], errors.copy()
        shares = _decided([it.tests for it in new], held.at(own), task.language)
        for piece, share in zip(new, shares, strict=True):
            at = reaching[piece] = own[share]
            errors[at] = piece.misses(held.at(at)) * held.weights[at]
        yield (latest := ([piece.tests for piece in pieces], errors))
    yield from repeat(latest)


def shortest_of_the_best(errors: Floats) -> int:
    """Of lists, each with an error for each row: the first within a standard error of the best."""
    excess = errors - errors[errors.sum(axis=1).argmin()]
    return int(np.argmax(excess.sum(axis=1) <= excess.std(axis=1) * np.sqrt(excess.shape[1])))


def grown(task: Regression, rows: Rows, most: int) -> list[Piece]:
    """A list for rows that are in a random order."""
    if len(rows.inputs) < 2 * _FEWEST_ROWS:
        return [Piece(task, (), rows)]
    paths = [_held_out(task, rows, fold) for fold in folds(len(rows.inputs))]
    conditions, errors = [], []
    for results in islice(zip(*paths, strict=True), most):
        conditions.append(results[0][0])
        errors.append(np.concatenate([own for _, own in results]))
        if len(errors) > np.argmin([*map(np.sum, errors)]) + _PATIENCE:
            break
    best = shortest_of_the_best(np.array(errors))
    if len(paths) == 1:  # so many rows have settled the tests already
        return _sharing(task, conditions[best], rows)
    return deque(islice(_lists(task, rows), best + 1), maxlen=1)[0]
