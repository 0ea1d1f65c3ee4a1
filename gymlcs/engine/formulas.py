"""Compiled formulas, and the derived attributes that they fill in."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.compiled import Floats, Ints, Struct, array_field, kernel, require
from gymlcs.model.definitions import CHANGE, FIRST, LARGEST, PAST, SUM, DerivedColumn
from gymlcs.model.formulas import FUNCTIONS, PRODUCT, Call, Formula
from gymlcs.model.language import Language


def record(integers: str, floats: str = "") -> np.dtype[Any]:
    fields: list[Any] = [(name, np.int64) for name in integers.split()]
    return np.dtype(fields + [(name, np.float64) for name in floats.split()])


FORMULA = record("first_term end_term first_call end_call", "constant")
TERM = record("position", "weight symbol")
"""A negative position is that of a call, with its bits inverted."""
CALL = record("function first_argument end_argument", "result")
_ABS, _MIN, _PRODUCT = map([*FUNCTIONS].index, ("abs", "min", PRODUCT))


class Formulas(Struct):
    """Kernels add plain sums, within the sizes that it was given. `FormulaLoader` takes any."""

    count: int
    term_count: int
    formulas: Annotated[NDArray[Any], array_field(FORMULA)]
    terms: Annotated[NDArray[Any], array_field(TERM)]
    calls: Annotated[NDArray[Any], array_field(CALL)]
    """The inner before the outer, so that no kernel has to call itself."""
    arguments: Ints

    def __init__(self, formulas: int = 0, terms: int = 0) -> None:
        self.formulas, self.terms = np.zeros(formulas, FORMULA), np.zeros(terms, TERM)
        self.calls, self.arguments = np.zeros(0, CALL), np.zeros(0, np.int64)

    @kernel
    def evaluate(self, number: int, inputs: Floats) -> tuple[float, bool]:
        """A formula's value, and whether none of its inputs is missing."""
        for place in range(self.formulas[number].first_call, self.formulas[number].end_call):
            call = self.calls[place]
            for argument in range(call.first_argument, call.end_argument):
                value, known = self.total(self.arguments[argument], inputs)
                if not known:
                    call.result = math.nan
                    break
                lower, higher = value < call.result, value > call.result
                wins = lower if call.function == _MIN else higher
                if argument > call.first_argument and call.function == _PRODUCT:
                    call.result *= value
                elif argument == call.first_argument or wins:
                    call.result = abs(value) if call.function == _ABS else value
        return self.total(number, inputs)

    @kernel
    def total(self, number: int, inputs: Floats) -> tuple[float, bool]:
        formula = self.formulas[number]
        total, known = formula.constant, True
        for place in range(formula.first_term, formula.end_term):
            term = self.terms[place]
            at = term.position
            value = inputs[at] if at >= 0 else self.calls[~at].result
            if math.isnan(value):
                known = False
            elif math.isnan(term.symbol):
                total += term.weight * value
            elif value == term.symbol:
                total += term.weight
        return total, known

    @kernel
    def add(self, constant: float) -> int:
        """The terms that follow are this formula's. Returns its number."""
        formula = self.formulas[self.count]
        formula.first_term = formula.end_term = self.term_count
        formula.constant = constant
        self.count += 1
        return self.count - 1

    @kernel
    def add_term(self, weight: float, position: int, symbol: float) -> None:
        """`symbol` is NaN for an input that counts as a number."""
        term = self.terms[self.term_count]
        term.weight, term.position, term.symbol = weight, position, symbol
        self.term_count += 1
        self.formulas[self.count - 1].end_term = self.term_count


class FormulaLoader:
    """Every index comes from looking a name up, so a stranger's formula cannot point outside."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.rows: dict[str, list[Any]] = {
            "formulas": [],
            "terms": [],
            "calls": [],
            "arguments": [],
        }

    def add(self, formula: Formula) -> int:
        numbers = [formula.constant, *(term.weight for term in formula.terms)]
        require(all(map(math.isfinite, numbers)), "a weight is not finite")
        formulas, terms, calls, _ = self.rows.values()
        first_call, own = len(calls), []
        for weight, name, symbol in formula.terms:
            wanted = math.nan if symbol is None else self.language.number_of(name, symbol)
            at = ~self._add_call(name) if isinstance(name, Call) else self.language.positions[name]
            own.append((at, weight, wanted))
        ends = len(terms), len(terms) + len(own), first_call, len(calls)
        terms += own
        formulas.append((*ends, formula.constant))
        return len(formulas) - 1

    def _add_call(self, call: Call) -> int:
        own, (*_, calls, arguments) = [*map(self.add, call.arguments)], self.rows.values()
        function = [*FUNCTIONS].index(call.function)
        calls.append((function, len(arguments), len(arguments) + len(own), 0.0))
        arguments += own
        return len(calls) - 1

    def compiled(self) -> Formulas:
        result = Formulas()
        for name, rows in self.rows.items():
            if rows:
                setattr(result, name, np.array(rows, getattr(result, name).dtype))
        return result


class Derived(Struct):
    """The compiled twin of the model's `DerivedColumn`s."""

    first: int
    """The place of the first in the input."""
    operations: Ints
    numbers: Ints
    formulas: Formulas

    def __init__(self, language: Language, columns: Sequence[DerivedColumn]) -> None:
        loader = FormulaLoader(language)
        self.first = language.positions[columns[0].name] if columns else 0
        self.operations = np.array([column.operation for column in columns], np.int64)
        self.numbers = np.array([loader.add(column.formula) for column in columns], np.int64)
        self.formulas = loader.compiled()

    @kernel
    def fill(self, inputs: Floats, before: Floats, is_first: bool) -> None:
        for column in range(len(self.operations)):
            operation, position = self.operations[column], self.first + column
            value, known = self.formulas.evaluate(self.numbers[column], inputs)
            if operation == SUM:
                value = (0.0 if is_first else before[position]) + (value if known else 0.0)
                known = True
            elif operation in (CHANGE, PAST):
                earlier = inputs if is_first else before
                past, was_known = self.formulas.evaluate(self.numbers[column], earlier)
                value = past if operation == PAST else value - past
                known = was_known and (known or operation == PAST)
            elif operation == FIRST and not is_first:
                value, known = before[position], not math.isnan(before[position])
            finite = 0.0 if math.isnan(value) else min(max(value, -LARGEST), LARGEST)
            inputs[position] = finite if known else math.nan
