"""The distinct decisions that a list must reproduce. A set of them is the bits of an int."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.encoding.attributes import Attribute
from gymlcs.lists.cuts import round_end
from gymlcs.lists.draft import Draft
from gymlcs.lists.rows import RowSets, as_set

Span = tuple[int, float, float]
"""A position in the input, and the ends of its interval: equal for a symbol, else one is open."""

_MOST_CUTS, _CUTS_IN_ALL = 24, 400


class Cases(RowSets):
    """A rule's action is an *outcome*: an action times `registers`, plus what it writes there."""

    def __init__(
        self,
        attributes: list[Attribute],
        inputs: NDArray[np.float64],
        outcomes: NDArray[np.int64],
        legal: NDArray[np.bool_],
        good_enough: NDArray[np.bool_],
        registers: int,
    ) -> None:
        """The flags go by case and action."""
        super().__init__(len(inputs))
        self.attributes, self.inputs, self.outcomes = attributes, inputs, outcomes
        self.legal, self.good_enough, self.registers = legal, good_enough, registers
        self._columns = np.ascontiguousarray(inputs.T)
        self.sides = functools.cache(self._sides)

    def subset(self, members: int) -> "Cases":
        arrays: tuple[Any, ...] = self.inputs, self.outcomes, self.legal, self.good_enough
        chosen = self.flags(members)
        inputs, outcomes, legal, good_enough = (array[chosen] for array in arrays)
        return Cases(self.attributes, inputs, outcomes, legal, good_enough, self.registers)

    def _passing(self, test: Span) -> int:
        position, low, high = test
        return as_set((self._columns[position] >= low) & (self._columns[position] <= high))

    def _sides(self, outcome: int) -> tuple[int, int]:
        """The cases that accept an outcome, and those where it would be taken and is wrong."""
        action, register = divmod(outcome, self.registers)
        good = self.good_enough[:, action] & (self.outcomes % self.registers == register)
        return as_set(good), as_set(self.legal[:, action] & ~good)

    def decided_by(self, rule: Draft[Span], members: int) -> int:
        good, bad = self.sides(rule.action)
        return self.matching(rule.tests, members & (good | bad))

    def tests_passed_by(self, case: int) -> list[Span]:
        """Together they pass this case's input and no other that is as complete."""
        tests: list[Span] = []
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

    def loosened(self, test: Span, wanted: int, unwanted: int) -> Span:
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
        end = sign * round_end(float(inside.max()) if len(inside) else end, outer)
        return (position, low, end) if sign > 0 else (position, end, high)
