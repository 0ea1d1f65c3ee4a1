"""The training loop for Gymnasium's vector environments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode

from gymlcs.training.normalise import NormalisedVector
from gymlcs.training.schedule import Schedule

if TYPE_CHECKING:
    from gymlcs.engine.agent import Agent


def run_vector(
    agent: Agent,
    envs: NormalisedVector,
    steps: int,
    episodes: int,
    seed: int | None,
    schedule: Schedule,
) -> int:
    """Step all members until a limit or a callback ends the run; return the steps taken."""
    mode = envs.autoreset_mode
    view = agent.vectorized(envs.num_envs, autoreset_mode=mode)
    state = schedule.state
    totals = np.zeros(envs.num_envs)
    lengths = np.zeros(envs.num_envs, dtype=np.int64)
    # In NEXT_STEP mode a member spends the call after its episode's end on the reset.
    moving = np.ones(envs.num_envs, dtype=bool)
    done = 0
    observations, infos = envs.reset(seed=seed)
    while done < steps and state.episodes < episodes:
        outcome = envs.step(view.act(observations, infos))
        view.observe(*outcome)
        observations, rewards, terminated, truncated, infos = outcome
        totals += np.where(moving, rewards, 0)
        lengths += moving
        state.steps = done = done + int(moving.sum())

        ended = np.logical_or(terminated, truncated)
        state.returns.extend(totals[ended].tolist())
        state.lengths.extend(lengths[ended].tolist())
        totals[ended] = lengths[ended] = 0
        if mode is AutoresetMode.NEXT_STEP:
            moving = ~ended
        elif mode is AutoresetMode.DISABLED and ended.any():
            observations, fresh = envs.reset(options={"reset_mask": ended})
            infos = _merged(infos, fresh, ended)
        if done >= schedule.due and schedule.call(done):
            break
    return done


def _merged(old: dict[str, Any], fresh: dict[str, Any], reset: np.ndarray) -> dict[str, Any]:
    """A partial reset reports on the reset members only; the others keep their step's info."""
    merged = {**old, **fresh}
    for key, kept in old.items():
        if isinstance(kept, dict):
            merged[key] = _merged(kept, fresh.get(key, {}), reset)
        else:
            merged[key] = fresh[key].copy() if key in fresh else np.zeros_like(kept)
            merged[key][~reset] = kept[~reset]
    return merged
