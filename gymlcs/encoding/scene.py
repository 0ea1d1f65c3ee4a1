"""The objects in a grid of flags or in a table: their kinds, and which of them is "me"."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from gymlcs.encoding.leaves import Leaf
from gymlcs.encoding.observations import Observations

COLUMNS = "present", "x", "y", "width", "height", "vx", "vy"
HEADINGS = "left", "right", "up", "down"
_NAMINGS = "column_names", "channel_names"
_KEYS = "me", "single", "size", "field", "heading"
_USUAL_SIZE = 4
"""In the round unit of a table, my shorter side is from 1.3 to 13, and so about this."""


def holder_of_objects(observations: Observations) -> Leaf | None:
    """The first part that has names for objects, or else a grid of flags: one with `me` first."""
    for leaf in observations.leaves:
        if any(hasattr(leaf.space, name) for name in _NAMINGS):
            return leaf
    grids = filter(_is_a_grid_of_flags, observations.leaves)
    return max(grids, key=lambda it: hasattr(it.space, "me"), default=None)


def _is_a_grid_of_flags(leaf: Leaf) -> bool:
    is_grid = type(leaf) is Leaf and len(leaf.shape) == 3
    return is_grid and all(it.integer and (it.low, it.high) == (0, 1) for it in leaf.attributes)


class Scene:
    """A *slot* is a channel of a grid, or a row of a table. y grows downwards."""

    def __init__(self, observations: Observations, setting: str | Mapping[str, Any]) -> None:
        given = {"me": setting} if isinstance(setting, str) else dict(setting)
        if unknown := [key for key in given if key not in _KEYS]:
            raise ValueError(f"objects has no key {unknown[0]!r}: there are {', '.join(_KEYS)}")
        if (leaf := holder_of_objects(observations)) is None:
            raise ValueError(
                "objects needs a grid of flags of the shape (rows, columns, channels), or a table "
                "whose space has column_names"
            )
        if observations.missing:
            raise ValueError("objects cannot be read from an observation with missing values")
        self.leaf, self.first = leaf, observations.owners.index(leaf)
        self.places = range(self.first, self.first + leaf.size)
        """Of its numbers in the input."""
        self.is_grid = not hasattr(leaf.space, "column_names")
        self.columns: list[str] = [] if self.is_grid else _columns(leaf)
        self.slots = _channels(leaf) if self.is_grid else _rows(leaf)
        """The kind of each."""
        self.me = self._slot(given.get("me"))
        others = self.slots[: self.me] + self.slots[self.me + 1 :]
        self.kinds = list(dict.fromkeys(others))
        alone = [] if self.is_grid else [kind for kind in others if self.slots.count(kind) == 1]
        self.single = given.get("single", alone)
        """The kinds that are spoken of as `the ball`."""
        is_listed = isinstance(self.single, list | tuple)
        if not is_listed or any(it not in self.slots for it in self.single):
            raise ValueError(f"objects: single must list some of {self.kinds}, not {self.single!r}")
        self.heading = given.get("heading")
        if self.heading not in (None, *HEADINGS):
            raise ValueError(f"objects: heading must be one of {HEADINGS}, not {self.heading!r}")
        self.size = _numbers(given, "size", [1, 1])
        edges = [-0.5, leaf.shape[1] - 0.5, -0.5, leaf.shape[0] - 0.5]
        self.field = _numbers(given, "field", edges if self.is_grid else [0, 0, 0, 0])
        """The least and greatest x, and y. Where both are equal, that axis has no edges."""
        if min(self.size) <= 0 or self.extent(0) < 0 or self.extent(1) < 0:
            raise ValueError("objects: a size must be above 0, and a field go from low to high")
        self.unit = 10.0 ** round(math.log10(min(self.size) / _USUAL_SIZE))
        self.unit = 1.0 if self.is_grid or "size" not in given else self.unit
        self.far = float(sum(leaf.shape[:2])) if self.is_grid else 1000 * self.unit
        """The distance to an object that is not there."""

    def _slot(self, me: Any) -> int:
        if isinstance(me, str) and me in self.slots:
            return self.slots.index(me)
        if isinstance(me, Integral) and not isinstance(me, bool) and 0 <= int(me) < len(self.slots):
            return int(me)
        slot, kinds = "channel" if self.is_grid else "row", list(dict.fromkeys(self.slots))
        raise ValueError(f"objects: me must be one of {kinds} or a {slot}'s number, not {me!r}")

    def extent(self, axis: int) -> float:
        return self.field[2 * axis + 1] - self.field[2 * axis]

    @property
    def drift(self) -> int:
        """The axis along which I never stop, or -1."""
        return -1 if self.heading is None else HEADINGS.index(self.heading) // 2

    @property
    def other_columns(self) -> list[int]:
        """Of those, rules see only my own values."""
        return [at for at, name in enumerate(self.columns) if name not in COLUMNS]

    @property
    def track_count(self) -> int:
        """The most objects that there can be."""
        return self.leaf.size if self.is_grid else len(self.slots)

    def plain(self) -> dict[str, Any]:
        """All that measuring needs, with no names in it."""
        kinds = [-1 if at == self.me else self.kinds.index(it) for at, it in enumerate(self.slots)]
        columns = [self.columns.index(it) if it in self.columns else -1 for it in COLUMNS]
        return {
            "shape": self.leaf.shape,
            "kinds": tuple(kinds),
            "me": self.me,
            "columns": tuple(columns),
            "other_columns": tuple(self.other_columns),
            "size": self.size,
            "field": self.field,
            "drift": self.drift,
            "far": self.far,
        }


def _names(leaf: Leaf, attribute: str, usual: Sequence[str]) -> list[str]:
    names = getattr(leaf.space, attribute, usual)
    if isinstance(names, str) or not hasattr(names, "__len__") or len(names) != len(usual):
        raise ValueError(f"{attribute} needs {len(usual)} names, not {names!r}")
    names = [str(name) for name in names]
    if attribute != "row_kinds" and len(set(names)) < len(names):
        raise ValueError(f"{attribute} must all differ: {names}")
    return names


def _channels(leaf: Leaf) -> list[str]:
    if len(leaf.shape) != 3:
        raise ValueError(f"channel_names needs the shape (rows, columns, channels): {leaf.shape}")
    return _names(leaf, "channel_names", [f"thing{at}" for at in range(leaf.shape[2])])


def _columns(leaf: Leaf) -> list[str]:
    if len(leaf.shape) != 2:
        raise ValueError(f"column_names needs the shape (objects, columns), not {leaf.shape}")
    names = _names(leaf, "column_names", [""] * leaf.shape[1])
    if not {"x", "y"} <= set(names):
        raise ValueError(f"column_names must have 'x' and 'y', and {names} does not")
    return names


def _rows(leaf: Leaf) -> list[str]:
    return _names(leaf, "row_kinds", ["object"] * leaf.shape[0])


def _numbers(given: Mapping[str, Any], key: str, usual: Sequence[float]) -> tuple[float, ...]:
    numbers = given.get(key, usual)
    fits = isinstance(numbers, list | tuple) and len(numbers) == len(usual)
    if not (fits and all(isinstance(it, Real) and abs(float(it)) <= 1e9 for it in numbers)):
        raise ValueError(f"objects: {key} needs {len(usual)} numbers within ±1e9, not {numbers!r}")
    return tuple(np.array(numbers, float).tolist())
