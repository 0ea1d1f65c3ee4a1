"""Where a stream of numbers usually lies: no outlier sets it, and it follows a lasting change.

The scale of observations and every range of rewards or payoffs rest on this one estimate.
"""

import math

import numpy as np

from gymlcs.compiled import Bools, Floats2D, Ints, Struct, kernel, require
from gymlcs.compiled.migration import SavedState, Step, add

BLOCKS = 64
"""How many blocks are remembered."""
_RARE = 16
"""A value is unusual if no more than one block in this many reaches it."""
_AGE_PER_STEP = 32
"""Blocks grow with the stream, so that a young one soon has enough of them."""
REWARD_BLOCK = 64
"""So rewards reach back 4,096 steps, and one that comes every 1,000 steps is no outlier."""
_FREAK = 100.0
"""A reward is in doubt if it is so many times the size of any before."""
_STAND_IN = 2.0
"""It is then learned as so many times that size: the best or worst yet, but too small to harm."""


class Extremes(Struct):
    """For each of some streams, the lowest and highest value in each of its latest blocks."""

    lows: Floats2D
    highs: Floats2D
    blocks: Ints
    """How many each stream has begun."""
    begun: Bools
    """Whether a stream has a value in the present block."""
    steps: int
    steps_left: int
    """In the present block."""

    saved = ["lows", "highs", "blocks", "begun", "steps", "steps_left"]

    def __init__(self, streams: int) -> None:
        self.lows, self.highs = np.zeros((BLOCKS, streams)), np.zeros((BLOCKS, streams))
        self.blocks, self.begun = np.zeros(streams, np.int64), np.zeros(streams, bool)

    def restored(self) -> None:
        require((self.begun <= self.blocks) & (self.blocks < 2**60), "a count of blocks is absurd")
        require(self.lows <= self.highs, "a range is empty")

    @kernel
    def add(self, stream: int, value: float) -> None:
        begun = self.begun[stream]
        self.blocks[stream] += not begun
        row = (self.blocks[stream] - 1) & (BLOCKS - 1)
        self.lows[row, stream] = min(self.lows[row, stream], value) if begun else value
        self.highs[row, stream] = max(self.highs[row, stream], value) if begun else value
        self.begun[stream] = True

    @kernel
    def step(self, longest_block: int) -> bool:
        """Every stream has had its turn. Returns whether that ended a block."""
        self.steps, self.steps_left = self.steps + 1, self.steps_left - 1
        if self.steps_left > 0:
            return False
        self.steps_left = min(1 + self.steps // _AGE_PER_STEP, longest_block)
        for stream in range(len(self.begun)):
            self.begun[stream] = False
        return True

    @kernel
    def usual(self, stream: int) -> tuple[float, float]:
        return self.trimmed(stream, min(self.blocks[stream], BLOCKS) // _RARE)

    @kernel
    def trimmed(self, stream: int, spared: int) -> tuple[float, float]:
        """The range that is left without this many blocks at each end."""
        return -self.reach(stream, -1.0, spared), self.reach(stream, 1.0, spared)

    @kernel
    def reach(self, stream: int, sign: float, spared: int) -> float:
        ends, limit = self.highs if sign > 0.0 else self.lows, math.inf
        while spared >= 0:
            farthest, ties = -math.inf, 1
            for row in range(min(self.blocks[stream], BLOCKS)):
                end = sign * ends[row, stream]
                if farthest <= end < limit:
                    farthest, ties = end, ties + 1 if end == farthest else 1
            limit, spared = farthest, spared - ties
        return limit


class RunningRange(Struct):
    """The lowest and highest value so far, of those within one width of the usual range.

    Where the usual value is a constant, the exceptions are all that there is to learn from, as a
    sparse reward is. They then count for as long as they are remembered.
    """

    low: float
    high: float
    extremes: Extremes
    longest_block: int

    saved = ["low", "high", "extremes"]

    def __init__(self) -> None:
        self.extremes, self.longest_block = Extremes(1), REWARD_BLOCK

    def restored(self) -> None:
        require(self.low <= self.high, "a range is empty")

    @kernel
    def note(self, value: float) -> None:
        self.extremes.add(0, value)
        ended = self.extremes.step(self.longest_block)
        if self.low <= value <= self.high and not ended:
            return
        low, high = self.extremes.usual(0)
        if low == high:
            self.low, self.high = self.extremes.trimmed(0, 0)
            return
        floor, ceiling = low - (high - low), high + (high - low)
        self.low = min(self.low, low) if self.low >= floor else low
        self.high = max(self.high, high) if self.high <= ceiling else high
        if floor <= value <= ceiling:
            self.low, self.high = min(self.low, value), max(self.high, value)


class FreakRewards(Struct):
    """Cuts down a reward that dwarfs all before it, until a second one shows that it was no slip.

    Learned in full even once, it would stay in means, step sizes and replayed steps for good.
    """

    enabled: bool
    largest: float
    """The size of the largest reward that was believed."""
    doubted: float

    saved = ["largest", "doubted"]

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def restored(self) -> None:
        require(self.largest >= 0 and self.doubted >= 0, "the size of a reward is negative")

    @kernel
    def believed(self, reward: float, steps: int) -> float:
        """The reward to learn from, given for how many steps it may be the pay."""
        size = abs(reward)
        if self.enabled and size > _FREAK * max(steps * self.largest, self.doubted) > 0.0:
            self.doubted = size
            return math.copysign(_STAND_IN * self.largest, reward)
        self.largest = max(self.largest, size)
        return reward


def range_from(name: str, lowest: str | None, highest: str | None) -> Step:
    """A migration: a new `RunningRange` has seen two saved numbers in every block. None is 0."""

    def step(state: SavedState) -> None:
        add(name)(state)
        ends = []
        for field in lowest, highest:
            ends.append(state.take(field, float) if field else np.zeros(1))
            if field:
                state.put(field, ends[-1])
        low, high = ends
        state.put(f"{name}.low", low)
        state.put(f"{name}.high", high)
        if low < high:
            state.put(f"{name}.extremes.lows", np.full((BLOCKS, 1), low))
            state.put(f"{name}.extremes.highs", np.full((BLOCKS, 1), high))
            state.put(f"{name}.extremes.blocks", np.full(1, BLOCKS, np.int64))
            state.put(f"{name}.extremes.steps", np.full(1, BLOCKS * REWARD_BLOCK, np.int64))

    return step
