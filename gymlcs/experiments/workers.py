"""Spreads runs over local processes, and yields outcomes as they finish."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from uuid import uuid4

import joblib

from gymlcs.experiments import variables
from gymlcs.experiments.execution import Outcome, execute
from gymlcs.experiments.lookup import can_travel, own_copy
from gymlcs.experiments.plan import Run

Outcomes = Generator[Outcome, None, None]
Work = Callable[[Run], Outcome]

BACKEND = "loky"
"""Whatever joblib is set to, since threads would share CPU time and `np.random`."""


@dataclass(frozen=True)
class Crew:
    """Names a set of workers. Idle ones hold the code and the folder that they started with, and
    joblib reuses them only for an equal `Crew`."""

    parent: int = field(default_factory=os.getpid)
    token: str = field(default_factory=lambda: uuid4().hex)


def run_locally(
    runs: list[Run],
    keep_agents: bool,
    jobs: int | None,
    crew: Crew,
    places: Iterable[tuple[str, str]],
) -> Outcomes:
    """Use `jobs` processes: None for one a core, 1 for this process alone.

    Workers get the variables at `places`. A run that cannot be sent to them is done here.
    """
    with joblib.parallel_config(BACKEND):
        processes = min(joblib.effective_n_jobs(-1 if jobs is None else jobs), len(runs))
    pairs = {run.key[:2]: run for run in runs if processes > 1}
    travelling = {pair for pair, run in pairs.items() if can_travel(run)}
    if sent := [run for run in runs if run.key[:2] in travelling]:
        work = partial(_in_worker, keep_agent=keep_agents, values=variables.sealed(places))
        yield from _in_workers(sent, work, processes, crew)
    for run in runs:
        if run.key[:2] not in travelling:
            own = replace(run, task=own_copy(run.task), make_agent=own_copy(run.make_agent))
            yield execute(own, keep_agents)


def _in_worker(run: Run, keep_agent: bool, values: variables.Variables) -> Outcome:
    variables.adopt(values)
    return execute(run, keep_agent)


def _in_workers(runs: list[Run], work: Work, processes: int, crew: Crew) -> Outcomes:
    waiting = {run.key: run for run in runs}
    while waiting:
        try:
            outcomes = _in_pool(list(waiting.values()), work, processes, crew)
            with closing(outcomes):
                for outcome in outcomes:
                    del waiting[outcome.key]
                    yield outcome
        except BrokenExecutor:
            # A dying process takes the pool with it. Find the culprit among the runs in flight.
            for key in list(waiting)[:processes]:
                yield _alone(waiting.pop(key), work, processes, crew)


def _alone(run: Run, work: Work, processes: int, crew: Crew) -> Outcome:
    try:
        (outcome,) = _in_pool([run], work, processes, crew)
    except BrokenExecutor as error:
        return Outcome(run.key, error=f"its process died: {error}".partition("\n")[0])
    return outcome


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


def _in_pool(runs: list[Run], work: Work, processes: int, crew: Crew) -> Outcomes:
    calls = (joblib.delayed(work)(run) for run in runs)
    outcomes = pool(processes, crew, "generator_unordered")(calls)
    try:
        for outcome in outcomes:  # noqa: UP028 (`yield from` would close it before `finally`)
            yield outcome
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's advice on unused results
            outcomes.close()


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
