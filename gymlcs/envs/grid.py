"""An open grid, in which the agent sees its coordinates."""

import operator
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from gymlcs.envs.base import REWARD, Environment, Reset, Step, named, refusal, whole_number

MAX_SIZE = 300
MOVES = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
_OFFSETS = list(MOVES.values())

Cell = tuple[int, int]


class Grid(Environment):
    """Walk from any cell of a square to its upper right corner, which pays 1000.

    The observation is (x, y), from (0, 0) at the lower left. A move over the edge stays put.

    Attributes:
        start_cells: The (x, y) of every cell but the goal.
        optimal_steps: The least mean number of steps to the goal.
    """

    optimal_return = REWARD

    def __init__(self, size: int = 20, render_mode: str | None = None) -> None:
        super().__init__([f"move {direction}" for direction in MOVES], render_mode)
        size = whole_number("size", size, 2, MAX_SIZE)
        self._last = size - 1
        self.observation_space = named(spaces.MultiDiscrete([size, size]), feature_names=["x", "y"])
        *self.start_cells, self._goal = product(range(size), range(size))
        self.optimal_steps = size**2 / (size + 1)
        self._starts = self._draws(self._draw_starts)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Start on a random cell, or on `options["start"]`, an (x, y)."""
        cell = self._prepare(seed, options) if seed is not None or options else None
        self._state = cell or self.start_cells[self._starts.next()]
        return np.array(self._state), {}

    def step(self, action: int) -> Step:
        """Move one cell left (0), right (1), up (2) or down (3)."""
        if type(action) is not int or not 0 <= action < 4 or self._state is None:
            action = self._checked(action)
        cell = self._state = self._destination(self._state, action)
        if cell == self._goal:
            self._state = None
            return np.array(cell), REWARD, True, False, {}
        return np.array(cell), 0.0, False, False, {}

    def exhaustive_starts(self) -> list[dict[str, Any]]:
        """The `reset` options that start once from every cell."""
        return [{"start": cell} for cell in self.start_cells]

    def transitions(self) -> list[tuple[np.ndarray, int, np.ndarray]]:
        """Each (observation, action, next observation) that takes the agent off a start cell."""
        return [
            (np.array(cell), action, np.array(destination))
            for cell, action in product(self.start_cells, range(4))
            if (destination := self._destination(cell, action)) != cell
        ]

    def _destination(self, cell: Cell, action: int) -> Cell:
        right, up = _OFFSETS[action]
        x, y = cell[0] + right, cell[1] + up
        return (x, y) if 0 <= x <= self._last and 0 <= y <= self._last else cell

    def _read_start(self, start: Any) -> Cell:
        try:
            x, y = map(operator.index, start)
        except (TypeError, ValueError):
            x = y = -1
        if not (0 <= x <= self._last and 0 <= y <= self._last) or (x, y) == self._goal:
            raise refusal("start", f"an (x, y) from (0, 0) to just short of {self._goal}", start)
        return x, y

    def _draw_starts(self, count: int) -> list[int]:
        return self.np_random.integers(len(self.start_cells), size=count).tolist()
