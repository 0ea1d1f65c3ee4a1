"""After REGAL (Giordana and Neri 1995): the examples elect the parents, so small cases are heard.

The original learns formulas of first order, on several islands. This one does neither.
"""

from typing import Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import (
    CellAgent,
    CellLearner,
    CellSettings,
    drafts_of,
)
from gymlcs.agents.pittsburgh.batch.evolution import share_of_run
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder, Pool
from gymlcs.compiled import Floats, Ints2D
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

_VOTERS = 0.9  # for each rule
_SIMPLICITY = 0.1
_LEAST_FITNESS = 1e-300


class REGALSettings(CellSettings):
    """`population_size` limits the rules of the list; the GA's population is `individuals`."""

    individuals: batch.Individuals = 200
    generations: batch.Generations = 300
    crossover_rate: shared.CrossoverRate = 0.6
    mutation_probability: batch.MutationProbability = 0.01


def fitness(open_share: Floats, errors: Floats) -> Floats:
    """(1 + 0.1 z) e^-w"""
    return np.maximum((1 + _SIMPLICITY * open_share) * np.exp(-errors), _LEAST_FITNESS)


def elected(support: Any, generator: np.random.Generator) -> Any:
    """For each voter, a rule by roulette, or -1 if it has none. `support` is by rule and voter."""
    running = np.cumsum(support, axis=0)
    drawn = (1 - generator.random(support.shape[1])) * running[-1]
    return np.where(running[-1] > 0, np.sum(running < drawn, axis=0), -1)


class REGALLearner(CellLearner):
    def most_rules(self) -> int:
        return self.config.individuals

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """Each class but the commonest is a concept, learned against all the others."""
        breeder = Breeder(self.config, table := self.whole_table(sample), self.random)
        *concepts, default = sample.rarest_first()
        drafts: list[Draft] = []
        for place, label in enumerate(concepts):
            pool = self.evolved(breeder, table.labels.tolist().index(label), effort)
            room = (self.longest - len(drafts)) // (len(concepts) - place)
            drafts += drafts_of(self.theory(pool, breeder, room), table)
        return [*drafts, Draft((), default)]

    def evolved(self, breeder: Breeder, concept: int, effort: float) -> Pool:
        generator, (size, generations) = breeder.generator, share_of_run(self.config, effort)
        examples, voting = breeder.examples_of(concept), int(_VOTERS * size)
        pool = breeder.seeded(generator.choice(examples, size))
        for _ in range(generations):
            voters = generator.choice(examples, voting)
            choices = elected(
                pool.matches(voters) * self.fitness(pool, breeder)[:, None], generator
            )
            parents = pool.genes[choices]
            parents[choices < 0] = breeder.seeded(voters[choices < 0]).genes
            children = breeder.offspring(self.crossed(parents, generator))
            pool.replace(generator.permutation(size)[:voting], children)
        return pool

    def crossed(self, mothers: Ints2D, generator: np.random.Generator) -> Ints2D:
        """Some tests are the father's, or let through what either parent's does, or both do."""
        fathers, count = np.roll(mothers, 1, axis=0), len(mothers)
        ways = np.array([fathers, mothers & fathers, mothers | fathers])
        crossing = generator.random((count, 1)) < self.config.crossover_rate
        taken = crossing & (generator.random(mothers.shape) < 0.5)
        return np.where(taken, ways[generator.integers(3, size=count), np.arange(count)], mothers)

    def fitness(self, pool: Pool, breeder: Breeder) -> Floats:
        open_share = np.mean(pool.genes[:, :-1] == 0, axis=1)
        return fitness(open_share, (pool.matched - pool.right) * breeder.table.worth)

    def theory(self, pool: Pool, breeder: Breeder, room: int) -> Ints2D:
        """Rules are taken by their fitness times the examples that they add, if those are more
        than their errors.
        """
        merits, errors, chosen = self.fitness(pool, breeder), pool.matched - pool.right, list[int]()
        left = pool.examples.copy()
        while len(chosen) < room:
            added = breeder.weights_of(left, pool.genes[0, -1])
            if not (gains := merits * added * (added > errors)).any():
                break
            chosen.append(int(gains.argmax()))
            left &= ~left[chosen[-1]]
        return pool.genes[chosen]


class REGAL(CellAgent):
    """A concept learner in which each example votes for a rule that covers it.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = REGALSettings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"generations": 150, "mutation_probability": 0.2}

    def _learner_class(self) -> type[Learner]:
        return REGALLearner
