"""The woods and mazes: find food, seeing only the eight neighbouring cells."""

import operator
from functools import cached_property
from typing import Any

import numpy as np

from gymlcs.envs import rendering
from gymlcs.envs.base import (
    MAX_BITS,
    REWARD,
    Environment,
    Reset,
    Step,
    flag,
    one_of,
    real_number,
    refusal,
    whole_number,
)
from gymlcs.envs.layout import FREE, read_layout
from gymlcs.envs.registry import MAZES
from gymlcs.envs.terrain import DIRECTIONS, ENCODINGS, Terrain

Cell = tuple[int, int]


class Maze(Environment):
    """A grid of free cells, rocks and food. Reaching food pays 1000 and ends the episode.

    Args:
        layout: The maze as text or in a file: `.` free, `O` or `Q` rock, `F` or `G` food. Or an
            array: 0 free, 1 rock, 9 food.
        toroidal: Whether the edges wrap around. If not, all beyond them is rock.
        encoding: "categorical" for a symbol per neighbour, "binary" for the papers' sensor bits.
        slip: The chance that a move slips.
        distractors: How many bits, drawn afresh each step, follow the view.
        render_mode: "ansi", "rgb_array" or None.
        slip_to: "side" for a veer by 45°, either way alike, or "any" for a uniformly random move.

    Attributes:
        grid: The kind of each cell, read-only: 0 free, 1 rock, 2 food, 3 `Q`, 4 `G`.
        start_cells: The (row, column) of every free cell.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
    optimal_return = REWARD

    def __init__(
        self,
        layout: Any = None,
        toroidal: bool = False,
        encoding: str = "categorical",
        slip: float = 0.0,
        distractors: int = 0,
        render_mode: str | None = None,
        slip_to: str = "side",
    ) -> None:
        super().__init__([f"move {direction}" for direction in DIRECTIONS], render_mode)
        self.toroidal = flag("toroidal", toroidal)
        self._slip = real_number("slip", slip, 0, 1)
        self._veer_chances = _veer_chances(self._slip, one_of("slip_to", slip_to, ["side", "any"]))
        self._distractors = whole_number("distractors", distractors, 0, MAX_BITS)
        encode = ENCODINGS[one_of("encoding", encoding, list(ENCODINGS))]
        self.grid = read_layout(layout)
        self.grid.flags.writeable = False
        self._terrain = terrain = Terrain(self.grid, self.toroidal)
        self.start_cells = [self._cell(number) for number in terrain.free_cells.tolist()]
        views, self.observation_space = encode(terrain.views, self.grid.max(), self._distractors)

        # Lists, because they are indexed several times faster than arrays.
        self._views = list(views)
        self._destinations = terrain.destinations.tolist()
        self._is_food = terrain.is_food.tolist()
        self._view_part = slice(views.shape[1])
        self._last_food: int | None = None
        self._starts = self._draws(self._draw_starts)
        self._veers = self._draws(self._draw_veers)
        self._noise = self._draws(self._draw_noise)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Start on a random free cell, or on `options["start"]`, a (row, column)."""
        cell = self._prepare(seed, options) if seed is not None or options else None
        if cell is None:
            cell = self._starts.next()
        self._state = cell
        return self._noisy_view(cell) if self._distractors else self._views[cell].copy(), {}

    def step(self, action: int) -> Step:
        """Move to a neighbouring cell, or stay put if it is a rock."""
        if type(action) is not int or not 0 <= action < 8 or self._state is None:
            action = self._checked(action)
        if self._slip:
            action = (action + self._veers.next()) % 8
        cell = self._state = self._destinations[self._state][action]
        observation = self._noisy_view(cell) if self._distractors else self._views[cell].copy()
        if self._is_food[cell]:
            self._state, self._last_food = None, cell
            return observation, REWARD, True, False, {}
        return observation, 0.0, False, False, {}

    def render(self) -> Any:
        """The maze and the agent as text or as an RGB image, according to `render_mode`."""
        if self.render_mode is None:
            return None
        draw = rendering.as_text if self.render_mode == "ansi" else rendering.as_picture
        return draw(self.grid, self.position)

    @property
    def position(self) -> Cell | None:
        """The agent's (row, column), or None before the first reset."""
        number = self._last_food if self._state is None else self._state
        return None if number is None else self._cell(number)

    @cached_property
    def optimal_steps(self) -> float:
        """The least mean steps to food for an agent that knows its cell, allowing for slip."""
        return self._terrain.optimal_steps(self._veer_chances)

    @cached_property
    def optimal_with_memory(self) -> float | None:
        """The same for an agent that has only its views and its memory, or None if unknown."""
        return None if self._terrain.has_look_alikes() else self.optimal_steps

    def exhaustive_starts(self) -> list[dict[str, Any]]:
        """The `reset` options that start once from every free cell."""
        return [{"start": cell} for cell in self.start_cells]

    def observation_at(self, cell: Cell) -> np.ndarray:
        """The observation at a (row, column), with any distractors at 0."""
        return self._plain_view(self._number("cell", cell))

    def transitions(self) -> list[tuple[np.ndarray, int, np.ndarray]]:
        """Each (observation, action, next observation) that takes the agent off a free cell.

        Moves are taken without slip, and any distractors are at 0.
        """
        return [
            (self._plain_view(cell), action, self._plain_view(destination))
            for cell in self._terrain.free_cells.tolist()
            for action, destination in enumerate(self._destinations[cell])
            if destination != cell
        ]

    def _plain_view(self, cell: int) -> np.ndarray:
        view = self._views[cell]
        return np.concatenate([view, np.zeros(self._distractors, view.dtype)])

    def _noisy_view(self, cell: int) -> np.ndarray:
        observation = self._noise.next()
        observation[self._view_part] = self._views[cell]
        return observation

    def _cell(self, number: int) -> Cell:
        return divmod(number, self.grid.shape[1])

    def _number(self, name: str, cell: Any) -> int:
        height, width = self.grid.shape
        try:
            row, column = map(operator.index, cell)
        except (TypeError, ValueError):
            row = column = -1
        if not (0 <= row < height and 0 <= column < width):
            raise refusal(name, f"a (row, column) from (0, 0) to {height - 1, width - 1}", cell)
        return row * width + column

    def _read_start(self, start: Any) -> int:
        number = self._number("start", start)
        if self.grid.flat[number] != FREE:
            raise refusal("start", "a free cell, one of env.unwrapped.start_cells", start)
        return number

    def _draw_starts(self, count: int) -> list[int]:
        return self.np_random.choice(self._terrain.free_cells, count).tolist()

    def _draw_veers(self, count: int) -> list[int]:
        veers, chances = zip(*self._veer_chances.items(), strict=True)
        return self.np_random.choice(veers, count, p=chances).tolist()

    def _draw_noise(self, count: int) -> np.ndarray:
        """Whole observations of random bits, whose first part `_noisy_view` overwrites."""
        view = self._views[0]
        bits = self.np_random.integers(2, size=(count, len(view) + self._distractors), dtype=bool)
        return bits.astype(view.dtype)


def _veer_chances(slip: float, slip_to: str) -> dict[int, float]:
    """The chance of each veer from the chosen direction, in eighths of a turn."""
    if slip_to == "side":
        return {-1: slip / 2, 0: 1 - slip, 1: slip / 2}
    return {veer: slip / 8 + (1 - slip) * (veer == 0) for veer in range(8)}


class ClassicMaze(Maze):
    """A maze of the literature, by name. The other arguments are those of `Maze`."""

    def __init__(self, name: str, **arguments: Any) -> None:
        for fixed in sorted(arguments.keys() & {"layout", "toroidal"}):
            raise ValueError(f"{name} takes no {fixed}: use gymlcs/Maze-v0 for a maze of your own")
        facts = MAZES[one_of("name", name, list(MAZES))]
        super().__init__("\n".join(facts["rows"]), facts["toroidal"], **arguments)
        total = facts["total_steps_with_memory"]
        if total is not None and not self._slip:
            self.optimal_with_memory = total / len(self.start_cells)
