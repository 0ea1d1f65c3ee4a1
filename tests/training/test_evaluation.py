import gymnasium as gym
import pytest

import gymlcs
from tests.toys import Countdown, Stubborn, Tabular, make


class Scripted:
    def __init__(self, choose):
        self.choose = choose
        self.calls = []

    def predict(self, observation, state, *, info):
        self.calls.append((observation, state))
        return self.choose(observation), (state or 0) + 1


def test_starts_are_used_in_turn_and_memory_lasts_one_episode():
    policy = Scripted(lambda observation: 0)
    result = gymlcs.evaluate(policy, Countdown(3), episodes=3, starts=[{"start": 1}, {"start": 2}])
    assert policy.calls == [(1, None), (2, 1), (2, None), (1, None), (2, 1)]
    assert result.returns.tolist() == result.lengths.tolist() == [2, 1, 2]
    assert result.mean_return == result.mean_length == 5 / 3


def test_a_policy_that_bumps_a_wall_is_capped_and_says_so():
    env = gym.make("CliffWalking-v1")
    result = gymlcs.evaluate(make(Stubborn, env), env, episodes=2, max_steps=30)
    assert result.capped == 2
    assert "2 capped at 30 steps" in str(result)


def test_the_default_cap_yields_to_a_longer_time_limit():
    def played(env, **how):
        result = gymlcs.evaluate(lambda _: 0, env, episodes=1, **how)
        return result.mean_length, result.capped

    endless = gym.make("CliffWalking-v1")
    year = gym.wrappers.TimeLimit(endless.unwrapped, 35_040)
    assert played(endless) == (10_000, 1)
    assert played(year) == (35_040, 0)
    assert played(year, max_steps=50) == (50, 1)


def test_an_episode_that_ends_at_the_cap_is_not_capped():
    env = Countdown(3)
    assert gymlcs.evaluate(make(Tabular, env), env, episodes=1, max_steps=3).capped == 0


def test_policies_meet_the_same_episodes_however_they_act():
    def first_hands(action, seed):
        policy = Scripted(lambda observation: action)
        gymlcs.evaluate(policy, gym.make("Blackjack-v1"), episodes=10, seed=seed)
        return [hand for hand, memory in policy.calls if memory is None]

    assert first_hands(0, seed=1) == first_hands(1, seed=1) != first_hands(0, seed=2)
    assert len(set(first_hands(0, seed=1))) > 5


def test_success_is_the_right_answer_even_where_wrong_ones_are_paid():
    env = gym.make("gymlcs/Multiplexer6-v0", layered=True)
    starts = env.unwrapped.exhaustive_starts()
    result = gymlcs.evaluate(make(Stubborn, env), env, episodes=64, starts=starts)
    assert result.successes.sum() == 32 < (result.returns > 0).sum()


@pytest.mark.parametrize("terminates", [True, False])
def test_a_truncated_episode_is_no_success(terminates):
    env = Countdown(1, terminates=terminates)
    assert gymlcs.evaluate(make(Tabular, env), env, episodes=1).successes[0] == terminates


def test_on_cartpole_a_fall_is_no_success_and_lasting_is():
    def successes(policy):
        return gymlcs.evaluate(policy, gym.make("CartPole-v1"), episodes=2, seed=0).successes

    assert not successes(lambda seen: 0).any()
    assert successes(lambda seen: int(seen @ [0.1, 0.5, 10, 2] > 0)).all()


def test_a_goal_is_a_success_also_after_small_rewards():
    env = gym.wrappers.TransformReward(Countdown(3), lambda _: [0.1, 0.1, 1][env.env._position - 1])
    assert gymlcs.evaluate(lambda seen: 0, env, episodes=1).successes[0]


@pytest.mark.parametrize("reward, name", [(float("nan"), "NaN"), (-float("inf"), "-inf")])
def test_a_reward_that_is_no_number_is_refused_by_name(reward, name):
    env = gym.wrappers.TransformReward(Countdown(3), lambda _: reward)
    with pytest.raises(ValueError, match=f"the reward is {name}"):
        gymlcs.evaluate(lambda seen: 0, env, episodes=1)


def test_bad_arguments_are_named():
    agent = make(Tabular, Countdown())
    with pytest.raises(ValueError, match="episodes"):
        gymlcs.evaluate(agent, Countdown(), episodes=0)
    with pytest.raises(TypeError, match="one environment"):
        gymlcs.evaluate(agent, gym.vector.SyncVectorEnv([Countdown]), episodes=1)


@pytest.mark.parametrize(
    ("name", "limit", "policy"),
    [
        ("CartPole-v1", 200, lambda x: int(x[2] + 0.2 * x[3] > 0)),
        ("MountainCar-v0", 200, lambda x: 2 * int(x[1] > 0)),
    ],
)
def test_success_is_the_tasks_own_under_another_time_limit_or_where_steps_cost(name, limit, policy):
    env = gym.make(name, max_episode_steps=limit)
    assert gymlcs.evaluate(policy, env, episodes=3, seed=0).successes.all()
    assert not gymlcs.evaluate(lambda _: 0, env, episodes=3, seed=0).successes.any()
