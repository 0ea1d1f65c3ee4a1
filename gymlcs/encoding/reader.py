"""Copies an observation into a row of numbers in one compiled call, whatever form it comes in."""

import functools
import math
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.compiled import Floats, Ints, Struct, array_field, entry_point, kernel, objects
from gymlcs.compiled.objects import (
    ARRAY_AXES,
    ARRAY_DATA,
    ARRAY_DTYPE,
    ARRAY_SHAPE,
    ARRAY_STRIDES,
    CONTENT,
    NUMBER_TYPES,
    TYPE,
    number_at,
    word_at,
)

Path = tuple[Any, ...]
Writer = Callable[[Any], bool]
"""The hot path: copies an observation, or a part of one, into the row that it was made for. It
returns False for an unusual form; `numbers` then converts that or refuses it.
"""

_TYPES = (np.ndarray, list, dict, OrderedDict, int, bool, float)
_ARRAY, _LIST, _DICT, _ORDERED_DICT, _INT, _BOOL, _FLOAT, _NUMPY = range(len(_TYPES) + 1)
_TYPES += tuple(dtype.type for dtype in NUMBER_TYPES)
_UNKNOWN = len(_TYPES)
_SWAPPED = ord(np.dtype(float).newbyteorder().byteorder)
_MOST_AXES, _END = 64, -1

_NUMBERS, _KEYED, _NUMBERED, _SKIPPED = range(4)
_NODE = np.dtype(
    [(name, np.int64) for name in ("role", "parent", "key", "size", "start", "narrow", "axes")]
    + [("first_axis", np.int64), ("found", np.int64)]
)
"""A space, or a part of one. `size` counts its numbers, or its parts. `found` is the object that
the observation has in its place.
"""


