"""Observations that a list met, on which a simpler list can be tried without playing."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gymlcs.lists.simpler import Clauses
from gymlcs.model.actions import Constant, Outputs
from gymlcs.model.formulas import Formula, Term
from gymlcs.model.language import Language, Situation
from gymlcs.model.policy import Clause
from gymlcs.model.tests import Test, WeightedSum

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SAMPLED_STEPS = 24


class ListOnRows:
    """The model's first-match list, for many observations at once."""

    def __init__(self, language: Language, inputs: Floats, legal: Flags) -> None:
        """Both arrays have a row for each observation."""
        self.language, self.inputs, self.legal = language, inputs, legal
        self.everywhere = np.ones(len(inputs), bool)
        self._factor = functools.cache(self._read_factor)
        self.value = functools.lru_cache(1024)(self._value)
        self.holds = functools.lru_cache(1024)(self._holds)

    def factors(self, terms: Sequence[Term]) -> Floats:
        """What each term's weight is multiplied by: a row for each term."""
        rows = [self._factor(term.attribute, term.symbol) for term in terms]
        return np.reshape(rows, (len(terms), len(self.inputs)))

    def _read_factor(self, name: str, symbol: str | float | None) -> Floats:
        column = self.inputs[:, self.language.positions[name]]
        if symbol is None:
            return np.nan_to_num(column)
        return (column == self.language.number_of(name, symbol)).astype(float)

    def _value(self, formula: Formula) -> Floats:
        return formula.constant + weights_of(formula) @ self.factors(formula.terms)

    def _holds(self, test: Test) -> Flags:
        if not isinstance(test, WeightedSum):
            situations = (Situation(self.language, self.language.named(row)) for row in self.inputs)
            return np.array([bool(test.holds(situation)) for situation in situations])
        (low, high), value = test.closed, self.value(test.formula)
        needed = self.inputs[:, [self.language.positions[name] for name in test.needs]]
        return (((low <= value) & (value <= high)) != test.negated) & ~np.isnan(needed).any(axis=1)

    def deciders(self, clauses: Clauses) -> list[tuple[Flags, Flags]]:
        """For each rule, where it is reached and where it decides."""
        reached, found = self.everywhere, []
        for clause in clauses:
            decides = np.logical_and.reduce([reached, *map(self.holds, clause.tests)])
            if clause.action and clause.action.choices:
                decides &= self.legal[:, self.indices(clause.action.choices)].any(axis=1)
            found.append((reached, decides))
            reached = reached & ~decides
        return found

    def actions(self, clauses: Clauses) -> Floats:
        """A column for each observation: its action's index, or its values."""
        actions = self.language.actions
        if actions.outputs:
            taken = np.zeros((len(actions.outputs), len(self.inputs)))
        else:
            taken = self.legal.argmax(axis=1)[None].astype(float)
        for clause, (_, decides) in zip(clauses, self.deciders(clauses), strict=True):
            taken = np.where(decides, self._proposed(clause), taken)
        if actions.outputs:
            return taken.clip(actions.lowest[:, None], actions.highest[:, None])
        return taken

    def _proposed(self, clause: Clause) -> Floats:
        assert clause.action is not None
        indices = self.indices(clause.action.choices)
        if isinstance(clause.action, Constant):
            return indices.astype(float)
        values = np.array([self.value(formula) for _, formula in clause.action.formulas])
        if isinstance(clause.action, Outputs):
            return values
        return indices[np.where(self.legal.T[indices], values, -np.inf).argmax(axis=0)]

    def indices(self, choices: Sequence[str]) -> NDArray[np.int64]:
        return np.array([self.language.actions.names.index(name) for name in choices], np.int64)

    def change(self, clauses: Clauses, actions: Floats) -> float:
        """The share of these actions that a list changes. For real ones, the mean squared change,
        in units of how much each value varies.
        """
        own = self.actions(clauses)
        if not self.language.actions.outputs:
            return float(np.mean(own != actions))
        spread = actions.std(axis=1, keepdims=True)
        return float(np.mean(((own - actions) / np.where(spread > 0, spread, 1)) ** 2))


def weights_of(formula: Formula) -> Floats:
    return np.array([term.weight for term in formula.terms], float)


def with_weights(formula: Formula, weights: Floats, constant: float) -> Formula:
    """A term whose new weight is 0 is left out."""
    pairs = zip(formula.terms, weights.tolist(), strict=True)
    return Formula(float(constant) + 0.0, tuple(t._replace(weight=w) for t, w in pairs if w))


def telling_steps(length: int) -> list[int]:
    """Of an episode: half spread evenly, and half near the start, where control has most to do."""
    if not length:
        return []
    places = [space(1, length, _SAMPLED_STEPS) for space in (np.linspace, np.geomspace)]
    return (np.unique(np.round(places)).astype(int) - 1).tolist()
