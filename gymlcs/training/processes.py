"""Local worker processes."""

import os
import signal
import sys
import threading
import time
from dataclasses import dataclass, field
from uuid import uuid4

import joblib

BACKEND = "loky"
"""Whatever joblib is set to, since threads would share CPU time and `np.random`."""


@dataclass(frozen=True)
class Crew:
    """Names a set of workers. Idle ones hold the code and the folder that they started with, and
    joblib reuses them only for an equal `Crew`."""

    parent: int = field(default_factory=os.getpid)
    token: str = field(default_factory=lambda: uuid4().hex)


def pool(processes: int, crew: Crew, return_as: str = "list") -> joblib.Parallel:
    """Workers that leave Ctrl-C to this process, and end with it."""
    return joblib.Parallel(
        processes,
        backend=BACKEND,
        return_as=return_as,
        batch_size=1,
        initializer=_follow_parent,
        initargs=(crew,),
        max_nbytes=None,  # or large arrays would arrive read-only
    )


def _follow_parent(crew: Crew) -> None:
    """In a worker: leave Ctrl-C to the parent, and do not outlive one that is killed."""

    def watch(parent: int) -> None:
        if sys.platform == "win32":  # where a dead parent keeps its id
            import _winapi

            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        else:
            while os.getppid() == parent:
                time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32" or os.getppid() == crew.parent:  # a fork server may stand in between
        threading.Thread(target=watch, args=(crew.parent,), daemon=True).start()
