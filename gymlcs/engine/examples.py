"""The labelled examples that a batch learner has observed."""

import math

import numpy as np

from gymlcs.compiled import Floats, Floats2D, Ints, Slots, Struct, kernel, require
from gymlcs.compiled.bits import float_bits, scramble
from gymlcs.encoding.extremes import RunningRange
from gymlcs.encoding.layout import Layout
from gymlcs.engine.episode import NO_ACTION, Episode
from gymlcs.engine.learner import label_of

NOT_KEPT = -1
USUAL_EXAMPLES, USUAL_VALUES = 100_000, 2**24
"""The default bound: so many examples, or fewer if they would hold more than so many values."""
MAX_VALUES = 2**28
_MAX_SEEN = 2**53


class Examples(Struct):
    """Each different pair of a row and a label is held once, with a count of its sightings. So
    passing over a table again and again takes no more room than the table.

    Past its bound it keeps the examples of the lowest hashes. That is a fair sample, which depends
    neither on the order of the rows nor on the number of passes, and whose counts stay exact.
    """

    layout: Layout
    actions: int
    size: int
    rows: Floats2D
    labels: Ints
    counts: Ints
    """Of these three, the first `size` slots are in use."""
    seen: int
    """All sightings, whether or not their example is held."""
    arrivals: int
    """How many examples have been given a slot. A count of 1 marks the newcomer."""
    overflowed: bool
    rewards: RunningRange
    hashes: Ints
    buckets: Slots
    chain: Slots
    """The first slot of a bucket, and the next after a slot, each plus one."""
    heap: Slots
    """Once it is full: the slots, with that of the highest hash on top."""

    saved = ["size", "rows", "labels", "counts", "seen", "arrivals", "overflowed", "rewards"]
    non_finite = ["rows"]

    def __init__(self, layout: Layout, actions: int, capacity: int | None = None) -> None:
        capacity = capacity or min(USUAL_EXAMPLES, USUAL_VALUES // layout.width)
        if capacity * layout.width > MAX_VALUES:
            raise ValueError(
                f"max_examples={capacity:,} of {layout.width:,} attributes exceed the limit of "
                f"{MAX_VALUES:,} values"
            )
        self.layout, self.actions, self.rewards = layout, actions, RunningRange()
        self.rows = np.zeros((capacity, layout.width))
        self.labels, self.counts, self.hashes = (np.zeros(capacity, np.int64) for _ in range(3))
        self.chain, self.heap = np.zeros(capacity, np.int32), np.zeros(capacity, np.int32)
        self.buckets = np.zeros(1 << capacity.bit_length(), np.int32)

    def restored(self) -> None:
        require(0 <= self.size <= min(len(self.rows), self.arrivals), "a bad number of examples")
        rows, labels, counts = self.held()
        self.check(rows, labels)
        require(counts >= 1, "an example has never been seen")
        require(counts.sum(dtype=float) <= self.seen <= _MAX_SEEN, "examples are miscounted")
        self.index()

    def held(self) -> tuple[Floats2D, Ints, Ints]:
        """For Python: views of the rows, labels and counts in use."""
        return self.rows[: self.size], self.labels[: self.size], self.counts[: self.size]

    def check(self, rows: Floats2D, labels: Ints) -> None:
        """For Python: raise unless kernels can take this table."""
        if rows.shape[1:] != (self.layout.width,) or labels.shape != rows.shape[:1]:
            raise ValueError(
                f"expected rows of {self.layout.width} attributes with a label each, "
                f"not the shapes {rows.shape} and {labels.shape}"
            )
        require((labels >= 0) & (labels < self.actions), "a label is not one of the actions")
        if (row := self.layout.first_faulty(rows)) >= 0:
            position = self.layout.first_fault(rows[row])
            attribute, value = self.layout.attributes[position], rows[row, position]
            raise ValueError(
                f"{attribute.name} is {value:g} in row {row} (counted from 0): "
                f"expected {attribute.expected()}"
            )

    # Gathering

    @kernel
    def note(self, episode: Episode, reward: float) -> int:
        """For `learn`: add the step's example. Returns its slot, or `NOT_KEPT`."""
        label = label_of(episode, reward, self.rewards)
        return NOT_KEPT if label == NO_ACTION else self.add(episode.previous_inputs, label)

    @kernel
    def add_table(self, rows: Floats2D, labels: Ints) -> None:
        """After `check`."""
        for row in range(len(rows)):
            self.add(rows[row], labels[row])

    @kernel
    def add(self, row: Floats, label: int) -> int:
        """Returns the example's slot, or `NOT_KEPT`."""
        self.seen += 1
        digest = hash_of(row, label)
        slot = self.buckets[digest & (len(self.buckets) - 1)] - 1
        while slot >= 0 and self.hashes[slot] != digest:
            slot = self.chain[slot] - 1
        if slot >= 0:
            self.counts[slot] += 1
            return slot
        was_full = self.size == len(self.rows)
        if was_full:
            self.overflowed, slot = True, self.heap[0]
            if digest > self.hashes[slot]:
                return NOT_KEPT
            self.unlink(slot)
        else:
            slot = self.size
            self.size += 1
        for position in range(len(row)):
            self.rows[slot, position] = row[position]
        self.labels[slot], self.counts[slot], self.hashes[slot] = label, 1, digest
        self.arrivals += 1
        self.link(slot)
        if was_full:
            self.sink(0)
        elif self.size == len(self.rows):
            self.form_heap()
        return slot

    # Finding

    @kernel
    def index(self) -> None:
        """Of a store that has just been loaded."""
        for slot in range(self.size):
            self.hashes[slot] = hash_of(self.rows[slot], self.labels[slot])
            self.link(slot)
        if self.size == len(self.rows):
            self.form_heap()

    @kernel
    def link(self, slot: int) -> None:
        bucket = self.hashes[slot] & (len(self.buckets) - 1)
        self.chain[slot], self.buckets[bucket] = self.buckets[bucket], slot + 1

    @kernel
    def unlink(self, slot: int) -> None:
        bucket = self.hashes[slot] & (len(self.buckets) - 1)
        before = self.buckets[bucket] - 1
        if before == slot:
            self.buckets[bucket] = self.chain[slot]
            return
        while self.chain[before] != slot + 1:
            before = self.chain[before] - 1
        self.chain[before] = self.chain[slot]

    @kernel
    def form_heap(self) -> None:
        for place in range(self.size - 1, -1, -1):
            self.heap[place] = place
            self.sink(place)

    @kernel
    def sink(self, place: int) -> None:
        heap, hashes = self.heap, self.hashes
        while 2 * place + 1 < self.size:
            child = 2 * place + 1
            if child + 1 < self.size and hashes[heap[child + 1]] > hashes[heap[child]]:
                child += 1
            if hashes[heap[place]] >= hashes[heap[child]]:
                return
            heap[place], heap[child] = heap[child], heap[place]
            place = child


@kernel
def hash_of(row: Floats, label: int) -> int:
    """64 bits, which stand for the example. All NaNs are alike, and so are 0.0 and -0.0."""
    digest = scramble(label + 1)
    for position in range(len(row)):
        value = row[position]
        digest = scramble(digest ^ float_bits(math.inf if math.isnan(value) else value + 0.0)) ^ 1
    return digest
