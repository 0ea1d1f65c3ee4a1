"""The generational GA that several systems share. Each says what a gene means."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.agents.pittsburgh.batch.strata import StratifiedTable
from gymlcs.compiled import Floats, Ints, Struct, array_field, kernel
from gymlcs.engine.learner import configure
from gymlcs.engine.random import Random
from gymlcs.lists.draft import Draft

LEAST_NICHE = 6


def share_of_run(config: Any, effort: float, niches: int = 1) -> tuple[int, int]:
    """The individuals and generations for this share of the evaluations that settings ask for."""
    each = math.ceil(config.individuals * math.sqrt(effort) / niches)
    return niches * max(each, LEAST_NICHE), math.ceil(config.generations * math.sqrt(effort))


class Generation(Struct):
    """The genes go by individual, rule and attribute.

    A rule is a gene for each attribute, which is 0 if it says nothing, and then its class.
    """

    longest: int
    genes: Annotated[NDArray[np.int64], array_field(np.int64, 3)]
    length: Ints
    default: Ints
    """The class of an example that no rule matches."""
    accuracy: Floats
    theory: Floats
    """How much the rules say, in the system's own measure."""
    cost: Floats
    """The fitness, as a number to be minimised."""

    def __init__(self, individuals: int, longest: int, width: int) -> None:
        self.longest, self.genes = longest, np.zeros((individuals, longest, width + 1), np.int64)
        self.length, self.default = np.zeros(individuals, np.int64), np.zeros(individuals, np.int64)
        self.accuracy, self.theory, self.cost = (np.zeros(individuals) for _ in range(3))

    @kernel
    def append(self, member: int, source: "Generation", donor: int, start: int, stop: int) -> None:
        """Add a run of another's genes, counted through all its rules, as far as there is room.

        A run that ends within a rule must be followed by one that begins at that offset.
        """
        stride = self.genes.shape[2]
        position, offset = divmod(start, stride)
        while position * stride + offset < stop and self.length[member] < self.longest:
            given, taken = source.genes[donor, position], self.genes[member, self.length[member]]
            end = min(stride, stop - position * stride)
            for gene in range(offset, end):
                taken[np.uint64(gene)] = given[np.uint64(gene)]
            self.length[member] += end == stride
            position, offset = position + 1, 0

    @kernel
    def move(self, member: int, source: int, target: int) -> None:
        """Write one of an individual's rules over another."""
        rules = self.genes[member]
        for gene in range(rules.shape[1] if source != target else 0):
            rules[target, gene] = rules[source, gene]


