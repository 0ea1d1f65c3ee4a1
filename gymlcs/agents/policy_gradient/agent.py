"""The PGCS agent: its rules as users read them, and back."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from gymlcs.agents.policy_gradient.learner import PGCSLearner
from gymlcs.agents.policy_gradient.population import ROOT
from gymlcs.agents.policy_gradient.settings import (
    AMPLE_SCHEDULE,
    MOST_HASTE,
    MOST_TESTS,
    NOVELTY_OF_PLACES,
    SHORT_TRACE,
    PGCSSettings,
)
from gymlcs.compiled.migration import Migrations
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.given_rules import Record, checked_number, read_rules
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.lists.vocabulary import Vocabulary
from gymlcs.model.actions import Scores
from gymlcs.model.formulas import Formula
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.records import condition_of, tests_in
from gymlcs.model.tests import Test


class PGCS(CompiledAgent):
    """Our policy-gradient classifier system, for discrete actions and any observation.

    Matching rules add their votes to a policy. `gymlcs.distill` turns it into a short list.
    """

    default_adds = None
    Settings = PGCSSettings
    mission_words = stochastic = has_critic = sifts_attributes = True
    scales_by_bounds = False
    race_patience = 45_000
    migrations = Migrations("PGCS")

    def _auto_settings(self) -> dict[str, Any]:
        config = self.config
        auto: dict[str, Any] = {"population_size": max(config.population_size, self._actions.count)}
        if scene := self.language.scene:
            auto["novelty"] = NOVELTY_OF_PLACES
            if scene.is_grid:
                auto["trace_decay"] = SHORT_TRACE
        if config.schedule_steps and config.schedule_steps < AMPLE_SCHEDULE:
            haste = min(math.sqrt(AMPLE_SCHEDULE / config.schedule_steps), MOST_HASTE)
            auto["batch_size"] = round(config.batch_size / haste)
            auto["learning_rate"] = round(config.learning_rate * haste, 4)
        return auto

    def appraise(self, rows: Any, legal: Any, actions: Any) -> tuple[Any, Any]:
        chances, values = np.empty(legal.shape), np.empty(len(rows))
        with self._lock or nullcontext():
            self._learner.appraise(
                self.predictor.episode, rows, legal.ravel(), actions, chances, values
            )
        return chances, values

    def reschedule(self, steps: int) -> None:
        self.config = self.config.model_copy(update={"schedule_steps": steps})
        self._learner.schedule_steps = steps

    def _learner_class(self) -> type[Learner]:
        return PGCSLearner

    def _tests(self, slot: int) -> tuple[Test, ...]:
        population = self._learner.population
        literals = population.literals[slot, : population.rules["tests"][slot]].tolist()
        return tuple(map(self._learner.vocabulary.test, literals))

    def _policy(self) -> Policy:
        population, clauses = self._learner.population, []
        for slot, weights in enumerate(population.weights[: population.size, :-1].tolist()):
            votes = zip(self._actions.names, map(Formula, weights), strict=True)
            clauses.append(Clause(self._tests(slot), Scores(tuple(votes))))
        return Policy(self.language, clauses, "sum")

    def rules(self) -> Rules:
        return self._rules_in(np.arange(self._learner.population.size))

    def _matching_rules(self, episode: Any) -> Rules:
        return self._rules_in(episode.matching[: episode.matches])

    def _rules_in(self, slots: Any) -> Rules:
        """Those that sway the policy most come first."""
        population = self._learner.population
        sway = population.rules["share"][slots] * population.weights[slots, :-1].var(axis=1)
        ranked = slots[np.argsort(-sway, kind="stable")].tolist()
        return Rules._under(self.language, map(self._rule, ranked))

    def _rule(self, slot: int) -> Rule:
        """A rule's `action` is the one that it favours most."""
        learner, stored = self._learner, self._learner.population.rules[slot]
        *votes, value = learner.population.weights[slot].tolist()
        name = self._actions.names[int(np.argmax(votes))]
        record = {
            "condition": condition_of(self._tests(slot), self.language),
            "action": self._actions.plain_of(name),
            "numerosity": 1,
            "votes": votes,
            "value": value * learner.large_reward,
            "share": float(stored["share"]),
            "experience": int(stored["experience"]),
        }
        remarks = {"vote": max(votes) - sum(votes) / len(votes), "share": record["share"]}
        return Rule(record, name, remarks, counts_copies=False)

    def set_rules(self, rules: RuleSource) -> None:
        """A rule without `votes` gives its `action` one. Rules with no test join the root."""
        with taking_rules(self, rules) as records:
            self._set_records(records)

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        learner, population = self._learner, self._learner.population
        draft = Vocabulary(self.language, last_action=True, earlier=self.config.memory)
        known = draft.index()
        entries = read_rules(records, lambda unread: self._entry(unread, draft, known))
        size, limit = 1 + sum(bool(entry[0]) for entry in entries), self.config.population_size
        if size > limit:
            raise ValueError(f"{size} rules exceed population_size {limit}")
        learner.vocabulary.cuts[:], population.size = draft.cuts, 1
        for array in population.rules, population.weights, population.momentum, population.squares:
            array[:] = 0
        for literals, weights, share, experience in entries:
            slot = population.size if literals else ROOT
            population.size += bool(literals)
            population.rules[slot] = len(literals), experience, 0, 0, share
            population.literals[slot, : len(literals)] = literals
            population.weights[slot] += weights
        learner.version += 1

    def _entry(
        self, unread: Record, vocabulary: Vocabulary, known: dict[Test, int]
    ) -> tuple[list[int], list[float], float, float]:
        checked_number("numerosity", unread.pop("numerosity", 1), 1, 2**31 - 1, whole=True)
        tests = tests_in(unread.pop("condition"), self.language)
        if len(literals := list(dict.fromkeys(vocabulary.literals(tests, known)))) > MOST_TESTS:
            raise ValueError(f"it has more than {MOST_TESTS} tests")
        action, count = self._actions.index_or_name(unread.pop("action")), self._actions.count
        votes = unread.pop("votes", [float(other == action) for other in range(count)])
        if isinstance(votes, Mapping | str) or len(votes) != count:
            raise ValueError(f"votes needs a list of {count} numbers, not {votes!r}")
        votes = [checked_number("a vote", vote, -1e100, 1e100) for vote in votes]
        if votes[action] < max(votes):
            raise ValueError("its votes favour another action: change them too, or leave them out")
        value = checked_number("value", unread.pop("value", 0), -1e110, 1e110)
        return (
            literals,
            [*votes, value / self._learner.large_reward],
            checked_number("share", unread.pop("share", 0.5), 0, 2),
            checked_number("experience", unread.pop("experience", 0), 0, 2**53, whole=True),
        )

    def population_figures(self) -> dict[str, float]:
        return {"rules": self._learner.population.size, "numerosity": self._learner.population.size}
