"""Several objectives at once: Pareto's ranks, and a learner that keeps a list of each length."""

import math
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from gymlcs.agents.pittsburgh.batch.cell_rules import CellAgent, CellLearner
from gymlcs.compiled import Floats, Ints, kernel
from gymlcs.compiled.migration import SavedState
from gymlcs.engine.episode import Task
from gymlcs.engine.rule import Rules
from gymlcs.lists.description import Pruner
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import Sample
from gymlcs.model.policy import Clause


def pareto_ranks(first: Any, second: Any) -> Ints:
    """Of two costs: 0 for those that none dominates, 1 for those that only these do, and so on."""
    order, ranks = np.lexsort([second, first]), np.zeros(len(first), np.int64)
    _rank(first.astype(float), second.astype(float), order, np.full(len(first), np.inf), ranks)
    return ranks


@kernel
def _rank(first: Floats, second: Floats, order: Ints, lowest: Floats, ranks: Ints) -> None:
    """In order of the first cost, each joins the first front that has no second cost as low."""
    last = -1
    for point in order:
        if last >= 0 and first[point] == first[last] and second[point] == second[last]:
            ranks[point] = ranks[last]
        else:
            while lowest[ranks[point]] <= second[point]:
                ranks[point] += 1
        lowest[ranks[point]], last = second[point], point


class FrontLearner(CellLearner):
    """A system gives its `lists`. It plays the most accurate or, with `pruning`, the one that
    describes the examples in the fewest bits.
    """

    def __init__(self, task: Task, config: Any) -> None:
        super().__init__(task, config)
        self.front: list[tuple[list[Clause], Any]] = []
        """Lists, each with the counts of its rules."""

    def lists(self, sample: Sample, effort: float) -> Iterable[list[Draft]]:
        """The last rule of each has no test."""
        raise NotImplementedError

    def refitted(self, sample: Sample, effort: float) -> list[Clause]:
        self.front = []
        return super().refitted(sample, effort)

    def search(self, sample: Sample, effort: float) -> list[Draft]:
        lists, judge = [[sample.default()], *self.lists(sample, effort)], self.pruner(sample)
        self.keep_front(map(self.clauses_of, lists), judge)
        most_accurate = min(lists, key=judge.errors)
        if not self.config.pruning:
            return most_accurate
        finalists = most_accurate, min(lists, key=judge.description_length)
        return min(map(judge.pruned, finalists), key=judge.description_length)

    def keep_front(self, lists: Iterable[list[Clause]], judge: Pruner) -> None:
        """Those that make fewer errors than any shorter one."""
        scored: list[tuple[int, float, list[Clause]]] = []
        for clauses in lists:
            drafts = [Draft(cast(Any, it.tests), self.class_of(it)) for it in clauses]
            scored.append((len(clauses), judge.errors(drafts), clauses))
        self.front, fewest = [], math.inf
        for _, errors, clauses in sorted(scored, key=lambda it: it[:2]):
            if errors < fewest:
                self.front.append((clauses, self.counted(clauses)))
                fewest = errors


class FrontAgent(CellAgent):
    def front(self) -> list[Rules]:
        """The best list of each length that the last fit found, as far as a longer one is better.

        The shortest comes first. `set_rules` takes any of them.
        """
        return [self._rules_of(*counted) for counted in self._learner.front]

    def keep_only(self, is_wanted: Callable[[Clause], bool]) -> None:
        super().keep_only(is_wanted)
        if lists := [[*filter(is_wanted, clauses)] for clauses, _ in self._learner.front]:
            sample = Sample(*self._learner.examples.held())
            self._learner.keep_front(lists, self._learner.pruner(sample))

    def _snapshot(self) -> dict[str, Any]:
        return super()._snapshot() | {"front": [self._as_json(*it) for it in self._learner.front]}

    def _restore(self, state: SavedState) -> None:
        self._learner.front = [*map(self._from_json, state.document("front"))]
        super()._restore(state)
