"""Whole lists as individuals, for the systems that differ in how they choose among them."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import (
    CellSettings,
    drafts_of,
    match_rule,
    mutate_rule,
    seed_rule,
)
from gymlcs.agents.pittsburgh.batch.evolution import Evolution
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable, generator_from
from gymlcs.compiled import Bools, Floats, Ints, Ints2D, kernel
from gymlcs.engine import settings as shared
from gymlcs.engine.random import Random
from gymlcs.engine.settings import setting
from gymlcs.lists.draft import Draft

NOBODY = -1
_NEW_RULE, _LOST_RULE, _NEW_CLASS = 0.15, 0.3, 0.4
"""Where each kind of mutation ends, on a scale to 1. The rest change a test."""


class ListSettings(CellSettings):
    """`population_size` limits the rules of one list; the GA's population is `individuals`."""

    individuals: batch.Individuals = 200
    generations: batch.Generations = 250
    crossover_rate: shared.CrossoverRate = 0.4
    repair: Annotated[
        bool,
        setting("Give a rule the commonest class of what it decides, and drop it if that is none."),
    ] = False


class ListPool(Evolution):
    """Its `parents` are the individuals. It keeps the best list of each length that it has seen."""

    test_probability: float
    repair: bool

    class_weights: Floats
    """What an example of each class adds to the `accuracy` of a list that gets it right."""
    right: Ints2D
    answered: Ints2D
    """By individual and class: the examples that it rightly gives that class, and all."""
    counts: Ints

    def __init__(
        self,
        config: Any,
        table: StratifiedTable,
        longest: int,
        random: Random,
        effort: float,
        balanced: bool,
    ) -> None:
        super().__init__(config, table, longest, random, effort)
        self.generator, classes = generator_from(random), table.classes
        sizes = classes * table.totals[:-1] if balanced else np.full(classes, table.totals[-1])
        self.class_weights, self.counts = 1 / sizes, np.zeros(classes, np.int64)
        self.right, self.answered = np.zeros((2, self.individuals, classes), np.int64)
        self.records = np.full(longest + 1, -1.0)
        self.holders: dict[int, tuple[Ints2D, int]] = {}
        self.draw_all()
        self.evaluate_some(np.ones(self.individuals, bool))

    def renew(self, mothers: Ints, fathers: Ints, mutating: Bools) -> None:
        """Each individual gives way to a child of two, or a copy if the father is `NOBODY`."""
        self.mate(mothers, fathers, mutating)
        old, new = self.parents, self.children
        new.accuracy[:], new.theory[:] = old.accuracy[mothers], old.theory[mothers]
        self.right[:], self.answered[:] = self.right[mothers], self.answered[mothers]
        self.parents, self.children = new, old
        self.evaluate_some(mutating | (fathers != NOBODY))

    def next_generation(self, kept: Ints, parents: Ints, mutation: float) -> None:
        """From two parents for each. Those `kept` take the place of the first children."""
        mothers, fathers = parents.reshape(2, -1)
        crossing, mutating = self.generator.random((2, self.individuals))
        is_child = np.arange(self.individuals) >= len(kept)
        fathers = np.where(is_child & (crossing < self.crossover_rate), fathers, NOBODY)
        self.renew(np.append(kept, mothers[len(kept) :]), fathers, is_child & (mutating < mutation))

    def tournaments(self, costs: Floats, count: int) -> Ints:
        """Their winners."""
        rivals = self.generator.integers(self.individuals, size=(count, self.tournament_size))
        return rivals[np.arange(count), costs[rivals].argmin(axis=1)]

    def evaluate_some(self, chosen: Bools) -> None:
        self.evaluate_each(np.flatnonzero(chosen))
        lists = self.parents
        for member in np.flatnonzero(lists.accuracy > self.records[lists.length]).tolist():
            if lists.accuracy[member] > self.records[length := int(lists.length[member])]:
                self.records[length] = lists.accuracy[member]
                self.holders[length] = lists.genes[member, :length].copy(), lists.default[member]

    def best_lists(self) -> Iterator[list[Draft]]:
        """Each is longer than the last, and better."""
        for length, (rules, default) in sorted(self.holders.items()):
            if self.records[length] > self.records[:length].max():
                yield [*drafts_of(rules, self.table), Draft((), int(self.table.labels[default]))]

    @kernel
    def draw(self, member: int) -> None:
        lists, classes = self.parents, self.table.classes
        lists.default[member] = self.random.below(classes)
        lists.length[member] = min(1 + self.random.below(2 * classes), lists.longest)
        for position in range(lists.length[member]):
            self.draw_rule(lists.genes[member, position])

    @kernel
    def draw_rule(self, rule: Ints) -> None:
        table, random = self.table, self.random
        example = table.any_example(random.below(table.classes), random)
        seed_rule(rule, example, self.test_probability, table, random)

    @kernel
    def mate(self, mothers: Ints, fathers: Ints, mutating: Bools) -> None:
        for child in range(self.individuals):
            if fathers[child] == NOBODY:
                self.copy(child, mothers[child])
            else:
                self.children.length[child] = 0
                self.children.default[child] = self.parents.default[fathers[child]]
                self.cross(child, mothers[child], fathers[child])
            if mutating[child]:
                self.mutate(child)

    @kernel
    def mutate(self, child: int) -> None:
        lists, random, choice = self.children, self.random, self.random.uniform()
        rules, length = lists.genes[child], lists.length[child]
        position = random.below(length)
        if choice < _NEW_RULE and length < lists.longest:
            for later in range(length, position, -1):
                lists.move(child, later - 1, later)
            lists.length[child] += 1
            self.draw_rule(rules[position + random.below(2)])
        elif choice < _LOST_RULE and length > 1:
            for later in range(position + 1, length):
                lists.move(child, later, later - 1)
            lists.length[child] -= 1
        elif choice >= _NEW_CLASS or self.repair:
            mutate_rule(rules[position], self.table, random)
        elif random.below(length + 1):
            rules[position, -1] = random.below(self.table.classes)
        else:
            lists.default[child] = random.below(self.table.classes)

    @kernel
    def evaluate_each(self, members: Ints) -> None:
        for member in members:
            self.table.open_all()
            self.evaluate(member)

    @kernel
    def evaluate(self, member: int) -> None:
        """The `theory` is the number of tests."""
        lists, table = self.parents, self.table
        for of_class in range(table.classes):
            self.right[member, of_class] = self.answered[member, of_class] = 0
        lists.accuracy[member], kept, tests = 0.0, 0, 0
        for position in range(lists.length[member]):
            rule = lists.genes[member, position]
            own = match_rule(rule, table)
            rule[-1] = self.decide(member, rule[-1])
            if table.close_matched() or not self.repair:
                lists.move(member, position, kept)
                kept, tests = kept + 1, tests + own
        lists.default[member] = self.decide(member, lists.default[member])
        lists.length[member], lists.theory[member] = max(kept, 1), tests
        for of_class in range(table.classes):
            lists.accuracy[member] += self.right[member, of_class] * self.class_weights[of_class]

    @kernel
    def decide(self, member: int, answer: int) -> int:
        """Give the matched examples this class or, with `repair`, a better. Returns which."""
        counts, weights = self.counts, self.class_weights
        self.table.count_classes(counts)
        for other in range(len(counts) if self.repair else 0):
            if counts[other] * weights[other] > counts[answer] * weights[answer]:
                answer = other
        self.right[member, answer] += counts[answer]
        for of_class in range(len(counts)):
            self.answered[member, answer] += counts[of_class]
        return answer
