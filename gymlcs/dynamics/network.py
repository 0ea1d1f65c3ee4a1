"""Small networks with two hidden layers, trained by Adam (Kingma and Ba 2015)."""

import math
from typing import Any

import numpy as np

from gymlcs.compiled import Struct, kernel, vector_kernel
from gymlcs.compiled.vectors import (
    CHAINS,
    LANES,
    Singles,
    Singles2D,
    Singles3D,
    aligned,
    padded,
    weigh_rows,
)

BATCH, HIDDEN = 128, LANES
"""The last hidden unit of each layer is always 1, and serves as its bias."""
_FIRST_SIZES = 1.3, 1.5, 0.05
"""Of each layer's weights, times the root of its inputs."""
_RATE, _LAST_RATE, _RISE = 0.004, 0.00008, 20
"""It rises for so many updates, and then falls evenly."""
_DECAY, _STRETCH = 0.02, 50
_ZERO, _HALF, _ONE, _TINY = map(np.float32, (0, 0.5, 1, 1e-20))
_OLD_MEAN, _OLD_SQUARE = np.float32(0.9), np.float32(0.99)


def unseen_among(count: int) -> np.ndarray:
    """A fifth of so many steps, for a check. They come in stretches, since neighbours are alike."""
    return np.arange(count) // _STRETCH % 5 == 2


class Layer(Struct):
    weights: Singles3D
    """By member, input and output."""
    transposed: Singles2D
    gradient: Singles2D
    mean: Singles2D
    square: Singles2D
    sums: Singles2D
    values: Singles2D
    blame: Singles2D
    """These three have a row for each lesson of a batch. Blame is the gradient at the sums."""

    def __init__(self, first: np.ndarray) -> None:
        members, inputs, outputs = first.shape
        width = padded(outputs, LANES)
        self.weights = aligned(members, inputs, width)
        self.weights[:, :, :outputs] = first
        self.transposed = aligned(padded(outputs, CHAINS), HIDDEN)
        self.gradient, self.mean, self.square = (aligned(inputs, width) for _ in range(3))
        self.sums, self.values, self.blame = (aligned(BATCH, width) for _ in range(3))

    @kernel
    def fire(self, member: int, inputs: Singles, row: int) -> None:
        weigh_rows(inputs, self.weights[member], self.sums[row])
        activate(self.sums[row], self.values[row])
        self.values[row, HIDDEN - 1] = _ONE

    @kernel
    def pass_blame(self, member: int, earlier: "Layer") -> None:
        weights, transposed = self.weights[member], self.transposed
        for output in range(len(transposed)):
            for unit in range(HIDDEN - 1):
                transposed[output, unit] = weights[unit, output]
        for row in range(BATCH):
            weigh_rows(self.blame[row], transposed, earlier.blame[row])
            times_slope(earlier.sums[row], earlier.blame[row])

    @kernel
    def update(self, member: int, inputs: Singles2D, rate: float) -> None:
        weights, step = self.weights[member], np.float32(rate)
        for unit in range(len(weights)):
            weigh_rows(inputs[:, unit], self.blame, self.gradient[unit])
            adam(weights[unit], self.gradient[unit], self.mean[unit], self.square[unit], step)


@vector_kernel
def activate(sums: Singles, values: Singles) -> None:
    """A ramp with a rounded corner, which needs no exponential."""
    for unit in range(len(sums)):
        values[unit] = sums[unit] * min(max(_HALF * sums[unit] + _HALF, _ZERO), _ONE)


@vector_kernel
def times_slope(sums: Singles, blame: Singles) -> None:
    for unit in range(len(sums)):
        x = sums[unit]
        blame[unit] *= _ZERO if x < -_ONE else _ONE if x > _ONE else x + _HALF


@vector_kernel
def adam(weights: Singles, gradient: Singles, mean: Singles, square: Singles, rate: Any) -> None:
    """What is tiny keeps an idle weight's moments from becoming subnormal, and so slow."""
    kept = _ONE - rate * np.float32(_DECAY)
    for at in range(len(weights)):
        slope = gradient[at]
        mean[at] = _OLD_MEAN * mean[at] + (_ONE - _OLD_MEAN) * slope + _TINY
        square[at] = _OLD_SQUARE * square[at] + (_ONE - _OLD_SQUARE) * slope * slope + _TINY
        weights[at] = kept * weights[at] - rate * mean[at] / np.sqrt(square[at])


class Ensemble(Struct):
    """The members of an ensemble, which differ in their first weights and in their batches."""

    members: int
    batch: Singles2D
    first: Layer
    second: Layer
    last: Layer

    def __init__(self, members: int, inputs: int, outputs: int, random: np.random.Generator):
        """The count of `inputs` is even, and one of them is always 1."""
        self.members, self.batch = members, aligned(BATCH, inputs)
        shapes = (inputs, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, outputs)
        self.first, self.second, self.last = (
            Layer(random.normal(0, size / math.sqrt(shape[0]), (members, *shape)))
            for size, shape in zip(_FIRST_SIZES, shapes, strict=True)
        )

    @kernel
    def answer(self, member: int, row: int) -> None:
        """From that row of `batch` to that of `last.sums`."""
        self.first.fire(member, self.batch[row], row)
        self.second.fire(member, self.first.values[row], row)
        weigh_rows(self.second.values[row], self.last.weights[member], self.last.sums[row])

    def train(self, lessons: Any, updates: int) -> None:
        """`lessons` is a struct whose kernels `draw` a batch, and `judge` the answers to it."""
        for member in range(self.members):
            for layer in self.first, self.second, self.last:
                layer.mean[:] = layer.square[:] = 0
            self.train_member(member, lessons, updates)

    @kernel
    def train_member(self, member: int, lessons: Any, updates: int) -> None:
        for update in range(updates):
            lessons.draw(self.batch)
            for row in range(BATCH):
                self.answer(member, row)
            lessons.judge(self.last.sums, self.last.blame)
            self.last.pass_blame(member, self.second)
            self.second.pass_blame(member, self.first)
            rate = min((update + 1) / _RISE, 1.0) * (
                _RATE - (_RATE - _LAST_RATE) * update / updates
            )
            self.last.update(member, self.second.values, rate)
            self.second.update(member, self.first.values, rate)
            self.first.update(member, self.batch, rate)
