"""After LS-2 (Schaffer and Grefenstette 1985): each class chooses its own share of the parents."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.list_pool import ListPool, ListSettings
from gymlcs.agents.pittsburgh.batch.objectives import FrontAgent, FrontLearner
from gymlcs.compiled import Floats2D, Ints, Ints2D
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.lists.description import Pruner
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample


class LS2Settings(ListSettings):
    tournament_size: batch.TournamentSize = 3
    mutation_probability: batch.MutationProbability = 0.6
    fitness: Annotated[
        Literal["by-class", "summed"],
        setting("A score for each class, or one count of all the right answers."),
    ] = "by-class"


def class_scores(right: Ints2D, answered: Ints2D, totals: Ints) -> Floats2D:
    """By list and class: its recall, less the share of the other examples that it takes for it.

    By recall alone, each class would choose the list that gives no other answer.
    """
    return right / totals - (answered - right) / (totals.sum() - totals)


class LS2Learner(FrontLearner):
    def lists(self, sample: Sample, effort: float) -> Iterable[list[Draft]]:
        table, by_class = self.whole_table(sample), self.config.fitness == "by-class"
        pool = ListPool(self.config, table, self.longest, self.random, effort, balanced=by_class)
        for _ in range(pool.generations):
            lists, count = pool.parents, 2 * pool.individuals
            scores = class_scores(pool.right, pool.answered, table.totals[:-1])
            objectives = scores.T if by_class else [lists.accuracy]
            chosen = [pool.tournaments(-it, -(-count // len(objectives))) for it in objectives]
            parents = pool.generator.permutation(np.concatenate(chosen))[:count]
            champion = np.lexsort([lists.theory, -lists.accuracy])[:1]
            pool.next_generation(champion, parents, self.config.mutation_probability)
        return pool.best_lists()

    def pruner(self, sample: Sample) -> Pruner:
        """Each class counts alike here too, or the rules of the rare ones would be dropped."""
        return super().pruner(sample.balanced() if self.config.fitness == "by-class" else sample)


class LS2(FrontAgent):
    """A Pittsburgh-style classifier for which every class counts alike, however rare it is.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = LS2Settings

    def _auto_settings(self) -> dict[str, Any]:
        return super()._auto_settings() | {"repair": True, "generations": 500}

    def _learner_class(self) -> type[Learner]:
        return LS2Learner
