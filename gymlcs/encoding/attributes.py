"""An attribute: one number of an observation, or of an agent's memory."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

MAX_ATTRIBUTES = 32_768
MAX_SYMBOL_VALUES = 2**32
UNBOUNDED = 1e30
"""A bound beyond this is none: environments write the largest float32 for infinity."""


class Cut(NamedTuple):
    """A threshold: the test `x >= number`, or if strict `x > number`."""

    number: float
    strict: bool = False


class Saying(NamedTuple):
    """Sentences for `x <= number` if `is_upper`, and else for `x >= number`."""

    noun: str
    """The part of them that a user has named."""
    holds: str
    fails: str
    is_upper: bool
    number: float | None = None
    """If None, the sentences have `{}` for any number, which they show times `sign`."""
    sign: float = 1.0


@dataclass(frozen=True)
class Attribute:
    """A symbol is matched exactly or by a wildcard; an ordered value by an interval."""

    name: str
    low: float
    high: float
    ordered: bool = False
    integer: bool = True
    words: tuple[str, ...] = ()
    """A symbol's values in words, from `low` upwards."""
    bounds: tuple[float, float] | None = None
    """The range that the user gave for an ordered value."""
    sampled: bool = False
    """Whether `low` and `high` are only the extremes of some rows, and may be outliers."""
    float_type: type[np.floating[Any]] = np.float64
    """What a real value is rounded to as it is read."""
    floored: bool = False
    """Whether a whole value also stands for the fractions up to the next."""
    cuts: tuple[Cut, ...] | None = None
    """The thresholds worth trying, in rising order, if they are known beforehand."""
    price: float = 1.0
    """What a test of it costs a reader, beside the plainest."""
    sayings: tuple[Saying, ...] = ()

    @property
    def count(self) -> int:
        """How many values a symbol has."""
        return int(self.high - self.low) + 1

    @property
    def blank(self) -> float:
        """What an empty memory of this attribute holds."""
        return min(max(0.0, self.low), self.high)

    def word(self, value: float) -> str | int:
        """A symbol's value, in words if it has them."""
        return self.words[int(value - self.low)] if self.words else int(value)

    def value_of(self, word: Any) -> float:
        """The inverse of `word`; numbers are taken too."""
        if isinstance(word, str) and word in self.words:
            return self.low + self.words.index(word)
        try:
            value = float(word)
        except (TypeError, ValueError):
            value = math.nan
        if not (self.low <= value <= self.high and value.is_integer()):
            raise ValueError(f"{self.name} cannot be {word!r}: expected {self.expected()}")
        return value

    def expected(self) -> str:
        """The values that this attribute takes, for error messages."""
        if not self.integer:
            return "a finite number"
        listed = f" ({', '.join(self.words)})" if 0 < len(self.words) <= 8 else ""
        return f"an integer from {self.low:.0f} to {self.high:.0f}{listed}"


def feature_count(attributes: Sequence[Attribute]) -> int:
    """One for an ordered value, and one for each value of a symbol."""
    return sum(1 if it.ordered else it.count for it in attributes)


def check_width(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise ValueError(
            f"the input has {count:,} attributes and the limit is {MAX_ATTRIBUTES:,}: "
            "reduce it with an observation wrapper"
        )


def named(attributes: Sequence[Attribute], features: Any, values: Any) -> list[Attribute]:
    """Apply `feature_names` and `value_names`, either of which may be None."""
    result = list(attributes)
    if features is not None:
        if len(features) != len(result):
            raise ValueError(
                f"feature_names has {len(features)} names for {len(result)} attributes"
            )
        result = [replace(a, name=str(name)) for a, name in zip(result, features, strict=True)]
    if values is None:
        return result
    symbols = [attribute.name for attribute in result if not attribute.ordered]
    by_name = values if isinstance(values, Mapping) else dict.fromkeys(symbols, values)
    if unknown := by_name.keys() - set(symbols):
        raise ValueError(f"value_names names {sorted(unknown)[0]!r}, which is not a symbol")
    return [_worded(a, by_name[a.name]) if a.name in by_name else a for a in result]


def _worded(attribute: Attribute, words: Sequence[str]) -> Attribute:
    chosen = tuple(str(word) for word in words[: attribute.count])
    if len(set(chosen)) != attribute.count:
        raise ValueError(
            f"value_names needs {attribute.count} different words for {attribute.name}, "
            f"not {list(words)}"
        )
    return replace(attribute, words=chosen)


def with_memory(
    attributes: Sequence[Attribute],
    actions: Sequence[str],
    history: int,
    derived: Sequence[Attribute],
    register_bits: int,
) -> list[Attribute]:
    """The observation, `history` observation-action pairs (newest first), what is derived, and a
    register.
    """
    check_width(len(attributes) + history * (len(attributes) + 1) + len(derived) + register_bits)
    result = list(attributes)
    for age in range(1, history + 1):
        ago = f"{age} step{'s' * (age > 1)} ago"
        result += [replace(attribute, name=f"{attribute.name} {ago}") for attribute in attributes]
        result.append(Attribute(f"action {ago}", -1, len(actions) - 1, words=("(none)", *actions)))
    result += derived
    result += [Attribute(f"memory {bit}", 0, 1) for bit in range(register_bits)]
    if twice := [name for name, count in Counter(it.name for it in result).items() if count > 1]:
        raise ValueError(
            f"two attributes are called {twice[0]!r}: names must all differ, also from those of an "
            "agent's memory and of objects"
        )
    return result
