"""An error or Ctrl-C must not leave an agent half updated, and one that is must not be saved.

A step of a compiled learner cannot be interrupted. What Python does for an agent can be.
"""

import signal
import threading
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import Any


def has_left_whole(error: BaseException, agent: Any) -> bool:
    return not _is_updating(traceback.walk_tb(error.__traceback__), agent)


def _is_updating(stack: Iterable[tuple[FrameType, int]], agent: Any) -> bool:
    for frame, _ in stack:
        name, module = frame.f_code.co_name, frame.f_globals.get("__name__", "")
        if module.startswith("gymlcs."):
            if name == "catch_up":
                return True
        elif name in ("act", "observe") and frame.f_locals.get("self") is agent:
            return True
    return False


class PatientInterrupt:
    """A callback that holds back a Ctrl-C that comes in mid-update. A second one does not wait."""

    every = 250

    def __init__(self, agent: Any) -> None:
        self._agent, self._is_held = agent, False

    def __enter__(self) -> "PatientInterrupt":
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        if signal.getsignal(signal.SIGINT) == self._handle:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def __call__(self, state: Any) -> None:
        if self._is_held:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self._is_held or not _is_updating(traceback.walk_stack(frame), self._agent):
            raise KeyboardInterrupt
        self._is_held = True
