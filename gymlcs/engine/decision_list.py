"""The compiled first-match list: the interpreter of the lowered form."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Bools, Floats, Struct, array_field, kernel
from gymlcs.engine.episode import NO_ACTION, Episode
from gymlcs.engine.grid_reader import GridReader
from gymlcs.model.language import Language
from gymlcs.model.lowered import GAP, LAST_ACTION, RANGE, SIGHT, SUM


def _record(integers: str, floats: str = "") -> np.dtype[Any]:
    fields: list[Any] = [(name, np.int64) for name in integers.split()]
    return np.dtype(fields + [(name, np.float64) for name in floats.split()])


RULE = _record("first_test end_test first_output end_output write_mask write_bits")
TEST = _record("kind negated subject thing", "low high")
OUTPUT = _record("target formula")
FORMULA = _record("first_term end_term", "constant")
TERM = _record("position", "weight symbol")


class DecisionList(Struct):
    """The first rule that matches, and that scores a legal action, decides.

    A constant action is one score. In a space of real actions, the outputs are the action's values.
    Kernels build a list with `clear` and the `add_` methods, within the sizes that it was given;
    `list_loader` builds one from the model.
    """

    missing_passes: bool
    watched: int
    """The first tests belong to no rule: the episode's notes say whether each has held."""
    size: int
    test_count: int
    output_count: int
    formula_count: int
    term_count: int
    rules: Annotated[NDArray[Any], array_field(RULE)]
    tests: Annotated[NDArray[Any], array_field(TEST)]
    outputs: Annotated[NDArray[Any], array_field(OUTPUT)]
    formulas: Annotated[NDArray[Any], array_field(FORMULA)]
    terms: Annotated[NDArray[Any], array_field(TERM)]
    sights: bool
    grid: GridReader
    whole_outputs: bool
    lowest: Floats
    highest: Floats

    def __init__(
        self, language: Language, rules: int = 0, tests: int = 0, outputs: int = 0, terms: int = 0
    ) -> None:
        """The sizes are those of the whole list."""
        self.rules, self.tests = np.zeros(rules, RULE), np.zeros(tests, TEST)
        self.outputs, self.terms = np.zeros(outputs, OUTPUT), np.zeros(terms, TERM)
        self.formulas = np.zeros(tests + outputs, FORMULA)
        self.grid = GridReader(language)
        self.lowest, self.highest = language.actions.lowest, language.actions.highest
        self.whole_outputs = language.actions.space.dtype.kind != "f"

    def take_arrays(self, **rows: Sequence[tuple[Any, ...]]) -> None:
        """For Python: take these `rules`, `tests`, `outputs`, `formulas` and `terms`."""
        for name, given in rows.items():
            setattr(self, name, np.array(given, getattr(self, name).dtype))
        self.size, self.sights = len(self.rules), SIGHT in self.tests["kind"]

    # Deciding

    @kernel
    def decide(self, episode: Episode) -> int:
        """The action's index. It fills the episode's predictions, write and real outputs."""
        self.look(episode)
        for action in range(len(episode.legal)):
            episode.predictions[action] = math.nan
        episode.write_mask = episode.write_bits = 0
        for number in range(self.size):
            if self.matches(number, episode):
                choice = self.act(number, episode)
                if choice != NO_ACTION:
                    rule = self.rules[number]
                    episode.write_mask, episode.write_bits = rule.write_mask, rule.write_bits
                    return choice
        for target in range(len(episode.outputs)):
            episode.outputs[target] = self.clipped(target, 0.0)
        choice = 0
        while not episode.legal[choice]:
            choice += 1
        return choice

    @kernel
    def look(self, episode: Episode) -> None:
        if self.sights:
            self.grid.look(episode.inputs)
        for test in range(self.watched):
            if self.passes(test, episode):
                episode.notes[test] = 1.0

    @kernel
    def matches(self, number: int, episode: Episode) -> bool:
        """After `look`."""
        test, end = self.rules[number].first_test, self.rules[number].end_test
        while test < end and self.passes(test, episode):
            test += 1
        return test == end

    @kernel
    def mark_matches(self, episode: Episode, flags: Bools) -> None:
        self.look(episode)
        for number in range(self.size):
            flags[number] = self.matches(number, episode)

    @kernel
    def passes(self, number: int, episode: Episode) -> bool:
        test, inputs = self.tests[number], episode.inputs
        if test.kind == RANGE:
            value, known = inputs[test.subject], not math.isnan(inputs[test.subject])
        elif test.kind == SUM:
            value, known = self.evaluate(test.subject, inputs)
        elif test.kind == GAP:
            value, known = 1.0 if math.isnan(inputs[test.subject]) else 0.0, True
        elif test.kind == SIGHT:
            value, known = float(self.grid.shown[test.subject] >> test.thing & 1), True
        elif test.kind == LAST_ACTION:
            value, known = float(episode.last_action), True
        else:
            value, known = episode.notes[test.subject], True
        if not known:
            return self.missing_passes
        return (test.low <= value <= test.high) != (test.negated == 1)

    @kernel
    def evaluate(self, number: int, inputs: Floats) -> tuple[float, bool]:
        """A formula's value, and whether none of its inputs is missing."""
        formula = self.formulas[number]
        total, known = formula.constant, True
        for place in range(formula.first_term, formula.end_term):
            term = self.terms[place]
            value = inputs[term.position]
            if math.isnan(value):
                known = False
            elif math.isnan(term.symbol):
                total += term.weight * value
            elif value == term.symbol:
                total += term.weight
        return total, known

    @kernel
    def act(self, number: int, episode: Episode) -> int:
        """What a rule chooses, or `NO_ACTION` if nothing that it scores is legal."""
        choice = 0 if len(episode.outputs) else NO_ACTION
        for place in range(self.rules[number].first_output, self.rules[number].end_output):
            target = self.outputs[place].target
            value, _ = self.evaluate(self.outputs[place].formula, episode.inputs)
            if len(episode.outputs):
                episode.outputs[target] = self.clipped(target, value)
            elif episode.legal[target]:
                episode.predictions[target] = value
                if choice == NO_ACTION or value > episode.predictions[choice]:
                    choice = target
        return choice

    @kernel
    def clipped(self, target: int, value: float) -> float:
        value = 0.0 if math.isnan(value) else np.rint(value) if self.whole_outputs else value
        return min(max(value, self.lowest[target]), self.highest[target])

    # Building

    @kernel
    def clear(self) -> None:
        self.size = self.test_count = self.output_count = self.formula_count = self.term_count = 0

    @kernel
    def add_rule(self) -> None:
        """The tests and outputs that follow are this rule's."""
        rule = self.rules[self.size]
        rule.first_test = rule.end_test = self.test_count
        rule.first_output = rule.end_output = self.output_count
        self.size += 1

    @kernel
    def add_test(self, kind: int, subject: int, low: float, high: float) -> None:
        test = self.tests[self.test_count]
        test.kind, test.subject, test.low, test.high = kind, subject, low, high
        self.test_count += 1
        self.rules[self.size - 1].end_test = self.test_count

    @kernel
    def add_output(self, target: int, formula: int) -> None:
        """`target` is a discrete action, or one value of a real one."""
        output = self.outputs[self.output_count]
        output.target, output.formula = target, formula
        self.output_count += 1
        self.rules[self.size - 1].end_output = self.output_count

    @kernel
    def add_formula(self, constant: float) -> int:
        """The terms that follow are this formula's. Returns its number."""
        formula = self.formulas[self.formula_count]
        formula.first_term = formula.end_term = self.term_count
        formula.constant = constant
        self.formula_count += 1
        return self.formula_count - 1

    @kernel
    def add_term(self, weight: float, position: int, symbol: float) -> None:
        """`symbol` is NaN for an input that counts as a number."""
        term = self.terms[self.term_count]
        term.weight, term.position, term.symbol = weight, position, symbol
        self.term_count += 1
        self.formulas[self.formula_count - 1].end_term = self.term_count
