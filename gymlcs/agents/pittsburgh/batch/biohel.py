"""BioHEL (Bacardit, Burke and Krasnogor 2009): a GA finds one rule, its examples go, and so on."""

from typing import Annotated, Any, ClassVar

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.columns import MAX_CELLS, Columns
from gymlcs.agents.pittsburgh.batch.evolution import (
    MDLEvolution,
    random_bits,
)
from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.compiled import Ints, kernel
from gymlcs.compiled.bits import count_ones
from gymlcs.encoding.layout import MISSING
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import count, probability, setting
from gymlcs.lists.description import Pruner
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample, passing

_MDL_FROM = 10  # generations
_CLASS_MUTATION = 0.1
_ATTEMPTS = 3
_BREAKPOINTS = 1 / 4, 1 / 16, 1 / 64, 1 / 256
_BREAK_REWARD = 0.9
_EXPRESSED = 1 << MAX_CELLS
_END = 16
"""An interval's gene is its first cell, and above this bit the cell after its last."""


class OneRuleSettings(batch.BatchListSettings):
    """`population_size` limits the rules of the list; the GA's population is `individuals`."""

    population_size: shared.PopulationSize = 1000
    individuals: batch.Individuals = 500
    generations: batch.Generations = 100
    repetitions: Annotated[int, count("The runs of the GA for each rule.", "", 1, 1000)] = 2
    tournament_size: batch.TournamentSize = 4
    crossover_rate: shared.CrossoverRate = 0.6
    mutation_probability: batch.MutationProbability = 0.6
    generalise_probability: Annotated[
        float, probability("The chance that an offspring drops an attribute.")
    ] = 0.1
    specialise_probability: Annotated[
        float, probability("The chance that an offspring gains an attribute.")
    ] = 0.1
    expected_attributes: Annotated[int, count("How many a new rule tests.", least=1)] = 15
    one_probability: batch.OneProbability = 0.75
    majority_default: Annotated[
        bool, setting("Leave the commonest class to the default rule, and seek no rule for it.")
    ] = False
    bins: Annotated[int, count("The cells of an ordered value's range.", "", 2, 4096)] = 256


class BioHELSettings(OneRuleSettings):
    coverage_breakpoint: Annotated[
        float | None,
        setting(
            "The share of the examples that a rule should cover; `None` to try several.", gt=0, le=1
        ),
    ] = 0.1
    theory_ratio: batch.TheoryRatio = 0.01
    strata: batch.Strata = 2


@kernel
def coverage(recall: float, breakpoint: float) -> float:
    """C: it climbs steeply to 0.9 at the class's breakpoint, gently to twice that, and no more."""
    if breakpoint >= 1.0:
        return recall
    if recall < breakpoint:
        return _BREAK_REWARD * recall / breakpoint
    beyond = (min(recall, 2.0 * breakpoint) - breakpoint) / (1.0 - breakpoint)
    return _BREAK_REWARD + (1.0 - _BREAK_REWARD) * beyond


