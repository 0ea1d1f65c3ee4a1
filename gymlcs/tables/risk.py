"""Rules that mark out the rows at risk, although most of those still have the usual class.

A list that only has to answer rightly needs no such rule, and would give every row one risk.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from gymlcs.lists.rows import ColumnTest, passing
from gymlcs.model.language import Language
from gymlcs.tables.answers import Floats, Ints
from gymlcs.tables.splits import best_split, joined

_MOST_TESTS, _FEWEST_ROWS = 6, 10


def log_likelihood(counts: Floats) -> Floats:
    """Of rows with these counts by class, under their own shares."""
    total = counts.sum(axis=-1)
    return xlogy(counts, counts).sum(axis=-1) - xlogy(total, total)


class _HigherRisk:
    """The `Goal` of narrowing a rule to rows that have the usual class less often than the rest."""

    def __init__(self, labels: Ints, counts: Ints) -> None:
        """The labels are those of the rule's rows so far, and the counts are of all."""
        self.labels, self.counts, self.usual = labels, counts, counts.argmax()

    def sums(self, position: int, groups: Sequence[Ints]) -> Floats:
        counts = [np.bincount(self.labels[rows], minlength=len(self.counts)) for rows in groups]
        return np.array(counts, float)

    def gains(self, passing: Floats, every: Floats) -> Floats:
        sizes, counts = passing.sum(axis=1), self.counts
        is_riskier = passing[:, self.usual] * counts.sum() < sizes * counts[self.usual]
        apart = log_likelihood(passing) + log_likelihood(counts - passing)
        gains = apart - log_likelihood(counts.astype(float))
        return np.where(is_riskier & (sizes >= _FEWEST_ROWS), gains, -np.inf)


def region_at_risk(inputs: Floats, labels: Ints, language: Language) -> tuple[ColumnTest, ...]:
    """The tests of the rule that tells most about these rows, or none if no rule pays its price."""
    counts = np.bincount(labels)
    # Naming one of the columns, and a threshold in it, takes about so many nats.
    price = math.log(inputs.shape[1]) + math.log(max(len(labels), 1))

    def narrowed(tests: list[ColumnTest]) -> tuple[float, list[ColumnTest]]:
        rows = passing(tests, inputs, language)
        split = best_split(_HigherRisk(labels[rows], counts), inputs[rows], language.attributes)
        if split is None:
            return -math.inf, tests
        return split.gain - price * (len(tests) + 1), [*tests, split.test]

    def settled(worth: float, tests: list[ColumnTest]) -> tuple[float, list[ColumnTest]]:
        """Each test is chosen again, now that the others are known."""
        for test in tuple(tests):
            other_worth, others = narrowed([it for it in tests if it is not test])
            if other_worth > worth:
                worth, tests = other_worth, others
        return worth, tests

    best, tests = (0.0, list[ColumnTest]()), list[ColumnTest]()
    for _ in range(_MOST_TESTS if np.count_nonzero(counts) > 1 else 0):
        worth, tests = settled(*narrowed(tests))
        best = max(best, (worth, tests), key=lambda it: it[0])
        if worth < best[0] - 2 * price:  # a test may pay only together with the next
            break
    return joined(best[1])
