"""XCSF's linear models, and what `auto` does on multi-step tasks with real observations."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import XCS, XCSF
from gymlcs.agents.accuracy.xcs import trajectory_replay as buffer
from gymlcs.agents.accuracy.xcs.trajectory_replay import (
    attainable,
    traced_value,
    with_wider_gap,
)
from gymlcs.engine.exploration import choose_persistently
from gymlcs.population.population import DRAFT
from tests.agents.worlds import Sampler, make, records, run

pytestmark = pytest.mark.xdist_group("xcsf")

ONE_ACTION = spaces.Discrete(1)
LINE = spaces.Box(-1, 1, (1,), float)


def one_rule(space, **settings):
    agent = XCSF(space, ONE_ACTION, seed=0, preset="classic", ga=False, **settings)
    agent.set_rules([{"condition": {}, "action": 0, "prediction": 0}])
    return agent


def show(agent, observation, payoff):
    agent.act(observation)
    agent.observe(observation, payoff, True, False)


def test_nlms_by_hand():
    agent = one_rule(spaces.Box(0, 8, (1,), float))
    show(agent, [6], 10)  # centred, 6 is 0.5: the weights move by 0.2 × 10 × (1, 0.5) / 1.25
    (rule,) = agent.rules()
    assert rule.slopes == {"x[0]": pytest.approx(0.8 / 4)}
    assert rule.prediction == pytest.approx(1.6 - 0.8)
    assert "payoff 0.8 + 0.2 × x[0], error 10" in str(rule)


def test_rls_is_ridge_regression():
    agent = one_rule(spaces.Box(-1, 1, (3,), float), fitting="rls", initial_covariance=2)
    random = np.random.default_rng(0)
    inputs, payoffs = random.uniform(-1, 1, (20, 3)), random.normal(size=20)
    for observation, payoff in zip(inputs, payoffs, strict=True):
        show(agent, observation, payoff)
    design = np.c_[inputs, np.ones(20)]
    weights = np.linalg.solve(design.T @ design + np.eye(4) / 2, design.T @ payoffs)
    (rule,) = agent.rules()
    assert [*rule.slopes.values(), rule.prediction] == pytest.approx(weights)


@pytest.mark.parametrize("fitting", ["nlms", "rls"])
def test_wilsons_sine_is_fitted_within_the_error_threshold(fitting):
    space = spaces.Box(0, 99, (1,), np.int64)
    agent = XCSF(space, ONE_ACTION, seed=0, preset="classic", fitting=fitting, population_size=400)
    sine = 100 * np.sin(2 * np.pi * np.arange(100) / 100)
    for x in np.random.default_rng(0).integers(100, size=20_000):
        show(agent, [x], sine[x])
    fitted = [agent.explain([x]).values[0] for x in range(100)]
    assert np.abs(fitted - sine).mean() < agent.config.error_threshold


@pytest.mark.parametrize("slopes", [{"y": 1}, {"x[0]": "steep"}, {"x[0]": np.nan}, [1]])
def test_bad_slopes_are_refused(slopes):
    with pytest.raises(ValueError, match=r"rule 1.*slope"):
        XCSF(LINE, ONE_ACTION).set_rules([{"condition": {}, "action": 0, "slopes": slopes}])


@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_wild_observations_leave_the_rules_finite(preset):
    env = Sampler(spaces.Box(-np.inf, np.inf, (2,), float))
    agent, sizes = make(XCSF, env, preset=preset), np.random.default_rng(0)
    run(agent, env, 2000, disguise=lambda o: o * sizes.choice([1, 1, 1, 1e5, 1e20, 1e300]))
    assert records(copy.deepcopy(agent)) == records(agent)  # copying refuses NaN and infinity


def test_the_targets_by_hand():
    assert traced_value(10.0, 20.0, 0.8) == 2 + 16
    assert attainable(50.0, 1.0, 2.0, 0.9) == pytest.approx(20)
    assert attainable(-50.0, 1.0, 2.0, 0.9) == 1
    assert attainable(-50.0, -1.0, -1.0, 0.9) == pytest.approx(-10)
    assert with_wider_gap(7.0, 2.0, 0.5, 100.0) == 6
    assert with_wider_gap(7.0, 200.0, 0.5, 10.0) == 2


def test_xcs_fits_slopes_only_once_an_episode_has_a_second_step():
    for length, linear in (1, False), (3, True):
        env = Sampler(LINE, length=length)
        agent = make(XCS, env)
        run(agent, env, 300)
        assert any("slopes" in rule for rule in agent.rules()) == linear


@pytest.mark.parametrize(
    ("terminated", "mask", "target"), [(False, [1, 1], 10), (False, [0, 1], 0), (True, [1, 1], 1)]
)
def test_replay_bootstraps_from_legal_actions_unless_terminated(terminated, mask, target):
    """The worse action's gap is widened, so its return is clipped to the least there can be."""
    agent = XCS(LINE, spaces.Discrete(2), seed=0, discount=0.9, ga=False)
    for _ in range(150):
        agent.act([-0.9], action=0)
        agent.observe([0.9], 1, terminated, True, {"action_mask": mask})
        for action, reward in enumerate([10, 0]):
            agent.act([0.9], action=action)
            agent.observe([0.9], reward, True, False)
    assert agent.explain([-0.9]).values[0] == pytest.approx(target, abs=0.2)


