"""ESCS: its equations by hand, its statistics against NumPy, and tiny tasks that it must learn."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

import gymlcs
from gymlcs.agents import ESCS
from gymlcs.agents.pittsburgh.escs.lineage import Baseline
from gymlcs.agents.pittsburgh.escs.units import Moments, StandardUnits, damping
from gymlcs.lists.linear.genome import middle_and_reach
from gymlcs.model.player import Player
from tests.agents.aim import Aim
from tests.agents.worlds import make, records, run
from tests.export.test_export import exported
from tests.subjects import greedy, trained, trial

pytestmark = pytest.mark.xdist_group("escs")
PLANE = spaces.Box(-np.inf, np.inf, (2,), np.float64)


def taught(env, steps, **settings):
    agent = make(ESCS, env, **settings)
    gymlcs.train(agent, env, steps=steps, seed=0, progress=False)
    return agent


def loss(agent, env):
    """The mean squared miss of a step."""
    return -gymlcs.evaluate(agent, env, episodes=40, seed=1).mean_return / 5


# Equations


def test_the_parent_steps_towards_the_better_children():
    lineage = ESCS(PLANE, spaces.Discrete(2), children=4)._learner.single
    lineage.mutations[:, 1, 0], lineage.returns[:] = [1, -1, 2, -2], [13, 7, 7, 13]
    lineage.boldness[:] = [-1, 0, 1, -2]
    lineage.recombine(10.0, 3.0)  # the utilities are 1, -1, -1 and 1
    assert lineage.parent[1, 0] == pytest.approx(2 * (1 + 1 - 2 - 2) / 4)
    assert np.count_nonzero(lineage.parent) == 1
    assert lineage.spread == pytest.approx(np.exp(0.1 * (-1 - 0 - 1 - 2) / 4))


def test_children_come_in_mirrored_pairs_and_centred_ones_have_no_constant():
    learner = taught(Aim(), 200)._learner
    for lineage in learner.lineages:
        pair = [learner.new_episode().trial for _ in range(2)]
        lineage.mirror_is_due = False
        for one in pair:
            lineage.breed(one)
        assert pair[0].mutation[1, :2].all()
        assert np.array_equal(pair[0].mutation, -pair[1].mutation)
        assert pair[0].mutation[:, -1].any() != lineage.centred


def test_whitened_weights_give_uncorrelated_sums_of_mean_zero():
    random = np.random.default_rng(0)
    data = random.uniform(size=(300, 2)) @ [[1e-3, 500], [0, 300]] + [1e3, -7]
    moments = Moments(ESCS(PLANE, spaces.Discrete(2))._learner.genome)
    for row in data:
        moments.add_sample(row, 1.0)
    assert moments.mean == pytest.approx(data.mean(axis=0))
    assert moments.variance == pytest.approx(data.var(axis=0))
    moments.fourth[:] = 0  # no damping
    units, rows = StandardUnits(moments, whitens=True), np.eye(2, 3)
    units.follow(moments)
    for row in rows:
        units.convert(row)
    assert data.mean(axis=0) @ rows[:, :2].T + rows[:, 2] == pytest.approx([0, 0], abs=1e-6)
    ridged = np.cov(data.T, bias=True) + 0.05 * np.diag(data.var(axis=0))
    assert rows[:, :2] @ ridged @ rows[:, :2].T == pytest.approx(np.eye(2), abs=1e-6)


def test_only_heavy_tails_are_damped():
    assert (damping(2.0, 4.0), damping(2.0, 12.0), damping(2.0, 48.0)) == (1, 1, 0.5)


def test_the_baseline_removes_only_the_luck_that_the_start_explains():
    starts, scale = np.repeat([[0.0], [1.0]], 4, axis=0), np.ones(1)
    skill = np.array([1.0, -1, 0, 0, 2, -2, 0, 0])
    for luck_now in 100, -100:
        baseline, returns = Baseline(1, 8), skill + luck_now * starts[:, 0]
        baseline.correct(100 * starts[:, 0], starts, scale)
        baseline.correct(returns, starts, scale)
        assert returns == pytest.approx(skill + (50 if luck_now > 0 else -100 * starts[:, 0]))


def test_an_action_without_a_bound_gets_a_reach_of_one():
    ends = [(-2, 6), (-1e38, 1e38), (0, 1e38), (-1e38, -5), (3, 3)]
    assert [middle_and_reach(*pair) for pair in ends] == [(2, 4), (0, 1), (1, 1), (-6, 1), (3, 0)]


# Learning


@pytest.mark.parametrize("bound", [4, np.inf])
def test_a_linear_controller_is_learned(bound):
    env = Aim(bound=bound)
    assert loss(taught(env, 30_000), env) < 0.02


def test_a_condition_is_discovered_where_one_rule_cannot_do():
    env = Aim(lambda x: 2 * abs(x[0]) - 1, bound=1)
    assert loss(taught(env, 20_000, max_rules=1), env) > 0.25
    assert loss(taught(env, 60_000), env) < 0.1


def test_units_offsets_and_the_rewards_scale_change_no_decision():
    def actions(factors, offsets, reward_scale):
        env = gym.wrappers.TransformObservation(Aim(), lambda x: x * factors + offsets, PLANE)
        env = gym.wrappers.TransformReward(env, lambda reward: reward * reward_scale)
        return np.array(run(make(ESCS, env), env, 3000))

    assert actions([1e-4, 1e5], [3, -1e6], 1e-6) == pytest.approx(actions(1, 0, 1), abs=1e-4)


def test_a_symbol_among_the_reals_is_weighed():
    parts = spaces.Dict(x=spaces.Box(-1, 1, (1,), np.float64), side=spaces.Discrete(2, start=5))
    env = gym.wrappers.TransformObservation(
        Aim(lambda x: x[0] + 2 * (x[1] > 0)), lambda x: {"x": x[:1], "side": 5 + (x[1] > 0)}, parts
    )
    agent = taught(env, 30_000)
    assert loss(agent, env) < 0.03
    assert "(side is 6)" in str(agent.rules())


def test_a_task_that_never_ends_is_cut_into_trials():
    agent = taught(Aim(length=None), 40_000, children=2)
    assert agent._learner.longest_trial() == 200
    assert agent._learner.branching.generation > 0
    assert loss(taught(Aim(length=None), 30_000, horizon=5), Aim()) < 0.02


def test_the_remnant_of_a_long_episode_is_no_trial():
    agent = taught(Aim(length=7), 35, horizon=5)
    assert (agent._learner.warm_up.trials, agent._learner.warm_up.steps.sum()) == (5, 25)


def test_each_member_of_a_vector_plays_its_own_child():
    envs, agent = SyncVectorEnv([Aim] * 64), make(ESCS, Aim())
    gymlcs.train(agent, envs, steps=40_000, seed=0, progress=False)
    assert loss(agent, Aim()) < 0.05
    view = agent.vectorized(4)
    view.act(np.zeros((4, 2)))
    assert len({member.episode.trial.weights.tobytes() for member in view._interfaces}) == 4


def test_members_beyond_two_generations_play_the_champion():
    agent = make(ESCS, Aim(), children=2)
    with pytest.warns(UserWarning, match="only 4 of these 7"):
        view = agent.vectorized(7)
    assert (view.act(np.full((7, 2), 0.1)).ravel() == 0).tolist() == [False] * 4 + [True] * 3


def test_a_trial_with_a_given_or_a_greedy_action_is_not_counted():
    agent = taught(Aim(), 1000)
    before = [lineage.judged for lineage in agent._learner.lineages]
    for how in {"action": [0.5]}, {"explore": False}:
        agent.reset()
        agent.act([0.1, 0.2])
        agent.observe([0.3, 0.4], 0, False, False)
        assert agent.act([0.3, 0.4], **how) == how.get("action", agent.predict([0.3, 0.4])[0])
        agent.observe([0.1, 0.2], 1e6, True, False)
    assert [lineage.judged for lineage in agent._learner.lineages] == before


def test_huge_and_constant_values_leave_the_rules_finite():
    env = gym.wrappers.TransformObservation(Aim(), lambda x: x * [1e308, 0] + [0, 0.1], PLANE)
    agent = taught(gym.wrappers.TransformReward(env, lambda reward: 1e98 * reward), 3000)
    assert np.isfinite(agent._learner.champion).all()
    assert "x[1]" not in str(agent.rules())
    assert records(pickle.loads(pickle.dumps(agent))) == records(agent)


# Rules


@pytest.mark.parametrize("world", ["symbols", "nested", "gaps"])
def test_each_finalist_plays_as_the_model_and_the_export_say(world):
    agent, steps = copy.deepcopy(trained("escs", world, children=2)), trial(world)
    lineage = agent._learner.branching
    agent._learner.crown(lineage.average, lineage.length, 0.0)
    player = Player(agent._policy())
    assert len(agent.rules()) == 2
    expected = [player.act(observation, info["action_mask"]) for observation, info, _ in steps]
    assert greedy(agent, steps) == exported(agent, steps) == expected
    agent.set_rules(records(agent))
    assert greedy(agent, steps) == expected


def test_real_actions_resume_exactly_in_the_middle_of_a_trial():
    env = Aim()
    agent = make(ESCS, env, children=4)
    run(agent, env, 1502)
    twin = pickle.loads(pickle.dumps(agent))
    assert run(twin, Aim(), 1500, seed=1) == run(agent, Aim(), 1500, seed=1)
    assert records(twin) == records(agent)


def test_given_rules_are_the_champion_and_are_explained():
    agent = make(ESCS, Aim(), feature_names=["a", "b"], action_names=["push"])
    agent.set_rules([{"condition": {"a": [None, 0.5]}, "action": "push = 10 * b + 1"}])
    pushes = agent.predict(np.array([[0.5, 0.1], [0, 1], [0.6, 1]]))[0]
    assert pushes.tolist() == [[2], [4], [0]]
    assert [len(agent.explain([a, 0]).rules) for a in (0.5, 0.6)] == [2, 1]
    before = records(agent)
    run(agent, Aim(), 700)
    assert records(agent) == before  # no lineage has proved itself yet


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ([{"x[0]": [0, 1]}], "rule 1: ESCS compares a weighted sum with one number"),
        ([{"x[0]": [0, None], "x[1]": [0, None]}], "rule 1: .* at most one test"),
        ([{"x[0]": [n, None]} for n in range(3)], "4 rules.*max_rules 3"),
    ],
)
def test_rules_of_another_form_are_refused(conditions, message):
    with pytest.raises(ValueError, match=message):
        ESCS(PLANE, spaces.Discrete(2)).set_rules({"condition": c, "action": 1} for c in conditions)


def test_too_many_weights_are_refused():
    with pytest.raises(ValueError, match="limit is 100,000"):
        ESCS(spaces.Discrete(2**31), spaces.Discrete(2))


@pytest.mark.parametrize("seed", range(8))
def test_the_warm_up_sees_the_size_of_a_value_that_comes_to_rest(seed):
    """A joint follows the action, so its speed is nearly 0 while one action is held."""
    agent = ESCS(spaces.Box(-9, 9, (2,)), spaces.Box(-1, 1, (1,)), seed=seed)
    speeds = []
    for _ in range(16):
        observation = np.zeros(2, np.float32)
        for step in range(1000):
            speed = 0.15 * (agent.act(observation)[0] - observation[0])
            observation = np.array([observation[0] + speed, speed], np.float32)
            agent.observe(observation, 0.0, False, step == 999)
            speeds.append(speed)
    deviation = agent._learner.warm_up.moments.variance[1] ** 0.5
    assert 1 / 5 < deviation / np.std(speeds) < 5
