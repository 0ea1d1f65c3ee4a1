"""The parts of an observation space that hold numbers: what each means, and how to read it."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.encoding.attributes import MAX_SYMBOL_VALUES, Attribute, check_width, named

Path = tuple[Any, ...]
Writer = Callable[[Any], bool]
"""The hot path: copies an observation, or a part of one, into the row that it was made for. It
returns False unless that comes in the space's own form; `numbers` then converts it or refuses it.
"""


class Leaf:
    """A Discrete, MultiDiscrete, MultiBinary or Box space, found at `path` in an observation."""

    def __init__(self, space: Any, path: Path) -> None:
        self.space, self.path = space, path
        self.shape: tuple[int, ...] = tuple(space.shape or ())
        self.name = _name_of(path)
        check_width(math.prod(self.shape))
        self.attributes = self.describe()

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
        attributes = [
            Attribute(name, lo, hi, ordered=box and not (integer and hi - lo <= 1), integer=integer)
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
        """0 for one observation's part, 1 for a batch's."""
        return np.ndim(part) - len(self.shape)

    def numbers(self, part: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        """The attributes of one observation, or of a batch, along the last axis."""
        array = np.asarray(part)
        if array.shape != batch + self.shape or array.dtype.kind not in "biuf":
            raise ValueError(f"{self.name or 'it'} has shape {array.shape} and type {array.dtype}")
        if self.space.dtype.kind == "f":  # the same value, whichever precision it comes in
            with np.errstate(over="ignore"):
                array = array.astype(self.space.dtype, copy=False)
        return array.reshape(*batch, math.prod(self.shape))

    def writer(self, row: NDArray[Any]) -> Writer:
        shape, dtype = self.shape, self.space.dtype
        target, integers = row.reshape(shape), (int, dtype.type)

        def write_array(part: Any) -> bool:
            if type(part) is not np.ndarray or part.dtype != dtype or part.shape != shape:
                return False
            target[...] = part
            return True

        def write_integer(part: Any) -> bool:
            if type(part) not in integers or not -(2**62) < int(part) < 2**62:
                return False
            row[0] = part
            return True

        return write_integer if isinstance(self.space, spaces.Discrete) else write_array

    def part(self, numbers: NDArray[Any]) -> Any:
        """The inverse of `numbers`, for one observation."""
        if isinstance(self.space, spaces.Discrete):
            return int(numbers[0])
        return numbers.astype(self.space.dtype).reshape(self.shape)


def _name_of(path: Path) -> str:
    """Such as `arm.joints[1]`; or `x[1]` in a Tuple, since a bare number would read as a value."""
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return f"x{name}" if name.startswith("[") else name[1:]
