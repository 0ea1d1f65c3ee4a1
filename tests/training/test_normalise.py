"""Environments as people write them. Each one here fails on an illegal action."""

from contextlib import nullcontext
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TimeLimit, TransformObservation, TransformReward
from gymnasium.wrappers.vector import DictInfoToList

import gymlcs
from gymlcs.agents import QLearning
from gymlcs.training.masks import RandomPolicy
from gymlcs.training.normalise import normalised
from tests.toys import Countdown, Stubborn, Tabular, make
from tests.training.vec_env import VecEnv


class Strict(Countdown):
    def step(self, action):
        assert action == self._position % 2, "an illegal action"
        return super().step(action)


class Maskable(Strict):
    def action_masks(self):
        return [self._position % 2 == action for action in range(2)]

    def _info(self):
        return {}


class Finite(Maskable):
    def action_masks(self):
        return [[True, False], [False, True], [True, False]][self._position]


class Joint(Countdown):
    """Its mask has the flags of one component after another."""

    def __init__(self, space):
        super().__init__()
        self.action_space = space
        self._sizes = getattr(space, "nvec", [2, 2])

    def action_masks(self):
        return np.concatenate([np.arange(n) == self._position % n for n in self._sizes])

    def step(self, action):
        assert list(action) == [self._position % n for n in self._sizes], "an illegal action"
        return super().step(action)

    def _info(self):
        return {}


def train_and_evaluate(env, agent_class=Tabular):
    agent = make(agent_class, env)
    history = gymlcs.train(agent, env, steps=30, seed=np.int64(1))
    result = gymlcs.evaluate(agent, env, episodes=2, seed=np.int64(1))
    return set(history.returns) | set(result.returns)


@pytest.mark.parametrize("terminates", [True, False])
@pytest.mark.parametrize("kind", [Maskable, Finite])
def test_action_masks_is_obeyed_from_under_a_wrapper(kind, terminates):
    assert train_and_evaluate(TimeLimit(kind(3, terminates), 9)) == {3}


@pytest.mark.parametrize(
    "space", [spaces.MultiDiscrete([2, 3]), spaces.MultiDiscrete([2, 2]), spaces.MultiBinary(2)]
)
def test_a_joint_action_has_the_flags_of_each_component_in_turn(space):
    assert train_and_evaluate(Joint(space), QLearning) == {3}
    assert train_and_evaluate(VecEnv(Joint(space), Joint(space)), QLearning) == {3}
    assert gymlcs.evaluate(RandomPolicy(space), Joint(space), episodes=5).mean_return == 3


@pytest.mark.parametrize(
    ("flags", "own", "mask"),
    [([0, 0], None, [1, 1]), ([[0, 1]], None, [0, 1]), ([1, 1], [1, 0], [1, 0])],
)
def test_masks_are_read_as_maskable_ppo_reads_them_and_add_to_the_infos(flags, own, mask):
    env = Countdown()
    env.action_masks, env._info = lambda: flags, lambda: {"action_mask": own}
    assert normalised(env).reset()[1]["action_mask"].tolist() == mask


def test_a_mask_of_the_wrong_size_is_named():
    env = Countdown()
    env.action_masks = lambda: [1, 1, 1]
    with pytest.raises(ValueError, match=r"action_masks\(\) gave 3 flags"):
        train_and_evaluate(env)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("wrap", [lambda envs: envs, DictInfoToList])
@pytest.mark.parametrize("kind", [Strict, Maskable])
def test_masks_reach_the_agent_from_any_vector_environment(kind, wrap, mode):
    envs = SyncVectorEnv([partial(kind, 3), partial(kind, 5, False)], autoreset_mode=mode)
    history = gymlcs.train(make(QLearning, kind()), wrap(envs), steps=60, seed=np.int32(0))
    assert set(history.returns) == {3, 5}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", [Strict, Maskable])
def test_masks_come_from_other_processes(kind):
    envs = AsyncVectorEnv([kind] * 2)
    assert set(gymlcs.train(make(QLearning, kind()), envs, steps=30).returns) == {3}
    envs.close()


def test_the_autoreset_mode_is_the_environments_own():
    envs = SyncVectorEnv([Countdown], autoreset_mode=AutoresetMode.SAME_STEP)
    envs.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # as Gymnasium 1.3 may leave it
    assert gymlcs.train(make(QLearning, Countdown()), envs, steps=9).lengths.tolist() == [3] * 3


@pytest.mark.parametrize("kind", [Strict, Maskable])
def test_a_vec_env_trains_and_is_evaluated_on_its_first_member(kind):
    venv = VecEnv(kind(3), kind(2, False))
    agent = make(QLearning, venv)
    assert set(gymlcs.train(agent, venv, steps=30, seed=1).returns) == {2, 3}
    assert gymlcs.evaluate(agent, venv, episodes=2, seed=0).returns.tolist() == [3, 3]


