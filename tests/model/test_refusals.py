"""An exported module refuses what `predict` refuses, and otherwise takes the same action."""

import math
import random
import warnings

import numpy as np
import pytest
from gymnasium import spaces

from gymlcs.agents import RuleList
from gymlcs.model.language import Language
from tests.export.test_export import module_of
from tests.model import lists
from tests.subjects import plain

STRAYS = [
    *(math.nan, math.inf, -math.inf, -1, -2, 2, 3, 11, 255, 0.5, -0.5, 2.5, 7e4, 1e39, 2.0**60),
    *(10**30, True, None, "1", b"1", 1j, {}, {0}, [], [0, 0], np.ma.masked, np.datetime64(1, "ns")),
]


def language(name):
    if name != "flags":
        return lists.language(name)
    seen = spaces.Dict(mask=spaces.MultiBinary(5), on=spaces.Box(0, 1, (2, 2), np.int8))
    return Language(seen, spaces.MultiDiscrete([2, 3]), {})


def spoiled(value, draw):
    """With one part changed, at any depth."""
    if isinstance(value, np.ndarray) and draw.random() < 0.1:
        return np.ma.array(value, mask=np.arange(value.size).reshape(value.shape) == 1)
    inner = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(inner, dict) and draw.random() < 0.95:
        key = draw.choice(list(inner))
        rest = {other: part for other, part in inner.items() if other != key}
        return rest if draw.random() < 0.05 else rest | {key: spoiled(inner[key], draw)}
    if isinstance(inner, list | tuple) and draw.random() < 0.95:
        parts, place = list(inner), draw.randrange(len(inner))
        if draw.random() < 0.2:
            return draw.choice([parts[1:], parts + parts[:1], [parts[:1], parts[1:]], tuple(parts)])
        parts[place] = spoiled(parts[place], draw)
        return type(inner)(parts)
    return draw.choice(STRAYS)


def masks(actions, draw):
    parts = [[int(draw.random() < 0.7) for _ in range(size)] for size in actions.sizes]
    joint = [int(draw.random() < 0.7) for _ in range(actions.count)]
    by_component = [parts, tuple(parts)] * (not actions.outputs)
    return [
        joint,
        *by_component,
        np.concatenate(parts).tolist(),
        np.array(joint),
        [0] * actions.count,
    ]


def outcome(call):
    try:
        return plain(call())
    except ValueError:
        return "refused"


@pytest.mark.parametrize("name", [*lists.LANGUAGES, "flags"])
def test_a_module_and_predict_refuse_the_same(name):
    draw, outcomes = random.Random(0), []
    agent = RuleList.of(lists.a_policy(language(name), draw))
    module, actions = module_of(agent), agent._actions
    warnings.simplefilter("ignore")  # of fractions in a Box of integers
    for seen, _, _ in lists.some_steps(agent.language, draw, 400):
        mask = draw.choice([None, *masks(actions, draw)])
        if draw.random() < 0.8:
            seen = spoiled(seen, draw)
        elif type(mask) is list and np.ndim(mask[0]) == 0:
            mask = draw.choice([mask[1:], [*mask[1:], "1"], [*mask[1:], None], "1" * len(mask), 1])
        module.get("reset", dict)()
        expected = outcome(lambda: agent.explain(seen, info={"action_mask": mask}).action)  # noqa: B023
        assert outcome(lambda: module["act"](seen, mask)) == expected, (seen, mask)  # noqa: B023
        outcomes.append(expected == "refused")
    assert 0.2 < np.mean(outcomes) < 0.98


def test_the_stale_number_under_a_mask_is_never_read():
    text, moves = "NEVER action 0 IF x[0] <= 2\nELSE action 0", spaces.Discrete(2)
    policy = RuleList.from_text(text, spaces.Box(0, 10, (1,)), moves)
    stale = np.ma.array([9.0], mask=[True])
    for seen in stale, stale[None], [stale, stale], [stale[0]]:
        with pytest.raises(ValueError, match="masked"):
            policy.predict(seen)
    with pytest.raises(ValueError, match="masked"):
        policy.predict([9], info={"action_mask": np.ma.array([1, 1], mask=[1, 0])})
    assert policy.predict(np.ma.array([9.0]))[0] == 0
    space = spaces.Dict(x=spaces.Box(0, 10, (1,)), missing=spaces.MultiBinary(1))
    policy = RuleList.from_text(text.replace("x[0]", "x"), space, moves)
    assert policy.predict({"x": stale, "missing": [1]})[0] == 1


def test_a_refused_step_leaves_the_memory_as_it_was():
    text = "WITH history = 1\nALWAYS action 0 IF observation is 2\n"
    text += "IF observation 1 step ago is 1 THEN action 1"
    act = module_of(RuleList.from_text(text, spaces.Discrete(3), spaces.Discrete(2)))["act"]
    act(1)
    with pytest.raises(ValueError, match="no legal action"):
        act(2, [0, 1])
    assert act(0) == 1
