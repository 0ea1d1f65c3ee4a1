"""Ready-made callbacks for `train`."""

from __future__ import annotations

import copy
import warnings
from os import W_OK, PathLike, access, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import Env

from gymlcs import atomic
from gymlcs.training.checks import count
from gymlcs.training.evaluation import Evaluation, evaluate
from gymlcs.training.normalise import normalised
from gymlcs.training.state import TrainingState

if TYPE_CHECKING:
    from gymlcs.engine.agent import Agent


class PeriodicEvaluation:
    """Evaluates on an environment of its own every `every` steps, and keeps the best agent.

    `evaluations` maps steps to results. `best_agent` is a copy of the agent that earned `best`:
    the highest mean return, and among equals the shortest episodes. Training stops once a mean
    return reaches `stop_at`.
    """

    def __init__(
        self,
        env: Env,
        *,
        every: int = 10_000,
        episodes: int = 20,
        seed: int | None = 0,
        stop_at: float | None = None,
    ) -> None:
        normalised(env)  # what is no environment is refused now, not after `every` steps
        self.every = count("every", every)
        self.evaluations: dict[int, Evaluation] = {}
        self.best: Evaluation | None = None
        self.best_agent: Agent | None = None
        self._env, self._episodes = env, count("episodes", episodes)
        self._seed, self._stop_at = seed, stop_at

    def __call__(self, state: TrainingState) -> bool:
        """Evaluate now; return whether the threshold is reached."""
        if self._env.unwrapped is state.env.unwrapped:
            raise ValueError(
                "PeriodicEvaluation would cut the training episode short: "
                "give it an environment of its own"
            )
        result = evaluate(state.agent, self._env, episodes=self._episodes, seed=self._seed)
        self.evaluations[state.steps] = result
        if self.best is None or _merit(result) > _merit(self.best):
            self.best, self.best_agent = result, copy.deepcopy(state.agent)
            self.best_agent.reset()
        return self._stop_at is not None and result.mean_return >= self._stop_at


def _merit(result: Evaluation) -> tuple[float, float]:
    return result.mean_return, -result.mean_length


def save_whole(agent: Any, path: str | PathLike[str]) -> None:
    """For training to go on from, so with the examples of an agent that gathers them."""
    agent.save(path, **({"examples": True} if hasattr(agent, "without_examples") else {}))


class Checkpoint:
    """Saves the agent to `path` every `every` steps and when training ends. Makes its folder.

    It also saves when an error or Ctrl-C ends the training. A file that was there before the
    first save is kept as NAME.bak, or NAME.bak2 and so on, unless `back_up` is false.
    """

    def __init__(
        self, path: str | PathLike[str], *, every: int = 50_000, back_up: bool = True
    ) -> None:
        self.every = count("every", every)
        self._path, self._owes_copy = path, back_up
        self._unsaved: Agent | None = None
        Path(path).parent.mkdir(parents=True, exist_ok=True)

    def __call__(self, state: TrainingState) -> None:
        """Save now. A file that another program holds open, as Windows allows, can wait."""
        self._unsaved = None
        try:
            self._keep_earlier()
            save_whole(state.agent, self._path)
        except PermissionError as error:
            if not (Path(self._path).exists() and access(Path(self._path).parent, W_OK)):
                raise  # waiting will not mend this
            self._unsaved = state.agent
            warnings.warn(f"a checkpoint is skipped, and training goes on: {error}", stacklevel=2)

    def _keep_earlier(self) -> None:
        """A script that is run again must not destroy the agent that it trained before."""
        if self._owes_copy:
            atomic.back_up(Path(self._path))
            self._owes_copy = False

    def _rescue(self, state: TrainingState) -> None:
        self._keep_earlier()
        self._unsaved = None
        save_whole(state.agent, self._path)

    def close(self) -> None:
        """Make up for a skipped save, or fail. `train` calls this."""
        agent, self._unsaved = self._unsaved, None
        if agent is not None:
            self._keep_earlier()
            save_whole(agent, self._path)


class TensorBoard:
    """Logs episode means and population figures to `folder` (extra `tensorboard`)."""

    def __init__(self, folder: str | PathLike[str], *, every: int = 1_000) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                "TensorBoard logging needs tensorboardX: install gymlcs[tensorboard]"
            ) from error
        self.every = count("every", every)
        self._open = lambda: SummaryWriter(fspath(folder), flush_secs=5)
        self._writer: Any = None
        self._episodes_logged = 0

    def __call__(self, state: TrainingState) -> None:
        """Log the episodes since the last call, and the population as it is now."""
        self._writer = self._writer or self._open()
        scalars = {f"population/{k}": v for k, v in state.agent.population_figures().items()}
        if state.episodes > self._episodes_logged:
            scalars["episode/return"] = float(np.mean(state.returns[self._episodes_logged :]))
            scalars["episode/length"] = float(np.mean(state.lengths[self._episodes_logged :]))
            self._episodes_logged = state.episodes
        for tag, value in scalars.items():
            self._writer.add_scalar(tag, value, state.steps)

    def close(self) -> None:
        """Write out what is buffered. `train` calls this."""
        if self._writer is not None:
            self._writer.close()
        self._writer, self._episodes_logged = None, 0
