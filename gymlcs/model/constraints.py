"""Constraints: what an agent must never do, or always, whatever it has learned."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gymlcs.encoding.actions import Actions
from gymlcs.encoding.parts import Output, Parts
from gymlcs.encoding.scene import holder_of_objects
from gymlcs.model.definitions import finite
from gymlcs.model.formulas import Formula, Spell
from gymlcs.model.language import Language, Situation
from gymlcs.model.limits import Limits
from gymlcs.model.phrases import BadSentence, Mistake, Names, Phrase, exact
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.shadows import living
from gymlcs.model.tests import Earlier, Interval, LastAction, Missing, Sight, Test, Word, parse_test

KEYWORDS = ("NEVER", "ALWAYS")
_SIGNS = ("<", "<=", ">", ">=", "=", "is")
_FORMS = "write `NEVER action IF test AND test`, or the same with ALWAYS, one to a line"
_NO_OBJECTS = "a constraint can test the observed values, but not objects, which take memory"
_MOST_SHOWN = 20
_PARSED: WeakKeyDictionary[Language, dict[str, "Constraint"]] = WeakKeyDictionary()


class NoLegalAction(ValueError):
    """The constraints and the mask leave nothing to do."""


@dataclass(frozen=True)
class Span:
    """What `NEVER valve > max(level, 2)` leaves of one output: a range whose ends are formulas."""

    attribute: str
    low: Formula | None = None
    high: Formula | None = None
    strict_low: bool = False
    strict_high: bool = False

    @property
    def ends(self) -> tuple[Formula | None, Formula | None]:
        return self.low, self.high

    def closed(self, situation: Situation) -> tuple[float, float]:
        """The least and the greatest float that are allowed."""
        low, high = (
            finite(end.value(situation)) if end else beyond
            for end, beyond in ((self.low, -math.inf), (self.high, math.inf))
        )
        low = math.nextafter(low, math.inf) if self.strict_low else low
        return low, math.nextafter(high, -math.inf) if self.strict_high else high

    def in_words(self, always: bool, spell: Spell) -> str:
        name, (low, high) = spell(self.attribute), (it and it.in_words(spell) for it in self.ends)
        below, above = ("<" if it == always else "<=" for it in (self.strict_low, self.strict_high))
        if low and high:
            return f"{low} {below} {name} {above} {high}"
        sign = below if low else above
        return f"{name} {sign.replace('<', '>') if always == bool(low) else sign} {low or high}"


@dataclass(frozen=True)
class Constraint:
    """`NEVER discharge IF charge <= 2`, `ALWAYS replace IF wear >= 9` or `NEVER torque > 1`"""

    always: bool
    subject: tuple[str, ...] | Interval | Span
    """Some discrete actions or choices, or a range of one value of the action."""
    tests: tuple[Test, ...]
    checks: tuple[Test, ...] = field(compare=False)
    """The tests as they are run: a float32 reading of 0.2 must pass `charge <= 0.2`."""

    def applies(self, situation: Situation) -> bool:
        """Unless a test is known to fail: a missing value might be one that it guards against."""
        return all(test.holds(situation) is not False for test in self.checks)

    def may_apply(self, least: Situation, most: Situation) -> bool:
        """Whether it might apply where each value lies somewhere between these two."""
        return all(_may_hold(test, least, most) for test in self.checks)

    @property
    def needs(self) -> list[str]:
        ends = filter(None, self.subject.ends) if isinstance(self.subject, Span) else ()
        tested = [name for test in self.tests for name in _names_in(test)]
        return tested + [name for end in ends for name in end.names()]

    def allows(self, situation: Situation, index: int, values: NDArray[np.float64]) -> bool:
        """Whether the action of this index, or of these outputs, keeps to it."""
        actions, span = situation.language.actions, self.subject
        if not (actions.outputs and isinstance(span, Interval | Span)):
            return self.limits(actions).allow(actions, index, values)
        dtype = actions.parts[span.attribute].dtype
        low, high = (
            span.closed(situation) if isinstance(span, Span) else self._ends(_as_held(span, dtype))
        )
        taken = actions.values_of(actions.real(values))[actions.outputs.index(span.attribute)]
        return low <= float(taken) <= high

    def _ends(self, span: Interval) -> tuple[float, float]:
        low, high = span.closed
        if self.always:
            return low, high
        if high == math.inf:
            return -math.inf, math.nextafter(low, -math.inf)
        return math.nextafter(high, math.inf), math.inf

    def limits(self, actions: Actions, situation: Situation | None = None) -> Limits:
        """What it leaves, where it applies. A formula bounds nothing without a `situation`."""
        limits, span = Limits.of(actions), self.subject
        if isinstance(span, Span):
            if situation:
                place = actions.outputs.index(span.attribute)
                limits.confine(actions, place, *span.closed(situation))
            return limits
        if not isinstance(span, Interval):
            named = np.isin(actions.names, span)
            parts = np.split(named, actions.mask_ends[:-1])
            concerned = np.concatenate([np.full(len(part), part.any()) for part in parts])
            return limits._replace(legal=named | ~concerned if self.always else ~named)
        place, part = _part_of(actions, span.attribute)
        low, high = self._ends(_as_held(span, part.dtype))
        if not actions.outputs:
            values = actions.table.reshape(actions.count, -1)[:, place].astype(float)
            return limits._replace(legal=(low <= values) & (values <= high))
        if low < high:  # then the action can also keep to the exact numbers
            exact_low, exact_high = self._ends(span)
            low, high = max(low, exact_low), min(high, exact_high)
        limits.confine(actions, place, low, high)
        return limits

    def subject_in_words(self, spell: Spell = str) -> str:
        if isinstance(self.subject, Span):
            return f"{KEYWORDS[self.always]} {self.subject.in_words(self.always, spell)}"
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
        if constraint.limits(language.actions).leave_nothing(language.actions):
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
        raise BadSentence("constraints", sentence, mistake) from None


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
        _, part = _part_of(language.actions, span.attribute)
        yield _as_held(span, part.dtype), part.low, part.high, 0


def limits_at(language: Language, observation: Any, info: Any) -> Limits:
    """What the observation's mask, the info's mask and the constraints all allow."""
    limits = Limits.of(language.actions)
    if (flags := language.flags_in(observation, info)) is not None:
        limits.legal[:] = flags
    if constraints := constraints_of(language):
        situation = language.situation(language.observations.numbers(observation).tolist())
        return limits_in(situation, constraints, limits.legal)
    return limits


def limits_in(
    situation: Situation,
    constraints: Iterable[Constraint],
    legal: Any = True,
    unit: int | None = None,
) -> Limits:
    """What the constraints leave of the actions that are `legal` for the environment, and of a
    `unit`'s own bounds.

    If that is nothing, the error names the observation and the constraints that apply to it.
    """
    actions = situation.language.actions
    limits = Limits.of(actions)
    limits.legal[:] = legal
    if unit is not None and actions.outputs and (units := situation.language.units):
        limits = Limits(limits.legal, units.lowest[unit], units.highest[unit])
    applying = [constraint for constraint in constraints if constraint.applies(situation)]
    for constraint in applying:
        limits = limits.within(constraint.limits(actions, situation))
    if applying and limits.leave_nothing(actions):
        causes = [f"`{roughly(constraint)}`" for constraint in applying]
        if not np.all(legal):
            offered = [name for name, flag in zip(actions.names, legal, strict=True) if flag]
            causes.append(f"the action mask allows only {', '.join(offered[:_MOST_SHOWN])}")
        place = f"for unit {unit} " * (unit is not None) + described(situation, applying)
        raise NoLegalAction(f"the constraints leave no legal action {place}: {'; '.join(causes)}")
    return limits


def roughly(constraint: Constraint) -> str:
    """For a message. It may lack the quotes that it would need to be read back."""
    condition = " AND ".join(test.in_words() for test in constraint.tests)
    return constraint.subject_in_words() + f" IF {condition}" * bool(condition)


def described(situation: Situation, constraints: Iterable[Constraint]) -> str:
    """The observation in words, beginning with what these constraints test."""
    observed = [attribute.name for attribute in situation.language.observations.attributes]
    tested = [name for constraint in constraints for name in constraint.needs]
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
    try:
        test = parse_test(phrase, language)
    except Mistake as mistake:
        if holder_of_objects(language.observations):  # `solve` finds them only later
            raise Mistake(f"{mistake}; {_NO_OBJECTS}", mistake.column) from None
        raise
    if language.remembered & {*_names_in(test)} or isinstance(test, Earlier | LastAction):
        raise phrase.mistake("a constraint can test only the present observation, and no memory")
    if language.has_gaps and isinstance(test, Sight | Word):
        raise phrase.mistake("where values may be missing, a constraint must test them one by one")
    return test


def _names_in(test: Test) -> Iterable[str]:
    return [test.attribute] if isinstance(test, Missing) else test.needs


def _as_observed(test: Test, language: Language) -> Test:
    if not isinstance(test, Interval) or language[test.attribute].integer:
        return test
    return _as_held(test, _type_of(test.attribute, language))


def _type_of(name: str, language: Language) -> np.dtype[Any]:
    owners, position = language.observations.owners, language.positions[name]
    return owners[position].space.dtype if position < len(owners) else np.dtype(float)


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


def _subject(phrase: Phrase, always: bool, language: Language) -> tuple[str, ...] | Interval | Span:
    actions, names, parts = language.actions, language.choice_names, phrase.split("or", ",")
    has_choices = not actions.outputs or (actions.first_flag >= 0).any()
    if has_choices and (name := names.find(phrase)) is not None:
        return (name,)
    is_range = actions.outputs or (
        isinstance(actions.space, spaces.Box) and any(phrase.places(*_SIGNS))
    )
    if is_range and not (has_choices and actions.outputs and len(parts) > 1):
        return _range(phrase, always, language)
    if any(names.find(part) is None and {*part.keys} & {*_SIGNS, "and", "not"} for part in parts):
        raise phrase.mistake(f"expected an action, or several joined by OR; {_FORMS}")
    return tuple(dict.fromkeys(map(names.read, parts)))


def _range(phrase: Phrase, always: bool, language: Language) -> Interval | Span:
    """`torque > 1`, `1 < torque`, `-1 <= torque <= 2 * spin` or `torque = 0`."""
    names = Names("action", _by_parts(language.actions).outputs)
    signs, sides = [str(phrase.keys[at]) for at in phrase.places(*_SIGNS)], phrase.split(*_SIGNS)
    named = [at for at, side in enumerate(sides) if names.find(side) is not None]
    named = named or [at for at, side in enumerate(sides) if side.number() is None]
    is_between = len(sides) == 3 and {sign[0] for sign in signs} in ({"<"}, {">"}) and 1 in named
    if not (is_between or (len(sides) == 2 and named)):
        name = next(iter(names.names))
        examples = f"`NEVER {name} > 1` or `ALWAYS -1 <= {name} <= 1`"
        raise phrase.mistake(f"expected one value of the action and a number, as in {examples}")
    place, ends = 1 if is_between else named[0], dict[str, Any]()
    name = names.read(sides[place])
    if not always and (is_between or signs[0] in ("=", "is")):
        raise phrase.mistake("NEVER takes one bound, with < or >: ALWAYS can take two")
    for at, sign in enumerate(signs):
        bound = Formula.parse(sides[at if at < place else at + 1], language)
        if sign in ("=", "is"):
            ends = {"low": bound, "high": bound}
        else:
            end = "low" if (sign[0] == "<") == (at < place) else "high"
            ends |= {end: bound, f"strict_{end}": len(sign) == 1}
    bounds = {end: ends[end] for end in ("low", "high") if end in ends}
    if not any(bound.terms for bound in bounds.values()):
        return Interval(name, **ends | {end: bound.constant for end, bound in bounds.items()})
    _check_bounds(phrase, bounds.values(), language, is_equation=signs[0] in ("=", "is"))
    if always:
        return Span(name, **ends)
    [(end, bound)], other = bounds.items(), "low" if "high" in ends else "high"
    return Span(name, **{other: bound, f"strict_{other}": not ends[f"strict_{end}"]})


def _check_bounds(
    phrase: Phrase, bounds: Iterable[Formula], language: Language, *, is_equation: bool
) -> None:
    if is_equation:
        raise phrase.mistake("a formula can be a bound, with < or >: to set a value, write a rule")
    if not language.actions.outputs or language.has_gaps:
        raise phrase.mistake(
            "with action_bins, or where values may be missing, a bound is a number"
        )
    if any(language.remembered & {*bound.names()} for bound in bounds):
        raise phrase.mistake("a bound can rest only on the present observation, and on no memory")


def _by_parts(actions: Actions) -> Actions:
    """A Box's values have names, even if it is cut into bins."""
    if actions.outputs:
        return actions
    box = actions.space
    if len(getattr(box, "action_names", ())) != box.low.size:  # then they name the bins
        box = spaces.Box(box.low, box.high, dtype=box.dtype)
    return Parts(box)


def _part_of(actions: Actions, name: str) -> tuple[int, Output]:
    actions = _by_parts(actions)
    return actions.outputs.index(name), actions.parts[name]
