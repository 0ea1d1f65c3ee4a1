"""A grid in the observation: the things that its cells can show, and its regions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gymlcs.encoding import minigrid
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.observations import Observations

MAX_THINGS = 62
Cell = tuple[str, ...]
"""The names of a cell's attributes: its symbol, and in MiniGrid its colour."""


@dataclass(frozen=True)
class Thing:
    looks: tuple[tuple[Any, ...], ...]
    """For a cell's symbol, and perhaps its colour, the values that show this thing."""
    naming: tuple[dict[Any, str], ...] = ()
    """For a thing that the mission must name: likewise, from each value to its word's flag."""


@dataclass(frozen=True)
class GridView:
    things: dict[str, Thing] = field(default_factory=dict)
    places: dict[str, tuple[Cell, ...]] = field(default_factory=dict)
    cells: tuple[Cell, ...] = ()


def grid_of(observations: Observations) -> GridView:
    """The part that the setting `grid` names, or else MiniGrid's view, or else an empty one."""
    start = 0
    for leaf in observations.leaves:
        attributes = observations.attributes[start : start + len(leaf.attributes)]
        if leaf is observations.grid:
            if isinstance(leaf, minigrid.View):
                return _view(leaf, attributes, named=bool(observations.words))
            return _board(leaf.shape, attributes)
        start += len(leaf.attributes)
    return GridView()


def _board(shape: tuple[int, ...], attributes: list[Attribute]) -> GridView:
    first = attributes[0]
    if any((a.low, a.high, a.words) != (first.low, first.high, first.words) for a in attributes):
        raise ValueError("grid: every cell must have the same values")
    if first.count > MAX_THINGS:
        raise ValueError(f"grid: a cell has {first.count} values, and the limit is {MAX_THINGS}")
    values = [first.word(first.low + code) for code in range(first.count)]
    cells = tuple((attribute.name,) for attribute in attributes)
    rows, columns = np.indices(shape).reshape(2, -1)
    regions = _from_the_middle(rows - (shape[0] - 1) / 2, columns - (shape[1] - 1) / 2)
    return GridView({str(v): Thing(((v,),)) for v in values}, dict(_places(regions, cells)), cells)


def _from_the_middle(down: Any, right: Any) -> dict[str, Any]:
    sides = {"above": down < 0, "below": down > 0, "left": right < 0, "right": right > 0}
    in_line = (down == 0) | (right == 0)
    return (
        {"anywhere": np.ones(len(down), bool)}
        | {f"somewhere {side}": inside for side, inside in sides.items()}
        | {f"straight {side}": inside & in_line for side, inside in sides.items()}
    )


def _places(regions: dict[str, Any], cells: tuple[Cell, ...]) -> Iterator[tuple[str, Any]]:
    for name, inside in regions.items():
        if inside.any():
            yield name, tuple(cells[cell] for cell in np.flatnonzero(inside))


def _view(view: minigrid.View, attributes: list[Attribute], *, named: bool) -> GridView:
    cells = tuple((a.name, b.name) for a, b in zip(attributes[::2], attributes[1::2], strict=True))
    x, y = np.indices(view.shape[:2]).reshape(2, -1)
    ahead, right = view.shape[1] - 1 - y, x - (view.shape[0] - 1) / 2
    regions = {
        "in view": (ahead > 0) | (right != 0),
        "somewhere left": right < 0,
        "somewhere right": right > 0,
        "straight ahead": (ahead > 0) & (right == 0),
        "straight left": (ahead == 0) & (right < 0),
        "straight right": (ahead == 0) & (right > 0),
    }
    if not view.is_egocentric:
        regions = _from_the_middle(y - (view.shape[1] - 1) / 2, right)
    places = dict(_places(regions, cells)) | {cell[0]: (cell,) for cell in cells}
    return GridView(_minigrid_things(attributes[0].word, attributes[1].word, named), places, cells)


def _minigrid_things(
    thing: Callable[[int], Any], colour: Callable[[int], Any], named: bool
) -> dict[str, Thing]:
    """The link from a mission's words to objects is built in here, and is not learned."""
    kinds = {
        kind: tuple(thing(code) for code, name in enumerate(minigrid.THINGS) if name.endswith(kind))
        for kind in minigrid.KINDS
    }
    objects = sum(kinds.values(), ())
    plain = {"unseen": "unseen space", "empty": "empty space"}
    things = {plain.get(n, n): Thing(((thing(code),),)) for code, n in enumerate(minigrid.THINGS)}
    things["a door"] = Thing((kinds["door"],))
    for code, word in enumerate(minigrid.COLOUR_WORDS):
        things[f"something {word}"] = Thing((objects, (colour(code),)))
    if named:
        by_kind = {one: minigrid.word_flag(kind) for kind, some in kinds.items() for one in some}
        by_colour = {colour(c): minigrid.word_flag(w) for c, w in enumerate(minigrid.COLOUR_WORDS)}
        things["the named thing"] = Thing((objects,), (by_kind, by_colour))
        things["a thing of the named kind"] = Thing((objects,), (by_kind, {}))
        things["a thing of the named colour"] = Thing((objects,), ({}, by_colour))
    return things
