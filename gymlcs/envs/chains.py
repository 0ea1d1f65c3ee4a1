"""Chains of numbered places, where reward comes long after the choice that earned it."""

from typing import Any

from gymnasium import spaces

from gymlcs.envs.base import REWARD, Environment, Reset, Step, named, whole_number

MAX_LENGTH = 100_000


class Corridor(Environment):
    """Walk from any of `length` cells to the goal beyond the rightmost, which pays 1000.

    The observation is the cell's number, from 0 at the left wall to `length` at the goal.

    Attributes:
        start_cells: The number of every cell but the goal.
        optimal_steps: The least mean number of steps to the goal.
    """

    optimal_return = REWARD

    def __init__(self, length: int = 20, render_mode: str | None = None) -> None:
        super().__init__(["move left", "move right"], render_mode)
        self._goal = whole_number("length", length, 1, MAX_LENGTH)
        self.observation_space = named(spaces.Discrete(self._goal + 1), feature_names=["cell"])
        self.start_cells = list(range(self._goal))
        self.optimal_steps = (self._goal + 1) / 2
        self._starts = self._draws(self._draw_starts)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Start on a random cell, or on the one numbered `options["start"]`."""
        cell = self._prepare(seed, options) if seed is not None or options else None
        self._state = self._starts.next() if cell is None else cell
        return self._state, {}

    def step(self, action: int) -> Step:
        """Move one cell left (0) or right (1)."""
        if type(action) is not int or not 0 <= action < 2 or self._state is None:
            action = self._checked(action)
        cell = self._state = self._state + 1 if action else max(self._state - 1, 0)
        if cell == self._goal:
            self._state = None
            return cell, REWARD, True, False, {}
        return cell, 0.0, False, False, {}

    def exhaustive_starts(self) -> list[dict[str, Any]]:
        """The `reset` options that start once from every cell."""
        return [{"start": cell} for cell in self.start_cells]

    def transitions(self) -> list[tuple[int, int, int]]:
        """Every (cell, action, next cell)."""
        return [
            (cell, action, cell + 1 if action else max(cell - 1, 0))
            for cell in self.start_cells
            for action in (0, 1)
        ]

    def _read_start(self, start: Any) -> int:
        return whole_number("start", start, 0, self._goal - 1)

    def _draw_starts(self, count: int) -> list[int]:
        return self.np_random.integers(self._goal, size=count).tolist()


class TwoLoops(Environment):
    """A task that never terminates: at home, choose one of two loops that lead back there.

    The short loop pays 250 after 5 steps and the long one 1000 after 10, so the long one earns
    twice as much a step. An agent that discounts by less than 0.803 still prefers the short one.
    Away from home, either action moves on.

    Attributes:
        optimal_reward_per_step: What the long loop earns.
    """

    _LOOPS = (("short", 5, REWARD / 4), ("long", 10, REWARD))  # name, steps, reward
    optimal_reward_per_step = max(reward / steps for _, steps, reward in _LOOPS)

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__([f"take the {name} loop" for name, _, _ in self._LOOPS], render_mode)
        places = ["home"]
        self._outcomes: list[list[tuple[int, float]]] = [[]]  # [place][action]: next place, reward
        for name, steps, reward in self._LOOPS:
            self._outcomes[0].append((len(places), 0.0))
            for step in range(1, steps):
                places.append(f"{name} {step}")
                outcome = (0, reward) if step == steps - 1 else (len(places), 0.0)
                self._outcomes.append([outcome, outcome])
        space = spaces.Discrete(len(places))
        self.observation_space = named(space, feature_names=["place"], value_names=places)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Start at home, which is place 0, or at the place numbered `options["start"]`."""
        self._state = self._prepare(seed, options) or 0
        return self._state, {}

    def step(self, action: int) -> Step:
        """Move on one place."""
        if type(action) is not int or not 0 <= action < 2 or self._state is None:
            action = self._checked(action)
        self._state, reward = self._outcomes[self._state][action]
        return self._state, reward, False, False, {}

    def exhaustive_starts(self) -> list[dict[str, Any]]:
        """The `reset` options for the one start, home."""
        return [{"start": 0}]

    def _read_start(self, start: Any) -> int:
        return whole_number("start", start, 0, len(self._outcomes) - 1)
