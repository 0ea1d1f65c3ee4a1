"""Any teacher becomes linear rules: always with real actions, and otherwise where they pay."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from scipy.optimize import approx_fprime

import gymlcs
from gymlcs.agents import PGCS, RuleList
from gymlcs.lists.linear.fitting import Fit, Lesson
from gymlcs.lists.linear.genome import Genome
from gymlcs.lists.simpler import size
from gymlcs.model.constraints import Limits
from gymlcs.model.language import Language
from gymlcs.solving.distillation.distill import suits_linear_rules
from gymlcs.solving.distillation.teacher import Teacher
from tests.agents.aim import Aim
from tests.agents.worlds import make
from tests.subjects import WORLDS, greedy, trained, trial

pytestmark = pytest.mark.xdist_group("escs")


class Counted(gym.Wrapper):
    used = 0

    def step(self, action):
        self.used += 1
        return self.env.step(action)


class Reach(Aim):
    """Pays up to 1 a step, so that a tolerance is not 0 beside a perfect teacher."""

    def step(self, action):
        point, cost, *rest = super().step(action)
        return point, 1 + 10 * cost, *rest


class Slope(gym.Env):
    """Pays for the side of a slanted line, and for action 2 where the mask allows it."""

    observation_space = spaces.Box(-1, 1, (3,), np.float64)
    action_space = spaces.Discrete(3)

    def __init__(self, slant=2.0, masks=False):
        self.slant, self.masks = slant, masks

    def answer(self, x):
        return 2 if self.mask[2] else int(x[0] + self.slant * x[1] > 0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.ask()

    def ask(self):
        self.x = self.np_random.uniform(-1, 1, 3)
        self.mask = np.array([1, 1, self.masks and self.np_random.random() < 0.3], np.int8)
        return self.x, {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.steps, reward = self.steps + 1, float(action == self.answer(self.x))
        x, info = self.ask()
        return x, reward, False, self.steps == 10, info


class Model:
    """As Stable-Baselines3's SAC, which samples unless told not to."""

    def predict(self, observation, state=None, deterministic=False):
        assert deterministic
        return np.array([2 * observation[0] + 0.5], np.float32), None


def written(text, env, **settings):
    return RuleList.from_text(text, env.observation_space, env.action_space, **settings)


def score(policy, env):
    return gymlcs.evaluate(written(policy.to_text(), env), env, episodes=200, seed=1).mean_return


@pytest.mark.parametrize("teacher", [Model(), lambda x: [2 * x[0] + 0.5]])
def test_a_model_or_a_function_with_real_actions_gives_its_formula(teacher, capsys):
    policy = gymlcs.distill(teacher, Reach(), steps=20_000, seed=0)
    assert policy.to_text() == "ELSE action = 2 * x[0] + 0.5\n"
    assert list(policy.review.returns) == [1]
    assert "keeps its teacher's return" in capsys.readouterr().err


def test_a_kink_takes_a_second_rule_unless_the_limit_forbids_it(capsys):
    env = Reach(lambda x: abs(x[0] + x[1]))
    policy = gymlcs.distill(lambda x: [env.target(x)], env, steps=30_000, seed=0)
    assert len(policy.rules()) == 2
    assert score(policy, env) > 4.9
    policy = gymlcs.distill(lambda x: [env.target(x)], env, max_rules=1, steps=9000, seed=0)
    assert len(policy.rules()) == 1
    assert "falls short" in capsys.readouterr().err


def test_a_bound_of_the_box_takes_no_rule():
    env = Reach(lambda x: np.clip(3 * x[0], -1, 1), bound=1)
    policy = gymlcs.distill(lambda x: [env.target(x)], env, steps=20_000, seed=0)
    assert policy.to_text() == "ELSE action = 3 * x[0]\n"


def test_a_list_keeps_its_constraints_and_the_rules_that_no_imitation_would_find():
    env = Reach(lambda x: min(3 * x[0], 1) if min(x) > 0 else 0)
    text = "IF x[0] > 0 AND x[1] > 0 THEN action = 3.00001 * x[0]\nELSE action = 0"
    teacher = written(text, env, constraints=["NEVER action > 1"])
    policy = gymlcs.distill(teacher, env, max_rules=2, steps=20_000, seed=0)
    assert str(policy).startswith("NEVER action > 1\n")
    assert policy.predict(np.ones(2))[0] == 1
    assert score(policy, env) > 4.9


