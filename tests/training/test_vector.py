from functools import partial

import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import RecordEpisodeStatistics

import gymlcs
from gymlcs.agents import XCS
from tests.toys import Countdown, make

pytestmark = pytest.mark.parametrize("mode", AutoresetMode)


class Strict(Countdown):
    def step(self, action):
        assert self._info()["action_mask"][action], "the mask was lost on the way"
        return super().step(action)


def members(mode):
    return SyncVectorEnv([partial(Strict, 2), partial(Strict, 5, False)], autoreset_mode=mode)


def test_steps_and_episodes_are_summed_over_the_members(mode):
    envs = members(mode)
    history = gymlcs.train(make(XCS, Countdown()), envs, steps=40, seed=0)
    assert history.steps in (40, 41)
    assert history.steps == history.lengths.sum() + sum(e._position % e.length for e in envs.envs)
    assert set(history.lengths) == {2, 5}
    assert history.returns.tolist() == history.lengths.tolist()


def test_the_episode_budget_and_callbacks_end_the_run(mode):
    agent = make(XCS, Countdown())
    assert gymlcs.train(agent, members(mode), episodes=2).episodes in (2, 3)
    stop = [lambda state: state.steps >= 4]
    assert gymlcs.train(agent, members(mode), steps=99, callbacks=stop).steps == 4


def test_one_population_learns_from_all_members(mode):
    make_env = partial(gym.make, "gymlcs/Woods1-v0")
    envs = SyncVectorEnv(
        [lambda: RecordEpisodeStatistics(make_env(), 9_999)] * 4, autoreset_mode=mode
    )
    agent, env = make(XCS, make_env()), make_env()
    history = gymlcs.train(agent, envs, steps=4_000, seed=0)
    assert sorted(history.lengths) == sorted(n for it in envs.envs for n in it.length_queue)
    result = gymlcs.evaluate(agent, env, episodes=16, starts=env.unwrapped.exhaustive_starts())
    assert result.mean_length < 2


def test_an_agent_on_the_batchs_spaces_is_told_which_to_take(mode):
    envs = members(mode)
    with pytest.raises(ValueError, match="single_observation_space"):
        gymlcs.train(make(XCS, envs), envs, steps=1)
