"""From the lowered form of a list to the arrays of a `DecisionList`."""

import math
from collections.abc import Sequence
from typing import Any

from gymlcs.compiled import require
from gymlcs.engine.decision_list import DecisionList
from gymlcs.model import lowered as kinds
from gymlcs.model import tests
from gymlcs.model.actions import Constant, Outputs, Scores
from gymlcs.model.formulas import Formula
from gymlcs.model.lowered import Check, lowered, targets
from gymlcs.model.policy import Clause, Policy

MAX_WATCHED = 128
"""The most different `earlier:` tests in a list, and so the notes that its episode needs."""


def compiled_list(policy: Policy, values: Sequence[float] | None = None) -> DecisionList:
    """`values` are what the rules with a constant action predict for it."""
    loader = _Loader(policy)
    for number, clause in enumerate(policy.clauses):
        loader.add_rule(clause, 0.0 if values is None else values[number])
    result = DecisionList(policy.language)
    result.take_arrays(**loader.rows)
    result.missing_passes, result.watched = policy.missing_passes, len(loader.watched)
    return result


class _Loader:
    """Every index comes from looking a name up, so a stranger's rules cannot point outside."""

    def __init__(self, policy: Policy) -> None:
        language = self.language = policy.language
        names = language.actions.outputs or language.actions.names
        self.targets = {name: number for number, name in enumerate(names)}
        self.rows: dict[str, list[Any]] = {
            name: [] for name in ("rules", "tests", "outputs", "formulas", "terms")
        }
        watched = tests.watched_in(test for clause in policy.clauses for test in clause.tests)
        self.watched = list(dict.fromkeys(lowered(test, language) for test in watched))
        if len(self.watched) > MAX_WATCHED:
            raise ValueError(f"a list has more than {MAX_WATCHED} different `earlier:` tests")
        for check in self.watched:
            self.add_check(check)

    def add_rule(self, clause: Clause, value: float) -> None:
        rows, action, (mask, bits) = self.rows, clause.action, clause.write
        first_test, first_output = len(rows["tests"]), len(rows["outputs"])
        for test in clause.tests:
            self.add_check(lowered(test, self.language))
        assert action is not None
        real = self.language.actions.outputs
        fits = isinstance(action, Outputs) and [name for name, _ in action.formulas] == real
        require(fits if real else isinstance(action, Constant | Scores), "a bad action")
        for name, formula in targets(action, value):
            rows["outputs"].append((self.targets[name], self.add_formula(formula)))
        inside = mask >> self.language.register_bits == 0 and bits & ~mask == 0
        require(inside, "a rule writes outside the register")
        ends = first_test, len(rows["tests"]), first_output, len(rows["outputs"])
        rows["rules"].append((*ends, mask, bits))

    def add_check(self, check: Check) -> None:
        require(
            not math.isnan(check.low) and not math.isnan(check.high), "a threshold is not a number"
        )
        row = check.kind, check.negated, *self.indices(check), check.low, check.high
        self.rows["tests"].append(row)

    def indices(self, check: Check) -> tuple[int, int]:
        """Of its subject, and of the thing that it looks for."""
        match check.kind:
            case kinds.RANGE | kinds.GAP:
                return self.language.positions[check.subject], 0
            case kinds.SUM:
                return self.add_formula(check.subject), 0
            case kinds.SIGHT:
                (thing, place), grid = check.subject, self.language.grid
                return list(grid.places).index(place), list(grid.things).index(thing)
            case kinds.LAST_ACTION:
                return 0, 0
            case kinds.EARLIER:
                return self.watched.index(check.subject), 0
        raise ValueError("a list cannot test messages or degrees")

    def add_formula(self, formula: Formula) -> int:
        language, terms = self.language, self.rows["terms"]
        numbers = [formula.constant, *(term.weight for term in formula.terms)]
        require(all(map(math.isfinite, numbers)), "a weight is not finite")
        first = len(terms)
        for weight, name, symbol in formula.terms:
            wanted = math.nan if symbol is None else language.number_of(name, symbol)
            terms.append((language.positions[name], weight, wanted))
        self.rows["formulas"].append((first, len(terms), formula.constant))
        return len(self.rows["formulas"]) - 1
