"""GAssist (Bacardit 2004): whole rule lists compete by their errors and their length."""

from collections import deque
from typing import Annotated, Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.evolution import (
    MDLEvolution,
    other_class,
    random_bits,
)
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.compiled import Bools, Ints, kernel
from gymlcs.compiled.bits import count_ones, lowest_one, without_lowest_one
from gymlcs.encoding.layout import MISSING
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.random import Random
from gymlcs.engine.settings import count, probability
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

# GAssist's adaptive discretisation intervals (ADI): a gene for an ordered value, in one word.
#
# The gene picks a grid, and groups its cells into a few intervals, each of which passes or fails.


GRIDS = (4, 5, 6, 7, 8, 10, 15, 20, 25)
MAX_INTERVALS = 5
FIELD = 26
_CELLS = (1 << FIELD) - 1


@kernel
def gene_of(grid: int, starts: int, excluded: int) -> int:
    """`starts` has a bit for each cell that begins an interval, and `excluded` each that fails."""
    return (grid << FIELD | starts) << FIELD | excluded


@kernel
def grid_of(gene: int) -> int:
    return gene >> 2 * FIELD


@kernel
def starts_of(gene: int) -> int:
    return gene >> FIELD & _CELLS


@kernel
def excluded_by(gene: int) -> int:
    return gene & _CELLS


@kernel
def interval(gene: int, cells: int, number: int) -> int:
    """A bit for each of its cells."""
    starts = starts_of(gene) | 1 << cells
    for _ in range(number):
        starts = without_lowest_one(starts)
    return (1 << lowest_one(without_lowest_one(starts))) - (1 << lowest_one(starts))


@kernel
def any_interval(gene: int, cells: int, random: Random) -> int:
    return interval(gene, cells, random.below(count_ones(starts_of(gene))))


@kernel
def drawn(grid: int, cells: int, passing: int, one_probability: float, random: Random) -> int:
    """A random gene that lets the cell `passing` through, if that is not negative."""
    intervals = min(2 + random.below(MAX_INTERVALS - 1), cells)
    starts, excluded, first = 0, 0, 0
    for later in range(intervals - 1, -1, -1):
        end = first + 1 + random.below(cells - first - later) if later else cells
        starts |= 1 << first
        if not (first <= passing < end or random.chance(one_probability)):
            excluded |= (1 << end) - (1 << first)
        first = end
    return gene_of(grid, starts, excluded)


@kernel
def split(gene: int, cells: int, random: Random) -> int:
    """Both halves keep the interval's bit, so the test is the same until one of them mutates."""
    chosen = any_interval(gene, cells, random)
    if count_ones(chosen) < 2 or count_ones(starts_of(gene)) == MAX_INTERVALS:
        return gene
    return gene | 1 << FIELD + lowest_one(chosen) + 1 + random.below(count_ones(chosen) - 1)


@kernel
def merged(gene: int, cells: int, random: Random) -> int:
    """Two neighbours become one interval, with the bit of the larger."""
    intervals = count_ones(starts_of(gene))
    if intervals < 2:
        return gene
    number = random.below(intervals - 1)
    left, right = interval(gene, cells, number), interval(gene, cells, number + 1)
    lead = count_ones(left) - count_ones(right)
    larger = left if lead > 0 or (lead == 0 and random.chance(0.5)) else right
    gene = gene | left | right if gene & larger else gene & ~(left | right)
    return gene ^ 1 << FIELD + lowest_one(right)


@kernel
def theory_length(gene: int, cells: int) -> int:
    """Its intervals, and its runs of cells that pass or fail alike."""
    excluded = excluded_by(gene)
    changes = (excluded ^ excluded >> 1) & (1 << cells - 1) - 1
    return count_ones(starts_of(gene)) + count_ones(changes) + 1


_DELETION_FROM, _MDL_FROM = 5, 25  # generations
_CLASS_MUTATION = 0.1
_NICHE_MEMORY, _EVEN = 15, 0.005
"""Niches end once their best accuracies, over so many generations, deviate by less than this."""


