"""All that rules can speak of in one task, and a situation in those terms."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from gymlcs.encoding import minigrid
from gymlcs.encoding.attributes import Attribute, check_width, with_memory
from gymlcs.encoding.grids import GridView, grid_of
from gymlcs.encoding.masks import mask_keys, observed_mask
from gymlcs.encoding.observations import Observations
from gymlcs.encoding.parts import Parts, actions_of
from gymlcs.encoding.relations import relations
from gymlcs.encoding.scene import Scene
from gymlcs.encoding.units import Units
from gymlcs.model.definitions import NOW, Definition, DerivedColumn
from gymlcs.model.formulas import Value
from gymlcs.model.objects import measure_objects
from gymlcs.model.phrases import BadSentence, Mistake, Names, Phrase
from gymlcs.model.sayings import Phrasebook

READING = (
    *("bounds", "categorical", "feature_names", "value_names", "grid", "mission_words"),
    *("minigrid_image", "legacy_reading"),
)
SETTINGS = (
    *(*READING, "action_names", "action_bins", "ignore_observed_mask"),
    *("history", "history_repeats", "register_bits", "always_write", "constraints"),
    *("definitions", "units", "action_parts", "objects"),
)
"""The settings of an agent that shape its language, and so pass to every list made from it."""


def chosen_among(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `SETTINGS` that are not left off."""
    return {n: settings[n] for n in SETTINGS if settings.get(n) not in (None, False)}


