"""MCS, YCS, SBXCS, AXCS and UCS: each one's update by hand, and that it learns."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import AXCS, MCS, SBXCS, UCS, YCS, agent_class
from tests.agents.worlds import Sampler, make, run


def of(name):
    return pytest.mark.xdist_group(name)


def classic(kind, rules, **settings):
    no_ga = {"ga_rate": 0} if issubclass(kind, MCS) else {"ga": False}
    settings = {"seed": 0, "preset": "classic", **no_ga, **settings}
    agent = kind(spaces.MultiBinary(2), spaces.Discrete(2), **settings)
    agent.set_rules({"action": 0, **rule} for rule in rules)
    return agent


def step(agent, reward, action=0, ends=True, info=None, mask=None):
    agent.act([0, 0], {"action_mask": mask}, action=action)
    agent.observe([1, 1], reward, ends, False, info)


def rule(agent, condition, action=0):
    (found,) = (r for r in agent.rules() if (str(r.condition), r.action) == (condition, action))
    return found


def score(agent, env):
    starts = env.unwrapped.exhaustive_starts()
    return gymlcs.evaluate(agent, env, episodes=len(starts), starts=starts)


@of("mcs")
def test_mcs_shares_the_payoff_among_copies_and_sums_fitness():
    rules = [
        {"condition": "0#", "fitness": 10, "numerosity": 3},
        {"condition": "#0", "fitness": 50},
    ]
    agent = classic(MCS, [*rules, {"condition": "00", "action": 1, "fitness": 70}])
    assert agent.explain([0, 0]).values.tolist() == [80, 70]
    step(agent, 1000)
    assert [rule(agent, c).fitness for c in ("0#", "#0")] == pytest.approx([58, 90])
    assert rule(agent, "00", 1).fitness == 70


@of("mcs")
def test_mcs_starts_full_and_covers_only_an_empty_match_set():
    agent = make(MCS, Sampler(spaces.MultiBinary(20)), population_size=50)
    agent.act(np.zeros(20))
    assert agent.population_figures()["numerosity"] == 50
    agent = classic(MCS, [{"condition": "0#"}])
    for observation, rules in ([0, 0], 1), ([1, 0], 2):
        agent.reset()
        agent.act(observation)
        assert len(agent.rules()) == rules


@of("ycs")
def test_ycs_updates_three_estimates_and_weighs_by_accuracy():
    rules = [{"condition": "0#", "prediction": 100, "error": 0, "set_size": 12}]
    agent = classic(YCS, [*rules, {"condition": "#0", "prediction": 600, "error": 3}])
    assert agent.explain([0, 0]).values[0] == (100 + 600 / 4) / (1 + 1 / 4)
    step(agent, 200)
    found = rule(agent, "0#")
    assert (found.error, found.prediction, found.set_size) == pytest.approx((20, 120, 10))


@of("sbxcs")
def test_sbxcs_acts_on_total_strength_and_bootstraps_from_the_mean():
    many = {"condition": "11", "prediction": 10, "strength": 50, "numerosity": 5}
    one = {"condition": "11", "action": 1, "prediction": 20, "strength": 20}
    rules = [{"condition": "00", "numerosity": 2}, many, one]
    agent = classic(SBXCS, rules, discount=0.5, wildcard_probability=0)  # covers nothing at 11
    assert agent.explain([1, 1]).values.tolist() == [50, 20]
    step(agent, 1, ends=False)
    assert (rule(agent, "00").prediction, rule(agent, "00").strength) == (11, 22)


@of("sbxcs")
def test_a_written_sbxcs_rule_has_the_strength_of_its_prediction():
    agent = classic(SBXCS, [{"condition": "0#", "prediction": 30, "numerosity": 2}])
    assert rule(agent, "0#").strength == 60


@of("sbxcs")
def test_over_general_rules_defeat_sbxcs_where_rewards_are_layered():
    env = gym.make("gymlcs/Multiplexer6-v0", layered=True)
    agent = make(SBXCS, env)
    run(agent, env, 10_000)
    assert np.mean(score(agent, env).successes) < 0.9


@of("axcs")
@pytest.mark.parametrize(
    ("action", "mask", "average"), [(0, None, 2.0), (1, None, 0.0), (1, [0, 1], 2.3)]
)
def test_axcs_moves_its_average_only_after_the_best_legal_action(action, mask, average):
    rules = [
        {"condition": "00", "prediction": 5},
        {"condition": "00", "action": 1, "prediction": 2},
    ]
    rules += [{"condition": "11", "action": a, "prediction": 20} for a in (0, 1)]
    agent = classic(AXCS, rules, average_reward_rate=0.1)
    step(agent, 5, action, ends=False, mask=mask)
    assert rule(agent, "00", action).prediction == pytest.approx(25)
    assert agent.average_reward == pytest.approx(average)


@of("axcs")
@pytest.mark.parametrize(
    "settings", [{}, {"preset": "classic", "ga": False, "wildcard_probability": 0}]
)
def test_axcs_finds_the_better_loop_of_a_task_that_never_ends(settings):
    env = gym.make("gymlcs/TwoLoops-v0", max_episode_steps=-1)
    agent = make(AXCS, env, **settings)
    run(agent, env, 20_000)
    assert agent.predict(0)[0] == 1
    assert agent.average_reward == pytest.approx(100, rel=0.05)


@of("ucs")
def test_ucs_counts_right_answers_and_shares_fitness_in_the_correct_set():
    sure = {"condition": "0#", "accuracy": 1, "experience": 3, "fitness": 0.5}
    unsure = sure | {"condition": "#0", "accuracy": 1 / 3}
    agent = classic(UCS, [sure, unsure, sure | {"action": 1}], accuracy_power=1)
    step(agent, 0, action=1, info={"correct_action": 0})
    found = [rule(agent, "0#"), rule(agent, "#0"), rule(agent, "0#", 1)]
    assert [r.accuracy for r in found] == pytest.approx([1, 0.5, 0.75])
    k = 0.1 * 0.5 / 0.999
    assert [r.fitness for r in found] == pytest.approx(
        [0.4 + 0.2 / (1 + k), 0.4 + 0.2 * k / (1 + k), 0.4]
    )


@of("ucs")
def test_ucs_covers_the_label_and_not_the_action_taken():
    agent = classic(UCS, [])
    step(agent, 0, action=0, info={"correct_action": 1})
    assert [r.action for r in agent.rules()] == [1]


@of("ucs")
def test_ucs_concludes_nothing_from_rewards_that_are_all_alike():
    agent = classic(UCS, [{"condition": "##", "accuracy": 1, "experience": 3}])
    before = agent.rules().to_json()
    for action in 0, 1, 0:
        step(agent, 0, action=action)
    assert agent.rules().to_json() == before


@of("ucs")
def test_ucs_diagnoses_held_out_patients():
    X, y = pytest.importorskip("sklearn.datasets").load_breast_cancer(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [400])
    env = gym.make("gymlcs/Dataset-v0", X=X[train], y=y[train])
    agent = make(UCS, env)
    run(agent, env, 6000)
    assert np.mean(agent.predict(env.unwrapped.encode(X[test]))[0] == y[test]) >= 0.93


class Rescaled(gym.Wrapper):
    """Other rewards, and no label."""

    def __init__(self, env, factor, offset=0.0):
        super().__init__(env)
        self.factor, self.offset = factor, offset

    def step(self, action):
        observation, reward, terminated, truncated, _ = self.env.step(action)
        return observation, self.factor * reward + self.offset, terminated, truncated, {}


def each(*names):
    return pytest.mark.parametrize("name", [pytest.param(n, marks=of(n)) for n in names])


@each("mcs", "ycs", "sbxcs", "axcs", "ucs")
def test_the_multiplexer_is_learned_from_small_negative_rewards(name):
    env = gym.make("gymlcs/Multiplexer6-v0")
    agent = make(agent_class(name), env)
    steps = 40_000 if name == "axcs" else 20_000  # its GA runs a sixteenth as often as XCS's
    run(agent, Rescaled(env, 1e-6, -2e-3), steps)
    assert score(agent, env).mean_return >= 980


@each("mcs", "ycs")
def test_classic_learns_the_multiplexer(name):
    env = gym.make("gymlcs/Multiplexer6-v0")
    agent = make(agent_class(name), env, preset="classic")
    run(agent, env, 40_000)
    assert score(agent, env).mean_return >= 980


@each("hollandcs", "mcs", "ycs", "sbxcs", "axcs", "ucs", "ls1")
def test_auto_acts_alike_at_any_scale_of_reward(name):
    envs = [Rescaled(Sampler(spaces.MultiBinary(4)), factor) for factor in (2.0**-20, 2.0**10)]
    small, large = (run(make(agent_class(name), env), env, 1000) for env in envs)
    assert small == large
