"""A stretch of random play, from which the make-up of a task can be read."""

from typing import Any, NamedTuple

import numpy as np

from gymlcs.model.constraints import limits_at
from gymlcs.model.language import Language
from gymlcs.training.judge import Judge

_STEPS, _FEWEST_STEPS, _SHARE = 2_000, 100, 0.02


class Walk(NamedTuple):
    """A row of each for each step."""

    rows: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    ages: np.ndarray
    """The steps since the episode began."""

    @property
    def followed(self) -> np.ndarray:
        """The steps whose next observation is the next row."""
        return np.flatnonzero(self.ages[1:] > 0)


class _Wanderer:
    """It keeps its action on half of the steps, or a body with momentum would hardly move."""

    def __init__(self, judge: Judge, language: Language) -> None:
        self.policy, self.language = judge.random_policy, language
        self.random = np.random.default_rng(judge.random.seeds[0])

    def predict(self, observation: Any, last: Any, *, info: Any) -> tuple[Any, Any]:
        if last is not None and self.random.random() < 0.5:
            legal = limits_at(self.language, observation, info).legal
            if legal[self.language.actions.index(last)]:
                return last, last
        action, _ = self.policy.predict(observation, None, info=info)
        return action, action


def walk(judge: Judge, language: Language, *, is_vital: bool = False) -> Walk | None:
    """For discrete actions. None if the budget is too small for one that is not vital."""
    simulator, wanderer, steps = judge.simulator, _Wanderer(judge, language), list[Any]()

    def watch(observation: Any, _: Any, action: Any) -> None:
        row, index = language.observations.numbers(observation), language.actions.index(action)
        own.append((row, index, simulator.playing.earned))

    wanted = max(min(_STEPS, int(_SHARE * simulator.budget)), _FEWEST_STEPS * is_vital)
    with simulator.phase():
        for seed in judge.random.seeds if wanted >= _FEWEST_STEPS else ():
            own: list[Any] = []
            outcome = simulator.play(wanderer, seed, watch, most=wanted - len(steps))
            rows, actions, so_far = zip(*own, strict=True)
            rewards = np.diff([*so_far, outcome.earned])
            steps += zip(rows, actions, rewards, range(len(own)), strict=True)
            if len(steps) == wanted:
                return Walk(*map(np.array, zip(*steps, strict=True)))
    return None


def residuals(values: np.ndarray, *labels: np.ndarray) -> np.ndarray:
    """Less the mean of the steps that have the same labels."""
    groups = np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def explained(values: np.ndarray, *labels: np.ndarray) -> float:
    """The share of the variance that these labels explain, less thrice what chance would.

    Where a few steps hold all the variance, as with a rare reward, only those few are evidence.
    """
    if len(values) < 2 or values.var() < 1e-12 * max(np.square(values).mean(), 1e-300):
        return 0.0
    groups = len(np.unique(np.column_stack(labels), axis=0))
    evidence = 1 / np.square(np.square(values - values.mean()) / values.var() / len(values)).sum()
    return float(1 - residuals(values, *labels).var() / values.var() - 3 * groups / evidence)
