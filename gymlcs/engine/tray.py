"""The quickest way in for a flat array: Python copies its bytes, and the kernel converts them.

NumPy's own conversion, with the checks before it, costs a third of a simple learner's step. A
memoryview checks the type and the shape as it copies, in a third of that time.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats, Ints, Slots, Struct, array_field, kernel
from gymlcs.encoding.leaves import Writer


class Tray(Struct):
    """At most one of its arrays has a length."""

    int8: Annotated[NDArray[np.int8], array_field(np.int8)]
    uint8: Annotated[NDArray[np.uint8], array_field(np.uint8)]
    int32: Slots
    int64: Ints
    float32: Annotated[NDArray[np.float32], array_field(np.float32)]
    float64: Floats
    rounds: bool
    """Whether the space has single precision, through which a value passes in every form."""

    def __init__(self) -> None:
        self.cells: Any = None
        for name in _TYPES:
            setattr(self, name, np.zeros(0, name))

    def fit(self, example: Any, space: Any) -> None:
        """Make room for arrays like this one, if it is of a type that a tray can hold."""
        if type(example) is np.ndarray and example.dtype.name in _TYPES:
            setattr(self, example.dtype.name, room := np.zeros(space.shape, example.dtype.name))
            self.cells, self.rounds = room.data, space.dtype == np.float32

    def loader(self, write: Writer, empty: "Tray") -> Callable[[Any], int]:
        """It returns the address of the tray to unload, or 0 if `write` refuses too."""
        cells, full, unused, array = self.cells, self.address, empty.address, np.ndarray

        def load(observation: Any) -> int:
            if type(observation) is array:
                try:
                    cells[:] = observation
                    return full
                except ValueError:
                    pass
            return write(observation) and unused

        return load if cells else lambda observation: write(observation) and unused

    @kernel
    def unload(self, row: Floats) -> None:
        _copy(self.int8, row)
        _copy(self.uint8, row)
        _copy(self.int32, row)
        _copy(self.int64, row)
        _copy(self.float32, row)
        _copy(self.float64, row)
        for position in range(len(row) if self.rounds else 0):
            row[position] = np.float32(row[position])


_TYPES = [name for name in Tray.fields if name != "rounds"]


@kernel
def _copy(values: NDArray[Any], row: Floats) -> None:
    for position in range(len(values)):
        row[position] = values[position]