@pytest.mark.parametrize("steps", [30, 200, 3000])
@pytest.mark.parametrize("real", [True, False])
def test_steps_are_a_bound_and_the_seed_repeats_the_list(steps, real):
    texts = set()
    for _ in range(2):
        env = Counted(Reach() if real else Slope())
        teacher = Model() if real else env.unwrapped.answer
        texts.add(gymlcs.distill(teacher, env, steps=steps * (1 if real else 4), seed=3).to_text())
        assert env.used <= steps * (1 if real else 4)
    assert len(texts) == 1


@pytest.mark.parametrize("masks", [False, True])
def test_a_slanted_boundary_becomes_a_weighted_sum(masks):
    env = Slope(masks=masks)
    policy = gymlcs.distill(env.answer, env, max_rules=3, steps=60_000, seed=0)
    assert " * x[" in str(policy)
    assert len(policy.rules()) <= 3
    assert score(policy, env) > 9.8


def test_an_upright_boundary_stays_a_threshold():
    env = Slope(slant=0)
    policy = gymlcs.distill(env.answer, env, steps=60_000, seed=0)
    assert size(policy._policy()) == 3
    assert score(policy, env) > 9.8


def test_a_discrete_list_keeps_its_constraints():
    env = Slope()
    text = "IF x[0] + 2 * x[1] > 0 THEN action 1\nELSE action 0"
    teacher = written(text, env, constraints=["NEVER action 1 IF x[2] > 0.5"])
    policy = gymlcs.distill(teacher, env, max_rules=2, steps=40_000, seed=0)
    assert " * x[" in str(policy)
    assert [policy.predict(np.array([1, 1, x]))[0] for x in (0.4, 0.6)] == [1, 0]


@pytest.mark.parametrize("world", ["nested", "gaps"])
def test_awkward_spaces_give_text_that_reads_back(world):
    env = WORLDS[world]()
    policy = gymlcs.distill(trained("xcs", world), env, max_rules=2, steps=2000, seed=0)
    assert greedy(written(policy.to_text(), env), trial(world)) == greedy(policy, trial(world))


def test_only_real_observations_are_given_linear_rules():
    for world, expected in ("minigrid", False), ("symbols", False), ("nested", True):
        env = WORLDS[world]()
        assert suits_linear_rules(Teacher(make(PGCS, env), env).language) == expected


def test_size_counts_actions_tests_and_weights():
    text = """IF x[0] > 0 AND x[1] + 2 * x[2] > 0 THEN action 2
    ELSE the best of action 0 = 0, action 1 = x[0] - x[1]"""
    assert size(written(text, Slope())._policy()) == (1 + 2 + 1) + (1 + 1 + 2)


@pytest.mark.parametrize(
    ("teacher", "steps", "message"),
    [(Model(), 7, "steps=7 is too few"), (lambda x: [0, 1], 99, "no action of Box")],
)
def test_a_mistake_is_named(teacher, steps, message):
    with pytest.raises(ValueError, match=message):
        gymlcs.distill(teacher, Aim(), steps=steps)


@pytest.mark.parametrize("env", [Aim(bound=1), Slope()])
def test_the_gradient_is_that_of_the_loss(env):
    random, language = (
        np.random.default_rng(0),
        Language(env.observation_space, env.action_space, {}),
    )
    limits = Limits.of(language.actions)
    limits.legal[2:] = False
    inputs = random.normal(size=(40, *env.observation_space.shape))
    taught = inputs[:, :1].clip(-1, 1) if language.actions.outputs else 1.0 * (inputs[:, :1] > 0)
    genome = Genome(language, 3)
    fit = Fit(genome, [Lesson(x, limits, y) for x, y in zip(inputs, taught, strict=True)])
    weights = random.normal(size=(3, 1 + genome.outputs, genome.shape[1]))
    numeric = approx_fprime(weights.ravel(), lambda it: fit.loss(it.reshape(weights.shape))[0])
    assert fit.loss(weights)[1].ravel() == pytest.approx(numeric, abs=1e-6)
