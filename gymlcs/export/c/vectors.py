"""Test vectors: steps on both sides of each threshold, with the answers that the model gives."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from gymlcs.encoding.attributes import Attribute
from gymlcs.export.printer import as_read
from gymlcs.model import lowered as kinds
from gymlcs.model.constraints import NoLegalAction, constraints_of
from gymlcs.model.formulas import Formula
from gymlcs.model.language import Situation
from gymlcs.model.lowered import Check, lowered
from gymlcs.model.player import player_of
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Earlier, Test

_ROWS, _PLAYED, _EPISODE, _PROBES, _REFINEMENTS = 96, 24, 8, 6, 24
_USUAL_REACH, _FAR = 10.0, 1e9
Row = np.ndarray
"""The numbers of a whole observation."""


class GivenStep(NamedTuple):
    observation: Any
    mask: Any
    start: bool


class Vector(NamedTuple):
    step: GivenStep
    status: str
    action: Any = None


def answered(policy: Policy, steps: Iterable[GivenStep]) -> Iterator[Vector]:
    """An episode starts anew after a refusal."""
    player, plant, refused = player_of(policy), policy.language.plant, False
    for given in steps:
        step, refused = given._replace(start=given.start or refused), True
        flags = plant.flags_in(step.observation, {"action_mask": step.mask})
        if flags is not None and not plant.actions.allows_any(flags):
            yield Vector(step, "BAD_MASK")
            continue
        if step.start:
            player.reset()
        try:
            vector, refused = Vector(step, "OK", player.act(step.observation, step.mask)), False
        except NoLegalAction:
            vector = Vector(step, "NO_LEGAL_ACTION")
        yield vector


def steps_for(policy: Policy) -> Iterator[GivenStep]:
    """Some episodes of random values and masks, and then a short one for each side of each edge."""
    finder, plant = _EdgeFinder(policy), policy.language.plant
    for number, row in enumerate(finder.rows[:_PLAYED]):
        mask = finder.random.random(plant.actions.count) < 0.7 if number % 3 == 2 else None
        yield GivenStep(plant.observations.observation(row), mask, number % _EPISODE == 0)
    for episode in finder.episodes():
        for number, row in enumerate(episode):
            yield GivenStep(plant.observations.observation(row), None, number == 0)


class _EdgeFinder:
    """With units, it varies the first."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.language = policy, policy.language
        self.attributes, self.random = as_read(self.language), np.random.default_rng(0)
        bare = self.language.changed(constraints=None, ignore_observed_mask=True)
        self._reader: Any = player_of(Policy(bare, []))
        tests = [test for own, _ in self._conditions() for test in own]
        checks = [self._lowered(test) for test in tests]
        self._ends: list[list[float]] = [[] for _ in self.attributes]
        for check in checks:
            if check.kind == kinds.RANGE and (places := self._sources(check.subject)):
                self._ends[places[0]] += filter(math.isfinite, (check.low, check.high))
        self.rows = [self._drawn() for _ in range(_ROWS)]
        self._situations = [self._situation([row]) for row in self.rows]

    def _conditions(self) -> Iterator[tuple[tuple[Test, ...], tuple[Clause, ...]]]:
        """The tests of each rule and constraint, and the rules that must not match before it."""
        for clauses in self.policy.lists():
            yield from ((it.tests, clauses[:place]) for place, it in enumerate(clauses))
        yield from ((constraint.checks, ()) for constraint in constraints_of(self.language))

    def _lowered(self, test: Test) -> Check:
        return lowered(test.test if isinstance(test, Earlier) else test, self.language)

    def _drawn(self) -> Row:
        """Many values stay blank, or a grid would show everything everywhere."""
        blanks, row = self.random.choice([0, 0, 0.9]), []
        for attribute, ends in zip(self.attributes, self._ends, strict=True):
            low, high = (
                max(min(it, attribute.high), attribute.low) for it in (-_USUAL_REACH, _USUAL_REACH)
            )
            value = self.random.uniform(low, high)
            if not attribute.ordered:
                value = int(self.random.integers(int(attribute.low), int(attribute.high) + 1))
            elif ends and self.random.random() < 0.7:
                end = np.clip(self.random.choice(ends), -_FAR, _FAR)
                value = end + self.random.normal() * max(abs(end), attribute.integer) / 2 or value
            is_missing = self.language.has_gaps and self.random.random() < 0.05
            is_blank = self.random.random() < blanks and not attribute.ordered
            row.append(
                math.nan if is_missing else attribute.blank if is_blank else _held(value, attribute)
            )
        return np.array(row)

    def _situation(self, episode: list[Row]) -> Situation:
        self._reader.reset()
        for row in episode:
            self._reader.act(self.language.plant.observations.observation(row))
        return (self._reader.players[0] if self.language.units else self._reader).situation

    def _sources(self, subject: str | Formula) -> list[int]:
        """The places of the ordered values on which an attribute or a formula rests."""
        language, units = self.language, self.language.units
        names = subject.names() if isinstance(subject, Formula) else [subject]
        places = dict.fromkeys(at for name in names for at in language.sources(name))
        of_objects = language.scene.places if language.scene else ()  # too many to search
        ordered = [at for at in places if language.attributes[at].ordered and at not in of_objects]
        return units.inputs[0, ordered].tolist() if units else ordered

    def episodes(self) -> Iterator[list[Row]]:
        for tests, earlier in self._conditions():
            for test in tests:
                check = self._lowered(test)
                if check.kind in (kinds.RANGE, kinds.SUM):
                    base = self._most_telling([it for it in tests if it is not test], earlier)
                    for end, sign in (check.low, -1), (check.high, 1):
                        yield from self._edge(check, base, end, sign) if math.isfinite(end) else ()

    def _most_telling(self, others: list[Test], earlier: tuple[Clause, ...]) -> Row:
        """A row at which, as nearly as may be, one test alone settles whether its rule decides."""

        def obstacles(number: int) -> int:
            situation = self._situations[number]
            failing = sum(not test.holds(situation) for test in others)
            is_unsound = np.isnan(self.rows[number]).any()
            return failing + sum(clause.matches(situation) for clause in earlier) + is_unsound

        return self.rows[min(range(_ROWS), key=obstacles)]

    def _edge(self, check: Check, base: Row, end: float, sign: int) -> list[list[Row]]:
        """Two episodes that differ in one value, by the least step, and lie on either side."""
        formula = check.subject if check.kind == kinds.SUM else Formula.of(check.subject)
        remembers = not self.language.remembered.isdisjoint(formula.names())
        shapes = [(1,), (0, 1), *[(1, *[0] * age) for age in range(1, self.language.history + 1)]]
        for shape, at in product(shapes if remembers else shapes[:1], self._sources(formula)):
            episode = partial(_episode, base, at, shape)
            excess = cache(partial(self._excess, formula, end, sign, episode))
            probes = [-_FAR, 0, _FAR, *(row[at] for row in self.rows[:_PROBES])]
            if found := _crossing(excess, probes, self.attributes[at]):
                return [episode(value) for value in found]
        return []

    def _excess(self, formula: Formula, end: float, sign: int, episode: Any, value: float) -> float:
        return sign * (formula.value(self._situation(episode(value))) - end)


