"""What the agents on ACS2's parts share: their rules as users read and write them."""

from dataclasses import replace
from typing import ClassVar

from gymlcs.agents.anticipatory.acs2.records import effect_in_words, read_effect, write_effect
from gymlcs.agents.anticipatory.family import AnticipatoryAgent
from gymlcs.engine.rule_agent import Record, checked_number
from gymlcs.engine.rules.population import DRAFT
from gymlcs.model.policy import Policy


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
        expectation = effect_in_words(record["effect"], record["enhanced"], self._language.by_name)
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
