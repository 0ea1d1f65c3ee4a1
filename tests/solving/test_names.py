"""A task's names are given only where they are right."""

import gymnasium as gym
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import CartPoleEnv

from gymlcs.agents import RuleList
from gymlcs.training.known_tasks import names_for

CLASSIC = "CartPole-v1 Acrobot-v1 MountainCar-v0 MountainCarContinuous-v0 Pendulum-v1"
BOX2D = "LunarLander-v3 LunarLanderContinuous-v3 BipedalWalker-v3"
MUJOCO = (
    "InvertedPendulum-v5 InvertedDoublePendulum-v5 Reacher-v5 Pusher-v5 Swimmer-v5 Hopper-v5 "
    "Walker2d-v5 HalfCheetah-v5 Ant-v5 Humanoid-v5 HumanoidStandup-v5"
)
NEEDS = {"gymnasium": CLASSIC, "Box2D": BOX2D, "mujoco": MUJOCO}


@pytest.mark.parametrize(("needs", "env_id"), [(k, i) for k in NEEDS for i in NEEDS[k].split()])
def test_every_control_task_has_names_that_a_list_takes(needs, env_id):
    pytest.importorskip(needs)
    env = gym.make(env_id)
    names = names_for(env)
    assert set(names) == {"feature_names", "action_names"}
    RuleList(env.observation_space, env.action_space, **names)


def test_wrappers_that_leave_the_numbers_alone_keep_the_names():
    env = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(gym.make("Pendulum-v1")))
    assert names_for(env) == {"feature_names": ["cos", "sin", "spin"], "action_names": ["torque"]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("FrozenLake-v1"),
        lambda: wrappers.TransformObservation(gym.make("CartPole-v1"), lambda x: x[::-1], None),
        lambda: wrappers.TransformAction(gym.make("CartPole-v1"), lambda a: 1 - a, None),
        lambda: wrappers.FrameStackObservation(gym.make("CartPole-v1"), 2),
        lambda: type("CartPoleEnv", (CartPoleEnv,), {})(),
        lambda: gym.make_vec("CartPole-v1", 2),
    ],
)
def test_other_tasks_and_changed_ones_have_none(make):
    assert names_for(make()) == {}


def test_an_argument_that_changes_the_observation_takes_the_names_away():
    pytest.importorskip("mujoco")
    assert names_for(gym.make("Hopper-v5", exclude_current_positions_from_observation=False)) == {}
