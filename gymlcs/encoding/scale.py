"""Maps ordered values to the unit interval, where covering and mutation measure distance."""

import math
from collections.abc import Sequence

import numpy as np

from gymlcs.compiled import Bools, Floats, Struct, kernel, require
from gymlcs.encoding.attributes import Attribute

SETTLED_AFTER = 1024
_UNBOUNDED = 1e30  # environments write the largest float32 for infinity
_DEVIATIONS, _FOLLOWING_DEVIATIONS = 3.0, 5.0
_WINDOW = 30_000
_OUTLIER, _STANDSTILL = 10.0, 1e-3  # in radii
_IDLE_RANGE = 100.0  # declared bounds this much wider than the values say nothing about them


class Scale(Struct):
    """Linear within a dimension's bounds. One with no useful bounds is centred and scaled by the
    first `SETTLED_AFTER` observations, and squashed by f / sqrt(1 + f²).
    """

    centre: Floats
    radius: Floats
    squashed: Bools
    integer: Bools
    declared_radius: Floats
    """Infinite without bounds; 0 where the scale is never learned."""
    following: bool
    """Learn every real dimension that the user gave no bounds, and never settle."""
    seen: int
    counts: Floats
    means: Floats
    squares: Floats

    saved = ["centre", "radius", "squashed", "following", "seen", "counts", "means", "squares"]

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        low, high = np.reshape([a.bounds or (a.low, a.high) for a in attributes], (-1, 2)).T
        self.integer = np.array([attribute.integer for attribute in attributes], bool)
        widest = np.where(self.integer, 2.0**31 - 2, _UNBOUNDED)
        self.squashed = np.maximum(np.abs(low), np.abs(high)) > widest
        low, high = np.where(self.squashed, -1.0, low), np.where(self.squashed, 1.0, high)
        self.centre = (low + high) / 2
        self.radius = np.where(high > low, (high - low + self.integer) / 2, 1.0)
        given = np.array([attribute.bounds is not None for attribute in attributes], bool)
        trusted = given | self.integer
        self.declared_radius = np.where(self.squashed, np.inf, np.where(trusted, 0.0, self.radius))
        self.counts, self.means, self.squares = (np.zeros(len(attributes)) for _ in range(3))

    def restored(self) -> None:
        require(self.radius > 0, "a scale is not positive")
        require((self.counts >= 0) & (self.squares >= 0), "a scale's moments are negative")

    @kernel
    def unit(self, dimension: int, value: float) -> float:
        """Where a value lies, from 0 to 1."""
        offset = (value - self.centre[dimension]) / self.radius[dimension]
        if self.squashed[dimension]:
            offset = min(max(offset, -1e9), 1e9)
            offset /= math.sqrt(1.0 + offset * offset)
        return min(max(0.5 + 0.5 * offset, 0.0), 1.0)

    @kernel
    def real(self, dimension: int, unit: float) -> float:
        """The inverse of `unit`. Both ends are infinite, so that an interval there is open."""
        if unit <= 0.0:
            return -math.inf
        if unit >= 1.0:
            return math.inf
        offset = 2.0 * unit - 1.0
        if self.squashed[dimension]:
            offset /= math.sqrt(1.0 - offset * offset)
        return self.centre[dimension] + offset * self.radius[dimension]

    @kernel
    def watch(self, values: Floats) -> bool:
        """Learn from one observation. Returns whether the scale changed."""
        if (self.seen >= SETTLED_AFTER and not self.following) or len(values) == 0:
            return False
        self.seen += 1
        due = self.seen & (self.seen - 1) == 0 or self.seen % SETTLED_AFTER == 0
        changed = False
        for d in range(len(values)):
            if abs(values[d]) < _UNBOUNDED:
                self.count(d, values[d])
            if due:  # seldom, since rules are then indexed anew
                changed |= self.fit(d)
        return changed

    @kernel
    def count(self, d: int, value: float) -> None:
        """Update the moments, which reach back about `_WINDOW` observations."""
        step = value - self.means[d]
        if self.seen > SETTLED_AFTER:
            if abs(step) < _STANDSTILL * self.radius[d] and self.counts[d] >= _WINDOW:
                return  # a value that has stopped moving would shrink the radius to nothing
            step = min(max(step, -_OUTLIER * self.radius[d]), _OUTLIER * self.radius[d])
            value = self.means[d] + step
        if self.counts[d] < _WINDOW:
            self.counts[d] += 1.0
        else:
            self.squares[d] *= 1.0 - 1.0 / _WINDOW
        self.means[d] += step / self.counts[d]
        self.squares[d] += step * (value - self.means[d])

    @kernel
    def fit(self, d: int) -> bool:
        """Take a dimension's scale from its moments, unless its bounds serve."""
        deviations = _FOLLOWING_DEVIATIONS if self.following else _DEVIATIONS
        radius = deviations * math.sqrt(self.squares[d] / max(self.counts[d], 1.0))
        idle = self.seen >= 64 and 0.0 < radius * _IDLE_RANGE < self.declared_radius[d]
        if not (self.squashed[d] or idle or (self.following and self.declared_radius[d] > 0.0)):
            return False
        self.centre[d], self.squashed[d] = self.means[d], True
        self.radius[d] = radius if radius > 0.0 else max(abs(self.means[d]), 1.0)
        return True
