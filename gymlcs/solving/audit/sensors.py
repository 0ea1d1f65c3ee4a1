"""A list that sees one of its values through a faulty sensor."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from gymlcs.encoding import minigrid
from gymlcs.encoding.leaves import Leaf, Path
from gymlcs.lists.player import ListPlayer
from gymlcs.model.constraints import NoLegalAction
from gymlcs.model.language import Language

NOISE, HIGH, LOW, DELAY, STUCK = FAULTS = "noise", "reads high", "reads low", "delay", "stuck"
THE_GRID, THE_OBJECTS = "the grid", "the objects"
NOISE_SHARE, BIAS_SHARE = 0.05, 0.1
"""Of the range that was met. The first is also how often a noisy symbol is drawn at random."""


class Sensor(NamedTuple):
    name: str
    places: list[int]
    """In the observation of the whole plant."""
    span: float | None
    """The width of the range that was met. None for symbols."""

    @property
    def faults(self) -> tuple[str, ...]:
        return (NOISE, DELAY, STUCK) if self.span is None else FAULTS


def shown_as(name: str, language: Language) -> str:
    """The cells of a grid are one thing. So are a mission's words, and a column about objects."""
    at, scene = language.positions[name], language.scene
    leaf = language.observations.owners[at]
    if scene and leaf is scene.leaf and not scene.is_grid:
        column = scene.columns[(at - scene.first) % len(scene.columns)]
        return f"{column} of {leaf.name or THE_OBJECTS}"
    is_one = _is_a_grid(leaf, language) or isinstance(leaf, minigrid.Mission)
    return (leaf.name or THE_GRID) if is_one else name


def _is_a_grid(leaf: Leaf, language: Language) -> bool:
    scene = language.scene
    return leaf is language.observations.grid or bool(
        scene and scene.is_grid and leaf is scene.leaf
    )


def sensors_of(names: Iterable[str], language: Language, met: np.ndarray) -> list[Sensor]:
    """What is shown as one thing is one sensor, and so is a value of every unit. A mission, a
    mask or the presence of objects is none.
    """
    plant, parts, found = language.plant, defaultdict[str, list[int]](list), []
    for at, attribute in enumerate(language.observations.attributes):
        parts[shown_as(attribute.name, language)].append(at)
    for name in dict.fromkeys(shown_as(name, language) for name in names):
        own = parts[name]
        places = np.unique(language.units.inputs[:, own]).tolist() if language.units else own
        leaf, values = plant.observations.owners[places[0]], met[:, own]
        known = values[~np.isnan(values)]
        if isinstance(leaf, minigrid.Mission) or {*leaf.path[:1]} & {*plant.mask_keys}:
            continue
        if len(known) and not (language.scene and name.startswith("present of ")):
            is_ordered = language.attributes[own[0]].ordered and not _is_a_grid(leaf, language)
            span = float(np.ptp(known) or abs(known[0]) or 1)
            found.append(Sensor(name, places, span if is_ordered else None))
    return found


class Misled:
    def __init__(self, player: ListPlayer, sensor: Sensor, fault: str, seed: int) -> None:
        self._player, self._sensor, self._fault = player, sensor, fault
        self._observations = player.language.plant.observations
        self._random = np.random.default_rng(seed)
        attributes = [self._observations.attributes[at] for at in sensor.places]
        self._low, self._high = np.array([(it.low, it.high) for it in attributes]).T
        self._is_whole = attributes[0].integer
        if sensor.span is None and not self._is_whole:  # flags in an array of floats
            self._low[:], self._high[:] = 0, 1
        self._paths = {self._observations.owners[at].path for at in sensor.places}
        self.refusals = 0
        """The steps at which the constraints left no action, and it was told the truth instead."""

    def predict(self, observation: Any, state: Any, *, info: Any) -> tuple[Any, Any]:
        row = self._observations.numbers(observation)
        true = row[self._sensor.places]
        memory, first, last = state or (None, true, true)
        old = {STUCK: first, DELAY: last}.get(self._fault)
        row[self._sensor.places] = self._distorted(true) if old is None else old
        misread, seen = self._observations.observation(row), observation
        for path in self._paths:  # a row cannot give back every part, such as a mission's text
            seen = _with_part(seen, misread, path)
        try:
            action, memory = self._player.predict(seen, memory, info=info)
        except NoLegalAction:
            self.refusals += 1
            action, memory = self._player.predict(observation, memory, info=info)
        return action, (memory, first, true)

    def _distorted(self, true: np.ndarray) -> np.ndarray:
        """It leaves the bounds of its space no further than the truth does."""
        random, span = self._random, self._sensor.span
        if span is None:
            drawn = random.integers(self._low, self._high + 1)
            return np.where(random.random(len(true)) < NOISE_SHARE, drawn, true)
        if self._fault == NOISE:
            error: Any = random.normal(0, NOISE_SHARE * span, len(true))
        else:
            error = max(BIAS_SHARE * span, self._is_whole) * (1 if self._fault == HIGH else -1)
        value = np.round(true + error) if self._is_whole else true + error
        return value.clip(np.minimum(self._low, true), np.maximum(self._high, true))


def _with_part(own: Any, other: Any, path: Path) -> Any:
    if not path:
        return other
    key, part = path[0], _with_part(own[path[0]], other[path[0]], path[1:])
    return (*own[:key], part, *own[key + 1 :]) if isinstance(other, tuple) else {**own, key: part}