def _episode(base: Row, at: int, shape: tuple[int, ...], value: float) -> list[Row]:
    """`shape` has a flag for each step: whether it has this value."""
    varied = np.where(np.arange(len(base)) == at, value, base)
    return [varied if is_varied else base for is_varied in shape]


def _held(value: float, attribute: Attribute) -> float:
    """The nearest that an observation can hold."""
    if attribute.integer:
        return float(min(max(round(value), attribute.low), attribute.high))
    largest = float(np.finfo(attribute.float_type).max)
    return float(attribute.float_type(min(max(value, -largest), largest)))


def _crossing(
    excess: Callable[[float], float], probes: list[float], attribute: Attribute
) -> tuple[float, float] | None:
    """Two neighbouring values of which just one has an excess. While all probes lie on one side,
    it probes again beside the nearest, since `abs(error) < 0.2` holds only in a narrow valley.
    """
    values = sorted({_held(it, attribute) for it in probes if not math.isnan(it)})
    for _ in range(_REFINEMENTS):
        for low, high in pairwise(values):
            if (side := excess(low) > 0) != (excess(high) > 0):
                while low < (middle := _between(low, high, attribute)) < high:
                    low, high = (middle, high) if (excess(middle) > 0) == side else (low, middle)
                return low, high
        at = int(np.argmin([abs(excess(it)) for it in values]))
        beside = pairwise(values[max(at - 1, 0) : at + 2])
        values = sorted({*values, *(_between(*pair, attribute) for pair in beside)})
    return None


def _between(low: float, high: float, attribute: Attribute) -> float:
    """Half way by the count of floats, of which most lie near 0. Both have one sign."""
    if attribute.integer:
        return (low + high) // 2
    floats = np.abs([low, high]).astype(attribute.float_type)
    whole = f"i{floats.itemsize}"
    middle = np.array(sum(floats.view(whole).tolist()) // 2, whole).view(floats.dtype)
    return math.copysign(float(middle), low + high)
