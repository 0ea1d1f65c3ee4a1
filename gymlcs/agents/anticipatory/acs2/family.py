"""What the agents on ACS2's parts share: their rules as users read and write them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from gymlcs.agents.anticipatory.acs2.model import ModelLearner
from gymlcs.agents.anticipatory.bins import as_conditions
from gymlcs.agents.anticipatory.family import AnticipatoryAgent, read_signals, signals_in
from gymlcs.engine.given_rules import Record, checked_number
from gymlcs.model.condition import Condition, parse
from gymlcs.model.phrases import exact
from gymlcs.model.policy import Policy
from gymlcs.model.tests import Interval
from gymlcs.model.thresholds import Attributes, as_printed
from gymlcs.population.population import DRAFT

# A rule's effect as users read and write it: a list of outcomes, each a plain dict.


Outcome = dict[str, Any]
_NOTHING: Outcome = {"changes": {}, "terminated": False, "reward_sign": 0, "probability": 1.0}


def read_effect(learner: ModelLearner, slot: int) -> list[Outcome]:
    count = max(learner.population.consequent[slot, 0], 1)
    chances = learner.population.extra[slot].tolist()
    rows = learner.effects.outcomes(slot)[:count]
    return [_outcome(learner, row, chance) for row, chance in zip(rows, chances, strict=False)]


def _outcome(learner: ModelLearner, row: np.ndarray, chance: float) -> Outcome:
    changes, signals = as_conditions(learner.bins.layout, *row[:-1].reshape(2, 1, -1)), int(row[-1])
    return {
        "changes": dict(Condition(learner.layout.attributes, learner.bins.real(changes.ranges(0)))),
        **read_signals(signals),
        "probability": chance,
    }


def write_effect(learner: ModelLearner, effect: Any, enhanced: Any) -> None:
    """The inverse of `read_effect`, into `DRAFT`. One outcome need not come in a list."""
    outcomes = [effect] if isinstance(effect, Mapping) else effect
    if not isinstance(outcomes, list | tuple) or not all(isinstance(o, Mapping) for o in outcomes):
        raise ValueError(f"an effect is a list of outcomes such as {_NOTHING}, not {effect!r}")
    if enhanced not in (True, False):
        raise ValueError(f"enhanced must be true or false, not {enhanced!r}")
    enhanced = enhanced or len(outcomes) > 1
    if enhanced and learner.effects.capacity == 1:
        raise ValueError("a probability-enhanced rule needs enhanced_effects=True")
    if not 1 <= len(outcomes) <= learner.effects.capacity:
        raise ValueError(f"an effect has 1 to {learner.effects.capacity} outcomes")
    learner.population.consequent[DRAFT, 0] = len(outcomes) if enhanced else 0
    for number, given in enumerate(outcomes):
        outcome = _NOTHING | dict(given)
        learner.effects.outcomes(DRAFT)[number] = _row(learner, outcome)
        chance = checked_number("probability", outcome["probability"], 0, 1)
        learner.population.extra[DRAFT, number] = chance


def _row(learner: ModelLearner, outcome: Outcome) -> np.ndarray:
    if unknown := outcome.keys() - _NOTHING.keys():
        raise ValueError(f"unknown key {unknown.pop()!r} in an outcome")
    signals, changes = signals_in(outcome), learner.effects.changes
    changes.set_ranges(0, learner.bins.binned(parse(learner.layout.attributes, outcome["changes"])))
    return np.r_[changes.care[0], changes.bits[0], signals]


def effect_in_words(effect: list[Outcome], enhanced: bool, attributes: Attributes) -> str:
    """Such as `north becomes rock AND a reward AND the end`; several outcomes are joined by OR."""
    likeliest_first = sorted(effect, key=lambda outcome: -outcome["probability"])
    return " OR ".join(
        f"[{outcome['probability']:.0%}] " * enhanced + _outcome_in_words(outcome, attributes)
        for outcome in likeliest_first
    )


def _outcome_in_words(outcome: Outcome, attributes: Attributes) -> str:
    parts = [_change_in_words(name, it, attributes) for name, it in outcome["changes"].items()]
    parts += [[], ["a reward"], ["a penalty"]][outcome["reward_sign"]]
    parts += ["the end"] * outcome["terminated"]
    return " AND ".join(parts) or "no change"


def _change_in_words(name: str, value: Any, attributes: Attributes) -> str:
    """A bin has the numbers that a condition on it shows."""
    if not isinstance(value, list):
        return f"{name} becomes {value}"
    first, last = (
        -math.inf if value[0] is None else value[0],
        math.inf if value[1] is None else value[1],
    )
    span: Any = as_printed(Interval(name, low=first, high=last), attributes)
    low, high = (
        "over " * span.strict_low + exact(span.low),
        "under " * span.strict_high + exact(span.high),
    )
    if span.low == -math.inf:
        return f"{name} becomes {'at most ' * (not span.strict_high)}{high}"
    if span.high == math.inf:
        return f"{name} becomes {'at least ' * (not span.strict_low)}{low}"
    return f"{name} becomes {low}" + f" to {high}" * (low != high)


class ModelAgent(AnticipatoryAgent):
    """The Python half of a `ModelLearner`."""

    _estimates: ClassVar[dict[str, str]] = {
        name: name for name in ("quality", "prediction", "experience")
    }
    _remarks: ClassVar[dict[str, str]] = {"quality": "quality", "payoff": "prediction"}

    def _record(self, slot: int) -> Record:
        learner, population = self._learner, self._learner.population
        return super()._record(slot) | {
            "condition": self._in_real_units(population.conditions, slot),
            "effect": read_effect(learner, slot),
            "enhanced": bool(population.consequent[slot, 0]),
            "immediate_reward": population.rules["immediate_reward"][slot].item(),
        }

    def _then(self, record: Record) -> str:
        expectation = effect_in_words(record["effect"], record["enhanced"], self.language.by_name)
        return f"{super()._then(record)} EXPECT {expectation}"

    def _policy(self) -> Policy:
        return replace(super()._policy(), mixing="heaviest")

    def _draft(self, unread: Record) -> None:
        learner, population = self._learner, self._learner.population
        ranges = self._in_bins(unread["condition"])
        unread["condition"] = {}
        checked_number("quality", unread.get("quality", 0), 0, 1)
        super()._draft(unread)
        population.conditions.set_ranges(DRAFT, ranges)
        write_effect(learner, unread.pop("effect", {}), unread.pop("enhanced", False))
        reward = checked_number(
            "immediate_reward", unread.pop("immediate_reward", 0), -1e150, 1e150
        )
        population.rules["immediate_reward"][DRAFT] = reward
