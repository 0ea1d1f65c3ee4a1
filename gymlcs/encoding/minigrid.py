"""MiniGrid's observations, known by their structure: the view as symbols, and the mission."""

import functools
import itertools
import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.compiled import Floats, entry_point, kernel
from gymlcs.encoding.attributes import Attribute
from gymlcs.encoding.leaves import Leaf, Path, Writer

ACTIONS = ("turn left", "turn right", "go forward", "pick up", "drop", "toggle", "done")
DIRECTIONS = ("east", "south", "west", "north")
COLOURS = ("red or none", "green", "blue", "purple", "yellow", "grey")
"""MiniGrid gives an empty or unseen cell the code of red."""
COLOUR_WORDS = ("red", *COLOURS[1:])
KINDS = ("door", "key", "ball", "box")
_BABYAI_WORDS = (
    *("go", "pick", "open", "put", "then", "after", "and", "the", "a", "object"),
    *("left", "right", "front", "behind"),
)
THINGS = (
    *("unseen", "empty", "a wall", "floor", "an open door", "a key", "a ball", "a box"),
    *("the goal", "lava", "the agent facing east", "a closed door", "a locked door"),
    *(f"the agent facing {direction}" for direction in DIRECTIONS[1:]),
)
_OBJECTS, _COLOURS, _STATES = 11, len(COLOURS), 4
THINGS_WITH_A_STATE = {(4, 1): 11, (4, 2): 12, (10, 1): 13, (10, 2): 14, (10, 3): 15}
"""A cell's object and state make one symbol, since only doors and the agent have a state."""
_THING_OF = tuple(THINGS_WITH_A_STATE.get(key, key[0]) for key in np.ndindex(_OBJECTS, _STATES))

_WIDEST_GRID = 31  # a wider image is taken for pixels
_AGENT, _FEWEST_PIXELS = 10, 4
MAX_MISSIONS = 65_521
"""The most that a space may list. A prime, which older agents took checksums by."""
CHECKSUMS = 4_294_967_291  # the greatest prime that a symbol can hold
STEEPEST = 64.0
"""What an infinite slope is read as: steeper than any other in a grid of up to that size."""


def is_mission(space: Any) -> bool:
    return hasattr(space, "mission_func") and hasattr(space, "ordered_placeholders")


def is_minigrid(space: Any, widest: float = _WIDEST_GRID) -> bool:
    if not isinstance(space, spaces.Dict) or not {"image", "direction"} <= space.spaces.keys():
        return False
    image = space["image"]
    return (
        space["direction"] == spaces.Discrete(4)
        and isinstance(image, spaces.Box)
        and image.dtype == np.uint8
        and image.shape[2:] == (3,)
        and max(image.shape) <= widest
    )


def image_by_shape(shape: tuple[int, ...]) -> str:
    """A guess at what an image is: the agent's view, a map of the whole grid, or pixels."""
    width, height, _ = shape
    if max(shape) > _WIDEST_GRID:
        return "pixels"
    return "view" if width == height and width % 2 == 1 else "map"


def image_by_content(image: NDArray[Any]) -> str | None:
    """What an image, or a batch, proves to be. The spaces of all three may be equal."""
    if np.count_nonzero(image.max(axis=-1) >= _OBJECTS) >= _FEWEST_PIXELS:
        return "pixels"
    return "map" if np.any(image[..., 0] == _AGENT) else None  # a view never shows the agent


def action_names(observation_space: Any, action_space: Any) -> tuple[str, ...] | None:
    """MiniGrid's words for its usual actions, unless the space has its own."""
    usual = action_space == spaces.Discrete(len(ACTIONS)) and is_minigrid(observation_space)
    return ACTIONS if usual and not hasattr(action_space, "action_names") else None


