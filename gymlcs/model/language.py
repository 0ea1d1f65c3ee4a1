"""All that rules can speak of in one task, and a situation in those terms."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gymnasium import Space, spaces

from gymlcs.encoding import minigrid
from gymlcs.encoding.actions import Actions
from gymlcs.encoding.attributes import Attribute, with_memory
from gymlcs.encoding.grids import Grid, grid_of
from gymlcs.encoding.masks import mask_keys, observed_mask
from gymlcs.encoding.observations import Observations
from gymlcs.model.phrases import Names, Phrase

Value = str | float
"""A symbol's word if it has one, and otherwise a number in the observation's own units."""

READING = (
    *("bounds", "categorical", "feature_names", "value_names", "grid", "mission_words"),
    *("minigrid_image", "legacy_reading"),
)
SETTINGS = (
    *(*READING, "action_names", "action_bins", "ignore_observed_mask"),
    *("history", "history_repeats", "register_bits", "always_write", "constraints"),
)
"""The settings of an agent that shape its language, and so pass to every list made from it."""


def chosen_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `SETTINGS` that are not left off."""
    return {n: settings[n] for n in SETTINGS if settings.get(n) not in (None, False)}


class Language:
    """The attributes of an input, the things and places of its grid, and the actions."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        settings: Mapping[str, Any],
        *,
        real_actions: bool = True,
    ) -> None:
        given = self.settings = chosen_among(settings)
        if not isinstance(observation_space, spaces.Dict | spaces.Tuple):
            given.pop("legacy_reading", None)  # every release reads such a space alike
        reading = {name: given[name] for name in READING if name in given}
        self.observations = Observations(observation_space, **reading)
        names = given.get("action_names") or minigrid.action_names(observation_space, action_space)
        self.actions = Actions(action_space, given.get("action_bins"), names, real=real_actions)
        self.history: int = given.get("history", 0)
        self.history_repeats: bool = given.get("history_repeats", False)
        self.register_bits: int = given.get("register_bits", 0)
        self.always_write: bool = given.get("always_write", False)
        if self.history and self.actions.outputs:
            raise ValueError("history needs discrete actions, or action_bins=")
        self.attributes = with_memory(
            self.observations.attributes, self.actions.names, self.history, self.register_bits
        )
        self.positions = {attribute.name: at for at, attribute in enumerate(self.attributes)}
        self.by_name = {attribute.name: attribute for attribute in self.attributes}
        self.has_gaps = self.observations.missing is not None
        ignores = "ignore_observed_mask" in given or "legacy_reading" in given
        self.mask_keys = () if ignores else mask_keys(observation_space, action_space)
        self._value_names: dict[tuple[str, ...], Names] = {}

    def mask_in(self, observation: Any, batch: tuple[int, ...] = ()) -> Any:
        """A flag for each action, if the observation has a mask; or else None."""
        mask = observed_mask(observation, self.mask_keys, self.actions.sizes, batch)
        return self.actions.legal(mask, batch) if type(mask) is tuple else mask

    def __getitem__(self, name: str) -> Attribute:
        return self.by_name[name]

    @functools.cached_property
    def grid(self) -> Grid:
        return grid_of(self.observations)

    @property
    def register(self) -> list[Attribute]:
        return self.attributes[len(self.attributes) - self.register_bits :]

    @functools.cached_property
    def attribute_names(self) -> Names:
        return Names("attribute", self.positions)

    @functools.cached_property
    def action_names(self) -> Names:
        return Names("action", self.actions.outputs or self.actions.names)

    @functools.cached_property
    def place_names(self) -> Names:
        return Names("place", self.grid.places)

    def read_value(self, name: str, phrase: Phrase) -> Value:
        """A value of an attribute, as a person writes it."""
        attribute, number = self[name], phrase.number()
        if attribute.words:
            if attribute.words not in self._value_names:
                self._value_names[attribute.words] = Names("value", attribute.words)
            words = self._value_names[attribute.words]
            if number is None or words.find(phrase) is not None:
                return words.read(phrase)
        if number is not None and not attribute.integer:
            return number
        try:
            return attribute.word(attribute.value_of(str(phrase) if number is None else number))
        except ValueError:
            message = f"{name} cannot be {str(phrase)!r}: expected {attribute.expected()}"
            raise phrase.mistake(message) from None

    def number_of(self, name: str, value: Value) -> float:
        """What a row of the input holds where an attribute has this value."""
        return self[name].value_of(value) if isinstance(value, str) else float(value)

    def named(self, row: Sequence[float]) -> dict[str, Value | None]:
        """A row of the input, or its start, by name. A missing value is None."""
        return {
            a.name: None if math.isnan(number) else a.word(number) if a.words else float(number)
            for a, number in zip(self.attributes, row, strict=False)
        }


@dataclass
class Situation:
    """What a decision may depend on."""

    language: Language
    inputs: dict[str, Any]
    last_action: str | None = None
    earlier: set[Any] = field(default_factory=set)
    """The tests that have held in this episode, of those that the policy asks about."""
    messages: Sequence[str] = ()
