"""What the networks predict of a step, and how their answers are judged.

A real head is a normal distribution of what a linear fit leaves over. The outputs are the means of
all those, then their deviations, and then a logit for each value of each symbol.
"""

import math

import numpy as np

from gymlcs.compiled import Floats, Floats2D, Ints, Ints2D, Struct, kernel
from gymlcs.compiled.vectors import LANES, Singles, Singles2D, aligned, padded
from gymlcs.dynamics.columns import centre_and_spread
from gymlcs.dynamics.network import BATCH, Ensemble
from gymlcs.engine.random import Random

_RIDGE, _LEAST_UNIT = 1e-4, 0.02
_LEAST_DEVIATION, _LARGEST_ERROR, _LARGEST_SQUARE, _LARGEST_LOSS = 0.003, 8.0, 30.0, 100.0
_SHARPNESS, _SYMBOL_WEIGHT = 2.0, 3.0
"""Logits are the outputs times the first. The second weighs their loss beside the others."""


class Heads(Struct):
    reals: int
    outputs: int
    offset: Floats
    unit: Floats
    linear: Singles2D
    """A value is its offset plus so many units as the linear fit and its head say."""
    first_logit: Ints
    """Of each symbol, and one more."""

    inputs: Singles2D
    targets: Floats2D
    """NaN where a step teaches a head nothing."""
    labels: Ints2D
    """Or -1."""
    rows: Ints
    """Those to draw from, the rare ones several times."""
    drawn: Ints
    chances: Floats
    random: Random

    def __init__(
        self,
        inputs: tuple[np.ndarray, np.ndarray],
        targets: np.ndarray,
        labels: np.ndarray,
        counts: list[int],
        seed: int,
    ) -> None:
        """`inputs` are plain and squashed. `counts` has the number of each symbol's values."""
        plain, self.inputs = inputs
        self.reals, self.labels, self.random = targets.shape[1], labels, Random(seed)
        self.first_logit = 2 * self.reals + np.cumsum([0, *counts])
        self.outputs, self.chances = self.first_logit[-1], np.zeros(max(counts))
        self.rows, self.drawn = np.arange(len(plain)), np.zeros(BATCH, np.int64)
        self.offset, self.unit = np.zeros(self.reals), np.zeros(self.reals)
        self.linear = aligned(plain.shape[1], padded(self.reals, LANES))
        self.targets = np.full(targets.shape, math.nan)
        for pattern, heads in _alike(~np.isnan(targets)):
            self._fit_linearly(heads, np.flatnonzero(pattern), plain, targets)

    def _fit_linearly(
        self, heads: np.ndarray, rows: np.ndarray, plain: np.ndarray, targets: np.ndarray
    ) -> None:
        """Far inputs count less. A few rows get no slopes."""
        if not len(rows):
            return
        inputs, wanted = plain[rows].astype(float), targets[np.ix_(rows, heads)]
        offset, spread = centre_and_spread(wanted)
        weighted = inputs.T / (1 + (inputs**2).mean(axis=1)) ** 2
        normal = weighted @ inputs
        normal += _RIDGE * normal[-1, -1] * np.eye(len(normal))
        slopes = np.linalg.solve(normal, weighted @ (wanted - offset))
        slopes *= len(rows) > 10 * len(normal)
        left = wanted - offset - inputs @ slopes
        unit = np.maximum(centre_and_spread(left)[1], _LEAST_UNIT * spread)
        self.offset[heads], self.unit[heads] = offset, unit
        unit[unit < 1e-300] = math.inf
        self.linear[:, heads], self.targets[np.ix_(rows, heads)] = slopes / unit, left / unit

    @kernel
    def draw(self, batch: Singles2D) -> None:
        for lesson in range(BATCH):
            row = self.drawn[lesson] = self.rows[self.random.below(len(self.rows))]
            for at in range(batch.shape[1]):
                batch[lesson, at] = self.inputs[row, at]

    @kernel
    def judge(self, answers: Singles2D, blame: Singles2D) -> None:
        """By the likelihood, with the mean's gradient times the deviation (Seitzer et al. 2022)."""
        for lesson in range(BATCH):
            row, answer, own = self.drawn[lesson], answers[lesson], blame[lesson]
            for head in range(self.reals):
                own[head] = own[self.reals + head] = 0
                if not math.isnan(self.targets[row, head]):
                    error, raw = self.error(answer, row, head), answer[self.reals + head]
                    own[head] = min(max(error, -_LARGEST_ERROR), _LARGEST_ERROR)
                    surprise = 1 - min(error * error, _LARGEST_SQUARE)
                    own[self.reals + head] = 0.5 * surprise / math.sqrt(raw * raw + 1.0)
            for symbol in range(self.labels.shape[1]):
                label, first = self.labels[row, symbol], self.first_logit[symbol]
                for value in range(self.weigh_values(answer, symbol)):
                    miss = self.chances[value] - (value == label)
                    own[first + value] = _SYMBOL_WEIGHT * miss if label >= 0 else 0.0

    @kernel
    def ask(self, networks: Ensemble, member: int, row: int) -> None:
        for at in range(self.inputs.shape[1]):
            networks.batch[0, at] = self.inputs[row, at]
        networks.answer(member, 0)

    @kernel
    def loss(self, networks: Ensemble, rows: Ints) -> float:
        """Squared errors in units, and for symbols twice the surprise, which is on that scale."""
        total, answer = 0.0, networks.last.sums[0]
        for row in rows:
            self.ask(networks, 0, row)
            for head in range(self.reals):
                error = answer[head] - self.targets[row, head]
                total += 0.0 if math.isnan(error) else min(error * error, _LARGEST_LOSS)
            for symbol in range(self.labels.shape[1]):
                self.weigh_values(answer, symbol)
                if self.labels[row, symbol] >= 0:
                    total -= 2 * math.log(max(self.chances[self.labels[row, symbol]], 1e-6))
        return total

    @kernel
    def error(self, answer: Singles, row: int, head: int) -> float:
        """In the deviations that the answer itself expects."""
        return (answer[head] - self.targets[row, head]) / self.deviation(answer, head)

    @kernel
    def deviation(self, answer: Singles, head: int) -> float:
        raw = answer[self.reals + head]
        root = 0.5 * (raw + np.sqrt(raw * raw + np.float32(1)))
        return root * root + _LEAST_DEVIATION

    @kernel
    def log_odds(self, answer: Singles, symbol: int) -> float:
        """Of the second of two values."""
        first = self.first_logit[symbol]
        return _SHARPNESS * (answer[first + 1] - answer[first])

    @kernel
    def weigh_values(self, answer: Singles, symbol: int) -> int:
        """Fills `chances`, and returns their number."""
        first = self.first_logit[symbol]
        count, highest, total = self.first_logit[symbol + 1] - first, answer[first], 0.0
        for value in range(1, count):
            highest = max(highest, answer[first + value])
        for value in range(count):
            below = np.float32(_SHARPNESS) * (answer[first + value] - highest)
            self.chances[value] = 1.0 if below == 0 else np.exp(below) if below > -16 else 0.0
            total += self.chances[value]
        for value in range(count):
            self.chances[value] /= total
        return count


def _alike(is_known: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The columns that are known in the same rows, with those."""
    groups: dict[bytes, list[int]] = {}
    for head, pattern in enumerate(is_known.T):
        groups.setdefault(pattern.tobytes(), []).append(head)
    return [(is_known[:, heads[0]], np.array(heads)) for heads in groups.values()]