@pytest.mark.parametrize("terminates", [True, False])
def test_a_vec_env_keeps_the_last_observation_and_how_the_episode_ended(terminates):
    env = normalised(VecEnv(Countdown(1, terminates)))
    env.reset()
    assert env.step(0)[:4] == (1, 1, terminates, not terminates)


@pytest.mark.parametrize("form", [lambda r: np.array([r]), lambda r: [r], np.float32, np.array])
def test_a_reward_may_be_any_one_number_at_any_step(form):
    forms = iter([float, float, *[form] * 99])
    assert train_and_evaluate(TransformReward(Countdown(), lambda r: next(forms)(r))) == {3}


def test_several_rewards_are_refused():
    with pytest.raises(ValueError, match="a reward must be one number"):
        train_and_evaluate(TransformReward(Countdown(), lambda r: [r, r]))


def test_a_reset_need_not_take_options():
    class Simple(Countdown):
        def reset(self, seed=None):
            return super().reset(seed=seed)

    assert train_and_evaluate(Simple()) == {3}


class FourValues(Countdown):
    def step(self, action):
        return 0, 0.0, False, {}


class NoInfo(Countdown):
    def reset(self, *, seed=None, options=None):
        return np.zeros(2)


class NoSeed(Countdown):
    def reset(self):
        return 0


@pytest.mark.parametrize("run", [gymlcs.train, gymlcs.evaluate])
@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("kind", [FourValues, NoInfo, NoSeed])
def test_the_old_interface_is_named(kind, wrapped, run):
    env = TransformObservation(TimeLimit(kind(), 9), int, None) if wrapped else kind()
    with pytest.raises(TypeError, match=r"old Gym interface.*terminated, truncated"):
        run(make(Tabular, env), env, episodes=1)


def test_an_environments_own_unpacking_error_stays_its_own():
    class Faulty(Countdown):
        def step(self, action):
            _, _ = [action]

    with pytest.raises(ValueError, match="unpack"):
        train_and_evaluate(Faulty())


@pytest.mark.parametrize("run", [gymlcs.train, gymlcs.evaluate])
@pytest.mark.parametrize("maps", [("8x8", "4x4"), ("4x4", "8x8")])
def test_another_lake_is_refused_with_both_spaces(run, maps):
    own, other = (gym.make("FrozenLake-v1", map_name=name) for name in maps)
    with pytest.raises(ValueError, match=r"(?=.*Discrete\(64\)).*Discrete\(16\)"):
        run(make(Tabular, own), other, episodes=1)


def test_spaces_that_still_fit_are_allowed():
    small, large = (gym.make(f"minigrid:MiniGrid-DoorKey-{n}x{n}-v0") for n in (5, 8))
    movers = Stubborn(small.observation_space, spaces.Discrete(3))
    assert gymlcs.evaluate(movers, large, episodes=1, max_steps=2).capped == 1
    bounded = Stubborn(spaces.Box(-1, 1, (4,)), spaces.Discrete(2))
    assert gymlcs.evaluate(bounded, gym.make("CartPole-v1"), episodes=1, max_steps=2).capped == 1


@pytest.mark.parametrize(
    ("colours", "labels", "cause"),
    [
        ("ac", "xy", "code 1 means 'b' to the one and 'c'"),
        ("abd", "xyx", "code 2 means 'c' to the one and 'd'"),
        ("abcd", "xyxy", "symbols differ"),
        ("abc", "yyy", "lacks some of the agent's actions"),
        ("abc", "wxy", "'answer x' to the one and 'answer w'"),
        ("ab", "xy", None),
    ],
)
def test_a_second_dataset_is_read_rightly_or_refused(colours, labels, cause):
    def dataset(colours, labels):
        return gym.make("gymlcs/Dataset-v0", X=[[c] for c in colours], y=list(labels))

    agent = make(Stubborn, dataset("abc", "xyx"))
    if cause is None:
        assert len(gymlcs.evaluate(agent, dataset(colours, labels), episodes=1).returns) == 1
    else:
        with pytest.raises(ValueError, match=cause):
            gymlcs.evaluate(agent, dataset(colours, labels), episodes=1)


@pytest.mark.parametrize(
    ("names", "fits"), [("abc", True), ("abz", True), ("xyz", True), ("bac", False), ("bzc", False)]
)
def test_a_feature_in_another_place_is_refused(names, fits):
    def named(names):
        env = gym.make("CartPole-v1")
        env.observation_space.feature_names = [*names, names]
        return env

    with nullcontext() if fits else pytest.raises(ValueError, match="come as"):
        gymlcs.evaluate(make(Stubborn, named("abc")), named(names), episodes=1)
