"""Standard units: the features, each less its mean and over its deviation.

Mutations are drawn in these, so the observation's own units and offsets do not matter.
"""

import math

import numpy as np

from gymlcs.agents.pittsburgh.escs.trial import SAMPLES, GenomeTrial
from gymlcs.compiled import Floats, Floats2D, Struct, kernel, require
from gymlcs.encoding.extremes import Extremes
from gymlcs.lists.linear.genome import Genome, copy_into

_MOST_WHITENED = 64
"""Whitening costs the square of its features, so it is for the first ordered values only."""
_RIDGE = 0.05
"""Added to the correlations' diagonal, so that no direction is stretched more than 4.5 times."""
_LARGEST, _LEAST_VARIANCE = 1e60, 1e-120
"""These keep fourth powers finite."""


class Moments(Struct):
    """Of the features, over the steps of some trials."""

    steps: float
    mean: Floats
    variance: Floats
    fourth: Floats
    """The mean fourth power of the distance from the mean."""
    covariance: Floats2D
    gap: Floats

    saved = ["steps", "mean", "variance", "fourth", "covariance"]

    def __init__(self, genome: Genome) -> None:
        self.mean, self.variance, self.fourth, self.gap = np.zeros((4, genome.features))
        self.covariance = np.zeros((min(genome.ordered, _MOST_WHITENED),) * 2)

    def restored(self) -> None:
        require(self.steps >= 0 and (self.fourth >= 0).all(), "a moment is negative")

    @kernel
    def add(self, trial: GenomeTrial) -> None:
        samples = min(trial.steps, SAMPLES)
        for sample in range(samples):
            self.add_sample(trial.samples[sample], trial.steps / samples)

    @kernel
    def add_sample(self, features: Floats, steps: float) -> None:
        self.steps += steps
        share, gap = steps / self.steps, self.gap
        for i in range(len(features)):
            gap[i] = min(max(features[i], -_LARGEST), _LARGEST) - self.mean[i]
            self.mean[i] += share * gap[i]
            self.variance[i] = (1 - share) * (self.variance[i] + share * gap[i] ** 2)
            self.fourth[i] += share * (((1 - share) * gap[i]) ** 4 - self.fourth[i])
        for i in range(len(self.covariance)):
            for j in range(i):
                added = self.covariance[i, j] + share * gap[i] * gap[j]
                self.covariance[i, j] = (1 - share) * added


class StandardUnits(Struct):
    """Turns weights for standard units into weights for the observation's own."""

    whitens: bool
    mean: Floats
    scale: Floats
    """1 over the deviation, or 0 for a feature that has not varied."""
    root: Floats2D
    """The lower Cholesky factor of the correlations."""

    saved = ["mean", "scale", "root"]

    def __init__(self, moments: Moments, whitens: bool) -> None:
        self.whitens = whitens
        self.mean, self.scale = np.zeros((2, len(moments.mean)))
        self.root = np.eye(len(moments.covariance) if whitens else 0)

    def restored(self) -> None:
        require(self.root.diagonal() > 0, "the features' correlations are impossible")

    @kernel
    def follow(self, moments: Moments) -> None:
        for i in range(len(self.mean)):
            varies = moments.variance[i] > _LEAST_VARIANCE
            self.mean[i] = moments.mean[i]
            self.scale[i] = 1 / math.sqrt(moments.variance[i]) if varies else 0.0
        if self.whitens:
            self.factorise(moments.covariance)
            for i in range(len(self.mean)):
                self.scale[i] *= damping(moments.variance[i], moments.fourth[i])

    @kernel
    def factorise(self, covariance: Floats2D) -> None:
        root = self.root
        for i in range(len(root)):
            for j in range(i + 1):
                rest = 1 + _RIDGE if i == j else covariance[i, j] * self.scale[i] * self.scale[j]
                for k in range(j):
                    rest -= root[i, k] * root[j, k]
                root[i, j] = math.sqrt(max(rest, _RIDGE)) if i == j else rest / root[j, j]

    @kernel
    def convert(self, row: Floats) -> None:
        """In place. The row's last entry is its constant."""
        for i in range(len(self.root) - 1, -1, -1):
            for j in range(i + 1, len(self.root)):
                row[i] -= self.root[j, i] * row[j]
            row[i] /= self.root[i, i]
        for i in range(len(self.mean)):
            row[i] *= self.scale[i]
            row[len(self.mean)] -= row[i] * self.mean[i]


@kernel
def damping(variance: float, fourth: float) -> float:
    """Below 1 for a feature with heavier tails than a normal one, such as a rare contact force."""
    return variance * math.sqrt(3 / fourth) if fourth > 3 * variance**2 else 1.0


@kernel
def copy_moments(target: Moments, source: Moments) -> None:
    target.steps = source.steps
    for i in range(len(source.mean)):
        target.mean[i], target.variance[i] = source.mean[i], source.variance[i]
        target.fourth[i] = source.fourth[i]
    copy_into(target.covariance, source.covariance)


# The first trials. They hold random actions, and show how large each feature is.


TRIALS = 16
_STRAY = 30.0
"""A value is a stray if it lies so many widths outside the range that the other trials span."""


class WarmUp(Struct):
    """Every new start of a lineage goes back to its `moments`, so no stray may enter them."""

    trials: int
    samples: Floats2D
    steps: Floats
    """How many each sample stands for."""
    extremes: Extremes
    moments: Moments

    saved = ["trials", "samples", "steps", "extremes", "moments"]

    def __init__(self, genome: Genome) -> None:
        self.samples = np.zeros((TRIALS * SAMPLES, genome.features))
        self.steps = np.zeros(TRIALS * SAMPLES)
        self.extremes, self.moments = Extremes(genome.features), Moments(genome)

    def restored(self) -> None:
        require(0 <= self.trials <= TRIALS and self.steps.min() >= 0, "a count is out of range")

    @kernel
    def is_over(self) -> bool:
        return self.trials == TRIALS

    @kernel
    def add(self, trial: GenomeTrial) -> None:
        samples = min(trial.steps, SAMPLES)
        for sample in range(samples):
            row = self.trials * SAMPLES + sample
            self.steps[row] = trial.steps / samples
            for feature in range(self.samples.shape[1]):
                self.samples[row, feature] = trial.samples[sample, feature]
                self.extremes.add(feature, trial.samples[sample, feature])
        self.extremes.step(1)
        self.trials += 1
        if self.is_over():
            self.replace_strays()
            for row in range(len(self.steps)):
                if self.steps[row]:
                    self.moments.add_sample(self.samples[row], self.steps[row])

    @kernel
    def replace_strays(self) -> None:
        for feature in range(self.samples.shape[1]):
            low, high = self.extremes.usual(feature)
            for row in range(len(self.steps) if low < high else 0):
                nearest = min(max(self.samples[row, feature], low), high)
                if abs(self.samples[row, feature] - nearest) > _STRAY * (high - low):
                    self.samples[row, feature] = nearest
