"""Learning does not depend on units, offsets or the scale of rewards, and outlives surprises."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from gymlcs.agents import AGENTS, XCS, agent_class
from gymlcs.encoding.extremes import FreakRewards
from tests.agents.worlds import make, mean_steps, records, run

UNBOUNDED = spaces.Box(-np.inf, np.inf, (2,), float)
STEPS = 4000


def ask(agent, steps, low=0.0, width=1.0, pay=1000.0, stray=None, jackpot=None, seed=0):
    """One step an episode: is the first of two values in the upper half of its range?"""
    for step, shares in enumerate(np.random.default_rng(seed).random((steps, 2))):
        observation, right = low + width * shares + 1000 * (step == stray), int(shares[0] > 0.5)
        reward = pay * (agent.act(observation) == right)
        agent.observe(observation, jackpot if jackpot and step == 500 else reward, True, False)


def accuracy(agent, low=0.0, width=1.0, **_):
    shares = np.random.default_rng(9).random((300, 2))
    return np.mean(agent.predict(low + width * shares)[0] == (shares[:, 0] > 0.5))


CASES = {
    "small values and rewards": {"width": 1e-6, "pay": 1e-3},
    "offset": {"low": 20.0},
    "stray first observation": {"stray": 0},
    "stray that set the bounds": {"stray": 1500, "space": spaces.Box(0, 1001, (2,), float)},
    "jackpot": {"jackpot": 1e5},
    "fine": {"jackpot": -1e5},
    "drift": {"low": 2.0, "after": STEPS},
}


def every_agent_and_case():
    for name in AGENTS:
        for case in CASES:
            yield pytest.param(name, case, marks=pytest.mark.xdist_group(name))


@pytest.mark.parametrize(("name", "case"), list(every_agent_and_case()))
def test_a_threshold_is_learned(name, case):
    how = dict(CASES[case])
    agent = agent_class(name)(how.pop("space", UNBOUNDED), spaces.Discrete(2), seed=0)
    before = how.pop("after", 0)
    ask(agent, before, seed=1)
    ask(agent, STEPS + before, **how)
    assert accuracy(agent, **how) > 0.8  # 0.5 by chance


def test_a_freak_reward_is_believed_only_when_it_comes_again():
    freaks = FreakRewards(True)
    given = [0, 2, -200, 1e6, 3, 9e5, 1e6]
    assert [freaks.believed(float(it), 1) for it in given] == [0, 2, -200, 400, 3, 9e5, 1e6]


@pytest.mark.parametrize(("given", "learned"), [([1, 1, -1000], -2), ([1, 0, 1000], 2)])
def test_a_first_disaster_or_prize_is_the_worst_or_best_step_yet(given, learned):
    freaks = FreakRewards(True)
    assert [freaks.believed(float(it), 1) for it in given][-1] == learned


def test_a_last_reward_may_outweigh_all_the_steps_before():
    freaks = FreakRewards(True)
    assert [freaks.believed(-0.1, 1), freaks.believed(100.0, 50)] == [-0.1, 100]


@pytest.mark.parametrize(
    "name",
    [pytest.param(it, marks=pytest.mark.xdist_group(it)) for it in ("xcs", "pgcs", "q-learning")],
)
def test_one_freak_reward_counts_as_a_modest_one(name):
    def learned(freak):
        steps = itertools.count()
        env = gym.make("CartPole-v1")
        env = gym.wrappers.TransformReward(env, lambda it: freak if next(steps) == 300 else it)
        run(agent := make(agent_class(name), env), env, 1500)
        return records(agent)

    assert learned(1e6) == learned(2.0)
    assert learned(-1e6) == learned(-2.0)


class EpisodeBits(gym.Wrapper):
    """Irrelevant bits that stay the same throughout an episode."""

    def __init__(self, env, bits=16):
        super().__init__(env)
        self.observation_space = spaces.MultiDiscrete([*env.observation_space.nvec, *[2] * bits])
        self.bits, self.random = np.zeros(bits, int), np.random.default_rng(0)

    def reset(self, **how):
        self.bits = self.random.integers(2, size=len(self.bits))
        view, info = self.env.reset(**how)
        return np.concatenate([view, self.bits]), info

    def step(self, action):
        view, *rest = self.env.step(action)
        return np.concatenate([view, self.bits]), *rest


class RandomMasks(gym.Wrapper):
    """Each action is legal with chance 0.6, afresh at each step."""

    def __init__(self, env):
        super().__init__(env)
        self.random = np.random.default_rng(0)

    def info(self):
        mask = self.random.random(self.action_space.n) < 0.6
        return {"action_mask": mask.astype(np.int8)} if mask.any() else self.info()

    def reset(self, **how):
        return self.env.reset(**how)[0], self.info()

    def step(self, action):
        return *self.env.step(action)[:4], self.info()


@pytest.mark.xdist_group("xcs")
class TestXCS:
    def test_a_jackpot_does_not_set_the_error_threshold(self):
        agent = XCS(UNBOUNDED, spaces.Discrete(2), seed=0)
        ask(agent, 501, jackpot=1e5)
        assert agent.settings_in_use()["error_threshold"] == 10

    def test_replay_is_given_up_if_observations_repeat_only_within_an_episode(self):
        env = EpisodeBits(gym.make("gymlcs/Maze4-v0"))
        agent = make(XCS, env)
        run(agent, env, 60_000)
        assert agent.method == "multi-step"
        assert agent._learner.repetition.misled
        assert mean_steps(agent, env) < 5.5  # 47 if replay goes on

    def test_replay_can_begin_at_any_age(self):
        env = gym.make("gymlcs/Corridor-v0")
        agent = make(XCS, env)
        for _ in range(5000):
            agent.act(19, action=1)
            agent.observe(20, 1000.0, True, False)
        run(agent, env, 5000)
        assert (agent.method, mean_steps(agent, env)) == ("model replay", 10.5)

    @pytest.mark.parametrize("space", [spaces.MultiBinary(20), UNBOUNDED])
    def test_one_stray_long_episode_does_not_settle_the_method(self, space):
        agent, methods = XCS(space, spaces.Discrete(2), seed=0), []
        space.seed(0)
        for step in range(1100):
            reward = float(agent.act(space.sample()))
            agent.observe(space.sample(), reward, step != 10, False)
            methods.append(agent.method)
        assert methods[9] == methods[-1] == "one-step" != methods[10]

    def test_masks_that_are_drawn_afresh_are_averaged(self):
        env = RandomMasks(gym.make("gymlcs/Maze5-v0"))
        agent = make(XCS, env)
        run(agent, env, 20_000)
        assert np.mean([mean_steps(agent, env) for _ in range(10)]) < 7.5  # 9.4 by the latest mask

    def test_a_mask_that_only_act_is_given_does_not_break_replay(self):
        def trained(tell_observe):
            env = RandomMasks(gym.make("CartPole-v1"))
            agent, (observation, info) = make(XCS, env), env.reset(seed=0)
            for _ in range(500):
                observation, *outcome, info = env.step(agent.act(observation, info))
                agent.observe(observation, *outcome, info if tell_observe else None)
                if any(outcome[1:]):
                    observation, info = env.reset()
            return agent._learner.clock  # counts the replayed updates

        assert trained(False) > 0.9 * trained(True)
