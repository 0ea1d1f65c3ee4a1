"""Spreads runs over a Dask cluster, and yields outcomes as they finish."""

import pickle
import sys
from collections.abc import Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle

from gymlcs.experiments.execution import RunOutput, execute
from gymlcs.experiments.plan import Run
from gymlcs.experiments.workers import Outcomes
from gymlcs.training.processes import connected

Result = RunOutput | Exception

PATIENCE_SECONDS = 5.0


def run_on_cluster(runs: list[Run], keep_agents: bool, scheduler: str) -> Outcomes:
    """Use the Dask scheduler at an address. It reruns the work of a worker that is lost."""
    with connected(scheduler) as client:
        from distributed import KilledWorker

        suspects = []
        for run, result in _finishing(client, runs, keep_agents):
            if isinstance(result, KilledWorker):
                suspects.append((run, result))
            else:
                yield _outcome(run, result)
        # Dask blames a worker's death on every run that it held. Alone, only the culprit fails.
        for run, result in suspects:
            if len(suspects) > 1:
                ((_, result),) = _finishing(client, [run], keep_agents)
            yield _outcome(run, result)


def _finishing(client: Any, runs: list[Run], keep_agents: bool) -> Iterator[tuple[Run, Result]]:
    finished: SimpleQueue[Any] = SimpleQueue()
    waiting = {}
    for run in runs:
        # The scheduler unpickles what it is sent. Bytes and a lambda need none of our modules.
        sealed = cloudpickle.dumps(partial(execute, run, keep_agents))
        future = client.submit(lambda sealed: pickle.loads(sealed)(), sealed, pure=False)
        waiting[future] = run
        future.add_done_callback(finished.put)
    told = False
    while waiting:
        try:
            future = finished.get(timeout=PATIENCE_SECONDS)
        except Empty:
            deserted = not client.nthreads()
            if deserted and not told:
                print(f"Waiting: {client.scheduler.address} has no workers.", file=sys.stderr)
            told = deserted
        else:
            yield waiting.pop(future), _result(future)


def _result(future: Any) -> Result:
    try:
        return future.result()
    except Exception as error:
        return error
    finally:
        future.release()


def _outcome(run: Run, result: Result) -> RunOutput:
    if isinstance(result, RunOutput):
        return result
    return RunOutput(run.key, error=f"{type(result).__name__}: {result}")
