"""The figures by which a run can be scored."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Env

from gymlcs.model.language import Language
from gymlcs.training import Evaluation, TrainingState
from gymlcs.training.constrained import constrain_other_members, random_policy_in
from gymlcs.training.normalise import normalised
from gymlcs.training.trials import WINDOW

AGENT_PREFIX = "agent."
RECENT_EPISODES = 1_000


@dataclass(frozen=True)
class Measure:
    """A figure's name in recipes, its heading in tables, and which way is better."""

    name: str
    heading: str
    lower_is_better: bool = False

    @property
    def sign(self) -> int:
        """Multiply by this, and higher is better."""
        return -1 if self.lower_is_better else 1

    def of_evaluation(self, evaluation: Evaluation) -> float | None:
        """The figure, if an evaluation alone gives it."""
        read = _OF_EVALUATION.get(self.name)
        return None if read is None else float(read(evaluation))

    def take(self, evaluation: Evaluation, state: TrainingState, env: Env) -> float | None:
        """The figure for a run as it stands, or None where there is none."""
        if self.name.startswith(AGENT_PREFIX):
            method = getattr(state.agent, self.name.removeprefix(AGENT_PREFIX), None)
            return None if method is None else float(method(env))
        if self.name in OF_THE_FIELD:
            return field_figures(state).get(self.name)
        if self.name in _OF_TRAINING:
            recent = getattr(state, _OF_TRAINING[self.name])[-RECENT_EPISODES:]
            return float(np.mean(recent)) if recent else None
        return self.of_evaluation(evaluation)


_OF_EVALUATION: dict[str, Callable[[Evaluation], Any]] = {
    "return": lambda evaluation: evaluation.mean_return,
    "steps": lambda evaluation: evaluation.mean_length,
    "success": lambda evaluation: evaluation.successes.mean(),
}
_OF_TRAINING = {"training_return": "returns", "training_steps": "lengths"}
OF_THE_FIELD = {
    measure.name: measure
    for measure in (
        Measure("exploit_return", "return in exploit trials"),
        Measure("exploit_steps", "steps in exploit trials", lower_is_better=True),
        Measure("system_error", "system error", lower_is_better=True),
        Measure("optimal_share", "share of the optimal population"),
    )
}
"""What the papers plot. Every run records those that it has."""
_MEASURES = {
    measure.name: measure
    for measure in (
        Measure("return", "return"),
        Measure("steps", "steps per episode", lower_is_better=True),
        Measure("success", "success rate"),
        Measure("training_return", "return while learning"),
        Measure("training_steps", "steps while learning", lower_is_better=True),
        *OF_THE_FIELD.values(),
    )
}


def field_figures(state: TrainingState) -> dict[str, float]:
    """Those of `OF_THE_FIELD` that the run has now. An agent may give up its exploit trials, as
    when it changes its method, and their last means then say nothing about it."""
    trials = state._trials
    ends = trials.latest(WINDOW)["steps"][-WINDOW:]
    episodes = np.searchsorted(np.cumsum(state.lengths), ends, side="right")
    # Trials come every so many episodes. Twice the usual wait is too long to be chance.
    waits = np.diff(episodes) if len(ends) > 1 else episodes
    has_stopped = len(ends) and state.episodes - episodes[-1] > 2 * waits.max()
    return trials.population_figures() if has_stopped else trials.figures()


def find_measure(name: str) -> Measure:
    """Return a built-in measure, or for `agent.NAME` the one that `agent.NAME(env)` gives."""
    if name.startswith(AGENT_PREFIX):
        return Measure(name, name.removeprefix(AGENT_PREFIX))
    if name not in _MEASURES:
        raise ValueError(
            f"unknown measure {name!r}: choose {', '.join(_MEASURES)} or {AGENT_PREFIX}METHOD"
        )
    return _MEASURES[name]


def natural_measure(env: Env, constrained: Language | None = None) -> Measure:
    """Path length where the shortest is known, accuracy where answers are marked, else return.

    It takes one step, which keeps to the constraints of the language.
    """
    with suppress(Exception):  # a fault in the environment is for its runs to report
        world = normalised(env)
        observation, info = world.reset(seed=0)
        constrain_other_members(world, policy := random_policy_in(env, constrained))
        action, _ = policy.predict(observation, None, info=info)
        if "correct_action" in world.step(action)[4]:
            return _MEASURES["success"]
    return _MEASURES["steps" if known_optimum(_MEASURES["steps"], env) else "return"]


def known_optimum(measure: Measure, env: Env) -> float | None:
    """The best possible score, where the environment states it."""
    best_return, shortest, with_memory = (
        getattr(env.unwrapped, name, None)
        for name in ("optimal_return", "optimal_steps", "optimal_with_memory")
    )
    return {
        "return": best_return,
        "steps": with_memory or shortest,
        "success": None if best_return is None else 1.0,
        "optimal_share": 1.0,
    }.get(measure.name.removeprefix("training_").removeprefix("exploit_"))
