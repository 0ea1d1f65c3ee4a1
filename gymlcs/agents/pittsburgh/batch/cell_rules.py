"""Rules whose tests are sets of cells: how they are drawn, varied and matched.

A rule is a gene for each attribute, with a bit for each cell that fails, and then its class.
"""

from typing import Annotated, Any

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.columns import MAX_CELLS
from gymlcs.agents.pittsburgh.batch.evolution import random_bits
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.compiled import Ints, kernel
from gymlcs.compiled.bits import count_ones, lowest_one, without_lowest_one
from gymlcs.encoding.layout import MISSING
from gymlcs.engine.random import Random
from gymlcs.engine.settings import count, probability
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

Bins = Annotated[int, count("The cells of an ordered value's range.", "", 2, MAX_CELLS)]
TestProbability = Annotated[float, probability("The chance that a new rule tests an attribute.")]


@kernel
def gene_for(attribute: int, cell: int, table: StratifiedTable, random: Random) -> int:
    """A test that this cell passes: a threshold, or some of the other symbols excluded."""
    cells = table.cells[attribute]
    if cell == MISSING:
        return 0
    if not table.ordered[attribute]:
        return random_bits(cells, 0.5, random) & ~(1 << cell)
    edge = random.below(cells + 1)
    return (1 << edge) - 1 if edge <= cell else (1 << cells) - (1 << edge)


@kernel
def strict_gene(attribute: int, example: int, table: StratifiedTable, random: Random) -> int:
    """As `gene_for` an example's cell, but some cell fails if any can."""
    cell, gene = table.cell_of(attribute, example), 0
    while not gene and cell != MISSING and table.cells[attribute] > 1:
        gene = gene_for(attribute, cell, table, random)
    return gene


@kernel
def seed_rule(
    rule: Ints, example: int, chance: float, table: StratifiedTable, random: Random
) -> None:
    """Make it match an example and have its class. It tests each attribute with this chance."""
    rule[table.width] = table.class_of[example]
    for attribute in range(table.width):
        tested = random.chance(chance)
        rule[attribute] = strict_gene(attribute, example, table, random) if tested else 0


@kernel
def any_tested(rule: Ints, random: Random) -> int:
    """One of the attributes that a rule tests, or -1."""
    chosen, found = -1, 0
    for attribute in range(len(rule) - 1):
        if rule[attribute]:
            found += 1
            chosen = attribute if random.below(found) == 0 else chosen
    return chosen


@kernel
def edges_of(gene: int, cells: int) -> int:
    """A bit for each cell that passes while the next fails, or the other way round."""
    return (gene ^ gene >> 1) & (1 << cells - 1) - 1


@kernel
def changed_gene(attribute: int, gene: int, table: StratifiedTable, random: Random) -> int:
    """A symbol passes that failed, or the reverse; or a threshold moves by one cell."""
    edges = edges_of(gene, table.cells[attribute])
    if not (table.ordered[attribute] and edges):
        return gene ^ 1 << random.below(table.cells[attribute])
    for _ in range(random.below(count_ones(edges))):
        edges = without_lowest_one(edges)
    return gene ^ 1 << lowest_one(edges) + random.below(2)


@kernel
def mutate_rule(rule: Ints, table: StratifiedTable, random: Random) -> None:
    """It loses a test, changes one, or gains one that some example of its class passes."""
    attribute, choice = any_tested(rule, random), random.below(3)
    if attribute < 0 or choice == 0:
        attribute, example = random.below(table.width), table.any_example(rule[-1], random)
        kept = rule[attribute] if table.ordered[attribute] and random.chance(0.5) else 0
        rule[attribute] = kept | strict_gene(attribute, example, table, random)
    elif choice == 1:
        rule[attribute] = changed_gene(attribute, rule[attribute], table, random)
    else:
        rule[attribute] = 0


@kernel
def tests_in(attribute: int, gene: int, table: StratifiedTable) -> int:
    """The thresholds of an ordered value, or the symbols that must be named."""
    cells = table.cells[attribute]
    if table.ordered[attribute]:
        return max(count_ones(edges_of(gene, cells)), 1)
    return max(min(count_ones(gene), cells - count_ones(gene)), 1)


@kernel
def match_rule(rule: Ints, table: StratifiedTable) -> int:
    """Narrow the table's `matched` to a rule. Returns its tests."""
    tests = 0
    for attribute in range(table.width):
        if rule[attribute]:
            table.exclude(attribute, rule[attribute])
            tests += tests_in(attribute, rule[attribute], table)
    return tests


def drafts_of(rules: Any, table: StratifiedTable) -> list[Draft]:
    """But for those with a test that no example passes."""
    drafts = (
        table.draft([(at, ~gene) for at, gene in enumerate(genes) if gene], of_class)
        for *genes, of_class in rules.tolist()
    )
    return [draft for draft in drafts if draft]


class CellSettings(batch.BatchListSettings):
    """`population_size` limits the rules of the list."""

    test_probability: TestProbability = 0.5
    bins: Bins = 8


class CellLearner(batch.BatchListLearner):
    def whole_table(self, sample: Sample) -> StratifiedTable:
        """With one column for each attribute, and no strata."""
        return StratifiedTable(self.columns(sample, (self.config.bins,)), sample, 1, self.random)


class CellAgent(batch.BatchListAgent):
    def _auto_settings(self) -> dict[str, Any]:
        """A rule that tests half of a wide table's columns would match one row."""
        chance = min(0.5, 3 / len(self._observations.attributes))
        return super()._auto_settings() | {"test_probability": chance, "bins": 16}
