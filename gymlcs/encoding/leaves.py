"""The parts of an observation space that hold numbers: what each means, and how to read it."""

import functools
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.encoding.attributes import MAX_SYMBOL_VALUES, Attribute, named
from gymlcs.encoding.reader import Path, Reader, Writer

_SCALARS = (int, float, np.integer, np.floating, np.bool_)
_SEQUENCES = (list, tuple, deque)
_NESTED = (*_SEQUENCES, np.ma.MaskedArray)
_UNCOMPILED = "eg"
"""Kernels know neither half nor extended precision."""


class Leaf:
    """A Discrete, MultiDiscrete, MultiBinary or Box space, found at `path` in an observation."""

    def __init__(self, space: Any, path: Path) -> None:
        self.space, self.path = space, path
        self.shape: tuple[int, ...] = tuple(space.shape or ())
        self.name = _name_of(path)
        self.may_have_gaps = False

    @property
    def size(self) -> int:
        """How many attributes it has, which is known at once however many they are."""
        return math.prod(self.shape)

    @functools.cached_property
    def attributes(self) -> list[Attribute]:
        return self.describe()

    def describe(self) -> list[Attribute]:
        space = self.space
        if isinstance(space, spaces.Box):
            low, high = space.low.astype(float), space.high.astype(float)
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(self.shape), np.ones(self.shape)
        else:
            low = np.asarray(space.start, float)
            high = low + (space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
        integer = space.dtype.kind != "f"
        box = isinstance(space, spaces.Box)
        if not box and np.any(high - low >= MAX_SYMBOL_VALUES):
            raise ValueError(f"a symbol of {space} has more than {MAX_SYMBOL_VALUES:,} values")
        ranges = zip(self._names(), low.ravel().tolist(), np.ravel(high).tolist(), strict=True)
        float_type = np.float64 if integer or space.dtype.itemsize > 8 else space.dtype.type
        kind = functools.partial(Attribute, integer=integer, float_type=float_type)
        attributes = [
            kind(name, lo, hi, ordered=box and not (integer and hi - lo <= 1))
            for name, lo, hi in ranges
        ]
        features, values = (getattr(space, key, None) for key in ("feature_names", "value_names"))
        return named(attributes, features, values)

    def _names(self) -> Iterator[str]:
        alone = not self.shape or (self.name and math.prod(self.shape) == 1)
        for index in np.ndindex(self.shape):
            place = ",".join(str(i) for i in index)
            yield (self.name or "observation") if alone else f"{self.name or 'x'}[{place}]"

    def extra_axes(self, part: Any) -> int:
        """1 for a batch's part, and 0 for anything else."""
        shape = np.shape(_without_masks(part))
        return int(len(shape) > 0 and shape[1:] == self.shape)

    def numbers(self, part: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        """The attributes of one observation, or of a batch, along the last axis."""
        array = np.asarray(_without_masks(part))
        if array.dtype == object:
            values = [math.nan if it is None and self.may_have_gaps else it for it in array.flat]
            if any(value is None for value in values):
                raise ValueError(f"{self.name or 'it'} has a value that is masked, or None")
            if all(isinstance(value, _SCALARS) for value in values):
                array = np.array(values).reshape(array.shape)
        if (
            _squeezed(array.shape) != _squeezed(batch + self.shape)
            or array.dtype.kind not in "biuf"
        ):
            raise ValueError(f"{self.name or 'it'} has shape {array.shape} and type {array.dtype}")
        if self.space.dtype.kind == "f":  # the same value, whichever precision it comes in
            with np.errstate(over="ignore"):
                array = array.astype(self.space.dtype, copy=False)
        return array.reshape(*batch, math.prod(self.shape))

    @property
    def is_plain(self) -> bool:
        """Whether its attributes are its own numbers, which a `Reader` can copy."""
        return type(self).writer is Leaf.writer and self.space.dtype.char not in _UNCOMPILED

    def writer(self, row: NDArray[np.float64], batches: bool = False) -> Writer:
        """With `batches`, an extra axis makes a batch, even of one, and is left to `numbers`."""
        if self.space.dtype.char not in _UNCOMPILED:
            return Reader(self.space, {(): 0}, row, batches).writer()

        def write(part: Any) -> bool:
            try:
                row[:] = Leaf.numbers(self, part, ())
            except (ValueError, TypeError):
                return False
            return not batches or np.ndim(part) <= len(self.shape)

        return write

    def part(self, numbers: NDArray[Any]) -> Any:
        """The inverse of `numbers`, for one observation."""
        if isinstance(self.space, spaces.Discrete):
            return int(numbers[0])
        return numbers.astype(self.space.dtype).reshape(self.shape)


def _without_masks(part: Any) -> Any:
    """None in place of each masked value: `np.asarray` would give the stale number under it."""
    if isinstance(part, np.ma.MaskedArray):
        return part.tolist() if np.ma.is_masked(part) else part
    if isinstance(part, _SEQUENCES) and any(issubclass(it, _NESTED) for it in set(map(type, part))):
        return [_without_masks(inner) for inner in part]
    return part


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Axes of length one do not matter: a number does for (1,), and (1, 2) for (2,)."""
    return tuple(length for length in shape if length != 1)


def _name_of(path: Path) -> str:
    """Such as `arm.joints[1]`; or `x[1]` in a Tuple, since a bare number would read as a value."""
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return f"x{name}" if name.startswith("[") else name[1:]
