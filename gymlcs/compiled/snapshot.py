"""A struct's saved fields as named arrays, and back."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled.struct import Struct, require

Reader = Callable[[str, NDArray[Any]], NDArray[Any]]
"""Given a field's name and its array in a new struct, gives what was saved under that name."""

_LARGEST_COUNT = 2**60
_BLOCK = 2**16


def snapshot(struct: Struct, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every saved field, a scalar as an array of one. Trailing rows of zeros are left out."""
    for name in struct.inherited("saved"):
        value = getattr(struct, name)
        if isinstance(value, Struct):
            yield from snapshot(value, f"{prefix}.{name}")
        else:
            array = np.atleast_1d(value)
            yield f"{prefix}.{name}", array[: _rows_in_use(array)].copy()


def _rows_in_use(array: NDArray[Any]) -> int:
    raw = array.view(np.uint8).reshape(-1)
    for start in reversed(range(0, len(raw), _BLOCK)):
        block = raw[start : start + _BLOCK]
        if block.max():
            return (start + int(np.flatnonzero(block)[-1])) // (len(raw) // len(array)) + 1
    return 0


def restore(struct: Struct, prefix: str, read: Reader) -> None:
    """Fill a newly made struct with a snapshot, which may come from a stranger's file.

    Integer scalars must not be below -1, nor floats infinite; `restored` checks the rest.
    """
    for name in struct.inherited("saved"):
        value, path = getattr(struct, name), f"{prefix}.{name}"
        if isinstance(value, Struct):
            restore(value, path, read)
            continue
        array = np.atleast_1d(value)
        saved = read(path, array)
        require(fits(saved.shape, saved.dtype, array), f"{path} has the wrong type or size")
        if name not in struct.inherited("non_finite"):
            for column in [saved[field] for field in saved.dtype.names or ()] or [saved]:
                require(np.isfinite(column), f"{path} is not finite")
        if saved.dtype == bool:
            require(saved.view(np.uint8) <= 1, f"{path} is neither true nor false")
        array[len(saved) : _rows_in_use(array)] = 0
        array[: len(saved)] = saved
        if array is not value:
            require(type(value) is not int or -1 <= array[0] < _LARGEST_COUNT, f"{path} is absurd")
            setattr(struct, name, array[0])
    struct.restored()


def copy_saved(source: Struct, target: Struct) -> None:
    """Into a newly made struct of the same kind."""
    arrays = dict(snapshot(source, ""))
    restore(target, "", lambda name, _: arrays[name])


def fits(shape: tuple[int, ...], dtype: np.dtype[Any], array: NDArray[Any]) -> bool:
    """Whether a saved array can be the first rows of this one."""
    same_rows = len(shape) == array.ndim and shape[1:] == array.shape[1:]
    return dtype == array.dtype and same_rows and 0 <= shape[0] <= len(array)