class Reader(Struct):
    """Takes arrays, numbers, and lists or tuples of them. Axes of length one do not matter.

    It copies each part of a space that `starts` gives a place in the row, and only checks that the
    others are there. With `batches`, an extra axis makes a batch, even of one, and is not taken.
    """

    row: Floats
    batches: bool
    nodes: Annotated[NDArray[Any], array_field(_NODE)]
    """Each comes after its parent."""
    lengths: Ints
    """Each node's shape, without its ones, and then `_END`."""
    types: Ints
    items: Ints
    overflow: Ints
    overflow_address: int

    def __init__(self, space: Any, starts: Mapping[Path, int], row: Any, batches: bool) -> None:
        self.row, self.batches = row, batches
        lengths: list[int] = []
        self.parts = dict(parts_in(space, ()))  # keeps the keys alive
        numbers = {path: number for number, path in enumerate(self.parts)}
        self.nodes = np.zeros(len(self.parts), _NODE)
        for node, (path, part) in zip(self.nodes, self.parts.items(), strict=True):
            if path:
                node["parent"], keyed = numbers[path[:-1]], self.parts[path[:-1]]
                node["key"] = id(path[-1]) if isinstance(keyed, spaces.Dict) else path[-1]
            if path in starts:
                node["start"], node["size"] = starts[path], math.prod(part.shape)
                node["narrow"], node["axes"] = part.dtype == np.float32, len(part.shape)
                node["first_axis"] = len(lengths)
                lengths += [length for length in part.shape if length != 1] + [_END]
            elif isinstance(part, spaces.Dict | spaces.Tuple):
                node["role"] = _KEYED if isinstance(part, spaces.Dict) else _NUMBERED
                node["size"] = len(part)
            else:
                node["role"] = _SKIPPED
        self.lengths = np.array(lengths, np.int64)
        self.types = np.array([id(kind) for kind in _TYPES], np.int64)
        self.items, self.overflow = np.zeros(len(row) + 1, np.int64), np.zeros(1, np.int64)
        self.overflow_address = self.overflow.ctypes.data

    def writer(self) -> Writer:
        """`read`, for Python."""
        write = functools.partial(entry_point(Reader.read, self, objects.AnyObject()), self.address)
        vars(write)["reader"] = self  # an address does not keep it alive
        return write

    @kernel
    def read(self, observation: Any) -> bool:
        for number in range(len(self.nodes)):
            node = self.nodes[number]
            parent = self.nodes[node.parent]
            if number == 0:
                node.found = objects.address_of(observation)
            elif parent.role == _KEYED:
                node.found = objects.dict_item(parent.found, node.key)
            else:
                node.found = self.item(parent.found, node.key)
            if node.found == 0:
                return False
            if node.role == _NUMBERS:
                fits = self.read_numbers(number)
            elif node.role == _KEYED:
                is_dict = _DICT <= self.kind(word_at(node.found + TYPE)) <= _ORDERED_DICT
                fits = is_dict and objects.dict_length(node.found) == node.size
            else:
                fits = node.role == _SKIPPED or self.length(node.found) == node.size
            if not fits:
                return False
        return True

    @kernel
    def read_numbers(self, number: int) -> bool:
        """Open lists one level at a time, until `items` holds only numbers and arrays."""
        node, items = self.nodes[number], self.items
        items[0], count, axis = node.found, 1, node.first_axis
        spare_axes, length = node.axes if self.batches else _MOST_AXES, self.length(node.found)
        while length > 0:
            spare_axes -= 1
            fits = length == 1 or (length == self.lengths[axis] and node.size > 0)
            if spare_axes < 0 or not fits:
                return False
            for place in range(count - 1, -1, -1):
                sequence = items[place]
                if self.length(sequence) != length:
                    return False
                for inner in range(length):
                    items[place * length + inner] = self.item(sequence, inner)
            count, axis, length = count * length, axis + (length > 1), self.length(items[0])
        size = node.size // count
        for place in range(count):
            item, start = items[place], node.start + place * size
            kind = self.kind(word_at(item + TYPE))
            if kind == _ARRAY:
                if not self.read_array(item, start, axis, spare_axes):
                    return False
            elif size != 1 or not _INT <= kind < _UNKNOWN:
                return False
            elif kind >= _FLOAT:
                self.row[start] = number_at(item + CONTENT, max(kind - _NUMPY, 0))
            else:
                self.row[start] = objects.integer_value(item, self.overflow_address)
                if self.overflow[0]:
                    return False
        if node.narrow:  # a value passes through its space's precision, to be alike in every form
            for position in range(node.start, node.start + node.size):
                self.row[position] = np.float32(self.row[position])
        return True

    @kernel
    def read_array(self, array: int, start: int, axis: int, spare_axes: int) -> bool:
        """Its shape must be that in `lengths` from `axis` on."""
        dtype, axes = word_at(array + ARRAY_DTYPE), objects.int_at(array + ARRAY_AXES)
        kind = self.kind(word_at(dtype + objects.DTYPE_TYPE))
        swapped = objects.byte_at(dtype + objects.DTYPE_BYTE_ORDER) == _SWAPPED
        if axes > spare_axes or swapped or not _NUMPY <= kind < _UNKNOWN:
            return False
        shape, strides = word_at(array + ARRAY_SHAPE), word_at(array + ARRAY_STRIDES)
        size, step, evenly_spaced = 1, 0, True
        for own in range(axes):
            length, stride = word_at(shape + 8 * own), word_at(strides + 8 * own)
            if length != 1:
                if length != self.lengths[axis]:
                    return False
                evenly_spaced &= size == 1 or step == length * stride
                size, step, axis = size * length, stride, axis + 1
        if self.lengths[axis] != _END:
            return False
        data = word_at(array + ARRAY_DATA)
        for place in range(size):
            offset = place * step if evenly_spaced else _offset(place, axes, shape, strides)
            self.row[np.uint64(start + place)] = number_at(data + offset, kind - _NUMPY)
        return True

    @kernel
    def kind(self, type_address: int) -> int:
        """Its place in `_TYPES`. A subclass may mean something else, so it is unknown."""
        kind = 0
        while kind < _UNKNOWN and self.types[kind] != type_address:
            kind += 1
        return kind

    @kernel
    def length(self, thing: int) -> int:
        """Of a list or a tuple, which may be a named one; -1 for anything else."""
        kind = word_at(thing + TYPE)
        is_sequence = kind == self.types[_LIST] or objects.type_flags(kind) & objects.IS_TUPLE
        return word_at(thing + CONTENT) if is_sequence else -1

    @kernel
    def item(self, sequence: int, place: int) -> int:
        if word_at(sequence + TYPE) == self.types[_LIST]:
            return objects.list_item(sequence, place)
        return objects.tuple_item(sequence, place)


@kernel
def _offset(place: int, axes: int, shape: int, strides: int) -> int:
    """In bytes, of an array's item, counted row by row."""
    offset = 0
    for axis in range(axes - 1, -1, -1):
        length = word_at(shape + 8 * axis)
        offset += place % length * word_at(strides + 8 * axis)
        place //= length
    return offset


def parts_in(space: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    yield path, space
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from parts_in(part, (*path, key))
