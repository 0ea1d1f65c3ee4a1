"""A linear function of the inputs, in their own units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gymlcs.model.language import Language, Situation, Value
from gymlcs.model.phrases import Phrase, exact, quoted

Spell = Callable[[str], str]
"""Writes a name: bare where that reads back, and otherwise in quotes."""


def spelled(value: Value, spell: Spell) -> str:
    return spell(value) if isinstance(value, str) else exact(value)


class Term(NamedTuple):
    weight: float
    attribute: str
    symbol: Value | None = None
    """If given, the term counts 1 where the attribute has this value, and 0 elsewhere."""

    def factor(self, situation: Situation) -> float:
        value = situation.inputs[self.attribute]
        return value or 0.0 if self.symbol is None else value == self.symbol

    def in_words(self, spell: Spell) -> str:
        """Without its sign."""
        name = spell(self.attribute)
        factor = name if self.symbol is None else f"({name} is {spelled(self.symbol, spell)})"
        return factor if abs(self.weight) == 1 else f"{exact(abs(self.weight))} * {factor}"


@dataclass(frozen=True)
class Formula:
    """The terms are added to the constant in their order. A missing value counts as 0."""

    constant: float = 0.0
    terms: tuple[Term, ...] = ()

    def value(self, situation: Situation) -> float:
        total = self.constant
        for term in self.terms:
            total += term.weight * term.factor(situation)
        return total

    def in_words(self, spell: Spell = str) -> str:
        parts = [(term.weight, term.in_words(spell)) for term in self.terms]
        if self.constant or not parts:
            parts.append((self.constant, exact(abs(self.constant))))
        text = " ".join(f"{'-' if sign < 0 else '+'} {words}" for sign, words in parts)
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    def to_json(self) -> Any:
        """A number; or that and then a list for each term."""
        terms = [list(term[: 2 if term.symbol is None else 3]) for term in self.terms]
        return [self.constant, *terms] if terms else self.constant

    @classmethod
    def from_json(cls, given: Any) -> "Formula":
        constant, *terms = given if isinstance(given, list) else [given]
        return cls(float(constant), tuple(Term(float(w), *rest) for w, *rest in terms))

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> "Formula":
        if phrase.number() is None and language.attribute_names.find(phrase) is not None:
            return cls(0.0, (_term(1.0, phrase, language),))  # the name may hold a hyphen
        constant, terms, sign = 0.0, [], 1.0
        signs = [phrase.tokens[place].key for place in phrase.places("+", "-")]
        for part, following in zip(phrase.split("+", "-"), [*signs, None], strict=True):
            if (number := part.number()) is not None:
                constant += sign * number
            elif part or following is None:
                terms.append(_weighted(sign, part, language))
            sign = (1.0 if part else sign) * (-1.0 if following == "-" else 1.0)
        return cls(constant, tuple(terms))


def _weighted(sign: float, phrase: Phrase, language: Language) -> Term:
    """`2 * speed`, `speed * 2`, `2 speed` or `speed`."""
    if language.attribute_names.find(phrase) is None:
        factors = phrase.split("*")
        orders = [factors, factors[::-1]] if len(factors) == 2 else []
        for weight, name in orders or [[phrase.part(0, 1), phrase.part(1)]]:
            if (number := weight.number()) is not None:
                return _term(sign * number, name, language)
    return _term(sign, phrase, language)


def _term(weight: float, phrase: Phrase, language: Language) -> Term:
    inside = phrase.bracketed() if language.attribute_names.find(phrase) is None else None
    if inside is not None and len(sides := inside.split("is")) == 2:
        name = language.attribute_names.read(sides[0])
        return Term(weight, name, language.read_value(name, sides[1]))
    if language.attribute_names.find(phrase) is None and {"*", "/"} & {*phrase.keys}:
        raise phrase.mistake(
            f"expected a number times a name, such as `0.5 * x`, not {str(phrase)!r}"
        )
    name = language.attribute_names.read(phrase)
    if words := language[name].words:
        example = quoted(f"{name} is {words[0]}")
        raise phrase.mistake(f"{name} is not a number: test it as in {example}")
    return Term(weight, name)
