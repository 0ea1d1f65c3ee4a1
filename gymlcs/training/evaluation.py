"""Greedy, read-only evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from gymnasium import Env

from gymlcs.engine.cycle import MAX_REWARD
from gymlcs.engine.interface import bad_reward
from gymlcs.training.checks import check_agent, count
from gymlcs.training.constrained import constrain_other_members
from gymlcs.training.fit import check_fit
from gymlcs.training.global_random import global_seed
from gymlcs.training.normalise import (
    PLAIN_REWARDS,
    Normalised,
    name_old_interface,
    normalised,
    one_action,
    plain_reward,
)
from gymlcs.training.policies import as_policy


class Policy(Protocol):
    """All that evaluation asks of an agent."""

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        """Return an action and the memory to pass to the next call."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One entry per episode in each array; `capped` counts the episodes cut at `max_steps`."""

    returns: np.ndarray
    lengths: np.ndarray
    successes: np.ndarray
    capped: int

    @property
    def mean_return(self) -> float:
        """The mean undiscounted return."""
        return float(self.returns.mean())

    @property
    def mean_length(self) -> float:
        """The mean number of steps in an episode."""
        return float(self.lengths.mean())

    def __repr__(self) -> str:
        deviation = (self.returns - self.returns[0]).std()  # exactly 0 for equal returns
        text = (
            f"mean return {self.mean_return:.6g} (standard deviation {deviation:.4g}), "
            f"mean length {self.mean_length:.6g}, over {len(self.returns):,} episodes"
        )
        if self.capped:
            text += f"; {self.capped:,} capped at {self.lengths.max():,} steps"
        return text


def evaluate(
    agent: Any,
    env: Env,
    *,
    episodes: int,
    seed: int | None = None,
    max_steps: int = 10_000,
    starts: Sequence[dict[str, Any]] | None = None,
) -> Evaluation:
    """Run the greedy policy for `episodes` episodes, through `predict` alone.

    `agent` may also be a Stable-Baselines3 model, a function from an observation to an action, or
    an object or module with `predict` or `act`, whose `reset()` is called before each episode.
    Each episode gets its own seed, derived from `seed`, so that all agents meet the same episodes
    however they act. `starts` are options for `env.reset`, used in turn.
    """
    check_agent("evaluate", agent)
    world = normalised(env)
    policy = as_policy(agent, world)
    check_fit(policy, world)
    episodes, max_steps = count("episodes", episodes), count("max_steps", max_steps)
    return played(policy, world, episodes, seed, max_steps, starts)


def played(
    policy: Policy,
    world: Normalised,
    episodes: int,
    seed: int | None,
    max_steps: int,
    starts: Sequence[dict[str, Any]] | None = None,
    enough_steps: float = math.inf,
) -> Evaluation:
    """`evaluate` without its checks. No episode begins once `enough_steps` are taken."""
    seeds = None if seed is None else np.random.SeedSequence(seed).generate_state(episodes)
    outcomes = []
    constrain_other_members(world, policy)
    with global_seed(seed, "evaluation"):
        for episode in range(episodes):
            start = world.reset(
                seed=None if seeds is None else int(seeds[episode]),
                options=dict(starts[episode % len(starts)]) if starts else None,
            )
            outcomes.append(_play(policy, world.quickest, start, max_steps))
            if (enough_steps := enough_steps - outcomes[-1][1]) <= 0:
                break
    returns, lengths, successes, capped = zip(*outcomes, strict=True)
    return Evaluation(
        np.array(returns), np.array(lengths, np.int64), np.array(successes), sum(capped)
    )


def _play(agent: Policy, env: Env, start: Any, max_steps: int) -> tuple[float, int, bool, bool]:
    """One episode's return and length, whether it succeeded, and whether it was capped."""
    observation, info = start
    memory, total, length, terminated, truncated = None, 0.0, 0, False, False
    reward: Any
    while not (terminated or truncated) and length < max_steps:
        action, memory = agent.predict(observation, memory, info=info)
        if type(action) is np.ndarray and action.shape[:1] == (1,):
            action = one_action(action, env.action_space)
        try:
            observation, reward, terminated, truncated, info = env.step(action)
        except ValueError as error:
            name_old_interface(error)
            raise
        if type(reward) not in PLAIN_REWARDS:
            reward = plain_reward(reward)
        if not abs(reward) <= MAX_REWARD:
            raise bad_reward(reward)
        total += reward
        length += 1
    succeeded = _stated_success(action, info or {})
    if succeeded is None:
        succeeded = _is_goal(reward, total, length) if terminated else _is_enough(total, env)
    return total, length, succeeded, not (terminated or truncated)


def _stated_success(action: Any, info: dict[str, Any]) -> bool | None:
    """The environment's own word on an episode's last step, if it gives one."""
    if "is_success" in info:
        return bool(info["is_success"])
    if "correct_action" in info:
        return bool(np.all(action == info["correct_action"]))
    return None


def _is_goal(last_reward: float, total: float, length: int) -> bool:
    """A goal pays far more than the steps before it. A fall pays as they did, or less."""
    usual = (total - last_reward) / max(length - 1, 1)
    return bool(last_reward > max(0.0, 2 * usual))


def _is_enough(total: float, env: Env) -> bool:
    """Where the task is to last, as in CartPole, its registered threshold says how long."""
    threshold = getattr(env.unwrapped.spec, "reward_threshold", None)
    return threshold is not None and bool(total >= threshold > 0)
