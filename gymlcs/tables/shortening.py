"""A short first-match list in place of an agent's own rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from gymlcs.agents.rule_list import RuleList
from gymlcs.lists.compaction import compacted
from gymlcs.lists.decisions import decisions_on
from gymlcs.lists.player import ListPlayer
from gymlcs.lists.simpler import without_rule
from gymlcs.model.policy import Policy
from gymlcs.tables.answers import Floats, Ints, decisions
from gymlcs.tables.privacy import SingleRows

_MOST_ROWS = 2_000
"""A few rules need no more, and compaction slows with the exceptions that it has to cover."""
_FEWEST_OF_A_CLASS = 50


def shortened(
    agent: Any,
    inputs: Floats,
    labels: Ints,
    max_rules: int,
    random: np.random.Generator,
    store_rows: bool = False,
) -> RuleList:
    """A list that keeps the agent's answers as far as it can. A rule predicts its own accuracy."""
    sample, weighted = _sample(labels, random)
    observations = map(agent.language.observations.observation, inputs[sample])
    decided = decisions_on(agent, observations, None, [True] * len(sample))
    policy = compacted(agent, decided.at(weighted), 0.0, max_rules).policy
    (*rules, last), single = policy.clauses, SingleRows(inputs, policy.language)
    general = [rule for rule in rules if store_rows or not single.spelled_out_by(rule.tests)]
    policy = replace(policy, clauses=(*general, last))
    policy = _useful(policy, inputs[sample], labels[sample], np.bincount(weighted))
    actions, numbers = _played(policy, inputs)
    deciding = [numbers == number for number in range(len(policy.clauses))]
    accuracies = [np.sum(actions[rows] == labels[rows]) / max(rows.sum(), 1) for rows in deciding]
    shares = np.mean(deciding, axis=1).tolist()
    entries = zip(policy.clauses, map(float, accuracies), shares, strict=True)
    return RuleList.of(policy, list(entries))


def _sample(labels: Ints, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Some rows, with enough of every class; and places among those, each as often as it counts."""
    order, counts = random.permutation(len(labels)), np.bincount(labels)
    fewest = min(_FEWEST_OF_A_CLASS, _MOST_ROWS // len(counts))
    chosen, shuffled = np.arange(len(order)) < _MOST_ROWS, labels[order]
    for label in range(len(counts)):
        chosen[np.flatnonzero(shuffled == label)[:fewest]] = True
    sample = order[chosen]
    if len(sample) <= _MOST_ROWS:
        return sample, np.arange(len(sample))
    # A rare class has more than its share of the sample, so each is brought back to its true size.
    places = [np.resize(np.flatnonzero(labels[sample] == it), n) for it, n in enumerate(counts)]
    return sample, np.concatenate(places)


def _useful(policy: Policy, inputs: Floats, labels: Ints, weights: Ints) -> Policy:
    """Without the rules that only repeat the agent's mistakes. The last one stays."""

    def right(policy: Policy) -> int:
        return int(weights[_played(policy, inputs)[0] == labels].sum())

    most = right(policy)
    for place in reversed(range(len(policy.clauses) - 1)):
        fewer = replace(policy, clauses=without_rule(tuple(policy.clauses), place))
        if (count := right(fewer)) >= most:
            policy, most = fewer, count
    return policy


def _played(policy: Policy, inputs: Floats) -> tuple[Ints, Floats]:
    """For each row, the list's action, and the number of the rule that decides."""
    actions, values = decisions(ListPlayer(policy, range(len(policy.clauses))), inputs)
    return actions, values[np.arange(len(inputs)), actions]