class View(Leaf):
    """The image: for each cell, what is there and its colour."""

    def __init__(self, space: Any, path: Path, is_egocentric: bool) -> None:
        super().__init__(space, path)
        self.is_egocentric = is_egocentric

    @property
    def size(self) -> int:
        return 2 * math.prod(self.shape[:2])

    def describe(self) -> list[Attribute]:
        places = [self._place(x, y) for x, y in np.ndindex(self.shape[:2])]
        return [
            Attribute(name, 0, len(words) - 1, words=words)
            for place in places
            for name, words in ((place, THINGS), (f"colour {place}", COLOURS))
        ]

    def _place(self, x: int, y: int) -> str:
        width, height, _ = self.shape
        if not self.is_egocentric:
            return f"at {x},{y}"
        ahead, right = height - 1 - y, x - width // 2
        steps = [(ahead, "ahead"), (abs(right), "right" if right > 0 else "left")]
        words = [word if count == 1 else f"{count} {word}" for count, word in steps if count]
        return " ".join(words) or "in hand"

    def numbers(self, part: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        cells = super().numbers(part, batch).astype(float).ravel()
        rows = np.empty((*batch, len(self.attributes)))
        if not _read_cells(cells, rows.reshape(-1)):
            raise ValueError("the image is not of objects 0-10, colours 0-5 and states 0-3")
        return rows

    def writer(self, row: NDArray[Any], batches: bool = False) -> Writer:
        cells = np.zeros(math.prod(self.shape))
        write_cells, read_cells = (
            super().writer(cells, batches),
            entry_point(_read_cells, cells, row),
        )
        return lambda part: write_cells(part) and read_cells(cells, row)

    def part(self, numbers: NDArray[Any]) -> Any:
        things, colours = numbers.astype(int).reshape(-1, 2).T
        objects, states = np.divmod((things[:, None] == _THING_OF).argmax(axis=1), _STATES)
        return np.stack([objects, colours, states], axis=1).astype(np.uint8).reshape(self.shape)


@kernel
def _read_cells(cells: Floats, row: Floats) -> bool:
    """Each object, colour and state to a thing and a colour. False if one is out of range."""
    for cell in range(len(cells) // 3):
        kind, colour, state = cells[3 * cell], cells[3 * cell + 1], cells[3 * cell + 2]
        if not (
            _is_code(kind, _OBJECTS) and _is_code(colour, _COLOURS) and _is_code(state, _STATES)
        ):
            return False
        row[2 * cell], row[2 * cell + 1] = _THING_OF[int(_STATES * kind + state)], colour
    return True


@kernel
def _is_code(value: float, count: int) -> bool:
    return 0 <= value < count and value == np.floor(value)


class Direction(Leaf):
    def describe(self) -> list[Attribute]:
        return [Attribute(self.name, 0, 3, words=DIRECTIONS)]


class Slope(Leaf):
    """`DirectionObsWrapper`'s slope towards the goal, which is infinite straight above or below."""

    def numbers(self, part: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        slopes = super().numbers(part, batch)
        return np.nan_to_num(slopes, nan=np.nan, posinf=STEEPEST, neginf=-STEEPEST)

    def writer(self, row: NDArray[Any], batches: bool = False) -> Writer:
        write = super().writer(row, batches)
        return lambda part: write(part) and not math.isinf(row[0])


class Mission(Leaf):
    """One symbol where the mission varies, none where it does not."""

    def __init__(self, space: Any, path: Path, checksums: int = CHECKSUMS) -> None:
        self.missions, self.checksums = missions_of(space), checksums
        self.codes = {mission: code for code, mission in enumerate(self.missions)}
        super().__init__(space, path)

    @property
    def size(self) -> int:
        return len(self.attributes)

    def describe(self) -> list[Attribute]:
        if len(self.missions) == 1:
            return []
        count = len(self.missions) or self.checksums
        return [Attribute(self.name or "mission", 0, count - 1, words=self.missions)]

    def extra_axes(self, part: Any) -> int:
        return 0 if isinstance(part, str) else 1

    def numbers(self, part: Any, batch: tuple[int, ...]) -> NDArray[Any]:
        texts = list(part) if batch else [part]
        if len(texts) != math.prod(batch) or not all(isinstance(text, str) for text in texts):
            raise ValueError("the mission must be one string for each observation")
        codes = [self._code(text) for text in texts] if self.attributes else []
        return np.array(codes).reshape(*batch, len(self.attributes))

    def writer(self, row: NDArray[Any], batches: bool = False) -> Writer:
        def write(part: Any) -> bool:
            if type(part) is not str:
                return False
            if self.attributes:
                row[0] = self.codes.get(part, -1) if self.missions else self._code(part)
            return not self.attributes or row[0] >= 0

        return write

    def _code(self, text: str) -> int:
        if not self.missions:
            return int.from_bytes(text.encode(), "big") % self.checksums
        if text not in self.codes:
            raise ValueError(f"the mission {text!r} is not one that the space lists")
        return self.codes[text]

    def part(self, numbers: NDArray[Any]) -> Any:
        return self.missions[int(numbers[0]) if self.attributes else 0] if self.missions else ""


class MissionWords(Mission):
    """A flag for each word that the missions may have. Any text can be read so."""

    def describe(self) -> list[Attribute]:
        heard = [word for mission in self.missions for word in words_in(mission)]
        self.words = tuple(dict.fromkeys([*COLOUR_WORDS, *KINDS, *(heard or _BABYAI_WORDS)]))
        self._flags = functools.lru_cache(4096)(self._flags_of)
        return [Attribute(word_flag(word), 0, 1) for word in self.words]

    def _flags_of(self, text: str) -> NDArray[np.float64]:
        said = set(words_in(text))
        return np.array([word in said for word in self.words], float)

    def _code(self, text: str) -> Any:
        return self._flags(text)

    def writer(self, row: NDArray[Any], batches: bool = False) -> Writer:
        def write(part: Any) -> bool:
            if type(part) is not str:
                return False
            row[:] = self._flags(part)
            return True

        return write

    def part(self, numbers: NDArray[Any]) -> Any:
        return " ".join(itertools.compress(self.words, numbers))


def word_flag(word: str) -> str:
    """The name of the attribute that says whether the mission has a word."""
    return f"mission has {word}"


def words_in(text: str) -> list:
    """The words of a mission."""
    return "".join(letter if letter.isalnum() else " " for letter in text.lower()).split()


def missions_of(space: Any) -> tuple[str, ...]:
    """Every mission of a space; none if it cannot list them, as BabyAI's cannot."""
    choices = space.ordered_placeholders or []
    if type(space).__name__ != "MissionSpace" or math.prod(map(len, choices)) > MAX_MISSIONS:
        return ()
    return tuple(dict.fromkeys(space.mission_func(*c) for c in itertools.product(*choices)))
