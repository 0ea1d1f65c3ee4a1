"""Spreads runs over local processes, and yields outcomes as they finish."""

import pickle
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name

import cloudpickle
import joblib

from gymlcs.experiments.execution import RunOutput, execute
from gymlcs.experiments.fingerprint import Fingerprint
from gymlcs.experiments.plan import Run
from gymlcs.training.factories import can_travel, own_copy
from gymlcs.training.processes import BACKEND, Crew, pool

# Takes the variables of the user's modules to workers, which import those modules afresh and so
# would miss what the script has set in them.


Variables = dict[tuple[str, str], bytes]
"""By the `module:` or `module:Class` that holds each, and its name there."""


def sealed(places: Iterable[tuple[str, str]]) -> Variables:
    """Each by itself. One that cannot travel, such as a connection, is made anew by the import."""
    variables = {}
    for holder, name in places:
        with suppress(Exception):
            variables[holder, name] = cloudpickle.dumps(vars(resolve_name(holder))[name])
    return variables


def adopt(variables: Variables) -> None:
    """In a worker. An equal value is left in place, since other objects may share it."""
    for (holder, name), content in variables.items():
        with suppress(Exception):  # a module that cannot be imported is for the run to report
            owner, value = resolve_name(holder), pickle.loads(content)
            if Fingerprint(value).digest != Fingerprint(vars(owner).get(name)).digest:
                setattr(owner, name, value)


Outcomes = Generator[RunOutput, None, None]
Work = Callable[[Run], RunOutput]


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
        work = partial(_in_worker, keep_agent=keep_agents, values=sealed(places))
        yield from _in_workers(sent, work, processes, crew)
    for run in runs:
        if run.key[:2] not in travelling:
            own = replace(run, task=own_copy(run.task), make_agent=own_copy(run.make_agent))
            yield execute(own, keep_agents)


def _in_worker(run: Run, keep_agent: bool, values: Variables) -> RunOutput:
    adopt(values)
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


def _alone(run: Run, work: Work, processes: int, crew: Crew) -> RunOutput:
    try:
        (outcome,) = _in_pool([run], work, processes, crew)
    except BrokenExecutor as error:
        return RunOutput(run.key, error=f"its process died: {error}".partition("\n")[0])
    return outcome


def _in_pool(runs: list[Run], work: Work, processes: int, crew: Crew) -> Outcomes:
    calls = (joblib.delayed(work)(run) for run in runs)
    outcomes = pool(processes, crew, "generator_unordered")(calls)
    try:
        for outcome in outcomes:  # noqa: UP028 (`yield from` would close it before `finally`)
            yield outcome
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's advice on unused results
            outcomes.close()
