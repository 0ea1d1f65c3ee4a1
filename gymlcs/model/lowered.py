"""The lowered form of a policy, which is all that the interpreter and the exporters read.

Every test becomes the same question: does some number lie between two ends? Every action becomes
a formula for each of some targets. So a new kind of test that can be put in these terms needs no
change to any of them.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from gymlcs.encoding.minigrid import word_flag
from gymlcs.model import tests
from gymlcs.model.actions import Action, Constant
from gymlcs.model.formulas import Formula, Term
from gymlcs.model.fuzzy import Fuzzy
from gymlcs.model.language import Language

RANGE, SUM, GAP, SIGHT, LAST_ACTION, EARLIER, MESSAGE, DEGREE = range(8)
"""Which number a check reads. No first-match list has the last two.

kind         subject              the number
RANGE        an attribute         its value
SUM          a formula            its value
GAP          an attribute         whether it is missing
SIGHT        a thing, a place     whether some cell of the place shows the thing
LAST_ACTION                       its index, or `FIRST_STEP`
EARLIER      a check              whether that has held in this episode
MESSAGE      a pattern            whether some message fits it
DEGREE       a fuzzy test         how far it holds, which also weighs the rule's vote
"""
FIRST_STEP = -1


class Check(NamedTuple):
    """A lowered test. Both ends are included."""

    kind: int
    subject: Any
    low: float = 1.0
    high: float = math.inf
    negated: bool = False
    needs: tuple[str, ...] = ()
    """The attributes without which it is neither true nor false."""


def lowered(test: tests.Test, language: Language) -> Check:
    return _question(test, language)._replace(negated=test.negated, needs=tuple(test.needs))


def _question(test: tests.Test, language: Language) -> Check:
    match test:
        case tests.Symbol(name, value):
            number = language.number_of(name, value)
            return Check(RANGE, name, number, number)
        case tests.Interval(name):
            return Check(RANGE, name, *test.closed)
        case tests.Word(word):
            return Check(RANGE, word_flag(word))
        case tests.SymbolSet(name, values):
            return Check(SUM, Formula(0.0, tuple(Term(1.0, name, value) for value in values)))
        case tests.WeightedSum():
            return Check(SUM, test.formula, *test.closed)
        case tests.Missing(name):
            return Check(GAP, name)
        case tests.Sight(thing, place):
            return Check(SIGHT, (thing, place))
        case tests.LastAction(action):
            index = FIRST_STEP if action is None else language.actions.names.index(action)
            return Check(LAST_ACTION, None, index, index)
        case tests.Earlier(inner):
            return Check(EARLIER, lowered(inner, language))
        case tests.Message(pattern):
            return Check(MESSAGE, pattern)
        case Fuzzy():
            return Check(DEGREE, test, math.ulp(0))
    raise ValueError(f"`{test.in_words()}` has no lowered form")


def targets(action: Action, value: float = 0.0) -> Iterable[tuple[str, Formula]]:
    """The discrete actions that it scores, or the real values that it sets.

    A constant action is one score, of this `value`.
    """
    return [(action.name, Formula(value))] if isinstance(action, Constant) else action.formulas
