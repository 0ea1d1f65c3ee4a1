"""GABIL, after De Jong, Spears and Gordon (1993): a GA evolves a set of rules for a concept."""

from typing import Annotated, Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import Bins, gene_for, match_rule
from gymlcs.agents.pittsburgh.batch.evolution import Evolution, random_bits
from gymlcs.compiled import Ints, kernel
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import count, probability, setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample
from gymlcs.model.policy import Clause

NEGATIVE, POSITIVE = 0, 1
_FIRST_LENGTH = 4
_SEEDED_TESTS = 2


class GABILSettings(batch.BatchListSettings):
    """`population_size` limits the rules of the list; the GA's population is `individuals`."""

    individuals: batch.Individuals = 100
    generations: batch.Generations = 500
    tournament_size: Annotated[
        int, count("The rivals for each parent; 0 to choose in proportion to fitness.", most=1000)
    ] = 0
    crossover_rate: shared.CrossoverRate = 0.6
    mutation_rate: Annotated[float, probability("The chance that a bit flips.", "μ")] = 0.001
    add_alternative_probability: Annotated[
        float, probability("The chance that an offspring lets one more value through.")
    ] = 0.0
    drop_condition_probability: Annotated[
        float, probability("The chance that an offspring drops a test.")
    ] = 0.0
    new_rule_probability: Annotated[
        float, probability("The chance that an offspring gains a new rule.")
    ] = 0.0
    seeding: Annotated[
        bool, setting("Make new rules from positive examples, and not from random bits.")
    ] = False
    test_cost: Annotated[
        float, setting("The fitness that a test costs, counted in examples.", ge=0, le=1e6)
    ] = 0.0
    bins: Bins = 4
    strata: batch.Strata = 1


class GABILEvolution(Evolution):
    """An example is positive if any rule matches. A gene has a bit for each cell that fails."""

    mutation_rate: float
    add_alternative_probability: float
    drop_condition_probability: float
    new_rule_probability: float
    seeding: bool
    test_cost: float

    @kernel
    def draw(self, member: int) -> None:
        parents = self.parents
        parents.length[member] = min(1 + self.random.below(_FIRST_LENGTH), parents.longest)
        for position in range(parents.length[member]):
            self.draw_rule(parents.genes[member, position])

    @kernel
    def draw_rule(self, rule: Ints) -> None:
        table, random = self.table, self.random
        rule[table.width], example = POSITIVE, table.any_example(POSITIVE, random)
        for attribute in range(table.width):
            if not self.seeding:
                rule[attribute] = random_bits(table.cells[attribute], 0.5, random)
            elif random.chance(_SEEDED_TESTS / table.width):
                cell = table.cell_of(attribute, example)
                rule[attribute] = gene_for(attribute, cell, table, random)
            else:
                rule[attribute] = 0

    @kernel
    def select(self, niche: int) -> int:
        """In proportion to fitness, which is at most 1, by rejection."""
        if self.tournament_size:
            return self.tournament(niche)
        while True:
            member = self.random.below(self.individuals)
            if self.random.chance(max(-self.parents.cost[member], 1e-3)):
                return member

    @kernel
    def cross(self, child: int, mother: int, father: int) -> None:
        """Two points: a stretch of the father replaces one of the mother."""
        parents, children, stride = self.parents, self.children, self.table.width + 1
        one, other = (
            self.random.below(self.size_of(mother)),
            self.random.below(self.size_of(mother)),
        )
        start, stop = min(one, other), max(one, other)
        rules = self.random.below(parents.length[father]), self.random.below(parents.length[father])
        first, last = min(rules) * stride + start % stride, max(rules) * stride + stop % stride
        if first > last:
            self.copy(child, mother)
            return
        children.append(child, parents, mother, 0, start)
        children.append(child, parents, father, first, last)
        children.append(child, parents, mother, stop, self.size_of(mother))

    @kernel
    def mutate(self, child: int) -> None:
        children, table, random = self.children, self.table, self.random
        bit = random.failures(min(self.mutation_rate, 0.999))
        for position in range(children.length[child]):
            rule = children.genes[child, position]
            for attribute in range(table.width):
                while bit < table.cells[attribute]:
                    rule[attribute] ^= 1 << bit
                    bit += 1 + random.failures(min(self.mutation_rate, 0.999))
                bit -= table.cells[attribute]
        rule = children.genes[child, random.below(children.length[child])]
        if random.chance(self.add_alternative_probability):
            attribute = random.below(table.width)
            rule[attribute] &= ~(1 << random.below(table.cells[attribute]))
        if random.chance(self.drop_condition_probability):
            rule[random.below(table.width)] = 0
        if random.chance(self.new_rule_probability) and children.length[child] < children.longest:
            self.draw_rule(children.genes[child, children.length[child]])
            children.length[child] += 1

    @kernel
    def evaluate(self, member: int) -> None:
        """Fitness is the square of the accuracy."""
        parents, table = self.parents, self.table
        right, tests = 0, 0
        for position in range(parents.length[member]):
            tests += match_rule(parents.genes[member, position], table)
            right += table.weight(POSITIVE)
            table.close_matched()
        accuracy = (right + table.weight(NEGATIVE)) / table.totals[-1]
        parents.accuracy[member], parents.theory[member] = accuracy, tests + parents.length[member]
        charged = accuracy - self.test_cost * tests / (
            table.worth * table.strata * table.totals[-1]
        )
        parents.cost[member] = -(max(charged, 0.0) ** 2)


class ConceptLearner(batch.BatchListLearner):
    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """Each class but the commonest is a concept, learned against those that come after it."""
        *concepts, default = sample.rarest_first()
        drafts: list[Draft] = []
        for place, label in enumerate(concepts):
            concept = sample._replace(labels=np.where(sample.labels == label, POSITIVE, NEGATIVE))
            columns = self.columns(concept, (self.config.bins,))
            table, whole = self.tables(columns, concept)
            room = (self.longest - len(drafts)) // (len(concepts) - place)
            run = self.evolution(self.config, table, room, self.random, effort)
            drafts += [Draft(tests, label) for tests, _ in run.drafts(run.run(whole))]
            sample = sample.part(sample.labels != label)
        return [*drafts, Draft((), default)]


class GABILLearner(ConceptLearner):
    evolution = GABILEvolution

    def refitted(self, sample: Sample, effort: float) -> list[Clause]:
        """The GA runs only if the list is wrong about some example."""
        if np.array_equal(self.answers(sample.rows), sample.labels):
            return self.clauses
        return super().refitted(sample, effort)


class GABIL(batch.BatchListAgent):
    """A Pittsburgh-style concept learner: a GA evolves a set of rules for each class but one.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = GABILSettings

    def _auto_settings(self) -> dict[str, Any]:
        width = len(self._observations.attributes)
        return super()._auto_settings() | {
            "individuals": 400,
            "generations": 200,
            "tournament_size": 3,
            "mutation_rate": 0.02 / width,
            "drop_condition_probability": 0.1,
            "new_rule_probability": 0.2,
            "seeding": True,
            "test_cost": 0.25,
            "bins": 16,
        }

    def _learner_class(self) -> type[Learner]:
        return GABILLearner
