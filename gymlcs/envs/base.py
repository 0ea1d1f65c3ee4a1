"""What all the environments share: random draws in blocks, checked calls and named spaces."""

import math
import operator
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

# Checks on the arguments of environments.
#
# They raise ValueError even for a wrong type, because `gymnasium.make` buries a TypeError's message
# under every argument of the call.


MAX_BITS = 10_000


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int within the inclusive bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise refusal(name, f"a whole number from {low:,} to {high:,}", value)
    return int(value)


def real_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Return `value` as a finite float within the inclusive bounds."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high):
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise refusal(name, f"a number {span}", value)
    return number


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool. Text is refused, since "false" would count as true."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise refusal(name, "True or False", value)
    return bool(value)


def one_of(name: str, value: Any, choices: Sequence[Any]) -> Any:
    """Return `value` if it is among the choices."""
    if value not in choices:
        raise refusal(name, " or ".join(map(repr, choices)), value)
    return value


def refusal(name: str, expected: str, value: Any) -> ValueError:
    """The error for an argument that is not what was expected."""
    return ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")


REWARD = 1000.0

Reset = tuple[Any, dict[str, Any]]
Step = tuple[Any, float, bool, bool, dict[str, Any]]
SpaceT = TypeVar("SpaceT", bound=gym.Space)


class Draws:
    """Random values made a block at a time, since a call into NumPy costs more than a step.

    Blocks start small and grow, so that reseeding at every episode stays cheap.
    """

    def __init__(self, draw_block: Callable[[int], Iterable[Any]]) -> None:
        self._draw_block = draw_block
        self.clear()

    def clear(self) -> None:
        """Drop the values drawn ahead."""
        self._pending: Iterator[Any] = iter(())
        self._block_size = 4

    def next(self) -> Any:
        """Return a value that has not been returned before."""
        try:
            return next(self._pending)
        except StopIteration:
            self._pending = iter(self._draw_block(self._block_size))
            self._block_size = min(4 * self._block_size, 1024)
            return next(self._pending)


class Environment(gym.Env):
    """An environment with named discrete actions, whose start can be chosen.

    A subclass keeps `_state` at None between episodes. Its `step` tests for the usual case itself
    and leaves every other to `_checked`, because even a method call is a large part of a step.
    """

    optimal_return: float | None = None
    """The best mean return of an episode, or None where it is unknown or unbounded."""

    def __init__(self, action_names: list[str], render_mode: str | None) -> None:
        self.action_space = named(gym.spaces.Discrete(len(action_names)), action_names=action_names)
        self.render_mode = one_of(
            "render_mode", render_mode, [None, *self.metadata["render_modes"]]
        )
        self._actions = len(action_names)
        self._state: Any = None
        self._all_draws: list[Draws] = []

    def exhaustive_starts(self) -> list[dict[str, Any]] | None:
        """The `reset` options that cover every start once, or None if there are too many."""
        return None

    @property
    def np_random(self) -> np.random.Generator:
        """The random generator. Replacing it drops what the last one had drawn ahead."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._drop_draws()

    def _draws(self, draw_block: Callable[[int], Iterable[Any]]) -> Draws:
        self._all_draws.append(Draws(draw_block))
        return self._all_draws[-1]

    def _drop_draws(self) -> None:
        for draws in self._all_draws:
            draws.clear()

    def _prepare(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        """Reseed if asked to, and return the chosen start as `_read_start` has it, or None."""
        options = options or {}
        for key in options:
            one_of("a reset option", key, ["start"])
        start = None if options.get("start") is None else self._read_start(options["start"])
        if seed is not None:
            super().reset(seed=seed)
            self._drop_draws()
        return start

    def _read_start(self, start: Any) -> Any:
        raise NotImplementedError

    def _checked(self, action: Any) -> int:
        """Return the action as an int, or raise if it cannot be taken now."""
        if self._state is None:
            raise gym.error.ResetNeeded("no episode is running: call reset() before step()")
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._actions:
            raise refusal("the action", f"a whole number from 0 to {self._actions - 1}", action)
        return index


def named(space: SpaceT, **names: Any) -> SpaceT:
    """Attach `feature_names`, `value_names` or `action_names`, the words for rules, to a space."""
    vars(space).update(names)
    return space


def numbered(word: str, count: int) -> list[str]:
    """The names "word 0", "word 1" and so on."""
    return [f"{word} {number}" for number in range(count)]


# Classification as an environment: one question an episode, and a reward for the answer.


# The observation, a copy of it to end on, the correct action, and the rewards if wrong and right.
Question = tuple[Any, Any, int, tuple[float, float]]
PLAIN_REWARDS = (0.0, REWARD)


class OneStep(Environment):
    """An episode is one question. After the step, `info["correct_action"]` gives its answer."""

    optimal_return = REWARD

    def __init__(self, answers: list[str], reward_noise: float, render_mode: str | None) -> None:
        super().__init__([f"answer {answer}" for answer in answers], render_mode)
        self._reward_noise = real_number("reward_noise", reward_noise, 0)
        self._questions = self._draws(self._draw_questions)
        self._noise = self._draws(self._draw_noise)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Reset:
        """Ask a random question, or the one that `options["start"]` gives."""
        start = self._prepare(seed, options) if seed is not None or options else None
        question = self._state = self._questions.next() if start is None else self._question(start)
        return question[0], {}

    def step(self, action: int) -> Step:
        """Answer the question, which ends the episode."""
        if type(action) is not int or not 0 <= action < self._actions or self._state is None:
            action = self._checked(action)
        _, observation, correct, rewards = self._state
        self._state = None
        reward = rewards[action == correct]
        if self._reward_noise:
            reward += self._noise.next()
        return observation, reward, True, False, {"correct_action": correct}

    def _draw_questions(self, count: int) -> Iterable[Question]:
        raise NotImplementedError

    def _question(self, start: Any) -> Question:
        raise NotImplementedError

    def _draw_noise(self, count: int) -> list[float]:
        return self.np_random.normal(0, self._reward_noise, count).tolist()
