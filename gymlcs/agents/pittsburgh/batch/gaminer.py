"""After GA-Miner (Flockhart and Radcliffe 1996): rules on a grid seek groups that stand out."""

from typing import Annotated, Any

import numpy as np
from scipy.stats import hypergeom

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.cell_rules import (
    CellAgent,
    CellLearner,
    CellSettings,
    drafts_of,
)
from gymlcs.agents.pittsburgh.batch.evolution import share_of_run
from gymlcs.agents.pittsburgh.batch.grid import best_neighbours, neighbours_on_torus
from gymlcs.agents.pittsburgh.batch.rule_pool import Breeder, Pool
from gymlcs.agents.pittsburgh.batch.strata import generator_from
from gymlcs.compiled import Bools, Floats, Ints
from gymlcs.engine import settings as shared
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import count, probability, setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample, passing

_TEST_COST = 0.5  # standard deviations


class GAMinerSettings(CellSettings):
    """`population_size` limits the rules of the list; the grid has `individuals` cells."""

    individuals: batch.Individuals = 400
    generations: batch.Generations = 40
    crossover_rate: shared.CrossoverRate = 0.6
    mutation_probability: batch.MutationProbability = 0.6
    patterns: Annotated[int, count("The most that are kept for each class.", "", 1, 1000)] = 10
    overlap: Annotated[
        float, probability("Two patterns are alike if this share of either's rows is the other's.")
    ] = 0.7
    held_out: Annotated[
        float, setting("The share of the examples that only confirm patterns.", gt=0, lt=1)
    ] = 1 / 3
    significance: Annotated[
        float, setting("The chance that they confirm any pattern of a class by luck.", gt=0, le=1)
    ] = 0.05


def interest(cases: Ints, matched: Ints, all_cases: Ints, everyone: int) -> Floats:
    """√support × the shift in the share of cases, in standard deviations."""
    usual = all_cases / everyone
    return (cases - usual * matched) / np.sqrt(np.maximum(matched, 1) * usual * (1 - usual))


def chance_of_luck(matched: Bools, is_case: Bools, counts: Ints) -> float:
    """That so many of the matched examples would be cases, or more: Fisher's exact test."""
    sizes = counts.sum(), counts[is_case].sum(), counts[matched].sum()
    return float(hypergeom.sf(counts[matched & is_case].sum() - 1, *sizes)) if all(sizes) else 1.0


class GAMinerLearner(CellLearner):
    def most_rules(self) -> int:
        return self.config.individuals

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        """The patterns of each class but the commonest, the most interesting first."""
        evidence = np.maximum(np.round(sample.counts * sample.worth), 1).astype(np.int64)
        held = generator_from(self.random).binomial(evidence, self.config.held_out)
        mined = Sample(sample.rows, sample.labels, evidence - held).part(evidence > held)
        if len(mined.rarest_first()) < 2:
            return [sample.default()]
        breeder, found = Breeder(self.config, table := self.whole_table(mined), self.random), []
        for label in mined.rarest_first()[:-1]:
            best = self.mined(breeder, table.labels.tolist().index(label), effort)
            merits = self.interest(best, breeder)
            for merit, (tests, _) in zip(merits, drafts_of(best.genes, table), strict=True):
                matched = passing(tests, sample.rows, self.language)
                luck = chance_of_luck(matched, sample.labels == label, held)
                if luck * len(merits) <= self.config.significance:
                    found.append((merit, tests, matched))
        drafts, left = [], np.ones(len(held), bool)
        for _, tests, matched in sorted(found, key=lambda it: -it[0])[: self.longest]:
            if (matched & left).any():  # its answer may well be the usual class, at a higher risk
                drafts.append(Draft(tests, sample.part(matched & left).default().action))
                left &= ~matched
        return [*drafts, (sample.part(left) if left.any() else sample).default()]

    def mined(self, breeder: Breeder, of_class: int, effort: float) -> Pool:
        """Each cell mates with a neighbour, and the child takes its place if it is no worse."""
        generator, (size, generations) = breeder.generator, share_of_run(self.config, effort)
        neighbours = neighbours_on_torus(size)
        grid = breeder.seeded(generator.choice(breeder.examples_of(of_class), size))
        best = self.unlike(grid, breeder)
        for _ in range(generations):
            mates = grid.genes[best_neighbours(neighbours, generator.random(neighbours.shape))]
            genes = breeder.crossed(grid.genes, mates, self.config.crossover_rate)
            children = breeder.offspring(genes)
            wins = self.interest(children, breeder) >= self.interest(grid, breeder)
            grid.replace(wins, children.at(wins))
            best = self.unlike(best.joined(children), breeder)
        return best

    def interest(self, pool: Pool, breeder: Breeder) -> Floats:
        totals = breeder.table.totals
        shift = interest(pool.right, pool.matched, totals[pool.genes[:, -1]], totals[-1])
        return shift - _TEST_COST * pool.tests

    def unlike(self, pool: Pool, breeder: Breeder) -> Pool:
        """The most interesting patterns, each of which displaces all that are like it."""
        merits, sizes, kept = self.interest(pool, breeder), pool.matched, list[int]()
        while len(kept) < self.config.patterns and merits.max() > 0:
            kept.append(best := int(merits.argmax()))
            common = breeder.weights_of(pool.examples & pool.examples[best], breeder.table.classes)
            merits[common >= self.config.overlap * np.minimum(sizes, sizes[best])] = 0
        return pool.at(kept)


class GAMiner(CellAgent):
    """Finds subgroups in which a class is unusually common, and confirms them on held-out rows.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = GAMinerSettings

    def _auto_settings(self) -> dict[str, Any]:
        """Pruning would drop the patterns that change no answer."""
        return super()._auto_settings() | {"pruning": False}

    def _learner_class(self) -> type[Learner]:
        return GAMinerLearner
