"""The training loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Env
from gymnasium.vector import VectorEnv

from gymlcs.training.checks import check_agent, count
from gymlcs.training.constrained import constrain_other_members
from gymlcs.training.fit import check_fit
from gymlcs.training.interruption import PatientInterrupt, has_left_whole
from gymlcs.training.normalise import (
    PLAIN_REWARDS,
    Normalised,
    name_old_interface,
    normalised,
    plain_reward,
)
from gymlcs.training.progress import progress_bar
from gymlcs.training.schedule import Callback, Schedule
from gymlcs.training.state import History, TrainingState
from gymlcs.training.units import note_real_units
from gymlcs.training.vector import run_vector

if TYPE_CHECKING:
    from gymlcs.engine.agent import Agent

UNLIMITED = 2**62


def train(
    agent: Agent,
    env: Env | VectorEnv,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    callbacks: Iterable[Callback] = (),
    progress: bool | None = None,
) -> History:
    """Train `agent` on `env` for `steps` or `episodes`; given both, until the first runs out.

    `seed` seeds the environment. Each callback takes the `TrainingState` and returns True to stop.
    `progress` draws a bar, by default only on a terminal. On a vector environment, steps and
    episodes are summed over the members. An episode that is running at entry or exit is abandoned.
    """
    if steps is None and episodes is None:
        raise ValueError("train needs a budget: give steps= or episodes=")
    check_agent("train", agent)
    world = normalised(env, vector=True)
    check_fit(agent, world)
    note_real_units(agent, world)
    constrain_other_members(world, agent)
    if not isinstance(callbacks, Iterable):
        raise TypeError(f"callbacks must be a list, not {callbacks!r}")
    step_limit = UNLIMITED if steps is None else count("steps", steps, least=0)
    episode_limit = UNLIMITED if episodes is None else count("episodes", episodes, least=0)
    unit, total = ("episodes", episode_limit) if steps is None else ("steps", step_limit)

    state = TrainingState(agent, env)
    census = _Census()
    with progress_bar(unit, total, progress) as show, PatientInterrupt(agent) as interrupt:
        own: list[Callback] = [interrupt, census, state._trials, _Progress(show, unit)]
        with closing(Schedule(state, [*own, *callbacks])) as schedule:
            run: Any = _run if isinstance(world, Normalised) else run_vector
            agent.reset()
            try:
                done = run(agent, world, step_limit, episode_limit, seed, schedule)
                agent.reset()
                schedule.finish(done)
            except BaseException as error:
                agent.reset()
                if state.steps and has_left_whole(error, agent):
                    schedule.rescue(error)
                if isinstance(error, ValueError):
                    name_old_interface(error)
                raise
    returns, lengths = np.array(state.returns), np.array(state.lengths)
    return History(done, returns, lengths, census.samples, state._trials.latest())


def _run(
    agent: Agent, env: Normalised, steps: int, episodes: int, seed: int | None, schedule: Schedule
) -> int:
    """Step one environment until a limit or a callback ends the run; return the steps taken."""
    act, observe, step, reset = agent.act, agent.observe, env.quickest.step, env.quickest.reset
    add_return, add_length = schedule.state.returns.append, schedule.state.lengths.append
    if not (steps and episodes):
        return 0
    observation, info = env.reset(seed=seed)
    start, total, due = 0, 0.0, schedule.due
    done = 1
    try:
        for done in range(1, steps + 1):
            observation, reward, terminated, truncated, info = step(act(observation, info))
            if type(reward) not in PLAIN_REWARDS:
                reward = plain_reward(reward)
            observe(observation, reward, terminated, truncated, info)
            total += reward  # type: ignore[operator]
            if terminated or truncated:
                add_return(total)
                add_length(done - start)
                episodes -= 1
                if not episodes or done == steps:
                    break
                start, total = done, 0.0
                observation, info = reset()
            if done >= due:
                if schedule.call(done):
                    break
                due = schedule.due
    except BaseException:
        schedule.state.steps = max(schedule.state.steps, done - 1)
        raise
    return done


class _Census:
    """Samples the population ever more rarely, so that ten million steps leave 400 samples."""

    def __init__(self) -> None:
        self.every = 250
        self.samples: list[dict[str, float]] = []

    def __call__(self, state: TrainingState) -> None:
        figures = {**state.agent.population_figures(), **state._trials.population_figures()}
        self.samples.append({"steps": state.steps, **figures})
        self.every = max(self.every, state.steps // 50)


class _Progress:
    every = 250

    def __init__(self, show: Callable[[int], None], unit: str) -> None:
        self._show, self._unit = show, unit

    def __call__(self, state: TrainingState) -> None:
        self._show(getattr(state, self._unit))
