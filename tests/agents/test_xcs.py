"""Textbook XCS: its equations by hand, its updates against a naive twin, and that it learns."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import XCS
from gymlcs.agents.accuracy.xcs import equations
from gymlcs.population.equations import widrow_hoff
from tests.agents.worlds import make, records, run

pytestmark = pytest.mark.xdist_group("xcs classic")


def classic(bits=2, actions=1, rules=(), **settings):
    settings = {"preset": "classic", "exploit_every": 0, **settings}
    agent = XCS(spaces.MultiBinary(bits), spaces.Discrete(actions), seed=0, **settings)
    agent.set_rules({"action": 0, **rule} for rule in rules)
    return agent


def by_condition(agent):
    return {str(rule.condition): rule for rule in agent.rules()}


def step(agent, observation, reward, times=1):
    for _ in range(times):
        agent.act(observation)
        agent.observe(observation, reward, True, False)


def test_the_equations():
    assert [equations.averaging_rate(n, 0.2) for n in (1, 4, 5, 9)] == [1, 0.25, 0.2, 0.2]
    assert widrow_hoff(10.0, 20.0, 0.2) == 12
    assert equations.accuracy(9.9, 10.0, 0.1, 5) == 1
    assert equations.accuracy(20.0, 10.0, 0.1, 5) == 0.1 / 32
    assert equations.deletion_vote(30.0, 2, 0.5, 0.5, 0.1) == 60
    assert equations.deletion_vote(30.0, 2, 0.02, 0.5, 0.1) == pytest.approx(60 * 0.5 / 0.01)


@pytest.mark.parametrize(
    ("terminated", "truncated", "target"), [(0, 0, 10), (0, 1, 10), (1, 0, 1), (1, 1, 1)]
)
def test_it_bootstraps_unless_terminated(terminated, truncated, target):
    rules = [{"condition": "0#"}, {"condition": "1#", "prediction": 10}]
    agent = classic(rules=rules, discount=0.9)
    agent.act([0, 0])
    agent.observe([1, 0], 1, terminated, truncated)
    assert by_condition(agent)["0#"].prediction == target


def test_it_does_not_bootstrap_from_a_masked_action():
    rules = [{"condition": "1#", "action": a, "prediction": p} for a, p in [(0, 10), (1, 500)]]
    agent = classic(actions=2, rules=[{"condition": "0#"}, *rules], discount=0.9)
    agent.act([0, 0], action=0)
    agent.observe([1, 0], 1, False, False, {"action_mask": np.int8([1, 0])})
    assert [r.prediction for r in agent.rules() if r.experience] == [10]


def test_the_gradient_scales_the_step_by_the_share_of_fitness():
    rules = [{"condition": c, "prediction": 0, "fitness": f} for c, f in [("0#", 0.3), ("#0", 0.1)]]
    agent = classic(rules=rules, gradient=True)
    step(agent, [0, 0], 100)
    assert [by_condition(agent)[c].prediction for c in ("0#", "#0")] == pytest.approx([15, 5])


def naive_values(rules, observation, actions):
    matching = [
        rule
        for rule in rules
        if all(observation[int(name[2])] == value for name, value in rule["condition"].items())
    ]
    sets = [[rule for rule in matching if rule["action"] == action] for action in range(actions)]
    means = [
        np.average([r["prediction"] for r in s], weights=[r["fitness"] for r in s]) for s in sets
    ]
    return sets, means


def naive_update(niche, payoff):
    copies = sum(rule["numerosity"] for rule in niche)
    for rule in niche:
        rule["experience"] += 1
        rate = max(0.2, 1 / rule["experience"])
        rule["error"] += rate * (abs(payoff - rule["prediction"]) - rule["error"])
        rule["prediction"] += rate * (payoff - rule["prediction"])
        rule["set_size"] += rate * (copies - rule["set_size"])
    kappas = [
        r["numerosity"] * (1 if r["error"] < 10 else 0.1 * (r["error"] / 10) ** -5) for r in niche
    ]
    for rule, kappa in zip(niche, kappas, strict=True):
        rule["fitness"] += 0.2 * (kappa / sum(kappas) - rule["fitness"])


def test_updates_equal_those_of_a_naive_xcs():
    random = np.random.default_rng(0)
    conditions = {"#####", *("".join(random.choice(list("01##"), 5)) for _ in range(60))}
    rules = [
        {"condition": condition, "action": action, "numerosity": int(random.integers(1, 5))}
        for condition in sorted(conditions)
        for action in range(2)
    ]
    agent = classic(5, 2, rules, ga=False)
    oracle, observation = records(agent), random.integers(2, size=5)
    for _ in range(300):
        sets, _ = naive_values(oracle, observation, 2)
        action = agent.act(observation)
        reward, ended = 50.0 * (action == observation[0]), bool(observation[1])
        observation = random.integers(2, size=5)
        agent.observe(observation, reward, ended, False)
        future = 0 if ended else 0.71 * max(naive_values(oracle, observation, 2)[1])
        naive_update(sets[action], reward + future)
    learned = {(str(r.pop("condition")), r["action"]): r for r in records(agent)}
    assert len(learned) == len(oracle)
    assert agent.explain(observation).values == pytest.approx(
        naive_values(oracle, observation, 2)[1]
    )
    for rule in oracle:
        assert learned[str(rule.pop("condition")), rule["action"]] == pytest.approx(rule)


ACCURATE = {"prediction": 1000, "experience": 50, "fitness": 0.5}


def test_action_set_subsumption_absorbs_what_an_accurate_rule_contains():
    rules = [{"condition": c, "numerosity": 2, **ACCURATE} for c in ("0##", "00#", "#00")]
    agent = classic(3, rules=rules, action_set_subsumption=True, ga=False)
    step(agent, [0, 0, 0], 1000)
    assert {c: r.numerosity for c, r in by_condition(agent).items()} == {"0##": 4, "#00": 2}


@pytest.mark.parametrize(("subsumption", "kinds"), [(True, 1), (False, 2)])
def test_ga_subsumption_absorbs_more_specific_offspring(subsumption, kinds):
    rules = [{"condition": "##", **ACCURATE}]
    agent = classic(rules=rules, ga_subsumption=subsumption, ga_threshold=0, mutation_rate=1)
    step(agent, [0, 0], 1000)
    assert (len(agent.rules()), sum(rule.numerosity for rule in agent.rules())) == (kinds, 3)


@pytest.mark.parametrize(
    ("settings", "fitness"), [({}, 0.06), ({"offspring_fitness": "per-copy"}, 0.015)]
)
def test_an_offspring_starts_with_a_tenth_of_its_parents_fitness(settings, fitness):
    """The update takes the parent's to 0.6, and two equal offspring become one rule."""
    rules = [{"condition": "00", "numerosity": 4, **ACCURATE}]
    agent = classic(rules=rules, ga_threshold=0, mutation_rate=1, **settings)
    step(agent, [0, 0], 1000)
    assert by_condition(agent)["##"].fitness == pytest.approx(fitness)


