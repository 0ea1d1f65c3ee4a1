"""MiniGrid's observation, read straight from the grid.

MiniGrid copies the cells in view, turns the copy up to four times and then sweeps it twice. Here
every cell in view is still read afresh, so nothing can go stale. Only geometry is cached: which
cells a pose faces, and which of them a pattern of walls hides.

A set of cells of the view is an integer, with bit `row * size + column` for each. The agent stands
in the middle of the last row.
"""

from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from minigrid.core.constants import COLOR_TO_IDX, DIR_TO_VEC, OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.world_object import Wall, WorldObj
from minigrid.minigrid_env import MiniGridEnv

CACHED = 16_384
"""Room for every pose in a grid of 45 by 45, in both kinds of integer that MiniGrid uses."""

EMPTY = (OBJECT_TO_IDX["empty"], 0, 0)
GREY_WALL = (OBJECT_TO_IDX["wall"], COLOR_TO_IDX["grey"], 0)
WALL = Wall()
WALL_FIELDS = len(vars(WALL))

ENV_METHODS = attrgetter("gen_obs", "gen_obs_grid", "get_view_exts")
GRID_NAMES = frozenset({"get", "set", "slice", "rotate_left", "process_vis", "encode"})
GRID_METHODS = attrgetter("__init__", *GRID_NAMES)
WALL_METHODS = attrgetter("__init__", "encode", "see_behind")
KNOWN_METHODS = ENV_METHODS(MiniGridEnv), GRID_METHODS(Grid), WALL_METHODS(Wall)
WHOLE_NUMBERS = frozenset({int, np.int64, np.int32, np.intc, np.longlong})
"""With narrower or unsigned ones, MiniGrid's own arithmetic may wrap around."""


def applies(world: Any) -> bool:
    """Whether all that `gen_obs` stands in for is MiniGrid's own, not overridden or patched."""
    return (
        isinstance(world, MiniGridEnv)
        and _has_known_methods(world)
        and _are_stock(*chain(*KNOWN_METHODS))
        and WALL.encode() == GREY_WALL
        and not WALL.see_behind()
    )


def _has_known_methods(world: MiniGridEnv) -> bool:
    """Quick enough to ask at every step, since a patch may come in the middle of an episode."""
    return (ENV_METHODS(type(world)), GRID_METHODS(Grid), WALL_METHODS(Wall)) == KNOWN_METHODS


@lru_cache(64)
def _are_stock(*methods: Any) -> bool:
    """Asks their globals, because `functools.wraps` gives a patch the original's `__module__`."""
    homes = (getattr(method, "__globals__", {}).get("__name__", "") for method in methods)
    return all(home.startswith("minigrid.") for home in homes)


def gen_obs(world: MiniGridEnv) -> dict[str, Any]:
    image = _image(world) if _has_known_methods(world) and _is_usual(world) else None
    if image is None:
        return type(world).gen_obs(world)
    return {"image": image, "direction": world.agent_dir, "mission": world.mission}


def _is_usual(world: MiniGridEnv) -> bool:
    """Nothing is patched on this one environment or its grid."""
    return (
        type(grid := world.grid) is Grid
        and type(grid.grid) is list
        and GRID_NAMES.isdisjoint(grid.__dict__)
        and world.agent_view_size % 2 == 1
        and 0 <= world.agent_dir < 4
        and "gen_obs_grid" not in world.__dict__
        and "get_view_exts" not in world.__dict__
    )


def _looks_stock(thing: WorldObj) -> bool:
    """A user's own methods might draw at random, so they must be asked as MiniGrid asks them."""
    is_patched = "encode" in thing.__dict__ or "see_behind" in thing.__dict__
    return not is_patched and _are_stock(type(thing).encode, type(thing).see_behind)


def _image(world: MiniGridEnv) -> np.ndarray | None:
    """None if an object in view, or in hand, has looks of its own, or a number is unusual."""
    grid, carried, place = world.grid, world.carrying, world.agent_pos
    if carried is not None and not _looks_stock(carried):
        return None
    pose = grid.width, grid.height, place[0], place[1], world.agent_dir, world.agent_view_size
    if (window := _window(*pose)) is None:
        return None
    inside, walls, size = window

    cells, things, opaque = grid.grid, [], 0
    for index, bit, start in inside:
        thing = cells[index]
        if thing is None:
            continue
        if (  # most objects are untouched walls, which come with the background
            type(thing) is Wall
            and thing.color == "grey"
            and thing.type == "wall"
            and len(thing.__dict__) == WALL_FIELDS
        ):
            walls |= bit
        elif _looks_stock(thing):
            things.append((thing, bit, start))
            if thing and not thing.see_behind():
                opaque |= bit
        else:
            return None

    visible = _visible(0 if world.see_through_walls else walls | opaque, size)
    image = bytearray(_background(visible, visible & walls, size))
    for thing, bit, start in things:
        if visible & bit:
            image[start], image[start + 1], image[start + 2] = thing.encode()
    start = 3 * (size // 2 * size + size - 1)
    image[start], image[start + 1], image[start + 2] = carried.encode() if carried else EMPTY
    return np.ndarray((size, size, 3), np.uint8, image)


@lru_cache(CACHED, typed=True)
def _window(*pose: Any) -> tuple[list[tuple[int, int, int]], int, int] | None:
    """For each cell in view, its index in the grid, its bit and where it starts in the image.

    Cells beyond the edge, which MiniGrid shows as walls, are given apart as a set. Last comes the
    view's size as Python's integer, since a set may need more than NumPy's 64 bits.
    """
    if not WHOLE_NUMBERS.issuperset(map(type, pose)):
        return None
    width, height, x, y, direction, size = map(int, pose)
    dx, dy = DIR_TO_VEC[direction].tolist()
    inside, outside = [], 0
    for row in range(size):
        for column in range(size):
            ahead, right = size - 1 - row, column - size // 2
            i, j = x + ahead * dx - right * dy, y + ahead * dy + right * dx
            bit = 1 << row * size + column
            if 0 <= i < width and 0 <= j < height:
                inside.append((j * width + i, bit, 3 * (column * size + row)))
            else:
                outside |= bit
    return inside, outside, size


@lru_cache(CACHED)
def _visible(opaque: int, size: int) -> int:
    """Light spreads from a clear cell to those beside it, and to the three in the row beyond."""
    whole_row = (1 << size) - 1
    visible, lit = 0, 1 << size // 2
    for row in reversed(range(size)):
        clear = ~(opaque >> row * size)
        while True:
            passing = lit & clear
            reached = (passing << 1 | passing | passing >> 1) & whole_row
            if not reached & ~lit:
                break
            lit |= reached
        visible |= lit << row * size
        lit = reached
    return visible


@lru_cache(CACHED)
def _background(visible: int, walls: int, size: int) -> bytes:
    """The image of a view that holds only walls."""
    unseen, empty, wall = bytes(3), bytes(EMPTY), bytes(GREY_WALL)
    bits = (1 << row * size + column for column in range(size) for row in range(size))
    return b"".join([wall if walls & bit else empty if visible & bit else unseen for bit in bits])