class BioHELEvolution(MDLEvolution):
    """An individual is one rule, and its `accuracy` is its precision.

    A symbol's gene has a bit for each value that fails, and `_EXPRESSED`.
    """

    mutation_probability: float
    generalise_probability: float
    specialise_probability: float
    expected_attributes: int
    one_probability: float
    coverage_breakpoint: float

    default: int
    """A class that no rule is to have, or -1."""

    def adapt(self, generation: int) -> None:
        best = self.best(0, 1)
        self.weigh_theory(
            generation, _MDL_FROM, best, self.parents.cost[best], self.parents.theory[best]
        )

    def allowed(self, attribute: int, gene: int) -> tuple[int, int]:
        end, first = divmod(gene, 1 << _END)
        return attribute, (1 << end) - (1 << first) if self.table.ordered[attribute] else ~gene

    def error_of(self, member: int) -> float:
        """Runs differ in their weight of the theory, so their rules are compared without it."""
        return self.parents.cost[member] - self.theory_weight * self.parents.theory[member]

    def is_acceptable(self, member: int) -> bool:
        """Whether its class is the strict majority of what it matches, and it covers enough."""
        table, rule = self.table, self.parents.genes[member, 0]
        table.open_all()
        self.match(rule)
        weights = [table.weight(of_class) for of_class in range(table.classes)]
        right = weights.pop(rule[-1])
        recall = right / table.totals[rule[-1]]
        return right > max(weights) and recall >= self.breakpoint_of(rule[-1]) / 3

    @kernel
    def breakpoint_of(self, of_class: int) -> float:
        """As a share of the class."""
        totals = self.table.totals
        return min(self.coverage_breakpoint * totals[-1] / max(totals[of_class], 1), 1.0)

    @kernel
    def draw(self, member: int) -> None:
        table, random, rule = self.table, self.random, self.parents.genes[member, 0]
        self.parents.length[member], rule[table.width] = 1, self.any_class(-1)
        example = table.any_example(rule[table.width], random)
        for attribute in range(table.width):
            if random.chance(self.expected_attributes / table.width):
                cell = table.cell_of(attribute, example)
                rule[attribute] = 0 if cell == MISSING else self.gene_around(attribute, cell)

    @kernel
    def any_class(self, old: int) -> int:
        """Neither the default nor, if there is a choice, the old one."""
        choices = self.table.classes - (self.default >= 0)
        while True:
            new = self.random.below(self.table.classes)
            if new != self.default and (new != old or choices == 1):
                return new

    @kernel
    def gene_around(self, attribute: int, cell: int) -> int:
        """An interval spans from a quarter to three quarters of the range."""
        cells, random = self.table.cells[attribute], self.random
        if not self.table.ordered[attribute]:
            return _EXPRESSED | random_bits(cells, 1.0 - self.one_probability, random) & ~(
                1 << cell
            )
        size = max(1, round(cells * (0.25 + 0.5 * random.uniform())))
        first = min(max(cell - size // 2, 0), cells - size)
        return first + size << _END | first

    @kernel
    def mutate(self, child: int) -> None:
        table, random, rule = self.table, self.random, self.children.genes[child, 0]
        if random.chance(self.mutation_probability):
            attribute = self.any_attribute(rule, True)
            if random.chance(_CLASS_MUTATION):
                rule[table.width] = self.any_class(rule[table.width])
            elif attribute >= 0:
                rule[attribute] = self.mutated(attribute, rule[attribute])
        if random.chance(self.generalise_probability):
            attribute = self.any_attribute(rule, True)
            if attribute >= 0:
                rule[attribute] = 0
        if random.chance(self.specialise_probability):
            attribute = self.any_attribute(rule, False)
            if attribute >= 0:
                rule[attribute] = self.gene_around(attribute, random.below(table.cells[attribute]))

    @kernel
    def any_attribute(self, rule: Ints, expressed: bool) -> int:
        """Of those that the rule lists, or of the others; -1 if there is none."""
        found = 0
        for attribute in range(self.table.width):
            found += (rule[attribute] != 0) == expressed
        left = self.random.below(max(found, 1))
        for attribute in range(self.table.width):
            left -= (rule[attribute] != 0) == expressed
            if left < 0:
                return attribute
        return -1

    @kernel
    def mutated(self, attribute: int, gene: int) -> int:
        """A bit flips, or an end moves by up to half of the range."""
        cells, random = self.table.cells[attribute], self.random
        if not self.table.ordered[attribute]:
            return gene ^ 1 << random.below(cells)
        end, first = divmod(gene, 1 << _END)
        moved, other = (first, end - 1) if random.chance(0.5) else (end - 1, first)
        distance = 1 + random.below(max(cells // 2, 1))
        moved = min(max(moved + (distance if random.chance(0.5) else -distance), 0), cells - 1)
        return max(moved, other) + 1 << _END | min(moved, other)

    @kernel
    def match(self, rule: Ints) -> float:
        """Returns T: the mean share of an attribute's range that the rule excludes."""
        table, theory = self.table, 0.0
        for attribute in range(table.width):
            gene = rule[attribute]
            if gene:
                cells = table.cells[attribute]
                if table.ordered[attribute]:
                    end, first = gene >> _END, gene & (1 << _END) - 1
                    if end - first < cells:
                        table.narrow(attribute, first, end, False)
                    theory += 1.0 - (end - first) / cells
                else:
                    table.exclude(attribute, gene ^ _EXPRESSED)
                    theory += count_ones(gene ^ _EXPRESSED) / cells
        return theory / table.width

    @kernel
    def evaluate(self, member: int) -> None:
        """The cost is W·T + (1 - precision) + (1 - C)."""
        parents, table, rule = self.parents, self.table, self.parents.genes[member, 0]
        theory, of_class = self.match(rule), rule[table.width]
        right = table.weight(of_class)
        precision = right / max(table.weight(table.classes), 1)
        covered = coverage(right / max(table.totals[of_class], 1), self.breakpoint_of(of_class))
        parents.accuracy[member], parents.theory[member] = precision, theory
        parents.cost[member] = self.theory_weight * theory + (1.0 - precision) + (1.0 - covered)


class BioHELLearner(batch.BatchListLearner):
    evolution: ClassVar[type[BioHELEvolution]] = BioHELEvolution

    def most_rules(self) -> int:
        return self.config.individuals

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """Without a breakpoint, lower ones are tried for as long as they give a better list."""
        columns, judge = self.columns(sample, (self.config.bins,)), self.pruner(sample)
        if self.config.coverage_breakpoint:
            return self.cover(columns, sample, judge, self.config.coverage_breakpoint, effort)
        shortest = no_rules = [sample.default()]
        lowest = judge.description_length(no_rules)
        for breakpoint in _BREAKPOINTS:
            drafts = self.cover(columns, sample, judge, breakpoint, effort)
            drafts = judge.pruned(drafts) if self.config.pruning else drafts
            if (length := judge.description_length(drafts)) < lowest:
                shortest, lowest = drafts, length
            elif shortest is not no_rules:
                break
        return shortest

    def cover(
        self, columns: Columns, left: Sample, judge: Pruner, breakpoint: float, effort: float
    ) -> list[Draft]:
        """Add a rule at a time, and end with the commonest class of the examples that are left.

        With `pruning`, it also ends after more insignificant rules in a row than there are classes.
        """
        default = left.default().action if self.config.majority_default else -1
        drafts: list[Draft] = []
        remaining, tables, idle = np.zeros(0, bool), None, 0
        while len(drafts) < self.longest and np.ptp(left.labels) and idle <= judge.classes:
            halved = 2 * len(left.rows) < len(remaining)
            if not tables or halved or len(left.rarest_first()) < tables[0].classes:
                remaining, tables = np.ones(len(left.rows), bool), self.tables(columns, left)
            for table in tables:  # far quicker than making them anew
                table.leave(remaining)
            draft = self.next_rule(*tables, default, breakpoint, effort)
            if draft is None or (matched := passing(draft.tests, left.rows, self.language)).all():
                break
            drafts.append(draft)
            idle = 0 if not self.config.pruning or judge.is_significant(left, draft) else idle + 1
            left, remaining[remaining] = left.part(~matched), ~matched
        return [*drafts, left.default()]

    def next_rule(
        self,
        table: StratifiedTable,
        whole: StratifiedTable,
        default: int,
        breakpoint: float,
        effort: float,
    ) -> Draft | None:
        """Each attempt offers the best rule of `repetitions` runs."""
        labels = table.labels.tolist()
        for _ in range(_ATTEMPTS):
            results = []
            for _ in range(self.config.repetitions):
                run = self.evolution(self.config, table, 1, self.random, effort)
                run.coverage_breakpoint = breakpoint
                run.default = labels.index(default) if default in labels else -1
                results.append((run, run.run(whole)))
            run, best = min(results, key=lambda result: result[0].error_of(result[1]))
            if run.is_acceptable(best):
                return next(run.drafts(best))
        return None


class BioHEL(batch.BatchListAgent):
    """A classifier for large tables: a GA finds one rule at a time, for the examples still left.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = BioHELSettings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {
            "individuals": 200,
            "generations": 60,
            "coverage_breakpoint": None,
            "majority_default": True,
        }

    def _learner_class(self) -> type[Learner]:
        return BioHELLearner
