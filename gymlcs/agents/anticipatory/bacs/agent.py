"""The BACS agent: its settings, and its sequences as users read and write them."""

import copy
from dataclasses import replace
from typing import Annotated, Any

from pydantic import model_validator

from gymlcs.agents.anticipatory.acs2.family import ModelAgent, effect_in_words
from gymlcs.agents.anticipatory.acs2.settings import ACS2Settings, biases_are_shares
from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.agents.anticipatory.bacs.learner import SEQUENCE, BACSLearner
from gymlcs.agents.anticipatory.bacs.planning import cheapest_path
from gymlcs.encoding.layout import Percept
from gymlcs.engine import settings as shared
from gymlcs.engine.agent import Info
from gymlcs.engine.given_rules import Record
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule, Rules
from gymlcs.engine.settings import count, setting
from gymlcs.model.condition import Condition
from gymlcs.model.policy import Clause, Policy
from gymlcs.population.population import DRAFT

_AUTO_RULE_ATTRIBUTES = 2_000_000
"""On a wide input `auto` keeps rules times attributes below this, to bound its memory."""

_FromACS2: Any = shared.borrowed(
    ACS2Settings,
    *("population_size", "observation_bins", "learning_rate", "discount", "exploit_every"),
    *("action_delay_bias", "knowledge_bias", "inadequacy_threshold", "reliability_threshold"),
    *("subsumption", "subsumption_experience"),
    *("ga_threshold", "mutation_rate", "crossover_rate", "action_set_size"),
)


class BACSSettings(_FromACS2):
    """The defaults are those of Orhand's experiments."""

    exploration_rate: shared.ExplorationRate = 0.8
    genetic_generalization: Annotated[bool, setting("Whether the GA runs.")] = False
    sequence_length: Annotated[int, count("The most actions in a rule.", "bs_max + 1", 1, 16)] = 3
    discount_each_step: Annotated[
        bool, setting("Count every reward of a sequence, and discount by its length.")
    ] = False
    payoffs_only: Annotated[
        bool, setting("Keep the rules and their qualities as they are, and learn only payoffs.")
    ] = False

    _check = model_validator(mode="after")(biases_are_shares)


class BACS(ModelAgent):
    """Orhand's ACS2 with behavioural sequences, which carry it through look-alike states."""

    Settings = BACSSettings

    def _auto_settings(self) -> dict[str, Any]:
        affordable = min(20_000, _AUTO_RULE_ATTRIBUTES // len(self._observations.attributes))
        return {
            "population_size": max(affordable, 4 * self._actions.count),
            "discount_each_step": True,
            "sequence_length": 4 if (self._actions.count + 1) ** 4 <= sequences.LIMIT else 3,
            "exploit_every": 2,
        }

    def _learner_class(self) -> type[Learner]:
        return BACSLearner

    def plan(self, observation: Any, goal: Any = None, *, info: Info = None) -> list[Any] | None:
        """The fewest actions that the reliable rules say lead to the observation `goal`, or None.

        It is ACS2's `plan`, but that a rule's whole sequence may be one move of it.
        """
        target = None if goal is None else self._situate(goal)[1]
        row, start = self._situate(observation)
        path = cheapest_path(self._learner, row, start, target, self._masked(observation, info))
        return path and [self._actions.action(index) for index in path]

    def _later_actions(self, sequence: int) -> list[int]:
        return sequences.unpacked(sequence, self._learner.base)[1:]

    def _record(self, slot: int) -> Record:
        later = self._later_actions(int(self._learner.population.consequent[slot, SEQUENCE]))
        return super()._record(slot) | {"followed_by": self._plain(later)}

    def _plain(self, actions: list[int]) -> list[Any]:
        return [copy.deepcopy(self._actions.plain[action]) for action in actions]

    def _then(self, record: Record) -> str:
        expectation = effect_in_words(record["effect"], record["enhanced"], self.language.by_name)
        return f"{self._does(record)} EXPECT {expectation}"

    def _does(self, record: Record) -> str:
        actions = record["action"], *record["followed_by"]
        return ", then ".join(self._actions.names[self._actions.index(it)] for it in actions)

    def _draft(self, unread: Record) -> None:
        learner, later = self._learner, unread.pop("followed_by", [])
        if not isinstance(later, list | tuple):
            raise ValueError(f"followed_by must be a list of actions, not {later!r}")
        if len(later) >= learner.sequence_length:
            raise ValueError(
                f"{len(later) + 1} actions exceed sequence_length {learner.sequence_length}"
            )
        actions = [self._actions.index_or_name(action) for action in (unread["action"], *later)]
        super()._draft(unread)
        learner.population.consequent[DRAFT, SEQUENCE] = sequences.packed(actions, learner.base)

    def _matching_rules(self, episode: Any) -> Rules:
        """Within a sequence no rule is asked, so what is left of it stands in their place."""
        if not episode.resumed:
            return super()._matching_rules(episode)
        action, *later = self._plain(sequences.unpacked(episode.resumed, self._learner.base))
        anything = Condition(self._learner.layout.attributes, {})
        record = {"condition": anything, "action": action, "numerosity": 1, "followed_by": later}
        remark = {"the rest of": "a sequence"}
        return Rules([Rule(record, self._does(record), remark, counts_copies=False)])

    def _policy(self) -> Policy:
        policy, learner = super()._policy(), self._learner
        voting = map(learner.expects_change, learner.population.living().tolist())
        return replace(
            policy, clauses=[c for c, votes in zip(policy.clauses, voting, strict=True) if votes]
        )

    def _clause(self, slot: int, origin: Percept) -> Clause:
        later = self._later_actions(int(self._learner.population.consequent[slot, SEQUENCE]))
        names = tuple(self._actions.names[action] for action in later)
        return replace(super()._clause(slot, origin), followed_by=names)
