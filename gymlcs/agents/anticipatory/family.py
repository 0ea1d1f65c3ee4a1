"""What users can ask of any agent that learns a model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Env

from gymlcs.agents.anticipatory.learner import ENDS, GAIN, LOSS
from gymlcs.agents.anticipatory.planning import Situation, shortest_path, successors
from gymlcs.encoding.layout import Percept
from gymlcs.engine import cycle
from gymlcs.engine.agent import Info
from gymlcs.engine.interface import refusal
from gymlcs.model.condition import Condition, Range, parse
from gymlcs.population.agent import RuleAgent
from gymlcs.population.conditions import Conditions


class AnticipatoryAgent(RuleAgent):
    """The Python half of an `AnticipatoryLearner`."""

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        super()._set_records(records)
        self._learner.bins.fixed = self._learner.population.size > 0

    def anticipate(self, observation: Any, action: Any) -> Any:
        """The next observation that the reliable rules expect, or None if there is no such rule.

        Of several outcomes it is the likeliest. A Box value that changes bin is the bin's middle.
        """
        row, situation = self._situate(observation)
        outcome = self._outcome(situation, action)
        if outcome is None:
            return None
        bins = self._learner.bins
        for at in np.flatnonzero(np.not_equal(outcome, situation)).tolist():
            row[at] = bins.typical(at, bins.layout.low[at] + outcome[at])
        return self._observations.observation(row)

    def plan(self, observation: Any, goal: Any = None, *, info: Info = None) -> list[Any] | None:
        """The fewest actions that `anticipate` says lead to the observation `goal`, or None.

        With no goal they lead to the end of the episode: a rewarded one, if the model has any.
        No step is planned where a constraint might forbid it, and the first keeps to the action
        mask of `info` or the observation. A search that is too large raises `RuntimeError`.
        """
        target = None if goal is None else self._situate(goal)[1]
        row, start = self._situate(observation)
        path = shortest_path(self._learner, row, start, target, self._masked(observation, info))
        return None if path is None else [self._actions.action(index) for index in path]

    def knowledge(self, env: Env[Any, Any]) -> float:
        """The share of `env.unwrapped.transitions()` that `anticipate` gets right.

        That method lists (observation, action, next observation), as the mazes' does.
        """
        listing = getattr(env.unwrapped, "transitions", None)
        transitions = list(listing()) if callable(listing) else []
        if not transitions:
            raise ValueError(f"knowledge needs an environment that lists transitions(): {env}")
        right = sum(
            self._outcome(self._situate(before)[1], action) == self._situate(after)[1]
            for before, action, after in transitions
        )
        return right / len(transitions)

    def _situate(self, observation: Any) -> tuple[Any, Situation]:
        """An observation's checked row, and its binned codes."""
        learner, row = self._learner, self._observations.numbers(observation)
        if learner.layout.first_fault(row) >= 0:
            self.predictor.episode.offered[:] = row
            raise refusal(cycle.BAD_OBSERVATION, self.predictor.episode)
        binned = Percept(learner.bins.layout)  # not the learner's own, which threads would share
        learner.bins.load(row, binned)
        return row, tuple(binned.codes.tolist())

    def _masked(self, observation: Any, info: Info) -> set[int]:
        """The actions that a mask rules out, read as `predict` reads them."""
        interface, episode = self.predictor.interface, self.predictor.episode
        if not interface.offer_masks(self.language.mask_in(observation), info):
            return set()
        if not episode.offered_mask.any():
            raise refusal(cycle.EMPTY_MASK, episode)
        return set(np.flatnonzero(~episode.offered_mask).tolist())

    def _outcome(self, situation: Situation, action: Any) -> Situation | None:
        outcomes = {index: outcome for index, outcome, _ in successors(self._learner, situation)}
        return outcomes.get(self._actions.index(action))

    def _in_real_units(self, conditions: Conditions, slot: int) -> Condition:
        learner = self._learner
        return Condition(learner.layout.attributes, learner.bins.real(conditions.ranges(slot)))

    def _in_bins(self, given: Any) -> dict[int, Range]:
        return self._learner.bins.binned(parse(self._learner.layout.attributes, given))


def read_signals(signals: int) -> dict[str, Any]:
    sign = bool(signals & GAIN) - bool(signals & LOSS)
    return {"terminated": bool(signals & ENDS), "reward_sign": sign}


def signals_in(effect: dict[str, Any]) -> int:
    """The inverse of `read_signals`."""
    sign, terminated = effect.get("reward_sign", 0), effect.get("terminated", False)
    if sign not in (-1, 0, 1) or terminated not in (True, False):
        raise ValueError("reward_sign must be -1, 0 or 1, and terminated true or false")
    return {0: 0, 1: GAIN, -1: LOSS}[sign] + ENDS * bool(terminated)
