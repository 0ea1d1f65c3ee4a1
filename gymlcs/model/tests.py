"""The kinds of test of which a condition is made.

Each is one class that prints, parses and evaluates itself. Its JSON is its fields. The interpreter
and the exporters know only what `lowered.py` makes of it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

from gymlcs.encoding import minigrid
from gymlcs.encoding.attributes import Attribute
from gymlcs.model.formulas import Call, Formula, Spell, Term, Value, spelled
from gymlcs.model.language import Language, Situation
from gymlcs.model.phrases import Mistake, Names, Phrase, exact, quoted
from gymlcs.model.sayings import sentence_for

KINDS: dict[str, type["Test"]] = {}


@dataclass(frozen=True)
class Test(ABC):
    kind: ClassVar[str]
    _: KW_ONLY
    negated: bool = False

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    def __invert__(self) -> Self:
        return replace(self, negated=not self.negated)

    def holds(self, situation: Situation) -> bool | None:
        """None where a value that it needs is missing, whether it is negated or not."""
        if any(situation.inputs[name] is None for name in self.needs):
            return None
        return self.is_so(situation) != self.negated

    def degree(self, situation: Situation) -> float:
        """How far it holds, given that it does."""
        return 1.0

    @property
    def needs(self) -> Iterable[str]:
        return ()

    @abstractmethod
    def is_so(self, situation: Situation) -> bool:
        """Leaving negation aside."""

    @abstractmethod
    def in_words(self, spell: Spell = str) -> str: ...

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> "Test | None":
        """None if the phrase has another form. It raises `Mistake` if only a part is wrong."""
        return None

    def to_json(self) -> dict[str, Any]:
        """The fields, but for those that have their default."""
        given = {k: v for k, v in vars(self).items() if v != getattr(type(self), k, NotImplemented)}
        return {"test": self.kind, **given}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Test":
        return cls(**fields)

    @property
    def _not(self) -> str:
        return "not " * self.negated


def test_from_json(given: dict[str, Any]) -> Test:
    fields = dict(given)
    return KINDS[fields.pop("test")].from_fields(fields)


def parse_test(phrase: Phrase, language: Language) -> Test:
    negations = 0
    while (rest := phrase.after("not")) is not None:
        phrase, negations = rest, negations + 1
    kinds: list[type[Test]] = [Said, *KINDS.values()]
    mistakes = []
    for reading in filter(None, [phrase, phrase.bracketed()]):
        for kind in kinds:
            try:
                if test := kind.parse(reading, language):
                    return ~test if negations % 2 else test
            except Mistake as mistake:
                mistakes.append(mistake)
    if len(halves := phrase.split("or")) > 1 and any(
        halves[-1].places("is", "=", "<", "<=", ">", ">=")
    ):
        raise phrase.part(len(halves[0])).mistake("OR cannot join tests: write a rule for each")
    if "and" in phrase.keys:
        raise phrase.mistake("brackets cannot hold several tests: join them all with AND")
    example = "expected a test, such as `name is value` or `name <= 3`"
    vague = phrase.mistake(f"{example}, not {str(phrase)!r}" if phrase else example)
    raise max(mistakes, key=lambda mistake: (mistake.column, mistake.likeness), default=vague)


def _sentence(phrase: Phrase) -> tuple[Phrase, bool, Phrase] | None:
    """The subject, the negation and the rest of `a is b`, `a is not b`, `a = b` or `a != b`."""
    for place in phrase.places("is", "=", "!="):
        rest = phrase.part(place + 1)
        denied = rest.after("not") or None
        negated = (denied is not None) != (phrase.tokens[place].key == "!=")
        return phrase.part(0, place), negated, denied or rest
    return None


@dataclass(frozen=True)
class OnAttribute(Test):
    attribute: str

    @property
    def needs(self) -> Iterable[str]:
        return (self.attribute,)


@dataclass(frozen=True)
class Symbol(OnAttribute):
    """`north is food`"""

    kind = "symbol"
    value: Value

    def is_so(self, situation: Situation) -> bool:
        return situation.inputs[self.attribute] == self.value

    def in_words(self, spell: Spell = str) -> str:
        return f"{spell(self.attribute)} is {self._not}{spelled(self.value, spell)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        if not (sentence := _sentence(phrase)):
            return None
        name = language.attribute_names.read(sentence[0])
        value = language.read_value(name, sentence[2])
        if language[name].ordered:
            return Interval(name, low=float(value), high=float(value), negated=sentence[1])
        return cls(name, value, negated=sentence[1])


@dataclass(frozen=True)
class SymbolSet(OnAttribute):
    """`day is saturday or sunday`"""

    kind = "set"
    values: tuple[Value, ...]

    def is_so(self, situation: Situation) -> bool:
        return situation.inputs[self.attribute] in self.values

    def in_words(self, spell: Spell = str) -> str:
        words = (spelled(value, spell) for value in self.values)
        choices = f"neither {' nor '.join(words)}" if self.negated else " or ".join(words)
        return f"{spell(self.attribute)} is {choices}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        if not (sentence := _sentence(phrase)):
            return None
        subject, negated, rest = sentence
        choices = rest.after("neither") or rest.after("one of") or rest.after("either") or rest
        if len(parts := [part for part in choices.split("or", "nor", ",") if part]) < 2:
            return None
        name = language.attribute_names.read(subject)
        if not language[name].integer:
            raise rest.mistake(f"{name} is a real value: expected one number, such as 0.5")
        values = tuple(dict.fromkeys(language.read_value(name, part) for part in parts))
        negated ^= rest.after("neither") is not None
        if len(values) == 1:
            return Symbol(name, values[0], negated=negated)
        return cls(name, values, negated=negated)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Test:
        return cls(values=tuple(fields.pop("values")), **fields)


@dataclass(frozen=True)
class Missing(Test):
    """`price is missing`"""

    kind = "missing"
    attribute: str

    def is_so(self, situation: Situation) -> bool:
        return situation.inputs[self.attribute] is None

    def in_words(self, spell: Spell = str) -> str:
        return f"{spell(self.attribute)} is {self._not}missing"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        if not (sentence := _sentence(phrase)) or sentence[2].keys != ["missing"]:
            return None
        return cls(language.attribute_names.read(sentence[0]), negated=sentence[1])


@dataclass(frozen=True, kw_only=True)
class Bounded(Test):
    """A number between two ends, of which one may be infinite. A strict end is not included."""

    low: float = -math.inf
    high: float = math.inf
    strict_low: bool = False
    strict_high: bool = False

    @property
    def closed(self) -> tuple[float, float]:
        """The least and the greatest float that pass."""
        low = math.nextafter(self.low, math.inf) if self.strict_low else self.low
        return low, math.nextafter(self.high, -math.inf) if self.strict_high else self.high

    def around(self, subject: str) -> str:
        """In words and in Python alike."""
        below, above = ("<" if strict else "<=" for strict in (self.strict_low, self.strict_high))
        if self.high == math.inf:
            return f"{subject} {below.replace('<', '>')} {exact(max(self.low, -_LARGEST))}"
        if self.low == -math.inf:
            return f"{subject} {above} {exact(self.high)}"
        return f"{exact(self.low)} {below} {subject} {above} {exact(self.high)}"


_LARGEST = math.nextafter(math.inf, 0)


def _comparison(phrase: Phrase, language: Language) -> tuple[Formula, dict[str, Any]] | None:
    """`sum < 2`, `2 > sum`, `1 < sum < 2` or `sum < sum`, as a bare sum and its ends."""
    signs = [str(phrase.tokens[place].key) for place in phrase.places("<", "<=", ">", ">=")]
    if not signs:
        return None
    sides = [Formula.parse(side, language) for side in phrase.split("<", "<=", ">", ">=")]
    if len(sides) == 2 and sides[0].terms:  # bring all terms to the right
        moved = tuple(term._replace(weight=-term.weight) for term in sides[1].terms)
        sides = [Formula(sides[1].constant), Formula(sides[0].constant, sides[0].terms + moved)]
        signs = [signs[0].translate(str.maketrans("<>", "><"))]
    first, middle, *last = sides
    ends_are_numbers = not any(side.terms for side in (first, *last))
    if len(signs) > 2 or signs[0][0] != signs[-1][0] or not (middle.terms and ends_are_numbers):
        raise phrase.mistake("expected a comparison such as `name <= 3` or `1 < name < 3`")
    ends: dict[str, Any] = {}
    order = ("low", "high") if signs[0][0] == "<" else ("high", "low")
    for end, sign, side in zip(order, signs, (first, *last), strict=False):
        ends |= {end: side.constant - middle.constant, f"strict_{end}": len(sign) == 1}
    if ends.get("low", -math.inf) > ends.get("high", math.inf):
        raise phrase.mistake(f"no number lies between these ends: {phrase}")
    return Formula(0.0, middle.terms), ends


@dataclass(frozen=True)
class Interval(Bounded, OnAttribute):
    """`3 <= hour <= 9`"""

    kind = "interval"

    def is_so(self, situation: Situation) -> bool:
        return self.closed[0] <= situation.inputs[self.attribute] <= self.closed[1]

    @property
    def question(self) -> tuple[bool, float, bool] | None:
        """With one end: whether it asks `x <= t` or else `x >= t`, the t, and the answer wanted."""
        if math.isinf(self.low) == math.isinf(self.high):
            return None
        has_low = math.isfinite(self.low)
        number, strict = (self.low, self.strict_low) if has_low else (self.high, self.strict_high)
        return has_low == strict, number, strict == self.negated

    def in_words(self, spell: Spell = str) -> str:
        if self.closed == (self.high, self.low):
            return f"{spell(self.attribute)} is {self._not}{exact(self.low)}"
        return self._not.upper() + self.around(spell(self.attribute))

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        if not (found := _comparison(phrase, language)):
            return None
        (weight, name, symbol), *others = found[0].terms
        is_plain = not others and weight == 1 and symbol is None and not isinstance(name, Call)
        return cls(name, **found[1]) if is_plain else None


@dataclass(frozen=True)
class Said(Interval):
    """`no car is within 3`: an `Interval` on its way to or from words of its attribute's own."""

    noun: str = field(default="", compare=False)
    words: str = field(default="", compare=False)

    @classmethod
    def of(cls, test: Interval, attribute: Attribute) -> Interval:
        """The test itself, if there is no sentence for it."""
        if not ((question := test.question) and (found := sentence_for(attribute, *question))):
            return test
        return cls(attribute.name, *found, **_one_end(*question))

    def plain(self) -> Interval:
        return Interval(**{k: v for k, v in vars(self).items() if k not in ("noun", "words")})

    def in_words(self, spell: Spell = str) -> str:
        is_plain = spell(self.noun or "I") == (self.noun or "I") and not self.negated
        return self.words if is_plain else super().in_words(spell)

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        found = language.phrasebook.read(phrase) if language.scene else None
        return found and cls(found[0], **_one_end(*found[1:]))


