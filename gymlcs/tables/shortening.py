"""A short first-match list in place of an agent's own rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gymlcs.agents.rule_list import RuleList
from gymlcs.analysis.compaction import compact
from gymlcs.model.policy import Clause
from gymlcs.tables.answers import Floats, Ints, decisions
from gymlcs.tables.privacy import SingleRows

_MOST_ROWS = 2_000
"""A few rules need no more, and compaction slows with the exceptions that it has to cover."""


def shortened(
    agent: Any,
    inputs: Floats,
    labels: Ints,
    max_rules: int,
    random: np.random.Generator,
    store_rows: bool = False,
) -> RuleList:
    """A list that keeps the agent's answers as far as it can. A rule predicts its own accuracy."""
    sample = random.permutation(len(inputs))[:_MOST_ROWS]
    observations = map(agent._observations.observation, inputs[sample])
    found = compact(agent, observations, episode_starts=[True] * len(sample), max_rules=max_rules)
    assert isinstance(found, RuleList)
    *rules, last = found._policy().clauses
    single = SingleRows(inputs, found._language)
    general = [rule for rule in rules if store_rows or not single.spelled_out_by(rule.tests)]
    clauses = _useful(found, [*general, last], inputs[sample], labels[sample])
    actions, numbers = _played(found, clauses, inputs)
    decided = [numbers == number for number in range(len(clauses))]
    accuracies = [np.sum(actions[rows] == labels[rows]) / max(rows.sum(), 1) for rows in decided]
    shares = np.mean(decided, axis=1).tolist()
    found._install(list(zip(clauses, map(float, accuracies), shares, strict=True)))
    return found


def _useful(found: RuleList, clauses: list[Clause], inputs: Floats, labels: Ints) -> list[Clause]:
    """Without the rules that only repeat the agent's mistakes. The last one stays."""

    def right(clauses: list[Clause]) -> int:
        return int(np.sum(_played(found, clauses, inputs)[0] == labels))

    most = right(clauses)
    for place in reversed(range(len(clauses) - 1)):
        fewer = clauses[:place] + clauses[place + 1 :]
        if (count := right(fewer)) >= most:
            clauses, most = fewer, count
    return clauses


def _played(found: RuleList, clauses: Sequence[Clause], inputs: Floats) -> tuple[Ints, Floats]:
    """For each row, the action of these rules, and the number of the one that decides."""
    found._install([(clause, number, 0.0) for number, clause in enumerate(clauses)])
    actions, values = decisions(found, inputs)
    return actions, values[np.arange(len(inputs)), actions]
