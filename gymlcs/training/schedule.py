"""Calls each callback when it is due, so that a loop pays one comparison a step for them all."""

from collections.abc import Callable, Iterable

import numpy as np

from gymlcs.training.state import TrainingState

Callback = Callable[[TrainingState], object]


class Schedule:
    """A callback is due after every step, or as many steps on as its attribute `every` says."""

    def __init__(self, state: TrainingState, callbacks: Iterable[Callback]) -> None:
        self.state = state
        self._callbacks = list(callbacks)
        for callback in self._callbacks:
            if isinstance(callback, type) or not callable(callback):
                raise TypeError(f"a callback must be a function or an instance, not {callback!r}")
        self._due = [getattr(callback, "every", 1) for callback in self._callbacks]
        self._called = [0] * len(self._callbacks)
        self.due = min(self._due)

    def call(self, steps: int) -> bool:
        """Call those that are due at `steps`; return whether one asked to stop."""
        self.state.steps = steps
        stop = False
        for index, callback in enumerate(self._callbacks):
            if steps >= self._due[index]:
                # Only True stops: a lambda that logs may well return a count or an object.
                answer = callback(self.state)
                stop |= answer is True or answer is np.True_
                self._called[index] = steps
                self._due[index] = steps + getattr(callback, "every", 1)
        self.due = min(self._due)
        return stop

    def finish(self, steps: int) -> None:
        """Show the final state to those that have not seen it."""
        self.state.steps = steps
        for callback, called in zip(self._callbacks, self._called, strict=True):
            if called < steps:
                callback(self.state)

    def rescue(self, error: BaseException) -> None:
        """Let those that keep the agent do so, as `error` ends the run. It stays the error."""
        for callback in self._callbacks:
            if hasattr(callback, "_rescue"):
                try:
                    callback._rescue(self.state)
                except Exception as failure:
                    error.add_note(f"The agent could not be saved: {failure}")

    def close(self) -> None:
        """Let callbacks release what they hold."""
        for callback in self._callbacks:
            if hasattr(callback, "close"):
                callback.close()
