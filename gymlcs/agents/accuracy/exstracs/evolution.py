"""One run of ExSTraCS on a table."""

import math

import numpy as np

from gymlcs.agents.accuracy.exstracs.candidates import UNTESTED, Candidates
from gymlcs.agents.accuracy.exstracs.knowledge import Tracking, multisurf
from gymlcs.agents.accuracy.exstracs.settings import ExSTraCSSettings
from gymlcs.agents.accuracy.exstracs.table import Table, attribute_of, ends_of, new_test
from gymlcs.agents.accuracy.xcs.equations import deletion_vote
from gymlcs.compiled import Floats, Ints, Struct, kernel
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.episode import DRAFTS, RuleSet
from gymlcs.engine.learner import configure
from gymlcs.engine.random import Random
from gymlcs.population.population import DRAFT, NOWHERE, TWIN
from gymlcs.population.selection import Roulette

# Covering, crossover and mutation, within the specificity limit. All of them work on drafts.


_LEAST_SCORE = 0.01
_TICKETS = 2**24


def specificity_limit(table: Table) -> int:
    """The fewest attributes whose values have as many combinations as there are examples."""
    values = np.mean(np.where(table.ordered, 2, table.top + 1))
    enough = values ** np.arange(1, min(table.width, 64) + 1) >= table.size
    return int(enough.argmax()) + 1 if enough.any() else len(enough)