class GAssistSettings(batch.BatchListSettings):
    """`population_size` limits the rules of one list; the GA's population is `individuals`."""

    individuals: batch.Individuals = 400
    generations: batch.Generations = 500
    tournament_size: batch.TournamentSize = 3
    crossover_rate: shared.CrossoverRate = 0.6
    mutation_probability: batch.MutationProbability = 0.6
    initial_rules: Annotated[int, count("The rules of a new list.", least=1)] = 20
    one_probability: batch.OneProbability = 0.9
    split_probability: Annotated[
        float, probability("The chance, for each ordered test, that an interval is split.")
    ] = 0.05
    merge_probability: Annotated[
        float, probability("The chance, likewise, that two intervals are merged.")
    ] = 0.05
    redraw_probability: Annotated[
        float, probability("The chance, likewise, that it is drawn anew. It falls to 0 in a run.")
    ] = 0.03
    theory_ratio: batch.TheoryRatio = 0.075
    least_active_rules: Annotated[
        int, count("A list is penalised if fewer rules fire, its default counted.", most=32)
    ] = 4
    least_kept_rules: Annotated[
        int, count("Rules that never fire are deleted, down to this many.", least=1)
    ] = 12
    strata: batch.Strata = 2


@kernel
def fitness(accuracy: float, weighted_theory: float, lacking_rules: int) -> float:
    """(E + W·T) / (1 - 0.025 n)², to be minimised, where n rules too few have fired."""
    return (105.0 - 100.0 * accuracy + weighted_theory) / (1.0 - 0.025 * lacking_rules) ** 2


