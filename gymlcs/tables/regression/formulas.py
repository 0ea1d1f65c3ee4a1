"""The sparse formulas of one rule, fitted to its rows by least squares."""

import functools
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gymlcs.encoding.attributes import Attribute
from gymlcs.model.formulas import BRACKETS, PRODUCT, Call, Formula, Term
from gymlcs.tables.answers import Floats, Ints

_MOST_TERMS, _MOST_SCREENED, _MOST_PAIRED, _MOST_SYMBOLS = 32, 200, 20, 32
_FEWEST_DIFFERING = 3
"""A term that tells fewer rows from the rest would only spell out their targets."""
_ROUNDING = 0.05
"""The last digit of a number is worth at most this share of its formula's error."""
EXACT = 1e-13
"""A smaller share of the variance is lost to rounding in sums of squares."""


class Rows(NamedTuple):
    inputs: Floats
    targets: Floats
    weights: Floats

    def at(self, places: Ints) -> "Rows":
        return Rows(*(part.take(places, axis=0) for part in self))

    def mean(self, values: Floats) -> Floats:
        return self.weights @ values / self.weights.sum()

    def standard(self, values: Floats) -> tuple[Floats, Floats]:
        """Each column less its mean and over its spread; and those spreads, with 1 for none."""
        centred = values - values[0]  # so a constant becomes exactly 0
        centred -= self.mean(centred)
        spreads = np.sqrt(self.mean(centred**2))
        spreads[spreads == 0] = 1.0
        return centred / spreads, spreads


class Factor(NamedTuple):
    """A number less a round one near its mean, or whether a symbol has some value.

    Either is 0 for a gap, so a missing number counts as a usual one.
    """

    position: int
    value: float
    ordered: bool

    def of(self, inputs: Floats) -> Floats:
        column = inputs[:, self.position]
        if not self.ordered:
            return (column == self.value).astype(float)
        return np.where(np.isnan(column), 0.0, column - self.value)

    def as_formula(self, attribute: Attribute) -> Formula:
        if self.ordered:
            return Formula(0.0 - self.value, (Term(1.0, attribute.name),))
        return Formula(0.0, (Term(1.0, attribute.name, attribute.word(self.value)),))


Product = tuple[Factor, ...]


def design(terms: Sequence[Product], inputs: Floats) -> Floats:
    """By row and term."""
    factor, values = functools.cache(lambda it: it.of(inputs)), np.ones((len(terms), len(inputs)))
    for own, term in zip(values, terms, strict=True):
        for it in term:
            own *= factor(it)
    return values.T


class FittedFormula(NamedTuple):
    """The formula of one output."""

    constant: float
    weights: dict[Product, float]

    def of(self, inputs: Floats) -> Floats:
        return self.constant + design([*self.weights], inputs) @ np.array([*self.weights.values()])

    def as_formula(self, attributes: Sequence[Attribute]) -> Formula:
        terms = []
        for factors, weight in sorted(self.weights.items(), key=lambda it: (len(it[0]), it[0])):
            parts = tuple(it.as_formula(attributes[it.position]) for it in factors)
            if len(parts) > 1 or parts[0].constant:
                terms.append(Term(weight, Call(PRODUCT if len(parts) > 1 else BRACKETS, parts)))
            else:
                terms.append(parts[0].terms[0]._replace(weight=weight))
        return Formula(self.constant, tuple(terms))


