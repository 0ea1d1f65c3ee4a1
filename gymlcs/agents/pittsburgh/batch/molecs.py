"""After MOLeCS (Bernadó-Mansilla and Garrell 2001): a rule should be accurate, and general."""

from collections.abc import Iterable
from typing import Annotated, Literal

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import CellSettings, drafts_of
from gymlcs.agents.pittsburgh.batch.evolution import share_of_run
from gymlcs.agents.pittsburgh.batch.objectives import FrontAgent, FrontLearner, pareto_ranks
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder, Pool
from gymlcs.compiled import Floats, Ints, Ints2D
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

_PREFERENCES = Literal["accuracy", "within-fronts", "none"]


class MOLeCSSettings(CellSettings):
    """`population_size` limits the rules of the list; the GA's population is `individuals`."""

    individuals: batch.Individuals = 400
    generations: batch.Generations = 100
    crossover_rate: shared.CrossoverRate = 0.9
    mutation_probability: batch.MutationProbability = 0.3
    preference: Annotated[
        _PREFERENCES,
        setting("Accuracy comes first, or orders each of Pareto's fronts, or has no preference."),
    ] = "accuracy"


def standings(accuracy: Floats, generality: Ints, preference: str) -> np.ndarray:
    """The lower the better. Rules that the preference cannot tell apart stand alike."""
    if preference == "accuracy":
        return np.unique(-accuracy - 1j * generality, return_inverse=True)[1]  # sorts by both
    ranks = pareto_ranks(-accuracy, -generality)
    return ranks - accuracy / 2 * (preference == "within-fronts")


def nearer_parents(children: Ints2D, parents: Ints2D, mates: Ints) -> Ints:
    """Two children take one parent each, in the way that leaves the fewest genes different."""
    own, other = (np.sum(children != it, axis=1) for it in (parents, parents[mates]))
    return np.where(own + own[mates] <= other + other[mates], np.arange(len(mates)), mates)


class MOLeCSLearner(FrontLearner):
    def most_rules(self) -> int:
        return self.config.individuals

    def evolved(self, breeder: Breeder, effort: float) -> Pool:
        """By deterministic crowding: all breed, and a child competes with the nearer parent."""
        generator, (size, generations) = breeder.generator, share_of_run(self.config, effort)
        size += size % 2
        pool = breeder.seeded(generator.integers(len(breeder.table.class_of), size=size))
        for _ in range(generations):
            order, mates = generator.permutation(size), np.zeros(size, np.int64)
            mates[order] = order[::-1]
            genes = breeder.crossed(pool.genes, pool.genes[mates], self.config.crossover_rate)
            children = breeder.offspring(genes).with_majority_classes()
            both, rivals = pool.joined(children), nearer_parents(genes, pool.genes, mates)
            standing = standings(both.accuracy, both.matched, self.config.preference)
            wins = standing[size:] < standing[rivals]
            pool.replace(rivals[wins], children.at(wins))
        return pool

    def lists(self, sample: Sample, effort: float) -> Iterable[list[Draft]]:
        """The most accurate rules first, and then the most general. A list may end after any."""
        breeder = Breeder(self.config, table := self.whole_table(sample), self.random)
        pool = self.evolved(breeder, effort)
        pool, won = breeder.winners(pool, pool.accuracy, pool.matched, -pool.tests)
        drafts = drafts_of(pool.genes[: self.longest], table)
        defaults = table.labels[(table.totals[:-1] - np.cumsum(won, axis=0)).argmax(axis=1)]
        return [[*drafts[: at + 1], Draft((), int(defaults[at]))] for at in range(len(drafts))]


class MOLeCS(FrontAgent):
    """A classifier whose single rules are judged on two counts, accuracy and generality.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = MOLeCSSettings

    def _learner_class(self) -> type[Learner]:
        return MOLeCSLearner
