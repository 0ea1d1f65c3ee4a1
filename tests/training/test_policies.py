import types

import gymnasium as gym
import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import gymlcs
from gymlcs.agents import RuleList
from gymlcs.training.masks import RandomPolicy
from tests.toys import Countdown
from tests.training.test_scaling import Boiler, earned

ALTERNATE = "IF the last action was action 0 THEN action 1\nELSE action 0"


class Alternation(gym.Wrapper):
    """Three steps that look alike, and pay for the actions 0, 1 and 0."""

    def __init__(self):
        super().__init__(Countdown(3))

    def reset(self, **arguments):
        super().reset(**arguments)
        return 0, {}

    def step(self, action):
        position, _, *ended, _ = super().step(action)
        return 0, float(action != position % 2), *ended, {}


class Toggle:
    def reset(self):
        self.last = 1

    def act(self, observation):
        self.last = 1 - self.last
        return self.last


class Called(Toggle):
    __call__ = Toggle.act


class Predicting(Toggle):
    predict = Toggle.act


class WithOurCall(Toggle):
    def predict(self, observation, state, *, info):
        return self.act(observation), None


class WithState:
    def predict(self, observation, state=None):
        return (state or 0) % 2, (state or 0) + 1


def alternating():
    return RuleList.from_text(ALTERNATE, gym.spaces.Discrete(10), gym.spaces.Discrete(2))


def exported():
    module = types.ModuleType("policy")
    exec(gymlcs.export_python(alternating()), vars(module))
    return module


@pytest.mark.parametrize(
    "build",
    [
        *(Toggle, Called, Predicting, WithOurCall, WithState, exported),
        *(lambda: Toggle().act, lambda: Predicting().predict, lambda: exported().act),
    ],
)
def test_memory_starts_afresh_in_each_episode(build):
    assert earned(build(), Alternation()) == 3


def test_a_simulator_is_not_reset_by_its_heuristic():
    class WithHeuristic(Boiler):
        def heuristic(self, observation):
            return int(observation[0] > 100)

    assert earned((env := WithHeuristic()).heuristic, env) == 10


class InBatches:
    def predict(self, x):
        return (x[:, 0] > 100).astype(int)


class Fitted(InBatches):
    def fit(self): ...


class OneByOne(Fitted):
    def predict(self, x):
        [temperature] = x.tolist()
        return int(temperature > 100)


def tree():
    return DecisionTreeClassifier().fit([[90], [110]], [0.0, 1.0])


@pytest.mark.parametrize("build", [InBatches, Fitted, OneByOne, tree])
def test_predict_gets_the_form_that_it_takes(build):
    assert earned(build(), Boiler()) == 10


def test_a_function_that_names_the_mask_gets_it():
    taken = []
    gymlcs.evaluate(lambda _, action_mask: taken.append(action_mask[1]), Countdown(), episodes=1)
    assert taken == [0, 1, 0]


@pytest.mark.parametrize("actions", [gym.spaces.Discrete(2), gym.spaces.Box(0, 1, (1,))])
def test_a_teacher_with_hidden_memory_is_asked_once_a_step(actions):
    class Clock(Boiler):
        def step(self, action):
            return super().step(round(np.ravel(action)[0]))

    class Teacher:
        def reset(self):
            self.asked = 0

        def __call__(self, seen):
            assert self.asked == env._steps
            self.asked += 1
            return np.full(actions.shape, seen[0] > 100, actions.dtype)[()]

    (env := Clock()).action_space = actions
    assert earned(gymlcs.distill(Teacher(), env, steps=1_500, seed=0), env) >= 9


class Components(gym.Env):
    observation_space = gym.spaces.Discrete(1)

    def __init__(self, sizes, mask, best):
        self.action_space, self.mask, self.best = gym.spaces.MultiDiscrete(sizes), mask, best

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": self.mask}

    def step(self, action):
        return 0, float(list(action) == self.best), True, False, {}


class Maskable:
    """As MaskablePPO, it takes the flags of one component after another."""

    def __init__(self, env):
        self.action_space = env.action_space

    def predict(self, observation, state=None, deterministic=False, action_masks=None):
        sizes = self.action_space.nvec
        parts = np.split(np.reshape(action_masks, sizes.sum()), sizes.cumsum()[:-1])
        return np.array([part.argmax() for part in parts]), state


@pytest.mark.parametrize(
    "sizes, mask, best",
    [
        ([2, 3], np.array([0, 1, 0, 0, 1]), [1, 2]),
        ([2, 3], [[0, 1], [0, 0, 1]], [1, 2]),
        ([2, 3], np.eye(6, dtype=int)[5], [1, 2]),
        ([2, 2], np.array([0, 1, 0, 0]), [0, 1]),
    ],
)
def test_each_policy_gets_the_mask_in_its_own_form(sizes, mask, best):
    env = Components(sizes, mask, best)
    ours = RuleList.from_text("ELSE action [0, 0]", env.observation_space, env.action_space)
    for policy in ours, Maskable(env), RandomPolicy(env.action_space):
        assert earned(policy, env) == 1


def test_a_joint_mask_that_components_cannot_state_is_refused():
    env = Components([2, 2], np.array([0, 1, 1, 0]), [0, 1])
    with pytest.raises(ValueError, match="combinations"):
        earned(Maskable(env), env)


def test_ours_take_masks_as_maskable_ppo_does():
    actions = gym.spaces.MultiDiscrete([2, 2])
    ours = RuleList.from_text("ELSE action [0, 0]", gym.spaces.Discrete(1), actions)
    chosen, _ = ours.predict(np.zeros(2, int), action_masks=np.array([[0, 1, 1, 0], [1, 0, 0, 1]]))
    assert chosen.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("seen", [0, np.zeros(2, int)])
def test_a_state_that_is_left_out_is_refused_once_it_matters(seen):
    policy = alternating()
    policy.predict(seen)
    with pytest.raises(ValueError, match="state=None"):
        policy.predict(seen)
    assert not np.any([policy.predict(seen, None)[0] for _ in range(2)])
    _, state = policy.predict(seen)
    assert np.all(policy.predict(seen, state)[0]) and not np.any(policy.predict(seen)[0])


def test_a_memory_that_no_rule_reads_needs_no_state():
    text = "WITH history = 2\nIF x is 1 THEN action 1\nELSE action 0"
    policy = RuleList.from_text(text, *[gym.spaces.Discrete(2)] * 2, feature_names=["x"])
    assert [policy.predict(seen)[0] for seen in (0, 1, 0)] == [0, 1, 0]


def test_with_episode_starts_the_state_is_kept_for_a_caller_that_drops_it():
    policy, starts = alternating(), [True, False, False, True, False]
    assert [policy.predict([0], None, [start])[0][0] for start in starts] == [0, 1, 0, 0, 1]
