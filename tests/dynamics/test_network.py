"""The compiled networks, against the same sums in NumPy."""

import numpy as np
import pytest

from gymlcs.compiled import Struct, kernel
from gymlcs.compiled.vectors import Singles2D
from gymlcs.dynamics.network import BATCH, Ensemble, adam

pytestmark = pytest.mark.xdist_group("mbcs")


class Squares(Struct):
    """One batch, whose loss is half the squares of three answers."""

    inputs: Singles2D

    def __init__(self):
        self.inputs = np.random.default_rng(1).normal(size=(BATCH, 4)).astype(np.float32)

    @kernel
    def draw(self, batch):
        for row in range(BATCH):
            for at in range(4):
                batch[row, at] = self.inputs[row, at]

    @kernel
    def judge(self, answers, blame):
        for row in range(BATCH):
            for at in range(3):
                blame[row, at] = answers[row, at]


def loss(inputs, weights):
    for layer in weights[:2]:
        sums = inputs @ layer
        inputs = sums * np.clip(sums / 2 + 0.5, 0, 1)
        inputs[:, -1] = 1
    return ((inputs @ weights[2])[:, :3] ** 2).sum() / 2


def test_the_gradient_is_that_of_finite_differences():
    networks, lessons = Ensemble(2, 4, 3, np.random.default_rng(0)), Squares()
    layers = networks.first, networks.second, networks.last
    weights = [layer.weights[1].astype(float) for layer in layers]
    networks.train_member(1, lessons, 1)
    for number, layer in enumerate(layers):
        for place in (0, 0), (3, 2), (2, 63), (-1, 1):
            moved = [it.copy() for it in weights]
            moved[number][place] += 1e-6
            slope = (loss(lessons.inputs, moved) - loss(lessons.inputs, weights)) / 1e-6
            assert layer.gradient[place] == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_a_step_of_adam_by_hand():
    weights, gradient, mean, square = np.float32([[1], [2], [0.5], [1]])
    adam(weights, gradient, mean, square, np.float32(0.1))
    assert (mean[0], square[0]) == pytest.approx((0.65, 1.03))
    assert weights[0] == pytest.approx(0.998 - 0.1 * 0.65 / 1.03**0.5)
