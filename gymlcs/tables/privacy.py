"""Keeps the training rows out of a model, which may be handed to anyone.

An agent remembers rows in many places: its examples, its replay, its last episode and its ranges.
So a model has a new agent, which is given the rules and nothing else.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gymlcs.agents.pittsburgh.batch.family import BatchListAgent
from gymlcs.lists.rows import ColumnTest, passing
from gymlcs.model.fuzzy import Fuzzy
from gymlcs.model.language import Language
from gymlcs.model.tests import Interval, Test
from gymlcs.tables.answers import Floats
from gymlcs.tables.copies import originals

_FEW_TESTS = 2
"""So few say little of a row, and a table of a handful of rows needs such rules."""
_FIRST_ROWS = 1_000
_MEANINGS = (".bins.edges", ".condition_kind.peaks")
"""The saved fields that say what the words of rules mean, such as a bin or `large`."""


class SingleRows:
    """Tells which conditions spell out one training row, or its copies, and no other."""

    def __init__(self, inputs: Floats, language: Language) -> None:
        self._rows = np.asfortranarray(inputs[np.unique(originals(inputs))])
        self.language = language

    def spelled_out_by(self, tests: Sequence[Test]) -> bool:
        ranges = [_as_range(test) for test in tests]
        on_cells = [
            test
            for test in ranges
            if isinstance(test, ColumnTest)
            and self.language.positions.get(test.attribute, np.inf) < self._rows.shape[1]
        ]
        if len(on_cells) <= _FEW_TESTS:
            return False
        first = self._rows[:_FIRST_ROWS]  # they settle most rules of a large table
        return self._match_one_at_most(on_cells, first) and (
            len(first) == len(self._rows) or self._match_one_at_most(on_cells, self._rows)
        )

    def _match_one_at_most(self, tests: Sequence[ColumnTest], rows: Floats) -> bool:
        matched = np.ones(len(rows), bool)
        for test in tests:
            matched &= passing([test], rows, self.language)
            if np.count_nonzero(matched) <= 1:
                return True
        return False


def _as_range(test: Test) -> Test:
    if isinstance(test, Fuzzy):
        return Interval(test.attribute, low=test.support[0], high=test.support[1])
    return test


def rules_alone(agent: Any, inputs: Floats, new_agent: Callable[[], Any]) -> Any:
    """An agent with the rules that this one learned from `inputs`, but for those of single rows."""
    single = SingleRows(inputs, agent.language)
    if isinstance(agent, BatchListAgent):  # it counts each rule's classes among its examples
        agent.keep_only(lambda clause: not single.spelled_out_by(clause.tests))
        return agent.without_examples()
    heir = _with_meanings_of(agent, new_agent())
    heir.set_rules([it for it in agent.rules() if not single.spelled_out_by(it.condition.tests())])
    return heir


def _with_meanings_of(agent: Any, new: Any) -> Any:
    arrays = agent.__getstate__()["arrays"]
    if meanings := {name: it for name, it in arrays.items() if name.endswith(_MEANINGS)}:
        state = new.__getstate__()
        state["arrays"].update(meanings)
        new.__setstate__(state)
    return new