def _one_end(is_upper: bool, number: float, holds: bool) -> dict[str, Any]:
    """Of `x <= number` or `x >= number`, or of where that fails."""
    end = "high" if is_upper == holds else "low"
    return {end: number, f"strict_{end}": not holds}


@dataclass(frozen=True)
class WeightedSum(Bounded):
    """`4.8 * angle + spin > 0.0078`"""

    kind = "sum"
    terms: tuple[Term, ...]

    @property
    def needs(self) -> Iterable[str]:
        return dict.fromkeys(self.formula.names())

    @property
    def formula(self) -> Formula:
        return Formula(0.0, self.terms)

    def is_so(self, situation: Situation) -> bool:
        return self.closed[0] <= self.formula.value(situation) <= self.closed[1]

    def in_words(self, spell: Spell = str) -> str:
        return self._not.upper() + self.around(self.formula.in_words(spell))

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        found = _comparison(phrase, language)
        return found and cls(found[0].terms, **found[1])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"terms": self.formula.to_json()[1:]}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Test:
        return cls(Formula.from_json([0, *fields.pop("terms")]).terms, **fields)


@dataclass(frozen=True)
class LastAction(Test):
    """`the last action was turn left`; for None, `this is the first step`"""

    kind = "last action"
    action: str | None

    def is_so(self, situation: Situation) -> bool:
        return situation.last_action == self.action

    def in_words(self, spell: Spell = str) -> str:
        if self.action is None:
            return f"this is {self._not}the first step"
        return f"the last action was {self._not}{spell(self.action)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        for test in cls(None), cls(None, negated=True):
            if phrase.keys == test.in_words().split():
                return test
        rest = (phrase.after("the") or phrase).after("last action was")
        if rest is None:
            return None
        if language.actions.outputs:
            raise phrase.mistake("only a discrete action can be recalled")
        denied = rest.after("not") or None
        return cls(language.action_names.read(denied or rest), negated=denied is not None)


