"""Random first-match lists with every kind of test and action, and episodes to put to them."""

import functools
import math

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from gymlcs.encoding import minigrid
from gymlcs.model import tests as kinds
from gymlcs.model.actions import Constant, Outputs, Scores
from gymlcs.model.formulas import Formula, Term
from gymlcs.model.language import Language
from gymlcs.model.policy import Clause, Policy
from tests.subjects import nested, with_gaps

AWKWARD = ["and", "a is b", "Speed", "speed", "2", 'x "#" \\', "a - b", "é\n<", "not", "if then"]
BOARD = spaces.Dict(board=spaces.Box(0, 2, (3, 4), np.int8), fuel=spaces.Box(0, 1, (1,)))
TORQUES = spaces.Box(np.float32([[-1], [0]]), np.float32([[1], [np.inf]]))
THREE = spaces.Discrete(3, start=-1)


@functools.cache
def language(name):
    if name == "minigrid":
        env = gym.make("minigrid:MiniGrid-Fetch-5x5-N2-v0")
        return Language(env.observation_space, env.action_space, {"mission_words": True})
    names = {"feature_names": AWKWARD[:7], "value_names": AWKWARD[7:], "action_names": AWKWARD[:3]}
    return Language(
        *{
            "nested": (nested(), spaces.MultiDiscrete([2, 2]), {}),
            "awkward": (nested(), THREE, names),
            "gaps": (with_gaps(), THREE, {"history": 1, "register_bits": 2}),
            "board": (BOARD, THREE, {"grid": "board", "value_names": ["air", "a rock", "no"]}),
            "real": (with_gaps(), TORQUES, {"action_names": ["main", "a, b"]}),
            "whole": (nested(), spaces.Box(-3, 3, (), np.int16), {}),
        }[name]
    )


LANGUAGES = ["nested", "awkward", "gaps", "board", "real", "whole", "minigrid"]


def a_value(attribute, random):
    if not attribute.integer:
        return random.choice([0.0, 0.5, round(random.gauss(0, 1), random.randrange(1, 17))])
    return attribute.word(random.randint(int(attribute.low), int(attribute.high)))


def a_formula(language, random, least=0):
    terms = []
    for attribute in random.sample(language.attributes, random.randint(least, 3)):
        symbol = a_value(attribute, random) if not attribute.ordered else None
        terms.append(Term(random.choice([1.0, -1.0, random.gauss(0, 2)]), attribute.name, symbol))
    return Formula(random.choice([0.0, random.gauss(0, 1)]), tuple(terms))


def some_ends(values, random):
    low, high = sorted(values)
    ends = {"low": low, "strict_low": low < high and random.random() < 0.5}
    others = {"high": high, "strict_high": low < high and random.random() < 0.5}
    return random.choice([ends, others, ends | others])


def a_test(language, random, recalling=True):
    attribute, grid = random.choice(language.attributes), language.grid
    values = [a_value(attribute, random) for _ in range(2)]
    options = [
        kinds.WeightedSum(a_formula(language, random, 2).terms, **some_ends([-0.5, 1.0], random))
    ]
    if attribute.ordered:
        options += [kinds.Interval(attribute.name, **some_ends(values, random))] * 2
    else:
        options.append(kinds.Symbol(attribute.name, values[0]))
        options += [kinds.SymbolSet(attribute.name, tuple(values))] * (values[0] != values[1])
    options += [kinds.Missing(attribute.name)] * language.has_gaps
    if grid.things:
        place = random.choice(list(grid.places)[: random.choice([6, 60])])
        options += [kinds.Sight(random.choice(list(grid.things)), place)] * 4
    options += [kinds.Word(w) for w in language.observations.words[: len(minigrid.KINDS)]][-1:]
    if not language.actions.outputs:
        options.append(kinds.LastAction(random.choice([None, *language.actions.names])))
    if recalling:
        options.append(kinds.Earlier(a_test(language, random, recalling=False)))
    test = random.choice(options)
    return ~test if random.random() < 0.4 else test


def an_action(language, random):
    actions = language.actions
    if actions.outputs:
        return Outputs(tuple((name, a_formula(language, random)) for name in actions.outputs))
    if random.random() < 0.7:
        return Constant(random.choice(actions.names))
    return Scores(tuple((n, a_formula(language, random)) for n in random.sample(actions.names, 2)))


def a_policy(language, random):
    clauses = []
    for _ in range(random.randint(1, 6)):
        tests = tuple(a_test(language, random) for _ in range(random.choice([0, 1, 1, 1, 2, 3])))
        mask = random.getrandbits(language.register_bits)
        write = mask, mask & random.getrandbits(language.register_bits)
        clauses.append(Clause(tests, an_action(language, random), write=write))
    return Policy(language, clauses)


def some_steps(language, random, count=25):
    """(observation, info, start) for each. MiniGrid's views are of any things in any cells."""
    space, actions = language.observations.space, language.actions
    space.seed(random.getrandbits(32))
    for step in range(count):
        if step == 0 or random.random() < 0.8:
            observation = space.sample()
            if minigrid.is_minigrid(space):
                cells = space["image"].np_random.integers([11, 6, 3], size=(7, 7, 3))
                cells[space["image"].np_random.random((7, 7)) < 0.8] = 1, 0, 0
                observation["image"] = cells.astype(np.uint8)
        mask = [random.random() < 0.7 for _ in range(actions.count)]
        masked = any(mask) and math.prod(actions.sizes) > 1 and random.random() < 0.5
        yield observation, {"action_mask": np.array(mask)} if masked else {}, step % 9 == 0
