"""Numbers distinct keys, such as observations, in the order in which they come."""

import numpy as np

from gymlcs.compiled import Ints, Ints2D, Slots, Struct, kernel, require
from gymlcs.compiled.bits import scramble

ABSENT = -1


class KeyTable(Struct):
    """A hash table of bounded size from a few words to a row number."""

    size: int
    keys: Ints2D
    buckets: Slots
    """Row numbers plus one, probed in sequence."""

    saved = ["size", "keys"]

    def __init__(self, capacity: int, words: int) -> None:
        self.keys = np.zeros((capacity, words), np.int64)
        self.buckets = np.zeros(1 << (2 * capacity).bit_length(), np.int32)

    def restored(self) -> None:
        require(0 <= self.size <= len(self.keys), "a table's size is out of range")
        if self.size:
            self.rehash()

    @kernel
    def rehash(self) -> None:
        """Call after changing `size` or `keys` directly."""
        for bucket in range(len(self.buckets)):
            self.buckets[bucket] = 0
        for row in range(self.size):
            self.buckets[self.bucket_of(self.keys[row])] = row + 1

    @kernel
    def bucket_of(self, key: Ints) -> int:
        """The bucket that holds a key, or the empty one that would."""
        digest = 1
        for word in range(len(key)):
            digest = scramble(digest ^ key[word])
        bucket = digest & (len(self.buckets) - 1)
        while self.buckets[bucket]:
            row, difference = self.buckets[bucket] - 1, 0
            for word in range(len(key)):
                difference |= self.keys[row, word] ^ key[word]
            if difference == 0:
                break
            bucket = (bucket + 1) & (len(self.buckets) - 1)
        return bucket

    @kernel
    def find(self, key: Ints) -> int:
        """A key's row, or `ABSENT`."""
        return self.buckets[self.bucket_of(key)] - 1

    @kernel
    def enter(self, key: Ints) -> int:
        """A key's row, new if need be; `ABSENT` if the table is full."""
        bucket = self.bucket_of(key)
        if self.buckets[bucket] == 0 and self.size < len(self.keys):
            for word in range(len(key)):
                self.keys[self.size, word] = key[word]
            self.size += 1
            self.buckets[bucket] = self.size
        return self.buckets[bucket] - 1
