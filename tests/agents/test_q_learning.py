"""Q-learning: its updates by hand, its tiles, and that it learns."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import QLearning
from tests.agents.worlds import Sampler, make, records, run

pytestmark = pytest.mark.xdist_group("q-learning")


def table(**settings):
    settings = {"preset": "classic", "learning_rate": 1, "discount": 0.9} | settings
    return QLearning(spaces.Discrete(4), spaces.Discrete(2), seed=0, **settings)


def step(agent, state, action, reward, after, terminated=False, truncated=False, info=None):
    agent.act(state, action=action)
    agent.observe(after, reward, terminated, truncated, info)


def value(agent, state, action):
    return agent.explain(state).values[action]


@pytest.mark.parametrize(
    ("terminated", "truncated", "mask", "target"),
    [(0, 0, None, 10), (0, 1, None, 10), (1, 0, None, 1), (1, 1, None, 1), (0, 0, [0, 1], 2.8)],
)
def test_the_target_bootstraps_from_legal_actions_unless_terminated(
    terminated, truncated, mask, target
):
    agent = table()
    step(agent, 1, 0, 10, 2, terminated=True)
    step(agent, 1, 1, 2, 2, terminated=True)
    step(agent, 0, 0, 1, 1, terminated, truncated, mask and {"action_mask": mask})
    assert value(agent, 0, 0) == pytest.approx(target)


def test_the_step_shrinks_with_experience():
    agent = table(learning_rate=0.5, learning_rate_decay=1)
    step(agent, 0, 0, 8, 1, terminated=True)
    assert value(agent, 0, 0) == 4
    step(agent, 0, 0, 8, 1, terminated=True)
    assert value(agent, 0, 0) == 4 + 0.25 * 4


@pytest.mark.parametrize(("last_action", "first_value"), [(0, 0.9 + 0.45 * 10), (1, 0.9)])
def test_a_trace_carries_credit_back_through_greedy_moves_only(last_action, first_value):
    agent = table(trace_decay=0.5)
    step(agent, 1, 0, 1, 2, terminated=True)
    step(agent, 0, 0, 0, 1)
    step(agent, 1, last_action, 11, 2, terminated=True)
    assert value(agent, 0, 0) == pytest.approx(first_value)


def test_a_step_in_flight_does_not_alter_rules_that_were_set():
    agent = table()
    agent.act(0, action=0)
    agent.set_rules([{"condition": "3", "action": 0, "prediction": 7}])
    agent.observe(1, 100, True, False)
    assert [rule.prediction for rule in agent.rules()] == [7]


@pytest.mark.parametrize(
    ("space", "condition"),
    [(spaces.MultiBinary(2), "1#"), (spaces.Box(0, 1, (1,)), {"x[0]": [0.1, 0.9]})],
)
def test_a_general_rule_is_refused(space, condition):
    agent = QLearning(space, spaces.Discrete(2))
    with pytest.raises(ValueError, match=r"rule 1.*general"):
        agent.set_rules([{"condition": condition, "action": 0}])


def test_the_explaining_tiles_hold_the_observation_and_average_to_its_value():
    env = Sampler(spaces.Box(np.array([-np.inf, 0]), np.array([np.inf, 1]), dtype=float))
    agent = make(QLearning, env)
    run(agent, env, 1500)
    for _ in range(20):
        observation = env.observation_space.sample()
        explanation = agent.explain(observation)
        for rule in explanation.rules:
            for at, (low, high) in rule.condition.ranges.items():
                assert low <= observation[at] <= high
        votes = [rule.prediction for rule in explanation.rules if rule.action == 1]
        assert explanation.values[1] == pytest.approx(np.mean(votes))


def test_rules_go_into_a_new_agent_with_the_scale_that_was_learned():
    env = Sampler(spaces.Box(-np.inf, np.inf, (2,)))
    agent, fresh = make(QLearning, env, tilings=2), make(QLearning, env, tilings=2)
    run(agent, env, 300)
    fresh.set_rules(records(agent))
    assert records(fresh) == records(agent)


def test_a_missing_value_is_a_value_of_its_own():
    parts = {"a": spaces.Discrete(2), "b": spaces.Box(0, 1, ()), "missing": spaces.MultiBinary(2)}
    env = Sampler(spaces.Dict(parts))
    agent, fresh = make(QLearning, env, tilings=2), make(QLearning, env, tilings=2)
    run(agent, env, 100)
    assert {len(rule.condition) for rule in agent.rules()} == {0, 1, 2}
    fresh.set_rules(records(agent))
    assert records(fresh) == records(agent)


def test_a_full_table_stops_growing():
    env = Sampler(spaces.MultiBinary(30))
    agent = make(QLearning, env, table_size=64)
    with pytest.warns(UserWarning, match="raise table_size") as caught:
        run(agent, env, 300)
    assert len(caught) == 1 and agent.steps_observed == 300
    assert len({str(rule.condition) for rule in agent.rules()}) == 64


def test_a_full_table_warns_in_a_vector_too():
    envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync")
    agent = QLearning(envs.single_observation_space, envs.single_action_space, table_size=64)
    with pytest.warns(UserWarning, match="raise table_size") as caught:
        gymlcs.train(agent, envs, steps=300, seed=0)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_a_table_that_holds_every_observation_is_not_too_small():
    env = Sampler(spaces.Discrete(4))
    run(agent := make(QLearning, env), env, 300)
    assert len({str(rule.condition) for rule in agent.rules()}) == 4


def test_the_scale_of_rewards_changes_nothing():
    def actions(scale):
        env = gym.wrappers.TransformReward(gym.make("gymlcs/Maze4-v0"), lambda r: r * scale)
        return run(make(QLearning, env), env, 3000)

    assert actions(1) == actions(2**-20)


def test_it_finds_the_shortest_paths_of_a_maze():
    env = gym.make("gymlcs/Maze4-v0")
    agent = make(QLearning, env)
    run(agent, env, 40_000)
    starts = env.unwrapped.exhaustive_starts()
    result = gymlcs.evaluate(agent, env, episodes=len(starts), starts=starts)
    assert result.mean_length == pytest.approx(env.unwrapped.optimal_steps)


def test_it_balances_a_pole():
    env = gym.make("CartPole-v1")
    agent = make(QLearning, env, schedule_steps=20_000)
    run(agent, env, 20_000)
    assert gymlcs.evaluate(agent, env, episodes=5, seed=0).mean_return > 150


def test_an_explanation_without_state_says_that_it_is_of_a_first_step():
    agent = table(history=1)
    assert "first step" in str(agent.explain(0))
    assert "first step" not in str(agent.explain(0, agent.predict(1, None)[1]))
    assert "first step" not in str(table().explain(0))