class GAssistEvolution(MDLEvolution):
    """A symbol's gene has a bit for each value that fails; `adi` has that of an ordered value.

    At first there is a niche for each default class.
    """

    mutation_probability: float
    initial_rules: int
    one_probability: float
    split_probability: float
    merge_probability: float
    redraw_probability: float
    least_active_rules: int
    least_kept_rules: int

    redrawing: float
    deleting: bool
    active: Ints
    fired: Bools

    def __init__(
        self, config: Any, table: StratifiedTable, longest: int, random: Random, effort: float
    ):
        super().__init__(config, table, longest, random, effort)
        self.active, self.fired = np.zeros(self.individuals, np.int64), np.zeros(longest, bool)
        self.niche_bests: deque[Any] = deque(maxlen=_NICHE_MEMORY)

    def first_niches(self, table: StratifiedTable) -> int:
        return table.classes

    def adapt(self, generation: int) -> None:
        self.redrawing = self.redraw_probability * (1 - generation / self.generations)
        self.deleting = generation >= _DELETION_FROM
        parents, best = self.parents, self.best(0, 1)
        theory = parents.theory[best] * self.table.classes / self.active[best]
        self.weigh_theory(
            generation, _MDL_FROM, best, fitness(parents.accuracy[best], 0.0, 0), theory
        )
        if self.niches > 1:
            self.niche_bests.append(parents.accuracy.reshape(-1, self.niches).max(axis=0))
            if (
                len(self.niche_bests) == _NICHE_MEMORY
                and np.mean(self.niche_bests, 0).std() < _EVEN
            ):
                self.niches = 1

    def allowed(self, attribute: int, gene: int) -> tuple[int, int]:
        return self.column_of(attribute, gene), ~gene

    @kernel
    def column_of(self, attribute: int, gene: int) -> int:
        grid = grid_of(gene) if self.table.ordered[attribute] else 0
        return self.table.first_column[attribute] + grid

    @kernel
    def draw(self, member: int) -> None:
        """Each rule matches an example of its class, which is never the default."""
        parents, table, random = self.parents, self.table, self.random
        parents.default[member] = member % self.niches
        parents.length[member] = min(self.initial_rules, parents.longest)
        for position in range(parents.length[member]):
            rule = parents.genes[member, position]
            rule[table.width] = other_class(table.classes, parents.default[member], random)
            example = table.any_example(rule[table.width], random)
            for attribute in range(table.width):
                rule[attribute] = self.drawn_gene(attribute, example)

    @kernel
    def drawn_gene(self, attribute: int, example: int) -> int:
        """It lets the example through, if there is one."""
        table, random = self.table, self.random
        grid = random.below(len(GRIDS)) if table.ordered[attribute] else 0
        column = table.first_column[attribute] + grid
        cell = table.cell_of(column, example) if example >= 0 else MISSING
        passing = 1.0 if example >= 0 and cell == MISSING else self.one_probability
        if table.ordered[attribute]:
            return drawn(grid, table.cells[column], cell, passing, random)
        return random_bits(table.cells[column], 1.0 - passing, random) & ~(1 << max(cell, 0))

    @kernel
    def mutate(self, child: int) -> None:
        children, table, random = self.children, self.table, self.random
        if random.chance(self.mutation_probability):
            rule = children.genes[child, random.below(children.length[child])]
            if table.classes > 2 and random.chance(_CLASS_MUTATION):
                old = rule[table.width]
                while rule[table.width] == old:
                    rule[table.width] = other_class(table.classes, children.default[child], random)
            else:
                attribute = random.below(table.width)
                cells = table.cells[self.column_of(attribute, rule[attribute])]
                if table.ordered[attribute]:
                    rule[attribute] ^= any_interval(rule[attribute], cells, random)
                else:
                    rule[attribute] ^= 1 << random.below(cells)
        self.reshape_intervals(child)

    @kernel
    def reshape_intervals(self, child: int) -> None:
        table, random = self.table, self.random
        chance = self.split_probability + self.merge_probability + self.redrawing
        gene = random.failures(min(chance, 0.999))
        while gene < self.children.length[child] * table.width:
            position, attribute = divmod(gene, table.width)
            if table.ordered[attribute]:
                rule, choice = self.children.genes[child, position], chance * random.uniform()
                cells = table.cells[self.column_of(attribute, rule[attribute])]
                if choice < self.split_probability:
                    rule[attribute] = split(rule[attribute], cells, random)
                elif choice < self.split_probability + self.merge_probability:
                    rule[attribute] = merged(rule[attribute], cells, random)
                else:
                    rule[attribute] = self.drawn_gene(attribute, -1)
            gene += 1 + random.failures(min(chance, 0.999))

    @kernel
    def evaluate(self, member: int) -> None:
        parents, table = self.parents, self.table
        right = theory = active = 0
        for position in range(parents.length[member]):
            rule = parents.genes[member, position]
            for attribute in range(table.width):
                gene = rule[attribute]
                excluded = excluded_by(gene) if table.ordered[attribute] else gene
                if excluded:
                    table.exclude(self.column_of(attribute, gene), excluded)
            right += table.weight(rule[table.width])
            self.fired[position] = table.close_matched()
            if self.fired[position]:
                active += 1
                theory += self.theory_length(rule)
        right += table.weight(parents.default[member])
        if self.deleting:
            self.delete_idle_rules(member)
        self.active[member] = active + table.close_matched()
        lacking = max(self.least_active_rules - self.active[member], 0)
        parents.accuracy[member], parents.theory[member] = right / table.totals[-1], theory
        parents.cost[member] = fitness(
            right / table.totals[-1], self.theory_weight * theory, lacking
        )

    @kernel
    def theory_length(self, rule: Ints) -> int:
        length = 0
        for attribute in range(self.table.width):
            cells = self.table.cells[self.column_of(attribute, rule[attribute])]
            if self.table.ordered[attribute]:
                length += theory_length(rule[attribute], cells)
            else:
                length += cells + count_ones(rule[attribute])
        return length

    @kernel
    def delete_idle_rules(self, member: int) -> None:
        """The idle rules that stay are the last."""
        parents, length, stride = self.parents, self.parents.length[member], self.table.width + 1
        if length <= self.least_kept_rules:
            return
        parents.length[member], spare = 0, length - self.least_kept_rules
        for position in range(length):
            if spare and not self.fired[position]:
                spare -= 1
            else:
                parents.append(member, parents, member, position * stride, (position + 1) * stride)


class GAssistLearner(batch.BatchListLearner):
    evolution = GAssistEvolution

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        columns = self.columns(sample, GRIDS)
        table, whole = self.tables(columns, sample)
        run = GAssistEvolution(self.config, table, self.longest, self.random, effort)
        best = run.run(whole)
        return [*run.drafts(best), Draft((), int(table.labels[run.parents.default[best]]))]


class GAssist(batch.BatchListAgent):
    """A Pittsburgh-style classifier: a GA evolves whole lists, and prefers short ones.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = GAssistSettings

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        calm = min(1.0, 8 / width)  # else an offspring of a wide table changes in too many places
        return super()._auto_settings() | {
            "individuals": 300,
            "generations": 300,
            "one_probability": max(0.9, 1 - 6 / width),
            "split_probability": 0.05 * calm,
            "merge_probability": 0.05 * calm,
            "redraw_probability": 0.03 * calm,
            "theory_ratio": 0.025,
        }

    def _learner_class(self) -> type[Learner]:
        return GAssistLearner
