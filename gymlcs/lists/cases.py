"""The distinct decisions that a list must reproduce. A set of them is the bits of an int."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gymlcs.encoding.attributes import Attribute

Test = tuple[int, float, float]
"""A position in the input, and the ends of its interval: equal for a symbol, else one is open."""

_MOST_CUTS, _CUTS_IN_ALL = 24, 400


class Outcome(NamedTuple):
    action: int
    register: int


class Clause(NamedTuple):
    tests: tuple[Test, ...]
    outcome: Outcome


class Cases:
    def __init__(
        self,
        attributes: list[Attribute],
        inputs: NDArray[np.float64],
        outcomes: NDArray[np.int64],
        legal: NDArray[np.bool_],
        good_enough: NDArray[np.bool_],
    ) -> None:
        """`outcomes` has an action and a register in each row; the flags go by case and action."""
        self.attributes, self.inputs, self.outcomes = attributes, inputs, outcomes
        self.legal, self.good_enough = legal, good_enough
        self.all = (1 << len(inputs)) - 1
        self._columns = np.ascontiguousarray(inputs.T)
        self.passing = functools.cache(self._passing)
        self.sides = functools.cache(self._sides)

    def subset(self, members: int) -> "Cases":
        arrays: tuple[Any, ...] = self.inputs, self.outcomes, self.legal, self.good_enough
        chosen = self.flags(members)
        return Cases(self.attributes, *(array[chosen] for array in arrays))

    def flags(self, members: int) -> NDArray[np.bool_]:
        packed = np.frombuffer(members.to_bytes(len(self.inputs) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=len(self.inputs), bitorder="little").view(bool)

    def outcome_of(self, case: int) -> Outcome:
        return Outcome(*self.outcomes[case].tolist())

    def _passing(self, test: Test) -> int:
        position, low, high = test
        return as_set((self._columns[position] >= low) & (self._columns[position] <= high))

    def matching(self, tests: Any, members: int) -> int:
        for test in tests:
            members &= self.passing(test)
        return members

    def _sides(self, outcome: Outcome) -> tuple[int, int]:
        """The cases that accept an outcome, and those where it would be taken and is wrong."""
        good = self.good_enough[:, outcome.action] & (self.outcomes[:, 1] == outcome.register)
        return as_set(good), as_set(self.legal[:, outcome.action] & ~good)

    def decided_by(self, clause: Clause, members: int) -> int:
        good, bad = self.sides(clause.outcome)
        return self.matching(clause.tests, members & (good | bad))

    def tests_passed_by(self, case: int) -> list[Test]:
        """Together they pass this case's input and no other that is as complete."""
        tests: list[Test] = []
        for position, value in enumerate(self.inputs[case].tolist()):
            if position in self._cuts and not math.isnan(value):
                cuts = [*self._cuts[position], value]
                tests += [(position, cut, math.inf) for cut in cuts if cut <= value]
                tests += [(position, -math.inf, cut) for cut in cuts if cut >= value]
            elif not math.isnan(value):
                tests.append((position, value, value))
        return tests

    @functools.cached_property
    def _cuts(self) -> dict[int, list[float]]:
        """Some quantiles of each ordered attribute: the thresholds that are tried first."""
        ordered = [at for at, attribute in enumerate(self.attributes) if attribute.ordered]
        count = int(np.clip(_CUTS_IN_ALL // max(len(ordered), 1), 1, _MOST_CUTS))
        places = np.arange(1, count + 1) * len(self.inputs) // (count + 1)
        quantiles = {at: np.unique(np.sort(self._columns[at])[places]) for at in ordered}
        return {at: cuts[~np.isnan(cuts)].tolist() for at, cuts in quantiles.items()}

    def loosened(self, test: Test, wanted: int, unwanted: int) -> Test:
        """Move a threshold to a round number between the wanted cases and the nearest unwanted."""
        position, low, high = test
        if not self.attributes[position].ordered:
            return test
        sign, end = (1.0, high) if low == -math.inf else (-1.0, -low)
        values = sign * self._columns[position]
        outer = float(np.fmin.reduce(values[self.flags(unwanted)]))
        if math.isnan(outer):  # it keeps out only missing values
            return test
        inside = values[self.flags(wanted) & (values < outer)]
        end = sign * round_number(float(inside.max()) if len(inside) else end, outer)
        return (position, low, end) if sign > 0 else (position, end, high)


def as_set(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def round_number(inner: float, outer: float) -> float:
    """The number of fewest digits in the middle half of a gap, or else its inner end."""
    middle = inner / 2 + outer / 2
    rounded = (0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 18)))
    near = (end for end in rounded if abs(end - middle) <= (outer - inner) / 4)
    return next((end for end in near if inner <= end < outer), inner)
