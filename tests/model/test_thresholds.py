"""A printed test, followed by hand, passes what the model's test does."""

import math
import re

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from gymlcs.agents import RuleList
from gymlcs.engine.rule_table import formula, told_apart
from gymlcs.model.language import Language
from gymlcs.model.phrases import Phrase
from gymlcs.model.records import condition_of
from gymlcs.model.records import tests_in as read_record
from gymlcs.model.tests import Interval
from gymlcs.model.text import parse_condition

TWO = spaces.Discrete(2)
numbers = st.one_of(
    st.floats(-6e4, 6e4),
    st.floats(-6e4, 6e4, width=32),
    st.builds(round, st.floats(-200, 200), st.integers(0, 5)),
)


def line(dtype):
    space = spaces.Box(-100, 100, (), dtype)
    space.feature_names = ["x"]
    return space


def around(number, dtype):
    if dtype is np.int32:
        return [dtype(number) + step for step in (-1, 0, 1)]
    return [np.nextafter(dtype(number), dtype(to)) for to in (-np.inf, number, np.inf)]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32])
@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(first=numbers, second=numbers, strict=st.tuples(st.booleans(), st.booleans()))
def test_words_hold_however_a_reading_is_taken_and_read_back(dtype, first, second, strict):
    language, (low, high) = Language(line(dtype), TWO, {}), sorted([first, second])
    test = Interval("x", low=low, high=high, strict_low=strict[0], strict_high=strict[1])
    condition = condition_of([test], language)
    words, cell = condition.in_words(), condition.in_exact_words()
    copies = [parse_condition(Phrase.of(it), language) for it in (words, cell)]
    copies.append(read_record(dict(condition), language))
    for x in around(low, dtype) + around(high, dtype):
        passes = test.closed[0] <= x.item() <= test.closed[1]
        for taken in x, x.item(), float(str(x)):
            assert eval(words.replace(" is ", " == "), {"x": taken}) == passes, words
        assert {copy.closed[0] <= x.item() <= copy.closed[1] for (copy,) in copies} == {passes}


@pytest.mark.parametrize(
    ("dtype", "high", "words"),
    [
        (np.float64, 100149.0, "x <= 100149"),
        (np.float64, math.nextafter(0.5, 0), "x < 0.5"),
        (np.float64, 1 / 3, "x <= 0.3333333333333333"),
        (np.float32, 1 / 3, "x <= 0.33333332"),  # between 0.33333331 and 0.33333334
        (np.float32, 0.7, "x <= 0.7"),  # the reading 0.7 is a little less
        (np.float32, 0.1, "x < 0.1"),  # the reading 0.1 is a little more
        (np.float32, 1e300, "x <= 1e+300"),
        (np.int32, 5.7, "x <= 5"),
    ],
)
def test_a_rule_has_the_shortest_number_that_decides_alike(dtype, high, words):
    policy = RuleList(line(dtype), TWO)
    policy.set_rules([{"condition": {"x": [None, high]}, "action": 1}])
    for shown in policy, policy.rules(), policy.explain(-1):
        assert f"IF {words} THEN" in str(shown)
    assert f">{words.replace('<', '&lt;')}<" in policy.rules()._repr_html_()


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("number", [0.1, 0.7, -0.1, -0.7])
@pytest.mark.parametrize("sign", ["<", "<=", ">", ">=", "is"])
def test_a_reading_equals_the_written_number_that_it_prints_as(sign, number, dtype):
    text = f"IF x {sign} {number} THEN action 1\nELSE action 0\n"
    policy, twin = RuleList.from_text(text, line(dtype), TWO), RuleList(line(dtype), TWO)
    assert policy.predict(number)[0] == (sign not in "<>")
    for form in policy.rules().to_json(), policy.rules().to_csv(), text:
        twin.set_rules(form)
        assert twin.to_text() == text
        for x in around(number, dtype):
            assert twin.predict(x)[0] == eval(re.sub("is", "==", f"{x!s} {sign} {number}"))


def test_values_that_differ_look_different_and_a_payoff_is_whole():
    assert told_apart([0.95121, 0.95118, math.nan, 7.0]) == ["0.95121", "0.95118", "nan", "7"]
    assert told_apart([1000.0, 1000.0, 0.12345]) == ["1000", "1000", "0.123"]
    assert formula(-1234.5, {"pressure": 1.2186}) == "-1234.5 + 1.2186 × pressure"