def test_specify_adds_a_specific_rule_to_a_niche_of_high_error():
    calm = {"condition": "1" + "#" * 19, "numerosity": 50, **ACCURATE}
    troubled = {"condition": "0" + "#" * 19, "error": 500, **ACCURATE}
    for specify in True, False:
        agent = classic(
            20, rules=[calm, troubled], specify=specify, ga_threshold=0, mutation_rate=0
        )
        step(agent, [0] * 20, 0)
        assert any(len(rule.condition) > 1 for rule in agent.rules()) == specify


@pytest.mark.parametrize("crossover", ["one-point", "two-point", "uniform"])
@pytest.mark.parametrize("selection", ["roulette", "tournament"])
def test_it_learns_the_multiplexer_and_condenses(crossover, selection):
    env = gym.make("gymlcs/Multiplexer6-v0")
    settings = {"crossover": crossover, "selection": selection, "condense_after": 10_000}
    agent = make(XCS, env, preset="classic", population_size=400, **settings)
    gymlcs.train(agent, env, steps=10_000, seed=0)
    rules = agent.rules()
    assert len({(str(rule.condition), rule.action) for rule in rules}) == len(rules)
    assert sum(rule.numerosity for rule in rules) == 400
    gymlcs.train(agent, env, steps=25_000, seed=1)
    assert gymlcs.evaluate(agent, env, episodes=500, seed=1).mean_return == 1000
    assert 16 <= len(agent.rules()) < len(rules) * 0.6


def test_it_learns_a_maze():
    env = gym.make("gymlcs/Woods1-v0", encoding="binary")
    agent = make(XCS, env, preset="classic", population_size=800)
    run(agent, env, 20_000)
    assert gymlcs.evaluate(agent, env, episodes=300, seed=1).mean_length < 1.8


@pytest.mark.xdist_group("xcs")
@pytest.mark.parametrize("scale", [1, 0.001])
def test_the_defaults_learn_at_any_scale_of_reward(scale):
    env = gym.wrappers.TransformReward(gym.make("gymlcs/Multiplexer11-v0"), lambda r: r * scale)
    agent = make(XCS, env)
    gymlcs.train(agent, env, steps=20_000, seed=0)
    assert gymlcs.evaluate(agent, env, episodes=1000, seed=1).mean_return == 1000 * scale


@pytest.mark.xdist_group("xcs")
def test_the_defaults_learn_intervals():
    env = gym.make("gymlcs/RealMultiplexer6-v0")
    agent = make(XCS, env)
    gymlcs.train(agent, env, steps=30_000, seed=0)
    assert gymlcs.evaluate(agent, env, episodes=1000, seed=1).mean_return > 900
