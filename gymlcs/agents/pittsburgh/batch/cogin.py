"""COGIN (Greene and Smith 1993): a rule lives only while it is the best for some example."""

from typing import Annotated, Any

import numpy as np
from scipy.special import xlogy

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import (
    CellAgent,
    CellLearner,
    CellSettings,
    drafts_of,
)
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder, Pool
from gymlcs.compiled import Floats, Ints, Ints2D
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample


class COGINSettings(CellSettings):
    """The population finds its own size, up to `population_size`."""

    population_size: shared.PopulationSize = 1000
    generations: batch.Generations = 1000
    offspring_share: Annotated[
        float, setting("The children of a generation, for each rule.", gt=0, le=100)
    ] = 0.9
    mutation_probability: batch.MutationProbability = 0.0


def information_gain(counts: Ints2D, totals: Ints) -> Floats:
    """In bits an example: what it tells of the class to know whether each rule matches."""

    def nats(part: Any) -> Floats:
        return xlogy(part.sum(axis=-1), part.sum(axis=-1)) - xlogy(part, part).sum(axis=-1)

    return (nats(totals) - nats(counts) - nats(totals - counts)) / (totals.sum() * np.log(2))


class COGINLearner(CellLearner):
    def most_rules(self) -> int:
        return self.longest

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """The most accurate population of any generation, and of those the smallest."""
        breeder = Breeder(self.config, self.whole_table(sample), self.random)
        generator, pool = breeder.generator, self.first_rules(breeder)
        best, record = pool, (-1, 0)
        for _ in range(int(np.ceil(self.config.generations * effort))):
            count = int(np.ceil(self.config.offspring_share * len(pool.genes)))
            mothers, fathers = pool.genes[generator.integers(len(pool.genes), size=(2, count))]
            children = breeder.offspring(breeder.crossed(mothers, fathers, 1.0))
            pool = pool.joined(children).with_majority_classes()
            pool, won = breeder.winners(pool, self.fitness(pool, breeder), -pool.tests)
            pool, won = pool.at(slice(self.longest)), won[: self.longest]
            right = pool._replace(counts=won).right.sum()
            if (right, -len(won)) > record:
                best, record = pool, (right, -len(won))
        return [*drafts_of(best.genes, breeder.table), sample.default()]

    def first_rules(self, breeder: Breeder) -> Pool:
        """Each is made for an example that none before it matches, while there is room."""
        table, rules = breeder.table, list[Pool]()
        left = np.ones(len(table.class_of), bool)
        while left.any() and len(rules) < self.longest:
            rules.append(breeder.seeded(breeder.generator.choice(np.flatnonzero(left), 1)))
            left &= rules[-1].matches(np.arange(len(left)))[0] == 0
        return Pool(*map(np.concatenate, zip(*rules, strict=True)))

    def fitness(self, pool: Pool, breeder: Breeder) -> Floats:
        """Two errors outweigh a whole bit of gain, so errors come first."""
        errors = (pool.matched - pool.right) * breeder.table.worth
        gain = information_gain(pool.counts, breeder.table.totals[:-1])
        return gain - errors / 2


class COGIN(CellAgent):
    """A classifier whose population is its model: each example goes to the best rule for it.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = COGINSettings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"mutation_probability": 0.5}

    def _learner_class(self) -> type[Learner]:
        return COGINLearner
