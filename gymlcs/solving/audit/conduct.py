"""What a list did in its recorded episodes: which rules decided, and what overruled them."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from gymlcs.lists.player import DECIDES, SKIPPED, Recording
from gymlcs.model.actions import Outputs
from gymlcs.model.constraints import constraints_of, limits_in
from gymlcs.model.language import Situation
from gymlcs.model.limits import Limits
from gymlcs.solving.list_trial import ListTrial

SAMPLE = 3_000
"""The decisions that are put to the model, which is slow, to find clips and overrulings."""


class Timeline(NamedTuple):
    """One episode. Each array goes by unit, by step, and then by attribute, output or rule."""

    inputs: np.ndarray
    actions: np.ndarray
    deciding: np.ndarray


class Conduct:
    """All shares are of the decisions. Each unit makes one at each step."""

    def __init__(self, trial: ListTrial) -> None:
        self._player, self._recordings = trial.player, trial.recordings
        self.policy, self.language = trial.policy, trial.policy.language
        self._constraints = constraints_of(self.language)
        self.inputs = np.concatenate([*map(self._player.inputs_in, self._recordings)])
        roles = np.concatenate([*map(self._player.roles_in, self._recordings)])
        self.shares, self.skips = ((roles == it).mean(axis=0) for it in (DECIDES, SKIPPED))

        legal = np.concatenate([it.legal for it in self._recordings])
        unmasked = (it._replace(legal=np.ones_like(it.legal)) for it in self._recordings)
        wishes = np.concatenate([*map(self._player.decisions, unmasked)])
        units = np.concatenate([*map(self._units_in, self._recordings)])
        steps = np.random.default_rng(0).permutation(len(roles))[:SAMPLE]
        counts = Counter[tuple[str, object]]()
        for step in steps:
            situation = self._situation(self.inputs[step])
            counts.update(self._overrulings(situation, wishes[step], legal[step]))
            counts.update(self._clips(situation, roles[step], units[step]))
        self._shares = {event: count / len(steps) for event, count in counts.items()}

    def share(self, event: str, of: object = None) -> float:
        """`applies` or `overrules`, of a constraint; `masked`; or `low` or `high`, of an output."""
        return self._shares.get((event, of), 0.0)

    def _situation(self, inputs: np.ndarray) -> Situation:
        return Situation(self.language, self.language.named(inputs.tolist()))

    @property
    def _unit_count(self) -> int:
        return self.language.units.count if self.language.units else 1

    def _units_in(self, recording: Recording) -> np.ndarray:
        return np.arange(self._unit_count).repeat(len(recording.inputs) // self._unit_count)

    def _overrulings(
        self, situation: Situation, wish: np.ndarray, legal: np.ndarray
    ) -> list[tuple[str, object]]:
        """`wish` is what the rules would do if all were allowed."""
        actions, index, values = self.language.actions, int(wish[0]), wish[1:]
        applying = [it for it in self._constraints if it.applies(situation)]
        broken = [it for it in applying if not it.allows(situation, index, values)]
        is_masked = not (
            broken or Limits.of(actions)._replace(legal=legal).allow(actions, index, values)
        )
        events: list[tuple[str, object]] = [("applies", it) for it in applying]
        return events + [("overrules", it) for it in broken] + [("masked", None)] * is_masked

    def _clips(
        self, situation: Situation, roles: np.ndarray, unit: int
    ) -> list[tuple[str, object]]:
        """A constant is not clipped: it prints as it acts."""
        actions, events = self.language.actions, list[tuple[str, object]]()
        bounds = self._limits(situation, unit, constrained=False)
        for action in (clause.action for clause in compress(self.policy.clauses, roles == DECIDES)):
            for name, formula in action.formulas if isinstance(action, Outputs) else ():
                at, value = actions.outputs.index(name), formula.value(situation)
                value = np.round(value) if actions.whole[at] else value
                if formula.terms and not bounds.lowest[at] <= value <= bounds.highest[at]:
                    events.append(("low" if value < bounds.lowest[at] else "high", name))
        return events

    def _limits(self, situation: Situation, unit: int, *, constrained: bool) -> Limits:
        return limits_in(situation, self._constraints if constrained else (), unit=unit)

    def trace(self, episode: int) -> Timeline:
        recording = self._recordings[episode]
        inputs, taken = self._player.inputs_in(recording), self._player.decisions(recording)
        actions = taken[:, 1:] if self.language.actions.outputs else taken[:, :1]
        if self.language.actions.outputs and (self._constraints or self.language.units):
            for step, unit in enumerate(self._units_in(recording)):
                limits = self._limits(self._situation(inputs[step]), unit, constrained=True)
                actions[step] = actions[step].clip(limits.lowest, limits.highest)
        arrays = inputs, actions, self._player.roles_in(recording) == DECIDES
        return Timeline(*(it.reshape(self._unit_count, -1, it.shape[1]) for it in arrays))
