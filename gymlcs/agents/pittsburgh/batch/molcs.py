"""After MOLCS (Llorà and Goldberg 2003): lists compete on two counts, their errors and rules."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from gymlcs.agents.pittsburgh.batch import family as batch
from gymlcs.agents.pittsburgh.batch.list_pool import ListPool, ListSettings
from gymlcs.agents.pittsburgh.batch.objectives import FrontAgent, FrontLearner, pareto_ranks
from gymlcs.compiled import Floats, Ints
from gymlcs.engine.learner import Learner
from gymlcs.engine.settings import setting
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample


class MOLCSSettings(ListSettings):
    tournament_size: batch.TournamentSize = 2
    mutation_probability: batch.MutationProbability = 0.25
    elite_share: Annotated[
        float, setting("The share of the most accurate lists that survive.", ge=0, lt=1)
    ] = 0.3


def shared_costs(ranks: Ints, lengths: Ints) -> Floats:
    """A front has one fitness, which lists of the same length share. No list falls to the next."""
    places = ranks * (lengths.max() + 1) + lengths
    return ranks + 1 - 1 / np.bincount(places)[places]


class MOLCSLearner(FrontLearner):
    def lists(self, sample: Sample, effort: float) -> Iterable[list[Draft]]:
        config, table = self.config, self.whole_table(sample)
        pool = ListPool(config, table, self.longest, self.random, effort, balanced=False)
        for _ in range(pool.generations):
            accuracy, lengths = pool.parents.accuracy, pool.parents.length
            ranks = pareto_ranks(lengths, -accuracy)
            front = np.flatnonzero(ranks == 0)
            front = front[np.unique(lengths[front], return_index=True)[1]]
            elite = np.lexsort([lengths, -accuracy])[: int(config.elite_share * len(ranks))]
            parents = pool.tournaments(shared_costs(ranks, lengths), 2 * len(ranks))
            pool.next_generation(np.union1d(front, elite), parents, config.mutation_probability)
        return pool.best_lists()


class MOLCS(FrontAgent):
    """A Pittsburgh-style classifier that finds the best list of each length in one run.

    It gathers the examples that it observes, labelled by `info["correct_action"]`.
    """

    Settings = MOLCSSettings

    def _auto_settings(self) -> dict[str, Any]:
        search = {"generations": 600, "tournament_size": 4, "mutation_probability": 0.8}
        return super()._auto_settings() | search

    def _learner_class(self) -> type[Learner]:
        return MOLCSLearner