class Language:
    """The attributes of an input, the things and places of its grid, and the actions.

    With `units`, all these are one unit's, and `plant` has those of the whole.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        settings: Mapping[str, Any],
        *,
        real_actions: bool = True,
    ) -> None:
        given = self.settings = chosen_among(settings)
        self.spaces = observation_space, action_space
        self.units: Units | None = None
        self.plant = self
        if not isinstance(observation_space, spaces.Dict | spaces.Tuple):
            given.pop("legacy_reading", None)  # every release reads such a space alike
        if "units" in given and "objects" in given:
            raise ValueError("objects cannot be combined with units")
        if "units" in given:
            given = self._find_units()
            assert self.units
            observation_space, action_space = self.units.observation_space, self.units.action_space
        reading = {name: given[name] for name in READING if name in given}
        self.observations = Observations(observation_space, **reading)
        names = given.get("action_names") or minigrid.action_names(observation_space, action_space)
        how = {"real": real_actions, "by_parts": "action_parts" in given}
        self.actions = actions_of(action_space, given.get("action_bins"), names, **how)
        is_joint = isinstance(action_space, spaces.MultiDiscrete | spaces.MultiBinary)
        is_lone_choice = self.units and [it.is_choice for it in self.actions.parts.values()] == [
            True
        ]
        if not ((is_joint and self.actions.outputs) or is_lone_choice):
            self.settings.pop("action_parts", None)
        self.history: int = given.get("history", 0)
        self.history_repeats: bool = given.get("history_repeats", False)
        self.register_bits: int = given.get("register_bits", 0)
        self.always_write: bool = given.get("always_write", False)
        if self.history and self.actions.outputs:
            raise ValueError("history needs discrete actions, or action_bins=")
        self.has_gaps = self.observations.missing is not None
        ignores = "ignore_observed_mask" in given or "legacy_reading" in given
        self.mask_keys = () if ignores else mask_keys(observation_space, action_space)
        self._value_names: dict[tuple[str, ...], Names] = {}
        self._sources: dict[str, list[int]] = {}
        self.definitions: list[Definition] = []
        self.columns: list[DerivedColumn] = []
        self.scene = Scene(self.observations, given["objects"]) if "objects" in given else None
        self.relations = relations(self.scene) if self.scene else []
        """The attributes about objects."""
        defined = self._define(given["definitions"]) if "definitions" in given else []
        derived = self.relations + defined
        self.attributes = with_memory(
            self.observations.attributes,
            self.actions.names,
            self.history,
            derived,
            self.register_bits,
        )
        self.positions = {attribute.name: at for at, attribute in enumerate(self.attributes)}
        self.by_name = {attribute.name: attribute for attribute in self.attributes}
        self.perceived = [*self.observations.attributes, *derived]
        """The input, but for a history and a register."""
        self.remembered = self.by_name.keys() - {attribute.name for attribute in self.perceived}
        """The attributes that rest on earlier steps."""
        self.remembered.update(attribute.name for attribute in self.relations)
        for name, operation, formula in self.columns:
            if operation != NOW or not self.remembered.isdisjoint(formula.names()):
                self.remembered.add(name)

    def _find_units(self) -> dict[str, Any]:
        """Returns the settings for one unit. Names may be given for that, or for the plant."""
        own = dict(self.settings)
        whole = {"action_parts": True, "ignore_observed_mask": own.get("ignore_observed_mask")}
        plain = Language(*self.spaces, whole)
        if not isinstance(plain.actions, Parts):
            raise ValueError(f"units need an action with a part for each, and not {self.spaces[1]}")
        sizes = {"feature_names": len(plain.attributes), "action_names": len(plain.actions.outputs)}
        for setting, size in sizes.items():
            if len(own.get(setting, ())) == size > 1:
                whole[setting] = own.pop(setting)
        self.plant = Language(*self.spaces, whole)
        assert isinstance(self.plant.actions, Parts)
        self.units = Units(
            self.plant.observations,
            self.plant.actions,
            own.pop("units"),
            by_parts="action_parts" in own,
        )
        return own

    def _define(self, sentences: Sequence[str]) -> list[Attribute]:
        """A definition can name the observation, its objects, and the definitions before it."""
        self.by_name = {it.name: it for it in self.observations.attributes + self.relations}
        names = vars(self)["attribute_names"] = Names("attribute", self.by_name)
        for sentence in sentences:
            try:
                self.definitions.append(Definition.parse(Phrase.of(sentence), self))
            except Mistake as mistake:
                raise BadSentence("definitions", sentence, mistake) from None
            for column in self.definitions[-1].columns():
                self.columns.append(column)
                like = Attribute("", -math.inf, math.inf, True, False)
                if column.copied and not self[column.copied].ordered:
                    like = self[column.copied]
                self.by_name[column.name] = replace(like, name=column.name)
                names.add(column.name)
            check_width(len(self.by_name))
        del self.attribute_names
        return [self.by_name[column.name] for column in self.columns]

    def sources(self, name: str) -> list[int]:
        """The places of the observed values on which an attribute rests."""
        observed, at = len(self.observations.attributes), self.positions[name]
        if at < observed:
            return [at]
        if at < observed + self.history * (observed + 1):
            at = (at - observed) % (observed + 1)
            return [at] * (at < observed)  # the last of each age is an action
        if self.scene and self[name] in self.relations:
            return list(self.scene.places)
        if name not in self._sources:
            names = (it for own in self.columns if own.name == name for it in own.formula.names())
            self._sources[name] = [*dict.fromkeys(at for it in names for at in self.sources(it))]
        return self._sources[name]

    def changed(self, **settings: Any) -> "Language":
        return Language(*self.spaces, self.settings | settings)

    def __reduce__(self) -> Any:
        return functools.partial(Language, real_actions=bool(self.actions.outputs)), (
            *self.spaces,
            self.settings,
        )

    def flags_in(self, observation: Any, info: Any, batch: tuple[int, ...] = ()) -> Any:
        """What both the observation's mask and the info's allow; None if there is neither."""
        observed = self.mask_in(observation, batch) if self.mask_keys else None
        if info is None or info.get("action_mask") is None:
            return observed
        try:
            legal = self.actions.legal(info["action_mask"], batch)
        except ValueError:
            if batch != (1,):
                raise
            legal = self.actions.legal(info["action_mask"])[None]  # one environment's
        if batch and "_action_mask" in info:
            legal[~np.asarray(info["_action_mask"], bool)] = True
        return legal if observed is None else legal & observed

    def mask_in(self, observation: Any, batch: tuple[int, ...] = ()) -> Any:
        """A flag for each action, if the observation has a mask; or else None."""
        mask = observed_mask(observation, self.mask_keys, self.actions.sizes, batch)
        is_unchecked = type(mask) is tuple or (mask is not None and self.actions.outputs)
        return self.actions.legal(mask, batch) if is_unchecked else mask

    def __getitem__(self, name: str) -> Attribute:
        return self.by_name[name]

    @functools.cached_property
    def grid(self) -> GridView:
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
    def choice_names(self) -> Names:
        """Of what a mask has a flag for."""
        return Names("action", self.actions.names) if self.actions.outputs else self.action_names

    @functools.cached_property
    def place_names(self) -> Names:
        return Names("place", self.grid.places)

    @functools.cached_property
    def phrasebook(self) -> Phrasebook:
        return Phrasebook(self.relations)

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

    def measured(
        self, observed: Sequence[float], before: Sequence[float], tracks: dict[Any, Any]
    ) -> tuple[dict[str, float], dict[Any, Any]]:
        """The attributes about objects, and their new tracks. `before` is the last observation."""
        if not (scene := self.scene):
            return {}, tracks
        now, past = ([row[at] for at in scene.places] for row in (observed, before or observed))
        values, tracks = measure_objects(now, past if before else [], tracks, scene.plain())
        return dict(zip((it.name for it in self.relations), values, strict=True)), tracks

    def situation(self, observed: Sequence[float]) -> "Situation":
        """An observation's row and what is derived from it, as at the first step of an episode."""
        situation = Situation(self, self.named(observed))
        situation.inputs |= self.measured(observed, (), {})[0]
        for column in self.columns:
            situation.inputs[column.name] = column.value(situation, None)
        return situation


@dataclass
class Situation:
    """What a decision may depend on."""

    language: Language
    inputs: dict[str, Any]
    last_action: str | None = None
    earlier: set[Any] = field(default_factory=set)
    """The tests that have held in this episode, of those that the policy asks about."""
    messages: Sequence[str] = ()
