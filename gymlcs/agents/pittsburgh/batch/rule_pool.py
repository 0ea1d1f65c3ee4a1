"""Single rules as individuals, which compete for examples.

The matching is compiled. Who breeds and who survives is left to each system, as a few lines on
whole arrays.
"""

from typing import Any, NamedTuple

import numpy as np

from gymlcs.agents.pittsburgh.batch.cell_rules import match_rule, mutate_rule, seed_rule
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable, generator_from
from gymlcs.compiled import Floats, Ints, Ints2D, Struct, kernel
from gymlcs.engine.learner import configure
from gymlcs.engine.random import Random


class Pool(NamedTuple):
    """Rules, with what each matches."""

    genes: Ints2D
    counts: Ints2D
    """By rule and class: the weight of the examples that it matches."""
    tests: Ints
    examples: Ints2D
    """The same examples, as a bitset."""

    @property
    def matched(self) -> Ints:
        return self.counts.sum(axis=1)

    @property
    def right(self) -> Ints:
        return self.counts[np.arange(len(self.genes)), self.genes[:, -1]]

    @property
    def accuracy(self) -> Floats:
        return self.right / np.maximum(self.matched, 1)

    def at(self, places: Any) -> "Pool":
        return Pool(*(part[places] for part in self))

    def joined(self, other: "Pool") -> "Pool":
        return Pool(*map(np.concatenate, zip(self, other, strict=True)))

    def replace(self, places: Any, others: "Pool") -> None:
        for own, other in zip(self, others, strict=True):
            own[places] = other

    def with_majority_classes(self) -> "Pool":
        self.genes[:, -1] = self.counts.argmax(axis=1)
        return self

    def matches(self, examples: Ints) -> Any:
        """By rule and example: 1 or 0."""
        return self.examples[:, examples >> 6] >> (examples & 63) & 1


class Breeder(Struct):
    """Makes and measures rules for a table that has no strata."""

    test_probability: float
    mutation_probability: float

    table: StratifiedTable
    random: Random

    def __init__(self, config: Any, table: StratifiedTable, random: Random) -> None:
        configure(self, config)
        self.table, self.random, self.generator = table, random, generator_from(random)

    def examples_of(self, of_class: int) -> Ints:
        return np.flatnonzero(self.table.class_of == of_class)

    def seeded(self, examples: Ints) -> Pool:
        """A new rule for each of these."""
        genes = np.zeros((len(examples), self.table.width + 1), np.int64)
        self.seed_each(genes, examples)
        return self.measured(genes)

    def offspring(self, genes: Ints2D) -> Pool:
        """Some of these rules mutate."""
        self.mutate_some(genes)
        return self.measured(genes)

    def measured(self, genes: Ints2D) -> Pool:
        shapes = (self.table.classes,), (), self.table.open.shape
        pool = Pool(genes, *(np.zeros((len(genes), *shape), np.int64) for shape in shapes))
        self.measure(*pool)
        return pool

    def crossed(self, mothers: Ints2D, fathers: Ints2D, rate: float) -> Ints2D:
        """At one point, for a share of the pairs. The others give a copy of the mother."""
        count, width = len(mothers), self.table.width
        cuts = self.generator.integers(1, max(width, 2), count)
        cuts[self.generator.random(count) >= rate] = width + 1
        return np.where(np.arange(width + 1) < cuts[:, None], mothers, fathers)

    def winners(self, pool: Pool, *merits: Floats | Ints) -> tuple[Pool, Ints2D]:
        """Each example goes to the best rule that matches it: by the first merit, then the next.

        Returns the rules that get any, the best first, and by class what each gets.
        """
        pool = pool.at(np.lexsort([-merit for merit in reversed(merits)]))
        won = np.zeros_like(pool.counts)
        self.share_out(pool.examples, won)
        return pool.at(gets_any := won.any(axis=1)), won[gets_any]

    def weights_of(self, examples: Ints2D, of_class: int) -> Ints:
        """Of a class in each bitset. One past the last class stands for all."""
        weights = np.zeros(len(examples), np.int64)
        self.weigh_each(examples, of_class, weights)
        return weights

    @kernel
    def seed_each(self, genes: Ints2D, examples: Ints) -> None:
        for rule in range(len(genes)):
            seed_rule(genes[rule], examples[rule], self.test_probability, self.table, self.random)

    @kernel
    def mutate_some(self, genes: Ints2D) -> None:
        for rule in range(len(genes)):
            if self.random.chance(self.mutation_probability):
                mutate_rule(genes[rule], self.table, self.random)

    @kernel
    def measure(self, genes: Ints2D, counts: Ints2D, tests: Ints, examples: Ints2D) -> None:
        table = self.table
        for rule in range(len(genes)):
            table.open_all()
            tests[rule] = match_rule(genes[rule], table)
            table.count_classes(counts[rule])
            for word in range(len(table.matched)):
                examples[rule, word] = table.matched[word]

    @kernel
    def share_out(self, examples: Ints2D, won: Ints2D) -> None:
        self.table.open_all()
        for rule in range(len(examples)):
            self.table.keep(examples[rule])
            self.table.count_classes(won[rule])
            self.table.close_matched()

    @kernel
    def weigh_each(self, examples: Ints2D, of_class: int, weights: Ints) -> None:
        for rule in range(len(examples)):
            self.table.open_all()
            self.table.keep(examples[rule])
            weights[rule] = self.table.weight(of_class)
