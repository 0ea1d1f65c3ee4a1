"""Fits a list of linear rules to a teacher's actions.

While it is fitted, each condition is a sigmoid, as in a mixture of experts. The loss is the mean
loss of the rule that decides, so a condition gains by becoming sharp.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from gymlcs.lists.linear.genome import Genome
from gymlcs.lists.linear.sample import Clauses, Floats, ListOnRows
from gymlcs.model.limits import Limits

_RIDGE = 1e-5
"""Keeps the weights finite where they could part the actions perfectly."""
_SMALL_MISS = 0.1
"""The loss of a real action is quadratic up to this share of its spread, and then linear."""
_ITERATIONS, _STARTS = 60, 6


class Lesson(NamedTuple):
    inputs: Floats
    limits: Limits
    taught: Floats
    """The teacher's values, or the index of its action."""


class Fit:
    """Weights are indexed by rule, row and column, as ESCS's genome has them.

    They are in standard units, so those of one sample are a good start for a like sample.
    """

    def __init__(self, genome: Genome, lessons: list[Lesson]) -> None:
        inputs, limits, taught = zip(*lessons, strict=True)
        self.legal, lowest, highest = (np.column_stack(part) for part in zip(*limits, strict=True))
        self.genome, self.actions = genome, genome.language.actions
        self.taught = np.column_stack(taught)
        self.sample = ListOnRows(genome.language, np.array(inputs), self.legal.T)
        self.features = _Standard(self.sample.factors(genome.terms))
        self.inputs = np.vstack([self.features.values, self.sample.everywhere])
        if self.actions.outputs:
            self.outputs = _Standard(self.taught)
            self.least = np.where(self.taught <= lowest, 0, -np.inf)
            self.most = np.where(self.taught >= highest, 0, np.inf)

    def first_rule(self) -> Floats:
        return self.improved(np.zeros((1, 1 + self.genome.outputs, len(self.inputs))))

    def lengthened(self, weights: Floats, random: np.random.Generator) -> Floats:
        """With one rule split in two, by the best of some random conditions."""

        def split() -> Floats:
            at = random.integers(len(weights))
            longer = np.insert(weights, at, weights[at], axis=0)
            longer[at, 0] = random.normal(size=len(self.inputs))
            return self.improved(longer)

        return min((split() for _ in range(_STARTS)), key=lambda it: self.loss(it)[0])

    def improved(self, weights: Floats) -> Floats:
        def flat_loss(flat: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(flat.reshape(weights.shape))
            return loss, gradient.ravel()

        options = {"maxiter": _ITERATIONS}
        found = minimize(flat_loss, weights.ravel(), jac=True, method="L-BFGS-B", options=options)
        return found.x.reshape(weights.shape)

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        """And its gradient."""
        rows = weights.reshape(-1, len(self.inputs))  # one product is far quicker than a stack
        sums = (rows @ self.inputs).reshape(*weights.shape[:2], -1)
        losses, slopes = (self._misses if self.actions.outputs else self._surprises)(sums[:, 1:])
        holds = expit(sums[:, 0])
        holds[-1] = 1
        reached = np.cumprod([np.ones(holds.shape[1]), *(1 - holds[:-1])], axis=0)
        onwards = np.zeros(holds.shape[1])  # the loss of the rules from here down
        for rule in reversed(range(len(weights))):
            decides, excess = reached[rule] * holds[rule], losses[rule] - onwards
            sums[rule, 0] = decides * (1 - holds[rule]) * excess
            sums[rule, 1:] = decides * slopes[rule]
            onwards += holds[rule] * excess
        pulls = (sums.reshape(len(rows), -1) @ self.inputs.T).reshape(weights.shape)
        gradient = pulls / len(onwards) + 2 * _RIDGE * weights
        return float(onwards.mean() + _RIDGE * np.sum(weights**2)), gradient

    def _misses(self, values: Floats) -> tuple[Floats, Floats]:
        """Where the teacher is at a bound or a constraint, a value beyond it is no miss."""
        misses = (values - self.outputs.values).clip(self.least, self.most)
        sizes = np.sqrt(misses**2 + _SMALL_MISS**2)
        return sizes.sum(axis=1), misses / sizes

    def _surprises(self, scores: Floats) -> tuple[Floats, Floats]:
        """The cross-entropy of a softmax over the legal actions."""
        scores = np.where(self.legal, scores, -np.inf)
        scores -= scores.max(axis=1, keepdims=True)
        shares = np.exp(scores)
        totals = shares.sum(axis=1, keepdims=True)
        chosen = np.arange(len(self.legal))[:, None] == self.taught
        losses = np.log(totals[:, 0]) - np.where(chosen, scores, 0).sum(axis=1)
        return losses, shares / totals - chosen

    def clauses(self, weights: Floats) -> Clauses:
        """In the units of the observation and the action."""
        own = weights.copy()
        own[..., :-1] *= self.features.scale
        own[..., -1] -= own[..., :-1] @ self.features.mean
        if self.actions.outputs:
            own[:, 1:] *= self.outputs.spread[:, None]
            own[:, 1:, -1] += self.outputs.mean
        return tuple(self.genome.clauses(own, len(own)))


class _Standard:
    """Each row less its mean and over its spread. A constant row becomes 0."""

    def __init__(self, rows: Floats) -> None:
        self.mean, self.spread = rows.mean(axis=1), (rows - rows[:, :1]).std(axis=1)
        self.scale = np.divide(1, self.spread, out=np.zeros(len(rows)), where=self.spread > 0)
        self.values = (rows - self.mean[:, None]) * self.scale[:, None]
