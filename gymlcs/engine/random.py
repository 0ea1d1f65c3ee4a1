"""A random stream whose whole state is one word: SplitMix64."""

import math

import numpy as np

from gymlcs.compiled import Ints, Struct, kernel
from gymlcs.compiled.bits import scramble, shift_right, wrapping_add

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15 - 2**64


class Random(Struct):
    state: Ints

    saved = ["state"]

    def __init__(self, seed: np.random.SeedSequence | int) -> None:
        sequence = np.random.SeedSequence(seed) if isinstance(seed, int) else seed
        self.state = sequence.generate_state(1, np.uint64).view(np.int64)

    @kernel
    def word(self) -> int:
        """64 random bits."""
        self.state[0] = wrapping_add(self.state[0], _GOLDEN_GAMMA)
        return scramble(self.state[0])

    @kernel
    def uniform(self) -> float:
        """From 0 up to, but not including, 1."""
        return shift_right(self.word(), 11) * 2.0**-53

    @kernel
    def normal(self) -> float:
        """Of mean 0 and deviation 1, by the method of Box and Muller."""
        radius = math.sqrt(-2.0 * math.log(1.0 - self.uniform()))
        return radius * math.cos(2.0 * math.pi * self.uniform())

    @kernel
    def chance(self, probability: float) -> bool:
        return self.uniform() < probability

    @kernel
    def below(self, count: int) -> int:
        """One of 0 to count - 1."""
        return min(int(self.uniform() * count), count - 1)

    @kernel
    def failures(self, probability: float) -> int:
        """How many trials fail before one succeeds: one draw in place of one for each."""
        if probability <= 0.0:
            return 2**40
        return int(min(math.log(1.0 - self.uniform()) / math.log1p(-probability), 2.0**40))