@pytest.mark.parametrize(("last_reward", "bred"), [(-1, False), (0, True)])
def test_evolution_waits_for_a_step_that_differs(last_reward, bred):
    agent = XCS(LINE, ONE_ACTION, seed=0, ga_threshold=5)
    for step in range(2000):
        agent.act([0.5], action=0)
        agent.observe([0.5], last_reward if step % 50 == 49 else -1, False, step % 50 == 49)
        if step == 40:
            covered = agent.population_figures()["numerosity"]
    assert (agent.population_figures()["numerosity"] > covered) == bred


def test_a_narrowed_child_is_inside_its_parent_and_still_matches():
    agent = XCS(spaces.Box(-1, 1, (2,), float), ONE_ACTION, seed=0)
    learner, inputs = agent._learner, np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2))
    conditions, percept = learner.population.conditions, learner.replayed.now
    for values in inputs:
        for d in range(2):
            learner.variation.set_interval(DRAFT, d, -0.6, 0.6)
        percept.load(values)
        learner.mutation.narrow(DRAFT, percept)
        lower, upper = conditions.lower[DRAFT], conditions.upper[DRAFT]
        assert np.all((lower >= -0.6) & (lower <= values) & (values <= upper) & (upper <= 0.6))
        assert np.count_nonzero(lower > -0.6) + np.count_nonzero(upper < 0.6) == 1


def test_holds_of_each_octave_are_equally_likely():
    learner = XCS(LINE, spaces.Discrete(2), seed=0)._learner
    episode, holds = learner.new_episode(), []
    episode.legal[:] = True
    for _ in range(4000):
        choose_persistently(episode, 1.0, 16.0, learner.random)
        holds.append(episode.held_until)
    assert np.bincount(np.log2(holds).astype(int)) / 4000 == pytest.approx([0.25] * 4, abs=0.03)


def test_interleaved_episodes_keep_their_own_chains():
    agent = XCS(LINE, ONE_ACTION, seed=0, discount=0.5, ga=False)
    view, no, yes = agent.vectorized(2, "Disabled"), np.zeros(2, bool), np.ones(2, bool)
    starts, ends = np.array([[-0.9], [0.9]]), np.array([[-0.3], [0.3]])
    for _ in range(150):
        view.act(starts)
        view.observe(ends, np.zeros(2), no, no, {})
        view.act(ends)
        view.observe(ends, np.array([8.0, -4.0]), yes, no, {})
    assert [agent.explain(start).values[0] for start in starts] == pytest.approx([4, -2], abs=0.1)


def test_a_buffer_that_wraps_around_is_saved_exactly(monkeypatch):
    monkeypatch.setattr(buffer, "MOST_MOMENTS", 50)
    env = Sampler(spaces.Tuple([LINE, spaces.Discrete(3)]), length=70)
    agent = make(XCS, env)
    run(agent, env, 280)
    twin = copy.deepcopy(agent)
    assert run(twin, env, 200) == run(agent, env, 200)
    assert records(twin) == records(agent)


def test_the_scales_of_rewards_and_observations_change_nothing():
    def actions(scale):
        env = gym.wrappers.TransformReward(gym.make("MountainCar-v0"), lambda r: r * scale)
        space = spaces.Box(env.observation_space.low * scale, env.observation_space.high * scale)
        agent = XCS(space, env.action_space, seed=0)
        return run(agent, env, 2000, disguise=lambda observation: observation * scale)

    assert actions(1) == actions(1024)


def test_xcs_balances_a_pole():
    """In a fifth of the default schedule. With the GA off, the return is under 200."""
    env = gym.make("CartPole-v1")
    agent = make(XCS, env, schedule_steps=40_000, population_size=600)
    run(agent, env, 40_000)
    assert gymlcs.evaluate(agent, env, episodes=5, seed=0).mean_return > 450
