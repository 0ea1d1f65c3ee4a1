"""A short first-match list in place of an agent's own rules."""

from dataclasses import replace
from typing import Any

import numpy as np

from gymlcs.agents.rule_list import RuleList
from gymlcs.lists.compaction import compacted
from gymlcs.lists.decisions import decisions_on
from gymlcs.lists.rows import passing
from gymlcs.lists.simpler import without_rule
from gymlcs.model.actions import Constant
from gymlcs.model.policy import Clause, Policy
from gymlcs.tables.answers import Floats, Ints, played
from gymlcs.tables.copies import originals
from gymlcs.tables.privacy import SingleRows
from gymlcs.tables.risk import region_at_risk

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
    policy = _with_risks(policy, inputs, labels, max_rules)
    actions, numbers = played(policy, inputs)
    deciding = [numbers == number for number in range(len(policy.clauses))]
    accuracies = [np.sum(actions[rows] == labels[rows]) / max(rows.sum(), 1) for rows in deciding]
    shares = np.mean(deciding, axis=1).tolist()
    entries = zip(policy.clauses, map(float, accuracies), shares, strict=True)
    return RuleList.of(policy, list(entries))


def rule_counts(agent: RuleList, inputs: Floats, labels: Ints) -> list[list[int]]:
    """By rule and class: the rows that it decides."""
    policy = agent.greedy_policy()
    counts = np.zeros((len(policy.clauses) + 1, policy.language.actions.count), np.int64)
    np.add.at(counts, (played(policy, inputs)[1], labels), 1)
    return counts[:-1].tolist()


def _with_risks(policy: Policy, inputs: Floats, labels: Ints, max_rules: int) -> Policy:
    """As far as there is room, rules take the rows at risk from those that reach the last."""
    (*rules, last), language = policy.clauses, policy.language
    left = played(policy, inputs)[1] == len(rules)
    is_evidence = originals(inputs) == np.arange(len(inputs))
    while len(rules) + 1 < max_rules:
        rows = left & is_evidence
        if not (tests := region_at_risk(inputs[rows], labels[rows], language)):
            break
        taken = left & passing(tests, inputs, language)
        commonest = language.actions.names[np.bincount(labels[taken]).argmax()]
        rules.append(Clause(tests, Constant(commonest), write=last.write))
        left &= ~taken
    return replace(policy, clauses=(*rules, last))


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
        return int(weights[played(policy, inputs)[0] == labels].sum())

    most = right(policy)
    for place in reversed(range(len(policy.clauses) - 1)):
        fewer = replace(policy, clauses=without_rule(tuple(policy.clauses), place))
        if (count := right(fewer)) >= most:
            policy, most = fewer, count
    return policy
