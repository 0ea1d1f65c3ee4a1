"""Constraints: what an agent must never do, or always, whatever it has learned."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.encoding.actions import Actions
from gymlcs.model.formulas import Spell
from gymlcs.model.language import Language, Situation
from gymlcs.model.phrases import Mistake, Names, Phrase, exact
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.shadows import living
from gymlcs.model.tests import Earlier, Interval, LastAction, Missing, Sight, Test, Word, parse_test

KEYWORDS = ("NEVER", "ALWAYS")
_SIGNS = ("<", "<=", ">", ">=", "=", "is")
_FORMS = "write `NEVER action IF test AND test`, or the same with ALWAYS, one to a line"
_MOST_SHOWN = 20
_PARSED: WeakKeyDictionary[Language, dict[str, "Constraint"]] = WeakKeyDictionary()


class NoLegalAction(ValueError):
    """The constraints and the mask leave nothing to do."""


class Limits(NamedTuple):
    """What is left of the action space: a flag for each action, and the ends of each real value."""

    legal: NDArray[np.bool_]
    lowest: NDArray[np.float64]
    highest: NDArray[np.float64]

    @classmethod
    def of(cls, actions: Actions) -> "Limits":
        return cls(np.ones(actions.count, bool), actions.lowest.copy(), actions.highest.copy())

    def within(self, other: "Limits") -> "Limits":
        ends = np.maximum(self.lowest, other.lowest), np.minimum(self.highest, other.highest)
        return Limits(self.legal & other.legal, *ends)

    @property
    def leave_nothing(self) -> bool:
        return not self.legal.any() or bool((self.lowest > self.highest).any())


@dataclass(frozen=True)
class Constraint:
    """`NEVER discharge IF charge <= 2`, `ALWAYS replace IF wear >= 9` or `NEVER torque > 1`"""

    always: bool
    subject: tuple[str, ...] | Interval
    """Some discrete actions, or a range of one value of a Box."""
    tests: tuple[Test, ...]
    checks: tuple[Test, ...] = field(compare=False)
    """The tests as they are run: a float32 reading of 0.2 must pass `charge <= 0.2`."""

    def applies(self, situation: Situation) -> bool:
        """Unless a test is known to fail: a missing value might be one that it guards against."""
        return all(test.holds(situation) is not False for test in self.checks)

    def may_apply(self, least: Situation, most: Situation) -> bool:
        """Whether it might apply where each value lies somewhere between these two."""
        return all(_may_hold(test, least, most) for test in self.checks)

    def allows(self, actions: Actions, index: int, values: NDArray[np.float64]) -> bool:
        """Whether the action of this index, or of these real values, keeps to it."""
        if not (actions.outputs and isinstance(self.subject, Interval)):
            return bool(self.limits(actions).legal[index])
        low, high = self._ends(_as_held(self.subject, actions.space.dtype))
        taken = actions.real(values).ravel()[actions.outputs.index(self.subject.attribute)]
        return low <= float(taken) <= high

    def _ends(self, span: Interval) -> tuple[float, float]:
        low, high = span.closed
        if self.always:
            return low, high
        if high == math.inf:
            return -math.inf, math.nextafter(low, -math.inf)
        return math.nextafter(high, math.inf), math.inf

    def limits(self, actions: Actions) -> Limits:
        """What it leaves, where it applies."""
        limits, dtype = Limits.of(actions), actions.space.dtype
        if not isinstance(self.subject, Interval):
            return limits._replace(legal=np.isin(actions.names, self.subject) == self.always)
        place = _values_of(actions).index(self.subject.attribute)
        low, high = self._ends(_as_held(self.subject, dtype))
        if not actions.outputs:
            values = actions.table.reshape(actions.count, -1)[:, place].astype(float)
            return limits._replace(legal=(low <= values) & (values <= high))
        if low < high:  # then the action can also keep to the exact numbers
            exact_low, exact_high = self._ends(self.subject)
            low, high = max(low, exact_low), min(high, exact_high)
        limits.lowest[place] = 0.0 + _rounded_up(max(low, limits.lowest[place]), dtype)
        limits.highest[place] = 0.0 - _rounded_up(-min(high, limits.highest[place]), dtype)
        return limits

    def subject_in_words(self, spell: Spell = str) -> str:
        if not isinstance(self.subject, Interval):
            return f"{KEYWORDS[self.always]} {' OR '.join(map(spell, self.subject))}"
        if self.subject.low == self.subject.high:
            return f"ALWAYS {spell(self.subject.attribute)} = {exact(self.subject.low)}"
        return f"{KEYWORDS[self.always]} {self.subject.in_words(spell)}"

    @classmethod
    def parse(cls, phrase: Phrase, language: Language) -> "Constraint":
        """It may also be typed as prose: with WHEN for IF, a comma before that, a full stop."""
        try:
            return cls._parse(phrase, language)
        except Mistake as mistake:
            if str(phrase).endswith("."):
                return cls.parse(Phrase.of(phrase.line[: phrase.end - 1].rstrip(". ")), language)
            joints = len(list(phrase.places("if", "when")))
            odd = joints > 1 or {"unless", "then"} & {*phrase.keys}
            if (odd or mistake.column == phrase.column) and _FORMS not in str(mistake):
                raise Mistake(f"{mistake}; {_FORMS}", mistake.column) from None
            raise

    @classmethod
    def _parse(cls, phrase: Phrase, language: Language) -> "Constraint":
        always = Names("keyword", KEYWORDS).read(phrase.part(0, 1)) == "ALWAYS"
        cut = next(phrase.places("if"), None) or next(phrase.places("when"), len(phrase))
        subject = phrase.part(1, cut - (phrase.keys[cut - 1] == ","))
        condition = phrase.part(cut + 1)
        parts = condition.split("and") if cut < len(phrase) else []
        tests = tuple(_test(part, language) for part in parts)
        checks = tuple(_as_observed(test, language) for test in tests)
        constraint = cls(always, _subject(subject, always, language), tests, checks)
        if not living(Policy(language, [Clause(tests, None)]))[0]:
            raise condition.mistake(f"no observation of this space can pass `{condition}`")
        if constraint.limits(language.actions).leave_nothing:
            raise subject.mistake("that leaves no action of this space")
        return constraint


def constraints_of(language: Language) -> tuple[Constraint, ...]:
    """Those of the setting `constraints`, which goes wherever the language does."""
    sentences = language.settings.get("constraints", ())
    return tuple(parsed_constraint(sentence, language) for sentence in sentences)


def parsed_constraint(sentence: str, language: Language) -> Constraint:
    known = _PARSED.setdefault(language, {})
    try:
        if sentence not in known:
            known[sentence] = Constraint.parse(Phrase.of(sentence), language)
        return known[sentence]
    except Mistake as mistake:
        place = f"constraints: {sentence[:200]!r}, column {mistake.column}"
        raise ValueError(f"{place}: {mistake}") from None


def warn_of_numbers_out_of_range(language: Language) -> None:
    """`charge < 20` would always apply if charge is a share, and nobody would notice."""
    for constraint in constraints_of(language):
        for span, low, high, slack in _ranges_in(constraint, language):
            ends = [end for end in (span.low, span.high) if math.isfinite(end)]
            if not all(low - slack <= end <= high + slack for end in ends):
                warnings.warn(
                    f"`{roughly(constraint)}` has a number outside the range of {span.attribute}, "
                    f"which is {low:g} to {high:g}: is it in other units?",
                    stacklevel=1,
                )


def _ranges_in(
    constraint: Constraint, language: Language
) -> Iterator[tuple[Interval, float, float, int]]:
    """Each interval, the ends of its value, and a slack: `hour < 24` suits hours up to 23."""
    for test in constraint.checks:
        if isinstance(test, Interval):
            attribute = language[test.attribute]
            yield test, attribute.low, attribute.high, int(attribute.integer)
    if isinstance(span := constraint.subject, Interval):
        box, place = language.actions.space, _values_of(language.actions).index(span.attribute)
        yield _as_held(span, box.dtype), float(box.low.flat[place]), float(box.high.flat[place]), 0


def limits_at(language: Language, observation: Any, info: Any) -> Limits:
    """What the observation's mask, the info's mask and the constraints all allow."""
    limits = Limits.of(language.actions)
    for mask in language.mask_in(observation), (info or {}).get("action_mask"):
        if mask is not None:
            limits.legal[:] &= language.actions.legal(mask)
    if constraints := constraints_of(language):
        inputs = language.named(language.observations.numbers(observation).tolist())
        return limits_in(Situation(language, inputs), constraints, limits.legal)
    return limits


def limits_in(situation: Situation, constraints: Iterable[Constraint], legal: Any = True) -> Limits:
    """What the constraints leave of the actions that are `legal` for the environment.

    If that is nothing, the error names the observation and the constraints that apply to it.
    """
    actions = situation.language.actions
    limits = Limits.of(actions)
    limits.legal[:] = legal
    applying = [constraint for constraint in constraints if constraint.applies(situation)]
    for constraint in applying:
        limits = limits.within(constraint.limits(actions))
    if applying and limits.leave_nothing:
        causes = [f"`{roughly(constraint)}`" for constraint in applying]
        if not np.all(legal):
            offered = [name for name, flag in zip(actions.names, legal, strict=True) if flag]
            causes.append(f"the action mask allows only {', '.join(offered[:_MOST_SHOWN])}")
        place = described(situation, applying)
        raise NoLegalAction(f"the constraints leave no legal action {place}: {'; '.join(causes)}")
    return limits


def roughly(constraint: Constraint) -> str:
    """For a message. It may lack the quotes that it would need to be read back."""
    condition = " AND ".join(test.in_words() for test in constraint.tests)
    return constraint.subject_in_words() + f" IF {condition}" * bool(condition)


def described(situation: Situation, constraints: Iterable[Constraint]) -> str:
    """The observation in words, beginning with what these constraints test."""
    observed = [attribute.name for attribute in situation.language.observations.attributes]
    tested = [name for it in constraints for test in it.tests for name in test.needs]
    names, words = list(dict.fromkeys(tested + observed)), []
    for name in names[:_MOST_SHOWN]:
        value = situation.inputs[name]
        if isinstance(value, float) and not situation.language[name].integer:
            value = float(str(_type_of(name, situation.language).type(value)))  # 0.2 as a float32
        shown = "missing" if value is None else value if isinstance(value, str) else exact(value)
        words.append(f"{name} is {shown}")
    return f"where {', '.join(words)}{', ...' * (len(names) > _MOST_SHOWN)}"


def _test(phrase: Phrase, language: Language) -> Test:
    """Memory differs from agent to agent, and a constraint must mean the same to all of them."""
    test = parse_test(phrase, language)
    names = [test.attribute] if isinstance(test, Missing) else test.needs
    remembered = any(language.positions[n] >= len(language.observations.attributes) for n in names)
    if remembered or isinstance(test, Earlier | LastAction):
        raise phrase.mistake("a constraint can test only the present observation, and no memory")
    if language.has_gaps and isinstance(test, Sight | Word):
        raise phrase.mistake("where values may be missing, a constraint must test them one by one")
    return test


def _as_observed(test: Test, language: Language) -> Test:
    if not isinstance(test, Interval) or language[test.attribute].integer:
        return test
    return _as_held(test, _type_of(test.attribute, language))


def _type_of(name: str, language: Language) -> np.dtype[Any]:
    owners = [leaf for leaf in language.observations.leaves for _ in leaf.attributes]
    return owners[language.positions[name]].space.dtype


def _as_held(span: Interval, dtype: np.dtype[Any]) -> Interval:
    """With its ends as this type would hold them, unless they are too large for it."""
    if dtype.kind != "f":
        return span
    largest = float(np.finfo(dtype).max)
    low, high = (
        float(dtype.type(it)) if abs(it) <= largest else it for it in (span.low, span.high)
    )
    return replace(span, low=low, high=high)


def _may_hold(test: Test, least: Situation, most: Situation) -> bool:
    if all(least.inputs[name] == most.inputs[name] for name in test.needs):
        return test.holds(least) is not False
    if not isinstance(test, Interval):
        return True
    (low, high), first, last = (
        test.closed,
        least.inputs[test.attribute],
        most.inputs[test.attribute],
    )
    return first < low or high < last if test.negated else first <= high and low <= last


def _subject(phrase: Phrase, always: bool, language: Language) -> tuple[str, ...] | Interval:
    actions, names = language.actions, language.action_names
    if not actions.outputs and (name := names.find(phrase)) is not None:
        return (name,)
    if actions.outputs or (isinstance(actions.space, spaces.Box) and any(phrase.places(*_SIGNS))):
        span = _range(phrase, Names("action", _values_of(actions)))
        if not always and math.isfinite(span.low) and math.isfinite(span.high):
            raise phrase.mistake("NEVER takes one bound, with < or >: ALWAYS can take two")
        return span
    parts = phrase.split("or", ",")
    if any(names.find(part) is None and {*part.keys} & {*_SIGNS, "and", "not"} for part in parts):
        raise phrase.mistake(f"expected an action, or several joined by OR; {_FORMS}")
    return tuple(dict.fromkeys(map(names.read, parts)))


def _range(phrase: Phrase, names: Names) -> Interval:
    """`torque > 1`, `1 < torque`, `-1 <= torque <= 1` or `torque = 0`."""
    signs, sides = [str(phrase.keys[at]) for at in phrase.places(*_SIGNS)], phrase.split(*_SIGNS)
    numbers = [side.number() for side in sides]
    form = "".join("x" if number is None else "1" for number in numbers)
    if form not in ("x1", "1x") and (form != "1x1" or {s[0] for s in signs} not in ({"<"}, {">"})):
        name = next(iter(names.names))
        examples = f"`NEVER {name} > 1` or `ALWAYS -1 <= {name} <= 1`"
        raise phrase.mistake(f"expected one value of the action and a number, as in {examples}")
    place, ends = form.index("x"), dict[str, Any]()
    for at, sign in enumerate(signs):
        number = numbers[at if at < place else at + 1]
        if sign in ("=", "is"):
            ends = {"low": number, "high": number}
        else:
            end = "low" if (sign[0] == "<") == (at < place) else "high"
            ends |= {end: number, f"strict_{end}": len(sign) == 1}
    return Interval(names.read(sides[place]), **ends)


def _values_of(actions: Actions) -> list[str]:
    """The names of a Box's values, even if it is cut into bins."""
    if actions.outputs:
        return actions.outputs
    box = actions.space
    if len(getattr(box, "action_names", ())) != box.low.size:  # then they name the bins
        box = spaces.Box(box.low, box.high, dtype=box.dtype)
    return Actions(box, real=True).outputs


def _rounded_up(number: float, dtype: np.dtype[Any]) -> float:
    """To a number of this type. The nearest float32 to a bound may lie on its wrong side."""
    if dtype.kind != "f":
        return float(math.ceil(number))
    with np.errstate(over="ignore"):
        nearest = dtype.type(number)
    return float(np.nextafter(nearest, dtype.type(np.inf)) if float(nearest) < number else nearest)
