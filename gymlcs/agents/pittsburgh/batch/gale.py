"""After GALE (Llorà and Garrell 2001): lists live on a grid, where they merge, split and die."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.grid import best_neighbours, neighbours_on_torus
from gymlcs.agents.pittsburgh.batch.list_pool import NOBODY, ListPool, ListSettings
from gymlcs.agents.pittsburgh.batch.objectives import FrontAgent, FrontLearner
from gymlcs.compiled import Floats, Floats2D
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import probability, setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample

_FIRST_OCCUPIED = 0.8
_LONELY, _CROWDED = 1, 7  # neighbours


class GALESettings(ListSettings):
    """`population_size` limits the rules of one list; the grid has `individuals` cells."""

    individuals: batch.Individuals = 1024
    generations: batch.Generations = 150
    split_probability: Annotated[
        float, probability("The chance that a list of full fitness leaves a mutated copy.")
    ] = 0.5
    survival_margin: Annotated[
        float, setting("A list dies so many deviations below its neighbours' mean.", ge=-9, le=9)
    ] = 0.25


def survival_thresholds(fitness: Floats2D, is_there: Any, margin: float) -> Floats:
    """From the fitness of each cell's neighbours, and whether they are there."""
    count = np.maximum(is_there.sum(axis=1), 1)
    mean = np.sum(fitness * is_there, axis=1) / count
    variance = np.sum((fitness - mean[:, None]) ** 2 * is_there, axis=1) / count
    return mean - margin * np.sqrt(variance) - 1e-12  # equals must not die of rounding


class Torus:
    """Each phase happens in all cells at once. An empty cell keeps genes that nothing reads."""

    def __init__(self, pool: ListPool, config: Any) -> None:
        self.pool, self.config, self.cells = pool, config, np.arange(pool.individuals)
        self.neighbours, self.nobody = neighbours_on_torus(len(self.cells)), self.cells * 0 + NOBODY
        self.occupied = self.draws() < _FIRST_OCCUPIED

    def draws(self) -> Floats:
        return self.pool.generator.random(len(self.cells))

    @property
    def fitness(self) -> Floats:
        return self.pool.parents.accuracy**2 * self.occupied

    def run(self) -> None:
        for _ in range(self.pool.generations):
            self.merge()
            self.split()
            self.survive()

    def merge(self) -> None:
        """A list crosses with any neighbour, and the child takes its cell."""
        is_there = self.occupied[self.neighbours]
        lots = is_there + self.pool.generator.random(is_there.shape)
        merging = self.occupied & is_there.any(axis=1) & (self.draws() < self.config.crossover_rate)
        mates = np.where(merging, best_neighbours(self.neighbours, lots), NOBODY)
        self.pool.renew(self.cells, mates, np.zeros(len(mates), bool))

    def split(self) -> None:
        """A mutated copy takes the empty cell with the most neighbours, or else the worst's."""
        fitness, company = self.fitness, self.occupied[self.neighbours].sum(axis=1)
        splitting = self.draws() < self.config.split_probability * fitness
        appeal = np.where(self.occupied, -fitness, 1 + company)
        homes = best_neighbours(self.neighbours, appeal[self.neighbours])[splitting]
        mothers = self.cells.copy()
        mothers[homes], self.occupied[homes] = self.cells[splitting], True
        self.pool.renew(mothers, self.nobody, mothers != self.cells)

    def survive(self) -> None:
        """The lonely survive by chance, and the crowded give way to their best neighbour. The
        others must keep up with those around them.
        """
        fitness, is_there = self.fitness, self.occupied[self.neighbours]
        around, company = fitness[self.neighbours], is_there.sum(axis=1)
        needed = survival_thresholds(around, is_there, self.config.survival_margin)
        is_crowded = company >= _CROWDED
        self.occupied &= is_crowded | (fitness >= np.where(company > _LONELY, needed, self.draws()))
        heirs = np.where(is_crowded, best_neighbours(self.neighbours, around), self.cells)
        self.pool.renew(heirs, self.nobody, np.zeros(len(heirs), bool))


class GALELearner(FrontLearner):
    def grid(self, sample: Sample, effort: float) -> Torus:
        table = self.whole_table(sample)
        pool = ListPool(self.config, table, self.longest, self.random, effort, balanced=False)
        return Torus(pool, self.config)

    def lists(self, sample: Sample, effort: float) -> Iterable[list[Draft]]:
        (grid := self.grid(sample, effort)).run()
        return grid.pool.best_lists()


class GALE(FrontAgent):
    """A Pittsburgh-style classifier whose lists meet only their neighbours, and so stay varied.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = GALESettings

    def _auto_settings(self) -> dict[str, Any]:
        """A child of a merge replaces its parent however bad it is, so merges are kept rare."""
        rates = {"split_probability": 1.0, "crossover_rate": 0.1}
        return (
            super()._auto_settings()
            | rates
            | {"repair": True, "individuals": 400, "generations": 300}
        )

    def _learner_class(self) -> type[Learner]:
        return GALELearner