@dataclass(frozen=True)
class Sight(Test):
    """`a key is straight ahead`: some cell of a place in the grid shows a thing."""

    kind = "sight"
    thing: str
    place: str

    def is_so(self, situation: Situation) -> bool:
        grid = situation.language.grid
        thing, cells = grid.things[self.thing], grid.places[self.place]
        return sees(situation.inputs, thing.looks, cells, thing.naming)

    def in_words(self, spell: Spell = str) -> str:
        absent = self.negated and spell(self.thing) == self.thing and _absence(self.thing)
        return f"{absent or spell(self.thing)} is {'' if absent else self._not}{spell(self.place)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        things = language.grid.things
        if not (things and (sentence := _sentence(phrase))):
            return None
        absent = {_absence(thing) or f"no {thing}": thing for thing in things}
        subject = Names("thing", [*things, *absent]).read(sentence[0])
        place = language.place_names.read(sentence[2])
        if subject in things:
            return cls(subject, place, negated=sentence[1])
        return cls(absent[subject], place, negated=not sentence[1])


def _absence(thing: str) -> str:
    """`no key` for `a key`, and `nothing red` for `something red`; else nothing."""
    first, _, rest = thing.partition(" ")
    word = {"a": "no", "an": "no", "something": "nothing"}.get(first)
    return f"{word} {rest}" if word and rest else ""