class CandidateTerms:
    """The terms that a rule's formulas may have, and their sums of products over its rows."""

    def __init__(self, rows: Rows, attributes: Sequence[Attribute], degree: int) -> None:
        self.rows, (targets, self.target_spreads) = rows, rows.standard(rows.targets)
        factors = [it for at, own in enumerate(attributes) for it in _factors(at, own, rows.inputs)]
        self.terms: list[Product] = [(it,) for it in factors]
        self.terms += [(it, it) for it in factors if it.ordered and degree == 2]
        if len(self.terms) > _MOST_PAIRED:
            likeness = rows.standard(design(self.terms, rows.inputs))[0].T * rows.weights @ targets
            order = np.argsort(-np.sum(likeness**2, axis=1), kind="stable")
            self.terms = [self.terms[at] for at in order[:_MOST_SCREENED]]
        if degree == 2:
            pairs = combinations(
                sorted([*dict.fromkeys(it[0] for it in self.terms)][:_MOST_PAIRED]), 2
            )
            self.terms += [(one, other) for one, other in pairs if one.position != other.position]
        self.values, self.spreads = rows.standard(design(self.terms, rows.inputs))
        both = np.hstack([self.values, targets])
        self.correlations = both.T * (rows.weights / rows.weights.sum()) @ both

    def leading(self, outputs: Sequence[int], most: int) -> tuple[list[int], list[float]]:
        """Forward selection: each term is the one that then explains most of these outputs.

        Also the share of their variance that is left before any, and after each.
        """
        count = len(self.terms)
        places = [*range(count), *(count + it for it in outputs)]
        left, chosen = self.correlations[places][:, places], []
        errors = [float(left.diagonal()[count:].mean())]
        for _ in range(min(most, count)):
            own = left.diagonal()[:count]
            is_new = own > math.sqrt(EXACT)
            if errors[-1] < EXACT or not is_new.any():
                break
            gains = np.sum(left[:count, count:] ** 2, axis=1) / np.where(is_new, own, 1)
            chosen.append(best := int(np.where(is_new, gains, -1).argmax()))
            left = left - np.outer(left[best], left[best] / own[best])
            errors.append(float(left.diagonal()[count:].mean()))
        return chosen, errors

    def fitted(self, output: int) -> FittedFormula:
        """With the terms that pay their price, which is BIC's, or more among many candidates."""
        rows, count = self.rows, len(self.terms)
        size = rows.weights.sum() ** 2 / np.sum(rows.weights**2)
        chosen, errors = self.leading([output], min(_MOST_TERMS, round(size) // 2))
        price, losses = max(math.log(size), 2 * math.log(count or 1)), np.maximum(errors, EXACT)
        length = int(np.argmin(size * np.log(losses) + price * np.arange(len(losses))))
        chosen, spread = chosen[:length], self.target_spreads[output]
        among = self.correlations[chosen]
        slopes = np.linalg.solve(among[:, chosen], among[:, count + output]) * spread
        step = _ROUNDING * spread * math.sqrt(losses[length])
        weights = {
            self.terms[at]: weight
            for at, slope in zip(chosen, slopes, strict=True)
            if (weight := _rounded(slope / self.spreads[at], step / self.spreads[at]))
        }
        rest = rows.mean(rows.targets[:, output] - FittedFormula(0.0, weights).of(rows.inputs))
        return FittedFormula(_rounded(float(rest), step), weights)


def _factors(position: int, attribute: Attribute, inputs: Floats) -> Iterator[Factor]:
    column = inputs[:, position]
    known = column[~np.isnan(column)]
    if len(known) <= _FEWEST_DIFFERING:
        return
    if attribute.ordered:
        ends = known.min(), known.max()
        if min(np.count_nonzero(known != end) for end in ends) >= _FEWEST_DIFFERING:
            yield Factor(position, _rounded(known.mean(), known.std() / 2), True)
        return
    values, counts = np.unique(known, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")
    for at in commonest[1:] if len(values) <= 2 else commonest[:_MOST_SYMBOLS]:
        if _FEWEST_DIFFERING <= counts[at] <= len(column) - _FEWEST_DIFFERING:
            yield Factor(position, float(values[at]), False)


def _rounded(number: float, step: float) -> float:
    """To the last decimal place that is no coarser than `step`."""
    return round(float(number), -math.floor(math.log10(step or 1e-300))) + 0.0