class Evolution(Struct):
    """One run. A system defines `draw`, `mutate` and `evaluate`, and `allowed` to read a gene.

    Individual `i` is in niche `i % niches`, and competes only there.
    """

    individuals: int
    generations: int
    tournament_size: int
    crossover_rate: float
    strata: int

    random: Random
    table: StratifiedTable
    parents: Generation
    children: Generation
    niches: int

    def __init__(
        self, config: Any, table: StratifiedTable, longest: int, random: Random, effort: float
    ):
        configure(self, config)
        self.table, self.random, self.niches = table, random, self.first_niches(table)
        self.individuals, self.generations = share_of_run(config, effort, self.niches)
        sizes = self.individuals, longest, table.width
        self.parents, self.children = Generation(*sizes), Generation(*sizes)

    def first_niches(self, table: StratifiedTable) -> int:
        return 1

    def run(self, whole: StratifiedTable) -> int:
        """Returns the last generation's best individual, as judged on the `whole` table."""
        self.draw_all()
        self.table.turn_to(0)
        self.evaluate_all()
        for generation in range(1, self.generations + 1):
            self.adapt(generation)
            self.breed()
            self.parents, self.children = self.children, self.parents
            self.table.turn_to(generation)
            self.evaluate_all()
        self.table = whole
        self.evaluate_all()
        return self.best(0, 1)

    def adapt(self, generation: int) -> None:
        """Change whatever follows a schedule, before this generation is bred."""

    def drafts(self, member: int) -> Iterator[Draft]:
        """Its rules, but for those with a test that no example passes."""
        for position in range(self.parents.length[member]):
            *genes, of_class = self.parents.genes[member, position].tolist()
            allowed = (
                self.allowed(attribute, gene) for attribute, gene in enumerate(genes) if gene
            )
            if draft := self.table.draft(allowed, of_class):
                yield draft

    def allowed(self, attribute: int, gene: int) -> tuple[int, int]:
        """The column that a gene tests, and a bit for each cell that passes."""
        return self.table.first_column[attribute], ~gene

    @kernel
    def draw(self, member: int) -> None:
        """Make an individual of the first generation, in `parents`."""
        raise NotImplementedError

    @kernel
    def mutate(self, child: int) -> None:
        raise NotImplementedError

    @kernel
    def evaluate(self, member: int) -> None:
        """Set the accuracy, the theory and the cost of one of the `parents`."""
        raise NotImplementedError

    @kernel
    def draw_all(self) -> None:
        for member in range(self.individuals):
            self.draw(member)

    @kernel
    def evaluate_all(self) -> None:
        for member in range(self.individuals):
            self.table.open_all()
            self.evaluate(member)

    @kernel
    def breed(self) -> None:
        """Each niche keeps its best of this generation, and that of the last one's stratum."""
        for child in range(self.individuals):
            niche = child % self.niches
            if child < self.niches:
                self.copy(child, self.best(niche, self.niches))
            elif child < 2 * self.niches:
                self.copy(child, niche)
            else:
                mother, father = self.select(niche), -1
                if self.random.chance(self.crossover_rate):
                    father = self.select(niche)
                if father >= 0 and self.parents.default[father] == self.parents.default[mother]:
                    self.children.length[child] = 0
                    self.children.default[child] = self.parents.default[mother]
                    self.cross(child, mother, father)
                else:
                    self.copy(child, mother)
                self.mutate(child)

    @kernel
    def copy(self, child: int, parent: int) -> None:
        parents, children = self.parents, self.children
        children.length[child], children.default[child] = 0, parents.default[parent]
        children.append(child, parents, parent, 0, self.size_of(parent))

    @kernel
    def cross(self, child: int, mother: int, father: int) -> None:
        """The cuts are at the same offset within a rule, but in any rules, so lengths change."""
        offset = self.random.below(self.table.width + 1)
        self.children.append(child, self.parents, mother, 0, self.cut(mother, offset))
        start = self.cut(father, offset)
        self.children.append(child, self.parents, father, start, self.size_of(father))

    @kernel
    def cut(self, member: int, offset: int) -> int:
        return self.random.below(self.parents.length[member]) * (self.table.width + 1) + offset

    @kernel
    def size_of(self, member: int) -> int:
        return self.parents.length[member] * (self.table.width + 1)

    @kernel
    def select(self, niche: int) -> int:
        return self.tournament(niche)

    @kernel
    def tournament(self, niche: int) -> int:
        winner = -1
        for _ in range(self.tournament_size):
            rival = niche + self.niches * self.random.below(self.individuals // self.niches)
            if winner < 0 or self.beats(rival, winner):
                winner = rival
        return winner

    @kernel
    def best(self, first: int, step: int) -> int:
        winner = first
        for rival in range(first + step, self.individuals, step):
            if self.beats(rival, winner):
                winner = rival
        return winner

    @kernel
    def beats(self, one: int, other: int) -> bool:
        """Of two that are as fit, the one that says less."""
        cost, theory = self.parents.cost, self.parents.theory
        return cost[one] < cost[other] or (cost[one] == cost[other] and theory[one] < theory[other])


@kernel
def random_bits(cells: int, probability: float, random: Random) -> int:
    """A word in which each of so many bits is set with this probability."""
    word = 0
    for cell in range(cells):
        word |= int(random.chance(probability)) << cell
    return word


@kernel
def other_class(classes: int, but: int, random: Random) -> int:
    return (but + 1 + random.below(classes - 1)) % classes


# Bacardit's weight of a theory's length against its errors, which adapts during a run.


_PATIENCE, _RELAXATION = 10, 0.9


def first_weight(ratio: float, error: float, theory: float) -> float:
    """The W at which W·T is this share of the fitness E + W·T."""
    return ratio / (1 - ratio) * error / theory if theory else 0.0


class MDLEvolution(Evolution):
    """A run whose fitness has the term W·T."""

    theory_ratio: float
    theory_weight: float
    lowest_cost: float
    waited: int

    def weigh_theory(
        self, generation: int, start: int, best: int, error: float, theory: float
    ) -> None:
        """W is 0 until `start`, or the middle of a shorter run. It is then set from the best
        individual's error and theory, and relaxed whenever a run that still errs stops improving.
        """
        start, cost = min(start, math.ceil(self.generations / 2)), self.parents.cost[best]
        if generation == start:
            self.theory_weight = first_weight(self.theory_ratio, error, theory)
            self.lowest_cost = math.inf
        elif generation > start:
            stuck = cost >= self.lowest_cost and self.parents.accuracy[best] < 1
            self.lowest_cost, self.waited = min(self.lowest_cost, cost), (self.waited + 1) * stuck
            if self.waited == _PATIENCE:
                self.theory_weight *= _RELAXATION
                self.lowest_cost, self.waited = math.inf, 0