def sees(x: dict, looks: tuple, cells: tuple, naming: tuple = ()) -> bool:
    """Whether one of these cells looks like this, and like what the mission names, if that matters.

    `looks` lists the values that pass, for a cell's symbol and then perhaps its colour. `naming`
    gives for both, from each value, the input that says whether the mission has its word.
    """
    named = [[value for value, word in words.items() if x[word]] for words in naming]
    return (not naming or any(named)) and any(
        all(x[name] in values for name, values in zip(cell, looks))  # noqa: B905
        and all(x[name] in values for name, values in zip(cell, named) if values)  # noqa: B905
        for cell in cells
    )


@dataclass(frozen=True)
class Word(Test):
    """`the mission says "red"`"""

    kind = "word"
    word: str

    def is_so(self, situation: Situation) -> bool:
        return bool(situation.inputs[minigrid.word_flag(self.word)])

    def in_words(self, spell: Spell = str) -> str:
        return f"the mission {'does not say' if self.negated else 'says'} {quoted(self.word)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        words = Names("word", language.observations.words)
        for start, negated in ("mission says", False), ("mission does not say", True):
            if (rest := (phrase.after("the") or phrase).after(start)) is not None:
                return cls(words.read(rest), negated=negated)
        return None


@dataclass(frozen=True)
class Earlier(Test):
    """`earlier: a key is in view`: a test has held at some step of this episode, up to now."""

    kind = "earlier"
    test: Test

    def is_so(self, situation: Situation) -> bool:
        return self.test in situation.earlier

    def in_words(self, spell: Spell = str) -> str:
        return f"{self._not}earlier: {self.test.in_words(spell)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> Test | None:
        if (rest := phrase.after("earlier :")) is None:
            return None
        if "earlier" in rest.keys:
            raise rest.mistake("one `earlier:` cannot hold another")
        return cls(parse_test(rest, language))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"test": self.kind, "of": self.test.to_json()}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Test:
        return cls(test_from_json(fields.pop("of")), **fields)


@dataclass(frozen=True)
class Message(Test):
    """`message 01#`: one on Holland's message list fits a pattern."""

    kind = "message"
    pattern: str

    def is_so(self, situation: Situation) -> bool:
        return heard(self.pattern, list(situation.messages))

    def in_words(self, spell: Spell = str) -> str:
        return f"{'no ' * self.negated}message {self.pattern}"


def heard(pattern: str, messages: list) -> bool:
    """Whether some message fits a pattern, in which # stands for either bit."""
    return any(all(p in ("#", text[at]) for at, p in enumerate(pattern)) for text in messages)


def watched_in(tests: Iterable[Test]) -> Iterator[Test]:
    """The tests of which it must be remembered whether they have held."""
    return iter(dict.fromkeys(test.test for test in tests if isinstance(test, Earlier)))
