"""The ESCS agent and its settings."""

import warnings
from collections.abc import Mapping
from itertools import compress
from typing import Annotated, Any, cast

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.pittsburgh.escs.learner import ESCSEpisode, ESCSLearner
from gymlcs.agents.rule_list import RuleList
from gymlcs.engine import settings as shared
from gymlcs.engine.carried import taking_rules
from gymlcs.engine.compiled_agent import CompiledAgent
from gymlcs.engine.episode import Episode
from gymlcs.engine.interface import Interface
from gymlcs.engine.learner import Learner
from gymlcs.engine.rule import Rule, Rules, RuleSource
from gymlcs.engine.settings import count, setting
from gymlcs.engine.vector import VectorView
from gymlcs.model.actions import default_action
from gymlcs.model.language import Situation
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.records import condition_of
from gymlcs.model.text import action_in_words


class ESCSSettings(shared.SpaceSettings):
    """The two presets are the same."""

    max_rules: Annotated[int, count("The most rules in a list.", least=1, most=16)] = 3
    children: Annotated[int, count("The episodes of a generation.", "λ", 2, 256)] = 32
    step_size: Annotated[
        float, setting("How far a parent moves towards its better children.", "η", gt=0, le=10)
    ] = 2.0
    mutation_size: Annotated[
        float, setting("The first size of mutations, in standard units.", "σ", gt=0, le=100)
    ] = 1.0
    patience: Annotated[
        int, count("The generations without a record before a lineage starts again.", least=1)
    ] = 15
    horizon: Annotated[
        int | None,
        count("A longer episode counts as several. None is 2,000, or 200 if none ends.", least=1),
    ] = None


class ESCS(CompiledAgent):
    """The evolution-strategy classifier system: a few linear rules, for real or discrete actions.

    Whole lists compete by their return. `predict`, `explain` and `rules` use the champion.
    """

    Settings = ESCSSettings
    real_actions = linear = episodic = True
    default_adds = None
    scales_by_bounds = False
    race_patience = 50_000

    def _learner_class(self) -> type[Learner]:
        return ESCSLearner

    def vectorized(self, num_envs: int, autoreset_mode: Any = "NextStep") -> VectorView:
        """More than two generations at once would all be bred from one parent, and overshoot."""
        view, most = super().vectorized(num_envs, autoreset_mode), 2 * self.config.children
        if num_envs > most:
            warnings.warn(
                f"ESCS learns from only {most} of these {num_envs} environments, and the others "
                "play its champion: use fewer, or raise children=",
                stacklevel=2,
            )
        return view

    def _new_member(self, number: int) -> Interface:
        interface = super()._new_member(number)
        cast(ESCSEpisode, interface.episode).is_spare = number >= 2 * self.config.children
        return interface

    def _policy(self) -> Policy:
        return self._policy_of(self._learner.champion, self._learner.champion_length)

    def _policy_of(self, weights: NDArray[np.float64], length: int) -> Policy:
        return Policy(self.language, self._learner.genome.clauses(weights, length))

    def finalists(self) -> list[Policy]:
        """The champion, and then its rivals from the best down.

        Their scores are their children's, so only a play-off tells which is really the best.
        """
        entries = [
            entry
            for kept in (lineage.finalists for lineage in self._learner.lineages)
            for entry in zip(kept.score, kept.weights, kept.length, strict=True)
        ]
        entries.sort(key=lambda entry: -entry[0])
        rivals = [self._policy_of(weights, length) for _, weights, length in entries if length]
        champion = self._policy()
        return [champion, *(rival for rival in rivals if rival.clauses != champion.clauses)]

    def rules(self) -> Rules:
        return Rules._under(self.language, map(self._rule, enumerate(self._policy().clauses)))

    def _rule(self, numbered: tuple[int, Clause]) -> Rule:
        position, clause = numbered
        assert clause.action is not None
        record = {
            "condition": condition_of(clause.tests, self.language),
            "action": action_in_words(clause.action, self.language),
            "numerosity": 1,
        }
        return Rule(record, str(record["action"]), {"position": position}, counts_copies=False)

    def _matching_rules(self, episode: Episode) -> Rules:
        situation = Situation(self.language, self.language.named(episode.inputs.tolist()))
        matching = (clause.matches(situation) for clause in self._policy().clauses)
        return Rules(compress(self.rules(), matching))

    def set_rules(self, rules: RuleSource) -> None:
        """Make these rules the champion, and search on from them."""
        with taking_rules(self, rules, ordered=True) as records:
            self._set_records(records)

    def _set_records(self, records: list[Mapping[str, Any]]) -> None:
        reader = RuleList.of(Policy(self.language, []))
        reader.set_rules(records)
        clauses = list(reader._policy().clauses)
        if not clauses or clauses[-1].tests:
            clauses.append(Clause((), default_action(self.language)))
        if len(clauses) > self.config.max_rules:
            raise ValueError(
                f"{len(clauses)} rules, with a last one that always matches, "
                f"exceed max_rules {self.config.max_rules}"
            )
        genome = self._learner.genome
        weights = np.zeros(genome.shape)
        for number, clause in enumerate(clauses):
            try:
                rows = genome.rows(clause)
            except ValueError as error:
                raise ValueError(f"rule {number + 1}: {error}") from None
            weights[number * len(rows) : (number + 1) * len(rows)] = rows
        self._learner.take_over(weights, len(clauses))

    def population_figures(self) -> dict[str, Any]:
        rules = len(self._policy().clauses)
        return {"rules": rules, "numerosity": rules}