class Operators(Struct):
    table: Table
    candidates: Candidates
    tracking: Tracking
    random: Random
    limit: int
    mutation_rate: float
    expert_knowledge: bool
    ranking: Ints
    """The attributes, from the highest score of expert knowledge down."""
    scores: Floats
    by_score: Roulette
    feeding_back: bool
    """Whether this run of the GA heeds the tracking scores."""

    def __init__(self, candidates: Candidates, random: Random, limit: int, scores: Floats) -> None:
        self.table, self.candidates = candidates.table, candidates
        self.tracking, self.random, self.limit = Tracking(self.table), random, limit
        self.ranking = np.argsort(-scores, kind="stable")
        self.scores = scores if scores.min() > 0 else scores - scores.min() + _LEAST_SCORE
        self.by_score = Roulette(len(scores))
        self.by_score.tickets[:] = np.ceil(_TICKETS * self.scores)
        self.by_score.restored()

    @kernel
    def cover(self, example: int) -> None:
        """Test a random number of attributes: the best that the example has."""
        wanted = 1 + self.random.below(self.limit)
        for rank in range(self.table.width):
            best = self.ranking[rank]
            self.specify(
                DRAFT, best if self.expert_knowledge else self.to_add(DRAFT, False), example
            )
            if self.candidates.rules[DRAFT].length == wanted:
                return

    @kernel
    def specify(self, draft: int, attribute: int, example: int) -> None:
        """Add a test that the example passes. An interval spans from 25% to 75% of the range."""
        level, top = self.table.levels[attribute, example], self.table.top[attribute]
        if level != MISSING:
            share = (0.25 + 0.5 * self.random.uniform()) * self.table.ordered[attribute]
            radius = int(share * top / 2 + self.random.uniform())
            self.put_interval(draft, attribute, level - radius, level + radius)

    @kernel
    def put_interval(self, draft: int, attribute: int, one: int, other: int) -> None:
        """From its ends in either order. One that spans the whole range is no test."""
        top = self.table.top[attribute]
        low, high = min(max(min(one, other), 0), top), min(max(one, other, 0), top)
        if high - low < top:
            self.candidates.put(draft, new_test(attribute, low, high))

    @kernel
    def favours(self, attribute: int, otherwise: float) -> bool:
        """A draw by the attribute's tracking score, if that is being fed back."""
        chance = self.tracking.chance_of(attribute) if self.feeding_back else otherwise
        return self.random.chance(chance)

    @kernel
    def cross(self) -> None:
        """Uniform crossover. Feedback gathers the well-scored attributes in the first child."""
        candidates, done = self.candidates, -1
        while True:
            attribute = min(self.next_tested(DRAFT, done), self.next_tested(TWIN, done))
            if attribute == self.table.width:
                break
            first = candidates.place_of(DRAFT, attribute)
            second, done = candidates.place_of(TWIN, attribute), attribute
            if first == UNTESTED or second == UNTESTED:
                test = candidates.drop(TWIN if first == UNTESTED else DRAFT, max(first, second))
                candidates.put(DRAFT if self.favours(attribute, 0.5) else TWIN, test)
            elif self.table.ordered[attribute]:
                self.cross_intervals(candidates.drop(DRAFT, first), candidates.drop(TWIN, second))
        self.keep_to_limit(DRAFT)
        self.keep_to_limit(TWIN)

    @kernel
    def next_tested(self, draft: int, after: int) -> int:
        for place in range(self.candidates.rules[draft].length):
            if attribute_of(self.candidates.tests[draft, place]) > after:
                return attribute_of(self.candidates.tests[draft, place])
        return self.table.width

    @kernel
    def cross_intervals(self, first: int, second: int) -> None:
        """Exchange one of their ends, or give one child the span of both."""
        attribute, child = attribute_of(first), self.random.below(2)
        (low, high), (other_low, other_high) = ends_of(first), ends_of(second)
        if self.random.chance(0.5):
            self.put_interval(child, attribute, low, other_high)
            self.put_interval(DRAFT + TWIN - child, attribute, other_low, high)
        else:
            self.put_interval(child, attribute, min(low, other_low), max(high, other_high))

    @kernel
    def keep_to_limit(self, draft: int) -> None:
        """Drop the tests of the lowest tracking scores, and of equals any."""
        candidates = self.candidates
        while candidates.rules[draft].length > self.limit:
            worst, lowest = 0, math.inf
            for place in range(candidates.rules[draft].length):
                score = self.tracking.chance_of(attribute_of(candidates.tests[draft, place]))
                score += 1e-9 * self.random.uniform()
                if score < lowest:
                    worst, lowest = place, score
            candidates.drop(draft, worst)

    @kernel
    def mutate(self, draft: int, example: int) -> None:
        """Change the number of tests by at most a geometric draw, or else swap one for another."""
        random, length = self.random, self.candidates.rules[draft].length
        steps = random.failures(1.0 - self.mutation_rate) if self.mutation_rate else 0
        least, most = max(length - steps, 1), max(min(length + steps, self.limit), 1)
        change = least + random.below(most - least + 1) - length
        swaps = int(change == 0 and not random.chance(self.mutation_rate))
        guided = self.expert_knowledge and random.chance(0.5)
        for _ in range(max(-change, swaps)):
            self.generalise(draft, self.to_drop(draft, guided))
        for _ in range(max(change, swaps)):
            if self.candidates.rules[draft].length < self.table.width:
                attribute = self.to_add(draft, guided)
                if self.favours(attribute, 1.0):
                    self.specify(draft, attribute, example)
        self.keep_to_limit(draft)

    @kernel
    def generalise(self, draft: int, place: int) -> None:
        """Drop a test. Half of the time an interval stays, and an end may move instead."""
        attribute, random = attribute_of(self.candidates.tests[draft, place]), self.random
        if not (self.table.ordered[attribute] and random.chance(0.5)):
            if not self.favours(attribute, 0.0):
                self.candidates.drop(draft, place)
        elif self.favours(attribute, 0.5):
            low, high = ends_of(self.candidates.drop(draft, place))
            moved, fixed = (low, high) if random.chance(0.5) else (high, low)
            distance = 1 + random.below((self.table.top[attribute] + 1) // 2)
            self.put_interval(draft, attribute, fixed, moved + distance * (2 * random.below(2) - 1))

    @kernel
    def to_add(self, draft: int, guided: bool) -> int:
        """An untested attribute: any, or one in proportion to its score."""
        length, tests = self.candidates.rules[draft].length, self.candidates.tests[draft]
        if not guided:
            attribute = self.random.below(self.table.width - length)
            for place in range(length):
                attribute += attribute_of(tests[place]) <= attribute
            return attribute
        for place in range(length):
            self.by_score.set(attribute_of(tests[place]), 0)
        attribute = self.by_score.spin(self.random)
        for place in range(length):
            tested = attribute_of(tests[place])
            self.by_score.set(tested, math.ceil(_TICKETS * self.scores[tested]))
        return attribute

    @kernel
    def to_drop(self, draft: int, guided: bool) -> int:
        """The place of a test: any, or one in inverse proportion to its attribute's score."""
        chosen, total = 0, 0.0
        for place in range(self.candidates.rules[draft].length):
            score = self.scores[attribute_of(self.candidates.tests[draft, place])]
            weight = 1.0 / score if guided else 1.0
            total += weight
            if self.random.chance(weight / total):
                chosen = place
        return chosen


_FITNESS_REDUCTION = 0.1
_DOUBT = 4.0
"""A rule judged at birth is taken to match so many more examples, of which it knows nothing."""
_TICKETS_PER_VOTE = 16
_BETWEEN_INTERRUPTS = 10_000
"""Iterations in one compiled call, during which Ctrl-C has to wait."""


class Evolution(Struct):
    """It lasts for one run, so nothing of it is saved. `iterate` is the algorithm."""

    table: Table
    candidates: Candidates
    operators: Operators
    random: Random
    deletion: Roulette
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
    ga_threshold: int
    tournament_size: float
    crossover_rate: float
    accuracy_threshold: float
    subsumption_experience: int
    deletion_experience: int
    deletion_share: float

    def __init__(self, table: Table, config: ExSTraCSSettings, random: Random) -> None:
        limit = min(config.specificity_limit or specificity_limit(table), table.width)
        scores = multisurf(table) if config.expert_knowledge else np.ones(table.width)
        self.table, self.random = table, random
        self.candidates = Candidates(table, config.population_size, 2 * limit)
        self.operators = Operators(self.candidates, random, limit, scores)
        self.deletion = Roulette(len(self.candidates.rules))
        self.match_set, self.correct_set = self.candidates.new_set(), self.candidates.new_set()
        self.at_birth = config.evaluation == "whole table"
        configure(self, config)
        configure(self.operators, config)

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
        candidates, label = self.candidates, self.table.labels[example]
        candidates.match_example(example, self.match_set)
        candidates.select(self.match_set, label, self.correct_set)
        if self.correct_set.size == 0:
            self.cover(example, label)
        self.update(label)
        self.track(example)
        if self.is_ga_due():
            self.breed(example)

    @kernel
    def start_block(self, block: int) -> None:
        """Match the next 64 examples, and bring the votes for deletion up to date."""
        candidates, total = self.candidates, 0.0
        candidates.block = block
        for slot in range(DRAFTS, candidates.end):
            total += candidates.rules[slot].fitness * candidates.rules[slot].numerosity
        self.mean_fitness = total / max(candidates.numerosity, 1)
        for slot in range(DRAFTS, candidates.end):
            candidates.rematch(slot)
            self.weigh(slot)

    @kernel
    def cover(self, example: int, label: int) -> None:
        candidates = self.candidates
        candidates.clear(DRAFT)
        rule = candidates.rules[DRAFT]
        rule.action, rule.set_size, rule.ga_time = label, self.copies_matching() + 1, self.time
        self.operators.cover(example)
        if rule.length:  # else all of the example's values are missing
            slot = self.insert(DRAFT)
            candidates.join(self.match_set, slot)
            candidates.join(self.correct_set, slot)

    @kernel
    def copies_matching(self) -> int:
        copies = 0
        for place in range(self.match_set.size):
            copies += self.candidates.rules[np.uint64(self.match_set.slots[place])].numerosity
        return copies

    @kernel
    def update(self, label: int) -> None:
        """Accuracy is the share of right answers, and fitness is accuracy to the power of ν."""
        copies = self.copies_matching()
        for place in range(self.match_set.size):
            rule = self.candidates.rules[np.uint64(self.match_set.slots[place])]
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
        rule = self.candidates.rules[slot]
        rule.matches, rule.correct = self.table.count(self.candidates.tests[slot], rule.action)
        rule.accuracy = rule.correct / max(rule.matches, 1)
        expected = rule.correct + _DOUBT * self.table.shares[rule.action]
        rule.fitness = (expected / (rule.matches + _DOUBT)) ** self.accuracy_power

    @kernel
    def track(self, example: int) -> None:
        """Each rule that is right adds its accuracy to the example's scores for what it tests."""
        candidates, scores = self.candidates, self.operators.tracking.scores[example]
        for member in range(self.correct_set.size):
            slot = np.uint64(self.correct_set.slots[member])
            rule = candidates.rules[slot]
            for place in range(rule.length):
                scores[np.uint64(attribute_of(candidates.tests[slot, place]))] += rule.accuracy

    @kernel
    def is_ga_due(self) -> bool:
        waited = copies = 0
        for place in range(self.correct_set.size):
            rule = self.candidates.rules[np.uint64(self.correct_set.slots[place])]
            waited += (self.time - rule.ga_time) * rule.numerosity
            copies += rule.numerosity
        return copies > 0 and waited >= self.ga_threshold * copies

    @kernel
    def breed(self, example: int) -> None:
        candidates, operators, random = self.candidates, self.operators, self.random
        for place in range(self.correct_set.size):
            candidates.rules[np.uint64(self.correct_set.slots[place])].ga_time = self.time
        mother, father = self.tournament(), self.tournament()
        self.conceive(mother, DRAFT)
        self.conceive(father, TWIN)
        if self.attribute_feedback:
            operators.tracking.draw_example(random)
            operators.feeding_back = random.chance(self.time / self.budget)
        if mother != father and random.chance(self.crossover_rate):
            operators.cross()
            first, second = candidates.rules[DRAFT], candidates.rules[TWIN]
            first.accuracy = second.accuracy = (first.accuracy + second.accuracy) / 2
            first.fitness = second.fitness = (first.fitness + second.fitness) / 2
        for child in range(DRAFTS):
            operators.mutate(child, example)
            if self.subsumes(mother, child):
                candidates.copy(mother, child)
            elif self.subsumes(father, child):
                candidates.copy(father, child)
        for child in range(DRAFTS):  # only now, since making room may delete a parent
            if candidates.rules[child].length:
                self.insert(child)

    @kernel
    def tournament(self) -> int:
        """The fittest of a random share of the correct set."""
        size = self.correct_set.size
        place = self.random.below(size)  # a random start, so that ties favour no slot
        winner, best = self.correct_set.slots[place], -1.0
        for _ in range(size):
            slot = self.correct_set.slots[place]
            fitness = self.candidates.rules[np.uint64(slot)].fitness
            if fitness > best and self.random.chance(self.tournament_size):
                winner, best = slot, fitness
            place = place + 1 if place + 1 < size else 0
        return winner

    @kernel
    def conceive(self, parent: int, child: int) -> None:
        self.candidates.copy(parent, child)
        rule = self.candidates.rules[child]
        rule.matches = rule.correct = 0
        rule.fitness *= _FITNESS_REDUCTION

    @kernel
    def subsumes(self, parent: int, child: int) -> bool:
        rule = self.candidates.rules[parent]
        sure = rule.matches > self.subsumption_experience
        accurate = sure and rule.accuracy > self.accuracy_threshold
        return accurate and self.candidates.is_more_general(parent, child)

    @kernel
    def insert(self, draft: int) -> int:
        """Make room, and add one copy of a draft. Returns its slot."""
        candidates = self.candidates
        if candidates.numerosity == candidates.limit:
            victim = self.deletion.spin(self.random)
            candidates.change_numerosity(victim, -1)
            candidates.rematch(victim)
            self.weigh(victim)
        slot = candidates.find(draft)
        if slot == NOWHERE:
            candidates.rules[draft].numerosity = 1
            slot = candidates.add(draft)
            candidates.rematch(slot)
            if self.at_birth:
                self.evaluate(slot)
        else:
            candidates.change_numerosity(slot, 1)
        self.weigh(slot)
        return slot

    @kernel
    def weigh(self, slot: int) -> None:
        rule = self.candidates.rules[slot]
        judged = self.at_birth or rule.matches >= self.deletion_experience
        share = self.deletion_share if judged else 0.0
        vote = deletion_vote(rule.set_size, rule.numerosity, rule.fitness, self.mean_fitness, share)
        if rule.numerosity:
            self.deletion.weigh(slot, _TICKETS_PER_VOTE * vote)
        else:
            self.deletion.set(slot, 0)
