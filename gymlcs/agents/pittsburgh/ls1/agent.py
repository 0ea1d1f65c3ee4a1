"""The LS1 agent and its settings."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from gymlcs.agents.pittsburgh.ls1.learner import LONGEST_LIST, LS1Learner
from gymlcs.compiled.migration import Migrations, add, drop
from gymlcs.engine import settings as shared
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.episode import Episode
from gymlcs.engine.given_rules import Record, checked_number, read_rules
from gymlcs.engine.learner import Learner
from gymlcs.engine.list_loader import compiled_list
from gymlcs.engine.predictor import Predictor
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.engine.settings import count, probability, setting
from gymlcs.model.actions import Constant
from gymlcs.model.condition import Condition, Range, parse
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.records import condition_of
from gymlcs.model.shadows import living

RuleListCount = Annotated[int, count("The individuals of the GA.", least=2, most=10_000)]
Parsimony = Annotated[
    float, probability("The chance that the shorter list wins a bout, whatever its fitness.")
]
_SHOWING = threading.Lock()
"""Threads that predict at once must not replace the compiled list under one another."""


class CheckedRule(NamedTuple):
    """A user's rule, once it has been checked."""

    position: float
    ranges: dict[int, Range]
    action: int
    rest: Any


class LS1Settings(shared.SpaceSettings):
    """`population_size` limits the rules of one list; the GA's population is `rule_lists`."""

    population_size: shared.PopulationSize = 16
    rule_lists: RuleListCount = 16
    discount: shared.Discount = 0.999
    trial_steps: Annotated[
        int, count("A trial is whole episodes, of at least these steps.", least=1)
    ] = 25
    horizon: Annotated[int, count("A longer episode counts as several.", least=1)] = 1000
    racing: Annotated[bool, setting("End a new list's trial once it is clearly the worst.")] = False
    parsimony: Parsimony = 0.1
    wildcard_probability: shared.WildcardProbability = 0.7
    crossover_rate: shared.CrossoverRate = 0.1
    mutation_spread: shared.MutationSpread = 0.25


class LS1(CompiledAgent):
    """A Pittsburgh-style learner, after Smith: whole rule lists compete by their return.

    `predict`, `explain` and `rules` use the champion list, whose first matching rule decides.
    """

    Settings: ClassVar[type[shared.SpaceSettings]] = LS1Settings
    scales_by_bounds, episodic = False, True
    _takes_text: ClassVar[bool] = True
    """Whether the order of given rules lasts, as a text of rules needs."""
    migrations = Migrations(
        "LS1",
        *(drop(f"learner.{copy_of_champion}") for copy_of_champion in ("population", "deletion")),
        *(step(f"episode.{it}") for it in ("match_set", "action_set") for step in (drop, add)),
        add("learner.masked", True),
        add("learner.as_given", True),
    )

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return {
            "population_size": max(16, 2 * self._actions.count),
            "racing": True,
            "wildcard_probability": max(0.3, 1 - 2 / width),
        }

    def _learner_class(self) -> type[Learner]:
        return LS1Learner

    def _champion(self) -> dict[Clause, int]:
        """Its rules that can decide, with their slots. The GA keeps dead ones, which may revive."""
        learner = self._learner
        key = int(learner.birth[learner.champion]), learner.revisions, learner.masked
        if learner.shown_for != key:
            with _SHOWING:
                if learner.shown_for != key:
                    self._show(key)
        return learner.shown_clauses

    def _show(self, key: Any) -> None:
        learner, slots = self._learner, dict[Clause, int]()
        for slot in self._champion_slots():
            slots.setdefault(self._clause(slot), slot)
        policy = Policy(self.language, list(slots), missing_passes=True)
        if not learner.as_given:
            slots = dict(compress(slots.items(), living(policy, masks=learner.masked)))
        learner.shown = compiled_list(replace(policy, clauses=list(slots)))
        learner.shown_clauses, learner.shown_for = slots, key

    def _champion_slots(self) -> list[int]:
        """In the order in which they get their turn."""
        lists, champion = self._learner.lists, self._learner.champion
        return [champion * lists.longest + place for place in range(lists.length[champion])]

    def _clause(self, slot: int) -> Clause:
        lists = self._learner.lists
        condition = Condition(self.language.attributes, lists.conditions.ranges(slot))
        return Clause(condition.tests(), Constant(self._actions.names[lists.action[slot]]))

    @property
    def predictor(self) -> Predictor:
        self._champion()
        return super().predictor

    def _policy(self) -> Policy:
        return Policy(self.language, list(self._champion()), missing_passes=True)

    def rules(self) -> Rules:
        rules = Rules()
        for position, (clause, slot) in enumerate(self._champion().items()):
            assert isinstance(clause.action, Constant)
            record = {
                "condition": condition_of(clause.tests, self.language),
                "action": self._actions.plain_of(clause.action.name),
                "numerosity": 1,
                "position": position,
            }
            rules.append(self._rule(record, clause.action.name, slot))
        return Rules._under(self.language, rules)

    def _rule(self, record: Record, action: str, slot: int) -> Rule:
        """A system whose rules say more extends this, `_read_rest` and `_store_rest`."""
        return Rule(record, action, {"position": record["position"]})

    def _read_rest(self, unread: Record) -> Any:
        """Pop and check the other keys of a user's rule."""

    def _store_rest(self, entries: list[CheckedRule]) -> None:
        """Give the first list what else these say. It may refuse, before it changes anything."""

    def _matching_rules(self, episode: Episode) -> Rules:
        flags = np.zeros(len(self._champion()), bool)
        self._learner.shown.mark_matches(episode, flags)
        return Rules(compress(self.rules(), flags))

    def set_rules(self, rules: RuleSource) -> None:
        """Make these rules, in this order or by `position`, the champion and all its rivals."""
        with taking_rules(self, rules, ordered=self._takes_text) as records:
            self._set_records(records)

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        size = self.config.population_size
        if len(records) > LONGEST_LIST:
            raise ValueError(f"{len(records)} rules exceed the limit of {LONGEST_LIST} in a list")
        placed = [{"position": place, **record} for place, record in enumerate(records)]
        entries = sorted(read_rules(placed, self._entry), key=lambda entry: entry.position)
        if len(entries) > size:
            raise ValueError(f"{len(entries)} copies of rules exceed population_size {size}")
        self._store_rest(entries)
        lists = self._learner.lists
        for slot, entry in enumerate(entries):
            lists.conditions.set_ranges(slot, entry.ranges)
            lists.action[slot] = entry.action
        lists.length[0] = len(entries)
        self._learner.adopt_first()

    def _entry(self, unread: Record) -> CheckedRule:
        checked_number("numerosity", unread.pop("numerosity", 1), 1, 2**31 - 1, whole=True)
        return CheckedRule(
            checked_number("position", unread.pop("position"), 0, 2**53, whole=True),
            parse(self.language.attributes, unread.pop("condition")),
            self._actions.index_or_name(unread.pop("action")),
            self._read_rest(unread),
        )

    def population_figures(self) -> dict[str, float]:
        slots = self._champion().values()
        total = sum(map(self._learner.lists.conditions.generality, slots))
        return {
            "rules": len(slots),
            "numerosity": len(slots),
            "generality": total / max(len(slots), 1),
        }
