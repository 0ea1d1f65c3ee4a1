"""Linear rules lose what their return does not need, and nothing else."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import ESCS, RuleList
from gymlcs.lists.linear.forms import readable, relative_scores
from gymlcs.lists.linear.pruning import drop_by_regression, path
from gymlcs.lists.linear.sample import ListOnRows
from gymlcs.model.actions import Scores
from gymlcs.model.formulas import Formula
from gymlcs.model.policy import Clause, Policy
from gymlcs.solving.distillation.weights import simplify
from tests.agents.aim import Aim
from tests.agents.worlds import make, records
from tests.solving.tasks import judge_in
from tests.subjects import WORLDS, greedy, trained, trial

pytestmark = pytest.mark.xdist_group("escs")


def written(text, env):
    return RuleList.from_text(text, env.observation_space, env.action_space)._policy()


def simplified(env, *texts, steps=10**6, max_rules=None):
    policy = simplify([written(text, env) for text in texts], judge_in(env, steps), max_rules)
    return str(RuleList.of(policy))


def test_idle_rules_and_weights_go_and_the_rest_is_rounded():
    text = """IF x[1] + 0.3 * x[0] > 0.2 THEN action = 2.00123 * x[0] + 0.0042 * x[1] + 0.50071
    ELSE action = 1.99871 * x[0] - 0.0113 * x[1] + 0.49802"""
    assert simplified(Aim(), text) == "ELSE action = 2 * x[0] + 0.5"


def test_a_rule_that_the_return_needs_stays_unless_the_limit_forbids_it():
    text = """IF -3.1 * x[0] + 0.002 * x[1] >= 0.001 THEN action = -2.003 * x[0]
    ELSE action = 1.996 * x[0] + 0.001"""
    env = Aim(lambda x: 2 * abs(x[0]))
    assert simplified(env, text) == "IF x[0] <= 0 THEN action = -2 * x[0]\nELSE action = 2 * x[0]"
    assert "IF" not in simplified(env, text, max_rules=1)


def test_the_play_off_goes_by_returns_and_not_by_order():
    texts = ["ELSE action = x[0]", "ELSE action = 2 * x[0] + 0.5", "ELSE action = 2 * x[0]"]
    assert simplified(Aim(), *texts) == texts[1]


def test_a_constant_keeps_the_digits_that_an_offset_needs():
    space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    env = gym.wrappers.TransformObservation(Aim(), lambda x: x + 5000, space)
    text = simplified(env, f"ELSE action = 2.0123 * x[0] - {2.0123 * 5000 - 0.5}")
    assert text == "ELSE action = 2 * x[0] - 9999.5"


@pytest.mark.parametrize("steps", [1, 40, 300])
def test_a_small_budget_and_the_limit_on_rules_are_kept(steps):
    env = Aim()
    judge = judge_in(env, steps)
    text = "IF x[1] > 0 THEN action = 2 * x[0]\nIF x[0] > 0 THEN action = 1\nELSE action = x[0]"
    clauses = simplify([written(text, env)], judge, 2).clauses
    assert judge.simulator.used <= steps
    assert len(clauses) <= 2
    assert clauses[-1].tests == ()


def test_a_weight_is_handed_to_a_value_that_says_the_same():
    signs = np.array([[1.0, -1, 1, -1], [1, -1, 1, -1], [1, 1, -1, -1]])
    least, weights = drop_by_regression(np.array([3.0, 2, 1]), signs, np.arange(3))
    assert (least, weights) == (1, pytest.approx([3 + 2 / 1.01, 0, 1]))


def test_two_scores_become_one_test():
    env = gym.make("CartPole-v1")
    policy = written("ELSE the best of action 0 = x[3] - 9 * x[2], action 1 = 3 * x[3] + 0.4", env)
    inputs = np.random.default_rng(0).normal(size=(100, 4)) * [1, 1, 0.1, 1]
    sample = ListOnRows(policy.language, inputs, np.ones((100, 2), bool))
    clauses = relative_scores(tuple(policy.clauses), sample)
    text = str(RuleList.of(Policy(policy.language, readable(clauses, sample, 2, 2))))
    assert text == "IF x[3] + 4.5 * x[2] > -0.2 THEN action 1\nELSE action 0"
    assert len(readable(clauses, sample, 2, 1)) == 1


@pytest.mark.parametrize("world", ["symbols", "nested", "gaps"])
def test_a_sample_decides_as_the_compiled_list_does(world):
    agent, steps = trained("escs", world, children=2), trial(world)
    language = agent.language
    inputs = np.array([language.observations.numbers(observation) for observation, *_ in steps])
    sample = ListOnRows(language, inputs, np.array([i["action_mask"] for _, i, _ in steps], bool))
    assert max(len(policy.clauses) for policy in agent.finalists()) > 1
    for policy in agent.finalists():
        expected, clauses = greedy(RuleList.of(policy), steps), tuple(policy.clauses)
        for form in clauses, readable(relative_scores(clauses, sample), sample, 12, 9):
            indices = sample.actions(form)[0].astype(int)
            assert language.actions.table[indices].tolist() == expected


@pytest.mark.parametrize("world", WORLDS)
def test_an_escs_of_any_space_is_distilled_to_text_that_reads_back(world):
    agent, env = trained("escs", world, children=2), WORLDS[world]()
    policy = gymlcs.distill(agent, env, steps=600, seed=0)
    same = RuleList.from_text(policy.to_text(), env.observation_space, env.action_space)
    assert greedy(same, trial(world)) == greedy(policy, trial(world))


def test_an_escs_is_distilled_to_the_true_controller_and_left_unchanged():
    env = Aim()
    agent = make(ESCS, env)
    gymlcs.train(agent, env, steps=40_000, seed=0, progress=False)
    twin = copy.deepcopy(agent)
    [clause] = gymlcs.distill(agent, env, seed=0)._policy().clauses
    [(_, formula)] = clause.action.formulas
    assert [term.attribute for term in formula.terms] == ["x[0]"]
    assert (formula.terms[0].weight, formula.constant) == pytest.approx((2, 0.5), abs=0.11)
    assert records(agent) == records(twin)


def test_of_many_scores_those_that_never_win_go_together():
    language = RuleList(gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(40)).language
    names = language.actions.names
    scores = Scores(tuple((name, Formula(float(name == names[3]))) for name in names))
    clauses = (Clause((), scores),)
    sample = ListOnRows(language, np.zeros((5, 1)), np.ones((5, 40), bool))
    first = path(clauses, sample, sample.actions(clauses), ())[0].clauses[0].action
    assert len(first.choices) == 30 and names[3] in first.choices
