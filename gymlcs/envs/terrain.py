"""A maze as tables: what each cell sees, where each move leads and how far the food is."""

from collections import deque

import numpy as np
from gymnasium import spaces

from gymlcs.envs.base import named, numbered
from gymlcs.envs.layout import FOOD, FOOD_G, FREE, ROCK, place

DIRECTIONS = {
    "north": (-1, 0),
    "north-east": (-1, 1),
    "east": (0, 1),
    "south-east": (1, 1),
    "south": (1, 0),
    "south-west": (1, -1),
    "west": (0, -1),
    "north-west": (-1, -1),
}


class Terrain:
    """The tables of a grid, indexed by cell number (row × width + column), then by direction."""

    def __init__(self, grid: np.ndarray, toroidal: bool) -> None:
        kinds = grid.ravel()
        cells = np.arange(grid.size)
        self.is_food = np.isin(kinds, (FOOD, FOOD_G))
        self.free_cells = cells[kinds == FREE]
        self.views = _neighbours(grid, toroidal, beyond_edge=ROCK)
        self.destinations = np.where(
            np.isin(self.views, (FREE, FOOD, FOOD_G)),
            _neighbours(cells.reshape(grid.shape), toroidal, beyond_edge=0),
            cells[:, None],
        )
        if not self.is_food.any():
            raise ValueError("the layout has no food: put an F in it")
        if not self.free_cells.size:
            raise ValueError("the layout has no free cell to start from: put a . in it")
        self._distances = self._distances_to_food()
        cut_off = self.free_cells[self._distances[self.free_cells] < 0]
        if cut_off.size:
            where = place(*divmod(int(cut_off[0]), grid.shape[1]))
            raise ValueError(f"no food can be reached from {where} of the layout")

    def has_look_alikes(self) -> bool:
        """Whether two free cells have the same view."""
        return len(np.unique(self.views[self.free_cells], axis=0)) < len(self.free_cells)

    def optimal_steps(self, veer_chances: dict[int, float]) -> float:
        """The least mean number of steps to food for an agent that knows where it is."""
        steps = self._least_expected_steps(veer_chances) if veer_chances[0] < 1 else self._distances
        return float(steps[self.free_cells].mean())

    def _distances_to_food(self) -> np.ndarray:
        """Search breadth first from the food: every move can be reversed. -1 is out of reach."""
        destinations = self.destinations.tolist()
        distances = np.where(self.is_food, 0, -1).tolist()
        frontier = deque(np.flatnonzero(self.is_food).tolist())
        while frontier:
            cell = frontier.popleft()
            for neighbour in destinations[cell]:
                if distances[neighbour] < 0:
                    distances[neighbour] = distances[cell] + 1
                    frontier.append(neighbour)
        return np.array(distances)

    def _least_expected_steps(self, veer_chances: dict[int, float]) -> np.ndarray:
        """The fixed point of value iteration, by policy iteration, which needs far fewer sweeps."""
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        free = self.free_cells
        destinations = self.destinations[free]
        straight = np.eye(len(DIRECTIONS))
        veers = [chance * np.roll(straight, veer, axis=1) for veer, chance in veer_chances.items()]
        outcomes = np.sum(veers, axis=0)  # [action, direction taken]

        def expected_steps(direction_chances: np.ndarray) -> np.ndarray:
            origins = np.repeat(np.arange(len(free)), len(DIRECTIONS))
            transitions = sparse.csc_array(
                (direction_chances.ravel(), (origins, destinations.ravel())),
                shape=(len(free), len(self.is_food)),
            )[:, free]
            system = sparse.eye_array(len(free), format="csc") - transitions
            steps = np.zeros(len(self.is_food))
            steps[free] = spsolve(system, np.ones(len(free)))
            return steps

        # A random walk is sure to find food, and so is every improvement on it.
        steps = expected_steps(np.full(destinations.shape, 1 / len(DIRECTIONS)))
        while True:
            policy = (steps[destinations] @ outcomes.T).argmin(axis=1)
            previous, steps = steps, expected_steps(outcomes[policy])
            if steps.sum() >= previous.sum() * (1 - 1e-12):
                return steps


def _neighbours(table: np.ndarray, toroidal: bool, beyond_edge: int) -> np.ndarray:
    """For each cell, the table's entries in the eight cells around it."""
    padded = np.pad(table, 1, "wrap") if toroidal else np.pad(table, 1, constant_values=beyond_edge)
    height, width = table.shape
    shifted = [
        padded[1 + down : 1 + down + height, 1 + right : 1 + right + width].ravel()
        for down, right in DIRECTIONS.values()
    ]
    return np.stack(shifted, axis=1)


# The encodings of a maze's views, with their observation spaces.


_KIND_NAMES = ["free", "rock", "food", "rock Q", "food G"]

# What each bit tells, and its value for each kind of cell.
_TWO_BITS = {"occupied": [0, 1, 1], "food": [0, 0, 1]}
_THREE_BITS = {"food": [0, 0, 1, 0, 1], "occupied": [0, 1, 1, 1, 1], "variant": [0, 0, 0, 1, 1]}


def categorical(
    views: np.ndarray, top_kind: int, distractors: int
) -> tuple[np.ndarray, spaces.Space]:
    """One symbol for each neighbour: its kind."""
    kinds = _KIND_NAMES[: top_kind + 1]
    values = {direction: list(kinds) for direction in DIRECTIONS}
    values |= {name: ["0", "1"] for name in numbered("distractor", distractors)}
    space = spaces.MultiDiscrete([len(words) for words in values.values()])
    return views.astype(space.dtype), named(space, feature_names=list(values), value_names=values)


def binary(views: np.ndarray, top_kind: int, distractors: int) -> tuple[np.ndarray, spaces.Space]:
    """Wilson's sensors: two bits for each neighbour, or three if there is a Q or a G."""
    bits = _THREE_BITS if top_kind > FOOD else _TWO_BITS
    codes = np.array(list(bits.values()), dtype=np.int8).T
    names = [f"{direction} {bit}" for direction in DIRECTIONS for bit in bits]
    names += numbered("distractor", distractors)
    space = named(spaces.MultiBinary(len(names)), feature_names=names)
    return codes[views].reshape(len(views), -1), space


ENCODINGS = {"categorical": categorical, "binary": binary}
