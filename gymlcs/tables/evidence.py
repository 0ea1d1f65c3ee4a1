"""What rows that a model was not fitted to say of each of its rules."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gymlcs.compiled import Bools
from gymlcs.engine.rule import Rule, Rules
from gymlcs.lists.rows import passing
from gymlcs.model.fuzzy import Fuzzy, membership
from gymlcs.population.risk import relative_risk, share
from gymlcs.tables.answers import Floats, inputs_of, played
from gymlcs.tables.description import plain_label
from gymlcs.tables.model import TableModel
from gymlcs.tables.table import listed


def evidence(model: TableModel, batch: dict[str, np.ndarray], labels: Any, case: Any) -> Rules:
    """The model's rules, with figures of the class `case` in place of their own."""
    actions, counts = model.actions_of(labels), model.description.class_counts
    asked = np.fromiter([case], object)
    action = len(counts) - 1 if case is None else model.actions_of(asked)[0]
    if action < 0:
        raise ValueError(f"{case!r} is none of the classes, which are {listed(model.labels)}")
    if not (known := actions >= 0).any():
        raise ValueError(f"no row has one of the classes, which are {listed(model.labels)}")
    inputs, cases = inputs_of(model.agent, batch)[known], actions[known] == action
    label, found = plain_label(model.labels[action]), Rules()
    for rule, rows in zip(model.rules(), _rows_of_rules(model, inputs), strict=True):
        inside = int(cases[rows].sum()), int(rows.sum())
        outside = int(cases.sum()) - inside[0], len(cases) - inside[1]
        figures = {
            "share": share(inside[1], len(cases)),
            "predictive_value": share(*inside),
            "relative_risk": relative_risk(*inside, *outside),
        }
        record = {key: rule[key] for key in ("condition", "action", "numerosity")}
        record |= {"case": label, "support": inside[1], "cases": inside[0]}
        for name, figure in figures.items():
            record |= dict(zip((name, f"{name}_low", f"{name}_high"), figure, strict=True))
        remarks = {
            "support": f"{inside[1]:,}",
            f"risk of {label}": str(figures["predictive_value"]),
            "relative risk": str(figures["relative_risk"]),
        }
        found.append(Rule(record, rule._then, remarks, counts_copies=False))
    return found


def _rows_of_rules(model: TableModel, inputs: Floats) -> Iterator[Bools]:
    """Those that each rule of a list decides, or that each voting rule matches."""
    agent, language = model.agent, model.agent.language
    if not agent.has_policy or language.remembered:
        raise TypeError(
            f"the rules of this {type(agent).__name__} do not speak of one row alone: "
            "fit with max_rules, and ask that list"
        )
    policy = agent.greedy_policy()
    if model.is_list:
        numbers = played(policy, inputs)[1]
        yield from (numbers == number for number in range(len(policy.clauses)))
        return

    @functools.cache
    def passes(test: Any) -> Bools:
        column = inputs[:, language.positions[test.attribute]]
        if isinstance(test, Fuzzy):
            rows = np.array([membership(it, test.peaks, test.chosen) > 0 for it in column.tolist()])
        else:
            rows = passing([test], inputs, language)
        return np.where(np.isnan(column), policy.missing_passes, rows)

    for rule in agent.rules():
        yield np.all([np.ones(len(inputs), bool), *map(passes, rule.condition.tests())], axis=0)
