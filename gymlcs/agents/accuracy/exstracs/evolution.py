"""One run of ExSTraCS on a table."""

import numpy as np

from gymlcs.agents.accuracy.exstracs.candidates import Candidates
from gymlcs.agents.accuracy.exstracs.few_tests import FewTests, specificity_limit
from gymlcs.agents.accuracy.exstracs.knowledge import multisurf
from gymlcs.agents.accuracy.exstracs.levels import LevelTable, attribute_of
from gymlcs.agents.accuracy.exstracs.settings import ExSTraCSSettings
from gymlcs.agents.accuracy.xcs.equations import deletion_vote
from gymlcs.compiled import kernel
from gymlcs.engine.episode import DRAFTS, RuleSet
from gymlcs.engine.learner import configure
from gymlcs.engine.random import Random
from gymlcs.population.evolution import NicheGA
from gymlcs.population.population import DRAFT
from gymlcs.population.selection import Roulette

_FITNESS_REDUCTION = 0.1
_DOUBT = 4.0
"""A rule judged at birth is taken to match so many more examples, of which it knows nothing."""
_TICKETS_PER_VOTE = 16
_BETWEEN_INTERRUPTS = 10_000
"""Iterations in one compiled call, during which Ctrl-C has to wait."""


class ExSTraCSRun(NicheGA):
    """It lasts for one run, so nothing of it is saved. `iterate` is the algorithm."""

    table: LevelTable
    population: Candidates
    condition_kind: FewTests  # type: ignore[assignment]
    match_set: RuleSet
    correct_set: RuleSet
    time: int
    budget: int
    """The iterations so far, and in all."""
    mean_fitness: float
    at_birth: bool

    attribute_feedback: bool
    accuracy_power: int
    learning_rate: float
    tournament_size: float
    accuracy_threshold: float
    subsumption_experience: int
    deletion_experience: int
    deletion_share: float

    def __init__(self, table: LevelTable, config: ExSTraCSSettings, random: Random) -> None:
        limit = min(config.specificity_limit or specificity_limit(table), table.width)
        scores = multisurf(table) if config.expert_knowledge else np.ones(table.width)
        self.table, self.random = table, random
        self.population = Candidates(table, config.population_size, 2 * limit)
        self.condition_kind = FewTests(self.population, random, limit, scores)
        self.deletion = Roulette(len(self.population.rules))
        self.match_set, self.correct_set = self.population.new_set(), self.population.new_set()
        self.at_birth = config.evaluation == "whole table"
        self.ga_subsumption = True
        configure(self, config)
        configure(self.condition_kind, config)

    def run(self, iterations: int) -> None:
        self.budget = iterations
        while self.time < iterations:
            self.run_until(min(self.time + _BETWEEN_INTERRUPTS, iterations))

    @kernel
    def run_until(self, time: int) -> None:
        while self.time < time:
            example = self.time % self.table.size
            if example & 63 == 0:
                self.start_block(example >> 6)
            self.iterate(example)
            self.time += 1

    @kernel
    def iterate(self, example: int) -> None:
        candidates, label = self.population, self.table.class_of[example]
        candidates.match_example(example, self.match_set)
        candidates.select(self.match_set, label, self.correct_set)
        if self.correct_set.size == 0:
            self.cover(example, label)
        self.update(label)
        self.track(example)
        if self.correct_set.size and self.mean_wait(self.correct_set) >= self.ga_threshold:
            self.run_ga(self.correct_set, example)

    @kernel
    def start_block(self, block: int) -> None:
        """Match the next 64 examples, and bring the votes for deletion up to date."""
        candidates, total = self.population, 0.0
        candidates.block = block
        for slot in range(DRAFTS, candidates.end):
            total += candidates.rules[slot].fitness * candidates.rules[slot].numerosity
        self.mean_fitness = total / max(candidates.numerosity, 1)
        for slot in range(DRAFTS, candidates.end):
            if candidates.rules[slot].numerosity:
                candidates.rematch(slot)
                self.add_to_totals(slot)

    @kernel
    def cover(self, example: int, label: int) -> None:
        candidates = self.population
        candidates.clear(DRAFT)
        rule = candidates.rules[DRAFT]
        rule.action, rule.set_size, rule.ga_time = label, self.copies_matching() + 1, self.time
        self.condition_kind.cover(DRAFT, example)
        if self.is_viable(DRAFT):  # else all of the example's values are missing
            slot = self.insert(DRAFT)
            candidates.join(self.match_set, slot)
            candidates.join(self.correct_set, slot)

    @kernel
    def copies_matching(self) -> int:
        copies = 0
        for place in range(self.match_set.size):
            copies += self.population.rules[np.uint64(self.match_set.slots[place])].numerosity
        return copies

    @kernel
    def update(self, label: int) -> None:
        """Accuracy is the share of right answers, and fitness is accuracy to the power of ν."""
        copies = self.copies_matching()
        for place in range(self.match_set.size):
            rule = self.population.rules[np.uint64(self.match_set.slots[place])]
            rate = self.learning_rate
            if not self.at_birth:
                rule.matches += 1
                rule.correct += rule.action == label
                rule.accuracy = rule.correct / rule.matches
                rule.fitness = rule.accuracy**self.accuracy_power
                rate = rate if rule.matches * rate >= 1.0 else 1.0 / rule.matches
            rule.set_size += rate * (copies - rule.set_size)

    @kernel
    def evaluate(self, slot: int) -> None:
        """Judge a new rule on the whole table. One that matches few examples is doubted."""
        rule = self.population.rules[slot]
        rule.matches, rule.correct = self.table.count(self.population.tests[slot], rule.action)
        rule.accuracy = rule.correct / max(rule.matches, 1)
        expected = rule.correct + _DOUBT * self.table.shares[rule.action]
        rule.fitness = (expected / (rule.matches + _DOUBT)) ** self.accuracy_power

    @kernel
    def track(self, example: int) -> None:
        """Each rule that is right adds its accuracy to the example's scores for what it tests."""
        candidates, scores = self.population, self.condition_kind.tracking.scores[example]
        for member in range(self.correct_set.size):
            slot = np.uint64(self.correct_set.slots[member])
            rule = candidates.rules[slot]
            for place in range(rule.length):
                scores[np.uint64(attribute_of(candidates.tests[slot, place]))] += rule.accuracy

    @kernel
    def ga_clock(self) -> int:
        return self.time

    @kernel
    def run_ga(self, niche: RuleSet, example: int) -> None:
        self.restart_wait(niche)
        mother, father = self.select_parent(niche), self.select_parent(niche)
        if self.attribute_feedback:
            self.condition_kind.tracking.draw_example(self.random)
            self.condition_kind.feeding_back = self.random.chance(self.time / self.budget)
        self.reproduce(mother, father, example)

    @kernel
    def select_parent(self, niche: RuleSet) -> int:
        """The fittest of a random share of the correct set."""
        place = self.random.below(niche.size)  # a random start, so that ties favour no slot
        winner, best = niche.slots[place], -1.0
        for _ in range(niche.size):
            slot = niche.slots[place]
            fitness = self.population.rules[np.uint64(slot)].fitness
            if fitness > best and self.random.chance(self.tournament_size):
                winner, best = slot, fitness
            place = place + 1 if place + 1 < niche.size else 0
        return winner

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        self.absorb(parent, child)
        rule = self.population.rules[child]
        rule.matches = rule.correct = 0
        rule.fitness *= _FITNESS_REDUCTION

    @kernel
    def absorb(self, parent: int, child: int) -> None:
        self.population.copy(parent, child)
        self.population.rules[child].numerosity = 1

    @kernel
    def crosses(self, mother: int, father: int) -> bool:
        return mother != father and self.random.chance(self.crossover_rate)

    @kernel
    def blend(self, first: int, second: int) -> None:
        one, other = self.population.rules[first], self.population.rules[second]
        one.accuracy = other.accuracy = (one.accuracy + other.accuracy) / 2
        one.fitness = other.fitness = (one.fitness + other.fitness) / 2

    @kernel
    def may_subsume(self, slot: int) -> bool:
        rule = self.population.rules[slot]
        sure = rule.matches > self.subsumption_experience
        return sure and rule.accuracy > self.accuracy_threshold

    @kernel
    def is_viable(self, child: int) -> bool:
        return self.population.rules[child].length > 0

    @kernel
    def born(self, slot: int) -> None:
        self.population.rematch(slot)
        if self.at_birth:
            self.evaluate(slot)

    @kernel
    def died(self, slot: int) -> None:
        self.population.rematch(slot)

    @kernel
    def deletion_vote(self, slot: int) -> float:
        rule = self.population.rules[slot]
        judged = self.at_birth or rule.matches >= self.deletion_experience
        share = self.deletion_share if judged else 0.0
        vote = deletion_vote(rule.set_size, rule.numerosity, rule.fitness, self.mean_fitness, share)
        return _TICKETS_PER_VOTE * vote
