"""A mask inside the observation is obeyed wherever an action is chosen."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import gymlcs
from gymlcs.agents import QLearning, RuleList, agent_class
from gymlcs.model.player import Player
from gymlcs.training.masks import RandomPolicy
from tests.agents.worlds import make
from tests.export.test_export import module_of
from tests.subjects import EVERY_AGENT, small

pytestmark = pytest.mark.xdist_group("q-learning")
THREE, TWO = spaces.Discrete(3), spaces.Discrete(2)
STYLES = {
    "PettingZoo": ("action_mask", spaces.Box(0, 1, (3,), np.int8), lambda f: f.astype(np.int8)),
    "RLlib": ("action_mask", spaces.Box(0, 1, (3,)), lambda f: f.astype(np.float32)),
    "Tianshou": ("mask", spaces.MultiBinary(3), np.ndarray.tolist),
    "undeclared": ("mask", None, np.copy),
}


class Strict(gym.Env):
    """Fails at an illegal action. Its last observation allows nothing, as PettingZoo's does."""

    action_space = THREE

    def __init__(self, style="PettingZoo"):
        self.key, part, self.form = STYLES[style]
        self.observation_space = spaces.Dict({"obs": TWO} | ({self.key: part} if part else {}))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.seen(), {}

    def seen(self):
        self.legal = self.np_random.permutation([True, False, self.steps == 1]) & (self.steps < 3)
        return {"obs": self.steps % 2, self.key: self.form(self.legal)}

    def step(self, action):
        assert self.legal[action]
        self.steps += 1
        return self.seen(), 1.0, False, self.steps == 3, {"correct_action": action}


class Through:
    def __init__(self, act):
        self.predict = lambda observation, state, *, info: (act(observation), None)


@pytest.mark.parametrize("name", EVERY_AGENT)
def test_every_agent_obeys(name):
    env, kind = Strict(), agent_class(name)
    agent = make(kind, env, **small(kind))
    gymlcs.train(agent, env, steps=150, seed=0, progress=False)
    assert gymlcs.evaluate(agent, env, episodes=20, seed=0).mean_return == 3


@pytest.mark.parametrize("style", STYLES)
def test_every_style_is_obeyed_by_every_form_of_a_policy(style):
    env = Strict(style)
    agent = make(QLearning, env)
    gymlcs.train(agent, env, steps=150, seed=0, progress=False)
    plain = [
        Player(agent._policy()).act,
        module_of(agent)["act"],
        lambda o: agent.explain(o).action,
    ]
    for policy in agent, RandomPolicy(THREE), gymlcs.compact(agent, env), *map(Through, plain):
        assert gymlcs.evaluate(policy, env, episodes=20, seed=0).mean_return == 3


@pytest.mark.parametrize("mode", AutoresetMode)
def test_vectors_and_batches_obey(mode):
    agent, envs = make(QLearning, Strict()), SyncVectorEnv([Strict] * 8, autoreset_mode=mode)
    gymlcs.train(agent, envs, steps=200, seed=0, progress=False)
    batch, _ = envs.reset(seed=1)
    assert batch["action_mask"][range(8), agent.predict(batch)[0]].all()


def test_the_bootstrap_looks_only_at_legal_actions():
    agent = make(QLearning, Strict(), learning_rate=1, discount=0.5)
    start, end = ({"obs": n, "action_mask": [1, 1, 0]} for n in (0, 1))
    for action, reward in (0, 2), (1, 4), (2, 100):
        agent.act(end, action=action)
        agent.observe(end, reward, True, False)
    agent.act(start, action=0)
    agent.observe(end, 0, False, True)
    assert agent.explain(start).values[0] == 2


def test_an_action_must_pass_the_infos_mask_too():
    agent, seen = make(RuleList, Strict()), {"obs": 0, "action_mask": [0, 1, 1]}
    info = {"action_mask": [1, 0, 1]}
    for policy in agent, RandomPolicy(THREE):
        assert policy.predict(seen, None, info=info)[0] == 2
    for act in Player(agent._policy()).act, module_of(agent)["act"]:
        assert act(seen, info["action_mask"]) == 2


@pytest.mark.parametrize("mask", [[0, 1, 0, 0, 1], ([0, 1], [0, 0, 1]), [0, 0, 0, 0, 0, 1]])
def test_a_joint_action_takes_flags_by_component_or_by_combination(mask):
    agent = RuleList(spaces.Dict(obs=TWO), spaces.MultiDiscrete([2, 3]))
    seen = {"obs": 0, "action_mask": mask}
    assert agent.predict(seen)[0].tolist() == module_of(agent)["act"](seen) == [1, 2]


@pytest.mark.parametrize(
    ("part", "settings"),
    [
        (spaces.MultiBinary(3), {"ignore_observed_mask": True}),
        (spaces.Box(-1, 1, (3,)), {}),
        (spaces.MultiBinary(4), {}),
    ],
)
def test_a_feature_that_is_only_called_mask_is_none(part, settings):
    agent = RuleList(spaces.Dict(mask=part), THREE, **settings)
    assert agent.predict({"mask": np.arange(part.shape[0]) > 0})[0] == 0


def test_an_agent_of_the_first_release_reads_its_space_as_it_did(tmp_path):
    """It learned that action 0 is best, where the observation's mask forbids it."""
    old = gymlcs.load(Path(__file__).parents[1] / "fixtures/format-1-spaces/masked.lcs")
    old.save(tmp_path / "anew")
    for agent in old, gymlcs.load(tmp_path / "anew"):
        names = {"action_mask[0]": 0, "action_mask[1]": 1, "action_mask[2]": 1, "obs": 1}
        assert [rule.condition for rule in agent.rules()] == [names]
        assert agent.predict({"obs": 1, "action_mask": [0, 1, 1]})[0] == 0
