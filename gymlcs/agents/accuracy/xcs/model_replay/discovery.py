"""The discovery of model replay. Covering is fully specific, and the GA only widens."""

import math
from typing import Any

from gymlcs.agents.accuracy.xcs.model_replay.evaluation import (
    COVERS_ONE,
    LAST_BEST,
    ExactEvaluation,
)
from gymlcs.agents.accuracy.xcs.model_replay.model import TransitionModel
from gymlcs.agents.accuracy.xcs.model_replay.tuning import PEER_CANDIDATES, PEER_RATE
from gymlcs.compiled import Struct, kernel
from gymlcs.engine.episode import RuleSet
from gymlcs.engine.random import Random
from gymlcs.population.conditions import WILDCARD
from gymlcs.population.population import DRAFT, NOWHERE, TWIN, Population


class WideningDiscovery(Struct):
    """Only accurate rules are inserted."""

    evaluation: ExactEvaluation
    model: TransitionModel
    population: Population
    random: Random

    def __init__(self, evaluation: ExactEvaluation, random: Random) -> None:
        self.evaluation, self.random = evaluation, random
        self.model, self.population = evaluation.model, evaluation.population

    @kernel
    def cover_pair(self, learner: Any, situation: int, action: int, payoff: float) -> int:
        """A new rule is fully specific, unless one with wildcards is asked for and is accurate."""
        if learner.variation.wildcard_probability or learner.has_own_covering:
            learner.new_draft(action)
            learner.cover_condition(learner.replayed.now)
            if self.evaluation.evaluate(DRAFT):
                return self.insert_or_replace(learner, DRAFT)
        learner.new_draft(action)
        self.model.situations.narrow_to(self.population.conditions, DRAFT, situation)
        rule, extra = self.population.rules[DRAFT], self.population.extra[DRAFT]
        rule.prediction, rule.fitness, rule.experience = payoff, 1.0, 1
        extra[COVERS_ONE], extra[LAST_BEST] = 1.0, self.evaluation.sweep
        return self.insert_or_replace(learner, DRAFT)

    @kernel
    def breed(self, learner: Any, parent: int, niche: RuleSet, situation: int) -> None:
        """One offspring of a niche's best rule, which lives only if it is accurate and better."""
        conditions, evaluation = self.population.conditions, self.evaluation
        learner.new_draft(self.population.rules[parent].action)
        conditions.copy(parent, DRAFT)
        if self.random.chance(PEER_RATE):
            self.widen_to_a_peer(DRAFT, situation)
        else:
            if self.random.chance(learner.crossover_rate):
                self.population.prune(niche)
                conditions.copy(learner.select_parent(niche), TWIN)
                learner.cross_conditions()
            learner.mutate_condition(DRAFT, learner.replayed.now)
        subsumed = conditions.contains(parent, DRAFT)
        if not subsumed and evaluation.evaluate(DRAFT) and evaluation.is_better(DRAFT, parent):
            self.insert_or_replace(learner, DRAFT)

    @kernel
    def widen_to_a_peer(self, draft: int, situation: int) -> None:
        """Widen a draft to one more situation, in which its action pays the same."""
        model, evaluation, conditions = self.model, self.evaluation, self.population.conditions
        action = self.population.rules[draft].action
        payoff = evaluation.payoff(situation, action)
        near = 2.0 * evaluation.allowed_error(situation, payoff)
        for _ in range(PEER_CANDIDATES):
            peer = self.random.below(model.size())
            if (
                model.pairs[peer, action].tries
                and abs(evaluation.payoff(peer, action) - payoff) <= near
                and model.situations.next_match(conditions, draft, peer, peer + 1) != peer
            ):
                model.situations.widen_to(conditions, draft, peer)
                return

    @kernel
    def drop_tests(self, draft: int, rate: float) -> None:
        """At this rate, a symbol becomes a wildcard and an interval loses an end."""
        conditions = self.population.conditions
        for symbol in range(conditions.layout.symbols):
            if self.random.chance(rate):
                conditions.set_symbol(draft, symbol, WILDCARD)
        for dimension in range(conditions.layout.dimensions):
            if self.random.chance(rate):
                conditions.lower[draft, dimension] = -math.inf
            if self.random.chance(rate):
                conditions.upper[draft, dimension] = math.inf

    @kernel
    def insert_or_replace(self, learner: Any, draft: int) -> int:
        """A draft takes the place of a rule that equals it, and is no further copy of it."""
        equal = self.population.find(draft)
        if equal != NOWHERE:
            learner.change_copies(equal, -self.population.rules[equal].numerosity)
        return learner.insert(draft)
