"""A rule's condition in the observation's own names, words and units."""

import functools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gymlcs.encoding.attributes import Attribute
from gymlcs.model.phrases import exact, quoted_if_misleading, quoted_unless_plain
from gymlcs.model.tests import Interval, Symbol, Test
from gymlcs.model.thresholds import as_printed

Range = tuple[float, float]
ANYTHING: Range = (-math.inf, math.inf)


class Condition(dict[str, Any]):
    """From the name of each attribute that a rule reads to a symbol's value, or to an interval
    `[low, high]` with None for an open end. It prints in the papers' terse form, such as `01#1`.
    """

    _spans: tuple[NDArray[Any], NDArray[np.float64]]

    def __init__(self, attributes: Sequence[Attribute], ranges: Mapping[int, Range]) -> None:
        """`ranges` goes by position. A symbol's range is its value twice."""
        self.attributes = attributes
        self.ranges = {at: ranges[at] for at in sorted(ranges) if ranges[at] != ANYTHING}
        spans = [[None if math.isinf(end) else end for end in r] for r in self.ranges.values()]
        self._fill(self.ranges, spans)

    @classmethod
    def _of_array(cls, attributes: Sequence[Attribute], spans: NDArray[np.float64]) -> "Condition":
        """From a range for every position. It is several times quicker on a long condition."""
        condition, is_open = cls.__new__(cls), np.isinf(spans)
        (read,) = (~(is_open[:, 0] & is_open[:, 1])).nonzero()
        condition.attributes, condition._spans = attributes, (read, spans[read])
        ends = spans.astype(object)
        ends[is_open] = None
        condition._fill(read.tolist(), ends[read].tolist())
        return condition

    @functools.cached_property
    def ranges(self) -> dict[int, Range]:
        positions, spans = self._spans
        return dict(zip(positions.tolist(), map(tuple, spans.tolist()), strict=True))

    def _fill(self, positions: Iterable[int], spans: Iterable[list[Any]]) -> None:
        read = zip(map(self.attributes.__getitem__, positions), spans, strict=True)
        self.update({a.name: _whole(a, ends) if a.integer else ends for a, ends in read})

    def tests(self) -> tuple[Test, ...]:
        return tuple(_test(self.attributes[at], *span) for at, span in self.ranges.items())

    def in_words(self) -> str:
        """Such as `north is food AND 0.1 <= speed < 0.4`, which passes just what it does."""
        named = self._named()
        tests = (as_printed(test, named) for test in self.tests())
        return " AND ".join(test.in_words(quoted_if_misleading) for test in tests) or "anything"

    def in_exact_words(self) -> str:
        """With all the digits and quotes that it takes to read back as the same condition."""
        named = self._named()
        tests = (as_printed(test, named, keep_digits=True) for test in self.tests())
        return " AND ".join(test.in_words(quoted_unless_plain) for test in tests) or "anything"

    def legend(self) -> list[str]:
        """What its words mean, where they do not say."""
        return []

    def _named(self) -> Mapping[str, Attribute]:
        return {self.attributes[at].name: self.attributes[at] for at in self.ranges}

    def __str__(self) -> str:
        alleles = [_allele(a, self.ranges.get(at)) for at, a in enumerate(self.attributes)]
        return ("" if all(len(allele) == 1 for allele in alleles) else " ").join(alleles)


def _whole(attribute: Attribute, ends: list[Any]) -> Any:
    if not attribute.ordered:
        return attribute.word(ends[0])
    return [end if end is None or end % 1 else int(end) for end in ends]


def _test(attribute: Attribute, low: float, high: float) -> Test:
    if attribute.ordered:
        return Interval(attribute.name, low=float(low), high=float(high))
    return Symbol(attribute.name, attribute.word(low))


def _allele(attribute: Attribute, span: Range | None) -> str:
    if span is None:
        return "#"
    return f"[{exact(span[0])},{exact(span[1])}]" if attribute.ordered else f"{span[0]:.0f}"


def parse(attributes: Sequence[Attribute], condition: Any) -> dict[int, Range]:
    """The ranges of a condition given as a mapping or in the terse form."""
    if isinstance(condition, str):
        condition = _from_terse(attributes, condition)
    if not isinstance(condition, Mapping):
        raise ValueError(f"a condition is a mapping from names, or a string: not {condition!r}")
    positions = {attribute.name: position for position, attribute in enumerate(attributes)}
    ranges = {}
    for name, wanted in condition.items():
        if name not in positions:
            known = ", ".join(list(positions)[:12]) + ", ..." * (len(positions) > 12)
            raise ValueError(f"there is no attribute {name!r}; there are {known}")
        attribute = attributes[positions[name]]
        is_wildcard = isinstance(wanted, str) and wanted == "#" and "#" not in attribute.words
        if wanted is not None and not is_wildcard:
            ranges[positions[name]] = _range(attribute, wanted)
    return {at: span for at, span in ranges.items() if span != ANYTHING}


def _range(attribute: Attribute, wanted: Any) -> Range:
    if not attribute.ordered and not (attribute.count == 2 and isinstance(wanted, list | tuple)):
        return (attribute.value_of(wanted),) * 2
    try:
        low, high = wanted if isinstance(wanted, list | tuple | np.ndarray) else (wanted, wanted)
        span = (-math.inf if low is None else float(low), math.inf if high is None else float(high))
    except (TypeError, ValueError):
        span = (math.nan, math.nan)
    if not (span[0] <= span[1] and span[0] < math.inf and span[1] > -math.inf):
        raise ValueError(f"{attribute.name} needs an interval [low, high], not {wanted!r}")
    return span if attribute.ordered else _of_two_within(attribute, *span)


def _of_two_within(attribute: Attribute, low: float, high: float) -> Range:
    """The first release wrote intervals for a table's columns of two numbers."""
    codes = attribute.low, attribute.high
    within = [code for code in codes if low <= float(attribute.word(code)) <= high]
    if not within:
        raise ValueError(f"{attribute.name} is never between {low:g} and {high:g}")
    return ANYTHING if len(within) == 2 else (within[0], within[0])


def _from_terse(attributes: Sequence[Attribute], text: str) -> dict[str, Any]:
    alleles = re.findall(r"\[[^\]]*\]|\S+", text)
    if len(alleles) != len(attributes):
        alleles = list("".join(alleles))
    if len(alleles) != len(attributes):
        raise ValueError(f"the condition {text!r} does not have {len(attributes)} attributes")
    pairs = zip(attributes, alleles, strict=True)
    return {attribute.name: _from_allele(allele) for attribute, allele in pairs if allele != "#"}


def _from_allele(allele: str) -> Any:
    """The terse form holds a symbol's number, even where its words are other numbers."""
    if allele.startswith("["):
        return allele[1:-1].split(",")
    return int(allele) if re.fullmatch(r"-?\d+", allele) else allele
