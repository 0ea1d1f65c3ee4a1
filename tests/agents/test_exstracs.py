"""ExSTraCS: its parts against plain oracles and numbers worked by hand, and what it learns."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sklearn.datasets import load_iris

import gymlcs
from gymlcs.agents import ExSTraCS
from gymlcs.agents.accuracy.exstracs.agent import rows_behind
from gymlcs.agents.accuracy.exstracs.candidates import LAST_RESORT, quick_filter
from gymlcs.agents.accuracy.exstracs.evolution import ExSTraCSRun
from gymlcs.agents.accuracy.exstracs.few_tests import specificity_limit
from gymlcs.agents.accuracy.exstracs.fewest import Logits
from gymlcs.agents.accuracy.exstracs.knowledge import multisurf
from gymlcs.agents.accuracy.exstracs.levels import LevelTable, new_test
from gymlcs.encoding.attributes import Attribute
from gymlcs.engine.random import Random
from gymlcs.lists.cuts import ends_between
from gymlcs.population.population import DRAFT
from tests.agents.worlds import make, records

pytestmark = pytest.mark.xdist_group("exstracs")
presets = pytest.mark.parametrize("preset", ["auto", "classic"])

BIT, GENE = Attribute("bit", 0, 1), Attribute("gene", 0, 2)
REAL = Attribute("real", -np.inf, np.inf, ordered=True, integer=False)
BY_HAND = [[0, 0], [0, 1], [0, 1], [1, 0], [1, 1], [1, 1]], [0, 0, 1, 1, 1, 1]
FIRST_IS_0, FIRST_IS_1, SECOND_IS_0 = (0, 0, 0), (0, 1, 1), (1, 1, 1)  # commonest values first


def table_of(attributes, rows, labels, by_rank=True):
    return LevelTable(attributes, np.array(rows, float), np.array(labels), by_rank)


def packed(tests, room):
    words = [(attribute + 1) << 32 | low << 16 | high for attribute, low, high in tests]
    return np.array(words + [0] * (room - len(words)))


def unpacked(words):
    return [((word >> 32) - 1, word >> 16 & 0xFFFF, word & 0xFFFF) for word in words if word]


def evolution_of(table, rules=(), **settings):
    """Each rule is its tests, its class and its estimates."""
    evolution = ExSTraCSRun(table, ExSTraCS.Settings(**settings), Random(0))
    candidates = evolution.population
    for tests, label, estimates in rules:
        candidates.clear(DRAFT)
        candidates.tests[DRAFT] = packed(tests, candidates.tests.shape[1])
        for name, value in {"action": label, "length": len(tests), **estimates}.items():
            candidates.rules[name][DRAFT] = value
        evolution.insert(DRAFT)
    return evolution


def fitted(space, rows, labels, classes=2, **settings):
    short = {"iterations": 8000} if settings.get("preset") == "classic" else {}
    agent = ExSTraCS(space, spaces.Discrete(classes), seed=0, **short | settings)
    agent.fit_table(np.array(rows, float), np.array(labels, int))
    return agent


def reals(width):
    return spaces.Box(-np.inf, np.inf, (width,), float)


def sentences(agent):
    return {str(rule).split(" (")[0] for rule in agent.rules() if rule.condition}


def case_control(rows):
    random = np.random.default_rng(0)
    X = random.binomial(2, 0.5, (rows, 20))
    y = np.where(random.integers(2, size=rows), X[:, 3] + X[:, 7], X[:, 12] + X[:, 19]) % 2
    return X, y ^ (random.random(rows) < 0.1)


# The parts


@pytest.mark.parametrize(
    ("lower", "upper", "whole", "expected"),
    [
        (2.4, 2.5, False, (2.45, 2.45)),
        (0.1234, 0.4789, False, (0.3, 0.3)),
        (-1030.0, 5210.0, False, (2000.0, 2000.0)),
        (3.0, 8.0, True, (5.0, 6.0)),
        (0.0, 5e-324, False, (0.0, 5e-324)),
        (-1.7e308, 1.7e308, False, (0.0, 0.0)),
    ],
)
def test_a_threshold_is_a_round_number_in_the_gap(lower, upper, whole, expected):
    assert ends_between(lower, upper, whole) == expected


@pytest.mark.parametrize(
    ("attributes", "rows", "limit"), [([GENE] * 20, 1600, 7), ([REAL] * 30, 512, 9), ([BIT], 99, 1)]
)
def test_the_specificity_limit(attributes, rows, limit):
    values = np.arange(rows)[:, None] % [3 if it is GENE else 2 for it in attributes]
    assert specificity_limit(table_of(attributes, values, [0] * rows)) == limit


def test_multisurf_agrees_with_its_definition():
    random = np.random.default_rng(0)
    rows = np.column_stack([random.integers(3, size=(90, 3)), random.integers(6, size=(90, 2))])
    labels = random.integers(3, size=90)
    expected = np.zeros(5)
    for target, row in enumerate(rows):
        others, alike = np.delete(rows, target, 0), np.delete(labels, target) == labels[target]
        differences = np.hstack([others[:, :3] != row[:3], abs(others - row)[:, 3:] / 5])
        distances = differences.sum(axis=1)
        near = distances < distances.mean() - distances.std() / 2
        expected += differences[near & ~alike].mean(axis=0) - differences[near & alike].mean(axis=0)
    scores = multisurf(table_of([GENE] * 3 + [REAL] * 2, rows, labels))
    assert scores == pytest.approx(expected / 90)


def test_an_iteration_by_hand():
    right = [FIRST_IS_0, SECOND_IS_0], 0, {"matches": 3, "correct": 2, "set_size": 6.0}
    wrong = [FIRST_IS_0], 1, {"matches": 9, "correct": 5, "set_size": 7.0}
    table = table_of([BIT, BIT], *BY_HAND)
    evolution = evolution_of(table, [right, wrong, ([FIRST_IS_1], 1, {})], accuracy_power=2)
    evolution.run(1)
    rules = evolution.population.rules[evolution.population.living()]
    assert rules["matches"].tolist() == [4, 10, 0]
    assert rules["fitness"].tolist() == [0.75**2, 0.5**2, 0]
    assert rules["set_size"].tolist() == [5.0, 6.0, 0]  # a plain mean at first, and then by β
    assert evolution.condition_kind.tracking.scores.tolist() == [[0.75, 0.75]] + [[0, 0]] * 5


def test_feedback_rescales_an_examples_scores():
    tracking = evolution_of(table_of([BIT] * 3, [[0, 0, 0]], [0])).condition_kind.tracking
    tracking.scores[0] = 2, 6, 3
    tracking.draw_example(Random(0))
    assert [tracking.chance_of(at) for at in range(3)] == pytest.approx([0, 1 / 1.01, 0.25 / 1.01])


def test_covering_tests_the_attributes_of_the_best_scores():
    rows, labels = case_control(1000)
    evolution = evolution_of(table_of([GENE] * 20, rows, labels), specificity_limit=4)
    lengths = set()
    for example in range(40):
        evolution.population.clear(DRAFT)
        evolution.condition_kind.cover(DRAFT, example)
        tested = {test[0] for test in unpacked(evolution.population.tests[DRAFT])}
        assert tested <= {3, 7, 12, 19}
        lengths.add(len(tested))
    assert lengths == {1, 2, 3, 4}


def test_the_quick_filter_and_the_votes_by_hand():
    rules = [
        ([FIRST_IS_1], 1, {"accuracy": 1.0, "fitness": 0.9}),
        ([FIRST_IS_1], 1, {}),  # a second copy
        ([SECOND_IS_0], 0, {"accuracy": 0.6, "fitness": 0.6}),  # right once, but of one test
        ([FIRST_IS_0, SECOND_IS_0], 0, {"accuracy": 1.0}),
        ([FIRST_IS_0], 1, {"accuracy": 0.5}),
    ]
    candidates = evolution_of(table_of([BIT, BIT], *BY_HAND), rules).population
    voters = quick_filter(candidates, True)
    assert [unpacked(tests) for tests in voters.tests] == [[FIRST_IS_1], [SECOND_IS_0], []]
    assert voters.labels.tolist() == [1, 0, 1]
    assert voters.votes == pytest.approx([0.9 * 2 / 3, 0.6 * 2 / 3, LAST_RESORT])
    assert len(quick_filter(candidates, False).votes) == 5


@pytest.mark.parametrize("by_rank", [False, True])
def test_evolved_rules_keep_their_form_and_match_as_their_real_thresholds_do(by_rank):
    random = np.random.default_rng(1)
    rows = np.column_stack([random.integers(3, size=(333, 3)), random.normal(size=(333, 3)) ** 3])
    labels = (rows[:, 0] == 1) + (rows[:, 4] > 0).astype(int)
    rows[random.random(rows.shape) < 0.1] = np.nan
    table = table_of([GENE] * 3 + [REAL] * 3, rows, labels, by_rank)
    settings = {"population_size": 150, "specificity_limit": 3, "mutation_rate": 0.5}
    evolution = evolution_of(table, evaluation="whole table", ga_threshold=0, **settings)
    evolution.run(3000)
    candidates, matching = evolution.population, []
    assert candidates.numerosity == 150
    for slot in candidates.living():
        tests, rule, passes = unpacked(candidates.tests[slot]), candidates.rules[slot], True
        assert 1 <= rule["length"] == len(tests) <= 3
        assert (np.diff([test[0] for test in tests]) > 0).all()
        for at, low, high in tests:
            least, greatest = table.in_real_units(new_test(at, low, high))
            passes &= (least <= rows[:, at]) & (rows[:, at] <= greatest)
        assert rule["matches"] == passes.sum()
        assert rule["correct"] == (labels[passes] == rule["action"]).sum()
        matching += [slot] * int(passes[3000 % 333])
    candidates.match_example(3000 % 333, found := candidates.new_set())
    assert found.slots[: found.size].tolist() == matching != []


def test_votes_are_fitted_to_the_penalised_likelihood():
    table = table_of([BIT], [[0]] * 100 + [[1]] * 100, [1] * 70 + [0] * 110 + [1] * 20)
    logits = Logits(table, packed([FIRST_IS_0], 1)[None], np.array([1]))
    logits.improve(2)
    logits.refit(50)
    lead, vote = logits.votes[1] - logits.votes[0], logits.votes[2]
    inside, outside = 1 / (1 + np.exp([-lead - vote, -lead]))
    assert 100 * (inside + outside) == pytest.approx(90)
    assert 70 - 100 * inside == pytest.approx(1.5 * min(vote, 2))
    gained = 70 * np.log(inside / outside) + 30 * np.log((1 - inside) / (1 - outside))
    assert logits.worth(2) == pytest.approx(gained - 0.75 * vote**2, abs=0.01)


def test_passes_over_a_table_are_told_from_fresh_rows():
    random = np.random.default_rng(0)
    assert rows_behind(random.random((300, 4)), random.poisson(40, 300)) == pytest.approx(300, 0.02)
    every_row = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    assert rows_behind(every_row, np.array([900, 300, 600, 200])) == pytest.approx(2000)


# What it learns


def test_the_11_multiplexer_is_learned_in_rules_that_are_true():
    rows = np.random.default_rng(0).integers(2, size=(3000, 11))
    labels = rows[range(3000), 3 + rows[:, :3] @ [4, 2, 1]]
    agent = fitted(spaces.MultiBinary(11), rows[:1000], labels[:1000])
    assert (agent.predict(rows)[0] == labels).all()
    assert len(agent.rules()) <= 17


@presets
def test_two_interacting_pairs_score_highest(preset):
    agent = fitted(spaces.MultiDiscrete([3] * 20), *case_control(1600), preset=preset)
    scores = np.array([*agent.attribute_scores().values()])
    assert set(np.argsort(-scores)[:4]) == {3, 7, 12, 19}
    assert scores.sum() == pytest.approx(1)


@presets
def test_iris_is_learned_through_act_and_observe(preset):
    X, y = load_iris(return_X_y=True)
    env = gym.make("gymlcs/Dataset-v0", X=X, y=y, rows=np.arange(0, 150, 2))
    agent = make(ExSTraCS, env, preset=preset)
    assert set(agent.attribute_scores().values()) == {0}
    gymlcs.train(agent, env, steps=3000, seed=0, progress=False)
    assert np.mean(agent.predict(env.unwrapped.encode(X[1::2]))[0] == y[1::2]) > 0.88
    assert max(rule.support for rule in agent.rules()) < 80  # not 3,000


def test_noise_leaves_few_rules_and_the_classes_shares():
    random = np.random.default_rng(0)
    agent = fitted(reals(5), random.random((400, 5)), random.random(400) < 0.25)
    assert len(agent.rules()) <= 6
    assert agent.class_probabilities(random.random((500, 5)))[:, 1].mean() == pytest.approx(
        0.25, abs=0.05
    )


def test_a_rare_class_gets_its_rule_in_whole_numbers():
    rows = np.random.default_rng(0).integers(20, size=(2000, 4))
    labels = (rows[:, 0] >= 18) & (rows[:, 2] <= 3)
    agent = fitted(spaces.Box(0, 19, (4,), int), rows, labels, feature_names=[*"abcd"])
    assert "IF a >= 18 AND c <= 3 THEN action 1" in sentences(agent)
    assert (agent.predict(rows)[0] == labels).all()


def test_four_rows_are_enough_for_exclusive_or():
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    agent = fitted(spaces.MultiBinary(2), rows, [0, 1, 1, 0])
    assert agent.predict(rows)[0].tolist() == [0, 1, 1, 0]


def test_repeated_rows_count():
    rows, labels = [[0]] * 50 + [[1]] * 50, [0] * 40 + [1] * 50 + [0] * 10
    chances = fitted(spaces.MultiBinary(1), rows, labels).class_probabilities([[0], [1]])
    assert chances[:, 1] == pytest.approx([0.2, 0.8], abs=0.04)


@presets
@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[1.0, 2.0]] * 9, [[-1e308, 0], [1e308, 5e-324]]])
def test_one_class_is_always_the_answer(rows, preset):
    agent = fitted(reals(2), rows, [2] * len(rows), 3, preset=preset, iterations=100)
    assert agent.predict(np.array([5.0, 5.0]))[0] == 2
    assert agent.class_probabilities([[5, 5]]).argmax() == 2


def test_a_higher_cost_leaves_fewer_rules():
    table = spaces.MultiDiscrete([3] * 20), *case_control(1000)
    assert len(fitted(*table, rule_cost=4).rules()) < len(fitted(*table).rules())


@presets
def test_probabilities_agree_with_predict_and_rules_with_the_table(preset):
    X, y = load_iris(return_X_y=True)
    agent = fitted(reals(4), X, y, 3, preset=preset, iterations=1500)
    chances = agent.class_probabilities(X)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) == agent.predict(X)[0]).all()
    for rule in agent.rules()[:30]:
        inside = np.ones(150, bool)
        for at, (low, high) in rule.condition.ranges.items():
            inside &= (low <= X[:, at]) & (X[:, at] <= high)
        assert (rule.support, rule.accuracy) == (inside.sum(), np.mean(y[inside] == rule.action))
    twin = copy.deepcopy(agent)
    assert (records(twin), twin.attribute_scores()) == (records(agent), agent.attribute_scores())


def test_a_missing_value_fails_a_test():
    X = [[36.6, "no"], [39.1, "yes"]]
    env = gym.make("gymlcs/Dataset-v0", X=X, y=[0, 1], feature_names=["heat", "cough"])
    agent = make(ExSTraCS, env)
    conditions = {"heat": [38, None]}, {"cough": "yes"}
    agent.set_rules([{"condition": it, "action": 1, "vote": 2} for it in conditions])
    for row, vote in ([39.1, "yes"], 4), ([None, "yes"], 2), ([39.1, None], 2), ([None, None], 0):
        observation = {key: part[0] for key, part in env.unwrapped.encode([row]).items()}
        assert np.nan_to_num(agent.explain(observation).values[1]) == vote
