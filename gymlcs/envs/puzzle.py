"""A deterministic task whose states are few enough to be listed."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from gymlcs.envs.base import REWARD, Environment, Reset, Step, refusal

State = tuple[int, ...]


class Puzzle(Environment):
    """Start in any state but a goal, each as likely. Reaching a goal pays 1000 and ends it.

    A subclass says what a state looks like, where an action leads, and how it reads as text.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 4}
    optimal_return = REWARD

    def _tabulate(self, starts: Sequence[State], goals: Sequence[State]) -> None:
        """States are numbered, the goals last, so that a step is two look-ups."""
        self._states, self._first_goal = [*starts, *goals], len(starts)
        self._numbers = {state: number for number, state in enumerate(self._states)}
        self._views = list(np.array([*map(self._view, self._states)], self.observation_space.dtype))
        self._destinations = [
            [self._numbers[self._successor(state, action)] for action in range(self._actions)]
            for state in starts
        ]
        self._starts = self._draws(self._draw_starts)
        self._shown: int | None = None

    def _view(self, state: State) -> list[int]:
        raise NotImplementedError

    def _successor(self, state: State, action: int) -> State:
        raise NotImplementedError

    def _as_text(self, state: State) -> str:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Start in a random state, or in `options["start"]`."""
        number = self._prepare(seed, options) if seed is not None or options else None
        self._state = self._shown = self._starts.next() if number is None else number
        return self._views[self._state].copy(), {}

    def step(self, action: int) -> Step:
        """An action that is impossible changes nothing."""
        if type(action) is not int or not 0 <= action < self._actions or self._state is None:
            action = self._checked(action)
        number = self._state = self._shown = self._destinations[self._state][action]
        if number >= self._first_goal:
            self._state = None
            return self._views[number].copy(), REWARD, True, False, {}
        return self._views[number].copy(), 0.0, False, False, {}

    def render(self) -> Any:
        """The latest state as text, if `render_mode` is "ansi"."""
        if self.render_mode is None or self._shown is None:
            return None
        return self._as_text(self._states[self._shown])

    @property
    def optimal_steps(self) -> float:
        """The least mean number of steps to a goal."""
        destinations = np.array(self._destinations)
        unsolved, total = np.arange(len(self._states)) < self._first_goal, 0
        while unsolved.any():
            total += int(unsolved.sum())
            unsolved[: self._first_goal] = unsolved[destinations].all(axis=1)
        return total / self._first_goal

    def exhaustive_starts(self) -> list[dict[str, Any]]:
        """The `reset` options that start once from every state but the goals."""
        return [{"start": state} for state in self._states[: self._first_goal]]

    def transitions(self) -> list[tuple[np.ndarray, int, np.ndarray]]:
        """Every (observation, action, next observation), whether it changes anything or not."""
        return [
            (self._views[number].copy(), action, self._views[destination].copy())
            for number, destinations in enumerate(self._destinations)
            for action, destination in enumerate(destinations)
        ]

    def _read_start(self, start: Any) -> int:
        try:
            number = self._numbers.get(tuple(map(operator.index, start)), self._first_goal)
        except TypeError:
            number = self._first_goal
        if number >= self._first_goal:
            wanted = f"one that exhaustive_starts() lists, such as {self._states[0]}"
            raise refusal("start", wanted, start)
        return number

    def _draw_starts(self, count: int) -> list[int]:
        return self.np_random.integers(self._first_goal, size=count).tolist()
