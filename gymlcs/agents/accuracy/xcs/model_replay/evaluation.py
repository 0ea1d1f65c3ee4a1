"""Evaluates rules against the model, in place of XCS's running estimates."""

import math
from typing import Any

from gymlcs.agents.accuracy.xcs.model_replay.equations import tolerance
from gymlcs.agents.accuracy.xcs.model_replay.model import TransitionModel
from gymlcs.agents.accuracy.xcs.model_replay.tuning import GRACE_SWEEPS
from gymlcs.compiled import Struct, kernel
from gymlcs.engine.episode import RuleSet
from gymlcs.population.population import NOWHERE, Population

EVALUATED, LAST_BEST, GENERALITY, COVERS_ONE = range(4)
"""Columns of `Population.extra`. The first two are numbers of sweeps, 0 for never."""
COLUMNS = 4


class ExactEvaluation(Struct):
    """A rule's `experience` is the number of the model's pairs that it matches, and its `error`
    the largest over them. Its `fitness` is 1 if each is within its tolerance, and else 0.
    """

    model: TransitionModel
    population: Population
    discount: float
    error_threshold: float
    """The user's; 0 leaves each pair its own tolerance."""
    sweep: int
    """How many passes over the model have begun."""

    saved = ["sweep"]

    def __init__(
        self,
        model: TransitionModel,
        population: Population,
        discount: float,
        threshold: float | None,
    ) -> None:
        self.model, self.population, self.discount = model, population, discount
        self.error_threshold, self.sweep = threshold or 0.0, 1

    @kernel
    def payoff(self, situation: int, action: int) -> float:
        return self.model.payoff(situation, action, self.discount)

    @kernel
    def allowed_error(self, situation: int, payoff: float) -> float:
        if self.error_threshold:
            return self.error_threshold
        return tolerance(payoff, self.model.summaries[situation].spread, self.discount)

    @kernel
    def update_niche(self, learner: Any, niche: RuleSet, situation: int, payoff: float) -> int:
        """Returns the best accurate rule, or `NOWHERE`. A rule that is never best is deleted."""
        rules, extra, best = self.population.rules, self.population.extra, NOWHERE
        for place in range(niche.size):
            slot = niche.slots[place]
            if extra[slot, COVERS_ONE]:
                rules[slot].prediction = payoff
            elif self.is_due(slot, situation, payoff):
                learner.remove_from_totals(slot)
                self.evaluate(slot)
                learner.add_to_totals(slot)
                learner.change_copies(slot, 1 - rules[slot].numerosity)
            if rules[slot].fitness and (best == NOWHERE or self.is_better(slot, best)):
                best = slot
        for place in range(niche.size):
            slot = niche.slots[place]
            if slot == best:
                extra[slot, LAST_BEST] = self.sweep
            elif extra[slot, LAST_BEST] < self.sweep - GRACE_SWEEPS:
                learner.change_copies(slot, -rules[slot].numerosity)
        return best

    @kernel
    def is_due(self, slot: int, situation: int, payoff: float) -> bool:
        """An accurate rule is evaluated anew when it misses, an inaccurate one once a sweep."""
        rule, evaluated = self.population.rules[slot], self.population.extra[slot, EVALUATED]
        if evaluated and rule.fitness:
            return abs(payoff - rule.prediction) > self.allowed_error(situation, payoff)
        return evaluated < self.sweep

    @kernel
    def evaluate(self, slot: int) -> bool:
        """Fit a rule to all the model's pairs that it matches. Returns whether that worked."""
        model, conditions = self.model, self.population.conditions
        rule, extra = self.population.rules[slot], self.population.extra[slot]
        if extra[EVALUATED] == 0:
            extra[LAST_BEST], extra[GENERALITY] = self.sweep, conditions.generality(slot)
        extra[EVALUATED], rule.experience = self.sweep, 0
        lowest, highest, floor, ceiling = math.inf, -math.inf, -math.inf, math.inf
        situation = -1
        while floor <= ceiling:
            situation = model.situations.next_match(conditions, slot, situation + 1, model.size())
            if situation == model.size():
                break
            if model.pairs[situation, rule.action].tries:
                payoff = self.payoff(situation, rule.action)
                allowed = self.allowed_error(situation, payoff)
                lowest, highest = min(lowest, payoff), max(highest, payoff)
                floor, ceiling = max(floor, payoff - allowed), min(ceiling, payoff + allowed)
                rule.experience += 1
        accurate = floor <= ceiling
        if accurate:
            rule.prediction = min(max((lowest + highest) / 2, floor), ceiling)
        rule.error = max(highest - rule.prediction, rule.prediction - lowest)
        rule.fitness = accurate
        return accurate

    @kernel
    def is_better(self, one: int, other: int) -> bool:
        """Of two accurate rules: the one that matches more pairs, and then the more general."""
        rules, extra = self.population.rules, self.population.extra
        if rules[one].experience != rules[other].experience:
            return rules[one].experience > rules[other].experience
        return extra[one, GENERALITY] > extra[other, GENERALITY]
