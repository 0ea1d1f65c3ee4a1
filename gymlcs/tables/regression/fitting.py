"""From a table and its numbers to a model."""

import numbers
from typing import Any

import numpy as np
from gymnasium import spaces

from gymlcs.agents.rule_list import RuleList
from gymlcs.envs.base import named, refusal
from gymlcs.model.language import Language
from gymlcs.model.policy import Policy
from gymlcs.tables.answers import Floats, Ints, permutation_importances
from gymlcs.tables.cells import as_array
from gymlcs.tables.copies import originals
from gymlcs.tables.description import NumbersDescription
from gymlcs.tables.fitting import TrainingTable, check_count
from gymlcs.tables.regression.formulas import Rows
from gymlcs.tables.regression.growing import Regression, grown, misses
from gymlcs.tables.regression.model import NumberModel
from gymlcs.tables.regression.targets import names_of_targets, read_targets
from gymlcs.tables.table import ends_of

MAX_RULES, TOLERANCE = 16, 1e-4
_MOST_ROWS = 50_000
"""A few formulas need no more, and each candidate term takes a number for each."""
_LARGEST = 1e50
"""The squares of products of larger numbers could overflow. Tiny ones would vanish."""


class MeasuredTable(TrainingTable):
    """Its `labels` have a row of numbers for each row."""

    def __init__(
        self,
        X: Any,
        y: Any,
        target: str | None,
        categorical: Any,
        keep: Any,
        missing: Any,
        *,
        sample_weight: Any = None,
    ) -> None:
        super().__init__(X, target, categorical, keep, missing, sample_weight)
        self.labels = read_targets(y, len(self.weights), self.missing, target)
        self.is_flat = as_array(y).ndim == 1
        self.outputs = names_of_targets(y, self.labels.shape[1], target)
        self._read(X, ~np.isnan(self.labels).any(axis=1) & (self.weights > 0))
        _check_size(self.labels[self.rows], self.outputs)
        box: Any = self.table.space.spaces.get("numeric")
        if box is not None:
            _check_size(np.array([box.low, box.high]), box.feature_names)

    def _read(self, X: Any, is_labelled: np.ndarray) -> None:
        if (count := is_labelled.sum()) < 2:
            raise ValueError(f"y has a number for {count} sample(s), and rules need two or more")
        super()._read(X, is_labelled)

    def fit(
        self, rows: Ints, max_rules: int, tolerance: float, degree: int, seed: int | None
    ) -> NumberModel:
        """A model of these rows."""
        check_count("max_rules", max_rules, optional=False)
        if not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < 1):
            raise refusal("tolerance", "a share from 0 to below 1", tolerance)
        if degree not in (1, 2):
            raise refusal("degree", "1 or 2", degree)
        random, targets = np.random.default_rng(seed), self.labels[rows]
        language = Language(self.table.space, self._action_space(targets), {})
        inputs = language.observations.numbers(self.observations(rows), (len(rows),))
        data = _merged(Rows(inputs, targets, self.weights[rows]))
        data = data.at(random.permutation(len(data.inputs))[:_MOST_ROWS])
        task = Regression(language, int(degree), tolerance, data.standard(data.targets)[1])
        pieces = grown(task, data, int(max_rules))
        clauses = [piece.as_clause() for piece in pieces]
        shares = [float(piece.rows.weights.sum() / data.weights.sum()) for piece in pieces]
        entries = [(clause, 0.0, share) for clause, share in zip(clauses, shares, strict=True)]
        importances = permutation_importances(
            lambda own, at: -misses(pieces, data.at(at)._replace(inputs=own)), data.inputs, random
        )
        parameters: dict[str, Any] = {
            "max_rules": max_rules,
            "tolerance": tolerance,
            "degree": degree,
        }
        parameters["random_state"] = seed
        description = NumbersDescription(
            **self._description(importances, parameters), is_flat=self.is_flat
        )
        return NumberModel(RuleList.of(Policy(language, clauses), entries), description)

    def _action_space(self, targets: Floats) -> spaces.Box:
        """Round bounds, to which answers are clipped: a formula says little far from its rows."""
        low, high = np.array([ends_of(np.unique(it), rounded=True) for it in targets.T]).T
        high = np.where(high > low, high, high + np.maximum(1, np.abs(high)))
        return named(spaces.Box(low, high, dtype=np.float64), action_names=self.outputs)


def _check_size(values: Floats, names: list[str]) -> None:
    for name, largest in zip(names, np.abs(values).max(axis=0), strict=True):
        if largest and not 1 / _LARGEST <= largest <= _LARGEST:
            raise ValueError(f"{name!r} has numbers of the size {largest:.0e}: change its units")


def _merged(rows: Rows) -> Rows:
    """In an order of their own, and with a row's copies as one, so that none is held out alone."""
    keys = np.column_stack([originals(rows.inputs), rows.targets])
    order = np.lexsort(keys.T)
    starts = np.flatnonzero(np.diff(keys[order], axis=0, prepend=np.nan).any(axis=1))
    weights = np.add.reduceat(rows.weights[order], starts)
    kept = rows.at(order[starts])._replace(weights=weights / weights.max())
    return kept.at(np.lexsort([*kept.inputs.T, *kept.targets.T]))
