"""Carries out one run, wherever it is sent. Nothing here touches the experiment's folder."""

import io
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env
from numba.core import event

from gymlcs.engine import archive
from gymlcs.engine.batch_agent import BatchAgent, is_of_a_table
from gymlcs.envs.starts import exhaustive_starts, whole_passes
from gymlcs.experiments.baselines import Algorithm, Fixed
from gymlcs.experiments.files_used import FilesUsed, watching
from gymlcs.experiments.identity import is_built_in
from gymlcs.experiments.measures import field_figures
from gymlcs.experiments.plan import Key, PlannedTask, Run, real_spaces
from gymlcs.training.constrained import random_policy_in
from gymlcs.training.evaluation import Evaluation, evaluate
from gymlcs.training.factories import built
from gymlcs.training.global_random import global_seed
from gymlcs.training.loop import train
from gymlcs.training.state import TrainingState

ROUGH_STEPS, _FEWEST_EPISODES = 10_000, 5
"""Random or untrained play may last until it is cut, so it gets only about so many steps."""

Record = dict[str, Any]


@dataclass(frozen=True)
class RunOutput:
    """A record per evaluation and the saved agent, or else the error that ended the run."""

    key: Key
    records: list[Record] = field(default_factory=list)
    saved_agent: bytes | None = None
    error: str | None = None
    traceback: str = ""
    files: FilesUsed = field(default_factory=FilesUsed)


def execute(run: Run, keep_agent: bool) -> RunOutput:
    """Train and evaluate; report a failure instead of raising it."""
    files = FilesUsed()
    try:
        with watching(files):
            agent, records = _trained(run)
        saved = _saved(agent) if keep_agent and is_built_in(agent) else None
        return RunOutput(run.key, records, saved, files=files)
    except (Exception, SystemExit) as error:
        summary = f"{type(error).__name__}: {error}"
        return RunOutput(run.key, error=summary, traceback=traceback.format_exc(), files=files)


def _trained(run: Run) -> tuple[Any, list[Record]]:
    task, procedure = run.task, run.task.procedure
    with (
        closing(built(task.make_env, run.seed)) as env,
        closing(built(task.make_evaluation_env, run.seed)) as test_env,
        global_seed(run.seed, "training"),
        event.install_listener("numba:compiler_lock", clock := _Clock()),
    ):
        agent = run.make_agent(*real_spaces(env), seed=run.seed)
        if isinstance(agent, Algorithm):
            agent.prepare(env, procedure.steps)
        recorder = _Recorder(run, test_env, clock)
        if isinstance(agent, Algorithm):
            agent.train(recorder.before)
        else:
            recorder(TrainingState(agent, env))
            train(
                agent,
                env,
                steps=procedure.steps,
                episodes=procedure.episodes,
                seed=run.seed,
                callbacks=[recorder],
                progress=False,
            )
    return agent, recorder.records


class _Clock(event.Listener):
    """CPU time that stands still while Numba compiles or loads code, be it ours or the user's."""

    def __init__(self) -> None:
        self._depth, self._compiling = 0, 0.0

    def on_start(self, event: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._compiling -= time.process_time()

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._compiling += time.process_time()

    def __call__(self) -> float:
        return time.process_time() - self._compiling


def _saved(agent: Any) -> bytes:
    """A folder is handed on, and no run goes on from its agents, so they need no rows."""
    if isinstance(agent, BatchAgent):
        agent = agent.without_examples()
    elif is_of_a_table(agent.observation_space):
        agent = agent._without_latest_observations()
    file = io.BytesIO()
    archive.write(agent, file)
    return file.getvalue()


class _Recorder:
    """A callback that evaluates at the task's points."""

    def __init__(self, run: Run, env: Env, clock: Callable[[], float]) -> None:
        self.records: list[Record] = []
        self._run, self._env, self._clock = run, env, clock
        procedure = run.task.procedure
        self._starts = exhaustive_starts(env) if run.task.exhaustive else None
        self._episodes = whole_passes(procedure.evaluation_episodes, self._starts)
        self._points, self._rough_before = run.task.points, run.task.even_points[0]
        self.every = 1
        self._evaluation_seconds = 0.0
        self._began = clock()

    def __call__(self, state: TrainingState) -> None:
        spent = getattr(state, self._run.task.unit)
        if spent >= self._points[0]:
            self._take(state, self._points.pop(0))
        if self._points:
            # An episode takes at least a step, so this never passes the next point.
            self.every = self._points[0] - spent

    def before(self, state: TrainingState, steps: float) -> None:
        """Evaluate now, if the count is about to jump past a point to `steps`."""
        if self._points and self._points[0] < steps:
            passed = [point for point in self._points if point < steps]
            self._points = self._points[len(passed) :]
            self._take(state, passed[-1])

    def _take(self, state: TrainingState, point: int) -> None:
        is_early = point < self._rough_before
        # An agent of the user's own may have no answer yet. A lasting fault shows at a later point.
        with suppress(*[Exception] * is_early):
            self.records.append(self._record(state, rough=is_early and not self._starts))

    def _record(self, state: TrainingState, rough: bool) -> Record:
        run, task = self._run, self._run.task
        agent: Any = state.agent
        paused = self._clock()
        is_foreign = isinstance(agent, Algorithm | Fixed)
        policy, env = agent.for_evaluation(self._env) if is_foreign else (agent, self._env)
        cap = task.procedure.evaluation_max_steps
        play = partial(evaluate, policy, env, seed=run.seed, max_steps=cap, starts=self._starts)
        evaluation = _roughly(play, self._episodes) if rough else play(episodes=self._episodes)
        record = {
            "env": task.label,
            "agent": run.agent,
            "seed": run.seed,
            "steps": state.steps,
            "episodes": state.episodes,
            "measure": task.measure.name,
            "score": task.measure.take(evaluation, state, self._env),
            "mean_return": evaluation.mean_return,
            "mean_length": evaluation.mean_length,
            "capped": evaluation.capped,
            "at_step_limit": float(np.mean(evaluation.lengths >= task.step_limit)),
            **{also_column(m.name): m.take(evaluation, state, self._env) for m in task.also},
            **{k: np.asarray(v).item() for k, v in state.agent.population_figures().items()},
            **field_figures(state),
            **({"method": method} if (method := method_of(state.agent)) else {}),
            "train_seconds": paused - self._began - self._evaluation_seconds,
        }
        self._evaluation_seconds += self._clock() - paused
        return record | {"evaluation_seconds": self._evaluation_seconds}


def method_of(agent: Any) -> str | None:
    """An agent of the user's own may have an attribute of this name that means something else."""
    method = getattr(agent, "method", None)
    return method if isinstance(method, str) else None


def also_column(measure: str) -> str:
    """The key under which a further measure is recorded."""
    return f"also_{measure}"


def random_score(task: PlannedTask) -> float | None:
    """The score of random legal actions, over as many episodes as fit `ROUGH_STEPS`."""
    with closing(built(task.make_evaluation_env, 0)) as env:
        policy, cap = random_policy_in(env, task.constrained), task.procedure.evaluation_max_steps
        result = _roughly(partial(evaluate, policy, env, seed=0, max_steps=cap), 1_000)
    return task.measure.of_evaluation(result)


def _roughly(play: Callable[..., Evaluation], most_episodes: int) -> Evaluation:
    result = play(episodes=min(most_episodes, _FEWEST_EPISODES))
    episodes = min(most_episodes, int(ROUGH_STEPS / result.mean_length))
    return play(episodes=episodes) if episodes > _FEWEST_EPISODES else result
