"""YACS, MACS and YCSL: their steps on cases worked by hand, and what they learn."""

import copy
import functools
import itertools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from gymlcs.agents import MACS, YACS, YCSL
from gymlcs.agents.anticipatory.latent.specialisation import gather, set_apart
from gymlcs.agents.anticipatory.latent.ycsl import error_of
from gymlcs.compiled.snapshot import restore, snapshot
from gymlcs.population.population import DRAFT
from tests.agents.worlds import make, mean_steps, records, run

on_yacs, on_macs, on_ycsl = map(pytest.mark.xdist_group, ("yacs", "macs", "ycsl"))
each_kind = pytest.mark.parametrize(
    "kind",
    [
        pytest.param(k, marks=pytest.mark.xdist_group(k.__name__.lower()))
        for k in (YACS, MACS, YCSL)
    ],
)
PAIRS = spaces.MultiDiscrete([3, 3])
PAIRS.feature_names = ["a", "b"]


def built(kind, rules=(), actions=1, **settings):
    agent = kind(PAIRS, spaces.Discrete(actions), seed=0, preset="classic", **settings)
    agent.set_rules([{"action": 0} | rule for rule in rules])
    return agent


def show(agent, *steps, action=0, reward=0.0, ends=False):
    """Each step is two situations, such as "01>21"."""
    for step in steps:
        before, after = ([int(digit) for digit in side] for side in step.split(">"))
        agent.act(before, action=action)
        agent.observe(after, reward, ends, True)


def model(agent):
    """Each rule's condition and changes. MACS's rules for the signals are left out."""
    rules = (rule for rule in agent.rules() if "changes" in rule.effect)
    return sorted((str(rule.condition), *rule.effect["changes"].items()) for rule in rules)


@functools.cache
def trained(kind, task, steps, **settings):
    env = gym.make(f"gymlcs/{task}-v0", **{"length": 19} if task == "Corridor" else {})
    agent = make(kind, env, **settings)
    run(agent, env, steps)
    return agent, env


# Looking ahead


@each_kind
def test_values_are_the_discounted_reward_and_plans_are_shortest(kind):
    agent, env = trained(kind, "MazeF2", 25_000 if kind is YCSL else 3000)
    assert agent.knowledge(env) == 1
    assert mean_steps(agent, env) == env.unwrapped.optimal_steps
    lengths = []
    for start in env.unwrapped.exhaustive_starts():
        observation, _ = env.reset(options=start)
        plan = agent.plan(observation)
        assert agent.explain(observation).values.max() == pytest.approx(1000 * 0.9 ** len(plan[1:]))
        assert [env.step(action)[2] for action in plan][-1]
        lengths.append(len(plan))
    assert np.mean(lengths) == env.unwrapped.optimal_steps


@on_yacs
@pytest.mark.parametrize(("mask", "value"), [([1, 1], 2 + 0.9 * 50), ([1, 0], 2 + 0.9 * 10)])
def test_a_situation_is_worth_its_best_legal_action(mask, value):
    end = {"condition": "1#", "effect": {"terminated": True, "reward_sign": 1}}
    step = {"condition": "0#", "effect": {"changes": {"a": 1}}, "immediate_reward": 2}
    ends = [end | {"immediate_reward": 10}, end | {"immediate_reward": 50, "action": 1}]
    agent = built(YACS, [step, *ends], actions=2)
    assert agent.explain([0, 0]).values[0] == 2  # what follows has not been seen
    agent.act([1, 0], {"action_mask": mask}, action=0)
    agent.observe([1, 0], 10, True, False)
    np.testing.assert_allclose(agent.explain([0, 0]).values, [value, np.nan])


@on_yacs
def test_planning_carries_a_reward_back_without_further_visits():
    for planning_steps, value in (0, 0), (3, 81):
        moves = [{"condition": f"{a}#", "effect": {"changes": {"a": a + 1}}} for a in (0, 1)]
        agent = built(YACS, moves, planning_steps=planning_steps)
        show(agent, "00>10", "10>20")
        show(agent, "20>20", reward=100, ends=True)
        assert agent.explain([0, 0]).values[0] == pytest.approx(value)


@each_kind
def test_remembered_rewards_tell_apart_what_has_one_effect(kind):
    agent = kind(spaces.Discrete(4), spaces.Discrete(2), seed=0)
    for observation in np.random.default_rng(0).integers(4, size=1000):
        right = agent.act(observation) == observation % 2
        agent.observe(observation, 1.0 + right, True, False)
    assert agent.predict(np.arange(4))[0].tolist() == [0, 1, 0, 1]


@on_yacs
def test_a_full_table_bounds_the_values_but_not_the_model():
    with pytest.warns(UserWarning, match="raise table_size") as caught:
        agent, env = trained(YACS, "Corridor", 8000, preset="classic", table_size=5)
    assert len(caught) == 1
    assert agent.population_figures()["situations"] == 5
    assert agent.knowledge(env) == 1


def test_a_table_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(ValueError, match="table_size 10,000,000 with 1,000 actions needs 158 GiB"):
        YACS(PAIRS, spaces.Discrete(1000), table_size=10**7)


# Finding conditions


@on_yacs
def test_a_wildcard_gains_where_right_and_wrong_situations_differ():
    agent = built(YACS, [{"condition": "##"}])
    (slot,) = agent._learner.population.living()
    show(agent, "00>00", "10>20", "01>01")
    # 0.5 → 0.55 → 0.595 for `a`, which differs twice; 0.5 → 0.45 → 0.505 for `b`.
    np.testing.assert_allclose(agent._learner.estimates.improvement[slot], [0.595, 0.505])


@on_yacs
@pytest.mark.parametrize("seed", range(10))
def test_a_covering_condition_overlaps_no_rival_and_has_nothing_to_spare(seed):
    def apart(condition):
        pairs = (zip(condition, rival, strict=True) for rival in rivals)
        return all(any("#" != x != y != "#" for x, y in some) for some in pairs)

    drawn = ("".join(np.random.default_rng([seed, n]).choice([*"012##"], 6)) for n in range(8))
    rivals = [condition for condition in drawn if set(condition) - set("0#")]
    agent = YACS(spaces.MultiDiscrete([3] * 6), spaces.Discrete(1), seed=seed)
    agent.set_rules([{"condition": condition, "action": 0} for condition in rivals])
    learner, conditions = agent._learner, agent._learner.population.conditions
    learner.imagine(np.zeros(6, np.int64))
    gather(learner.population, 0, learner.group)
    set_apart(conditions, learner.before, learner.group, learner.random)
    found = str(agent._in_real_units(conditions, DRAFT))
    assert set(found) <= set("0#") and apart(found)
    assert not any(apart(f"{found[:n]}#{found[n + 1 :]}") for n in range(6) if found[n] != "#")


@on_yacs
class TestYACS:
    def test_an_unforeseen_effect_is_covered_and_a_rule_that_is_always_wrong_goes(self):
        agent = built(YACS, [{"condition": "0#"}], trace_length=3)
        show(agent, "00>02", "01>02")
        assert model(agent) == [("0#",), ("0#", ("b", 2))]
        assert sorted(rule.trace for rule in agent.rules()) == ["BB", "GG"]
        show(agent, "00>02")
        assert model(agent) == [("0#", ("b", 2))]

    def test_a_group_is_split_once_all_of_it_oscillates(self):
        agent = built(YACS, trace_length=3)
        show(agent, "00>10", "10>10", "00>10")
        assert model(agent) == [("##",), ("##", ("a", 1))]  # the second has only two marks
        show(agent, "10>10")
        # No child has `a` at 2, which was never seen, or changes it from 1 to 1.
        assert model(agent) == [("0#",), ("0#", ("a", 1)), ("1#",)]

    def test_only_a_full_good_trace_is_reliable(self):
        agent = built(YACS, [{"condition": {}, "effect": {"changes": {"b": 2}}, "trace": "BGGGG"}])
        assert agent.anticipate([1, 0], 0) is None
        show(agent, "00>02")
        assert agent.anticipate([1, 0], 0).tolist() == [1, 2]

    @pytest.mark.parametrize(("optimistic", "value"), [(True, 9), (False, 1)])
    def test_which_rule_is_believed(self, optimistic, value):
        lucky = {"condition": "0#", "trace": "BBBG", "immediate_reward": 9}
        usual = {"condition": "#0", "trace": "GGGB", "immediate_reward": 1}
        assert built(YACS, [lucky, usual], optimistic=optimistic).explain([0, 0]).values == [value]

    def test_the_corridor_takes_a_rule_for_each_move(self):
        agent, env = trained(YACS, "Corridor", 10_000, preset="classic", trace_length=3)
        assert (agent.knowledge(env), len(agent.rules())) == (1, 38)

    @pytest.mark.parametrize("preset", ["auto", "classic"])
    def test_the_policy_in_maze4_is_optimal(self, preset):
        assert mean_steps(*trained(YACS, "Maze4", 20_000, preset=preset)) == 3.5


def accurate(condition, **changes):
    return {"condition": condition, "effect": {"changes": changes}, "good": 5}


@on_macs
class TestMACS:
    def test_two_attributes_that_swap_take_a_rule_for_each_value(self):
        agent = built(MACS)
        pairs = np.random.default_rng(0).integers(3, size=(500, 2))
        show(agent, *(f"{a}{b}>{b}{a}" for a, b in pairs))
        expected = [[(f"#{v}", ("a", v)), (f"{v}#", ("b", v))] for v in range(3)]
        assert model(agent) == sorted(itertools.chain(*expected))

    def test_an_outcome_needs_exactly_one_value_for_each_attribute(self):
        rules = [accurate("##", a=2), accurate("0#", b=1), accurate("#0", b=0)]
        agent = built(MACS, [*rules, {"condition": "##", "good": 5}])
        assert agent.anticipate([0, 2], 0).tolist() == [2, 1]
        assert agent.anticipate([0, 0], 0) is None
        assert agent.anticipate([2, 2], 0) is None

    @pytest.mark.parametrize(("seen", "condition"), [("22>00", "0#"), ("02>10", "00")])
    def test_a_rule_is_generalised_unless_a_seen_situation_forbids_it(self, seen, condition):
        agent = built(
            MACS, [accurate("00", a=2), accurate("#2", a=int(seen[3]))], generalization=False
        )
        show(agent, seen)
        agent._learner.generalization = True
        show(agent, "01>20")  # the rule for 00 would have been right
        (rule,) = (r for r in agent.rules() if r.effect == {"changes": {"a": 2}} and r.good != 1)
        assert str(rule.condition) == condition

    @pytest.mark.parametrize(("sparing", "children"), [(False, ["0#", "1#"]), (True, ["0#"])])
    def test_an_oscillating_rule_is_split(self, sparing, children):
        agent = built(MACS, sparing_mutspec=sparing)
        show(agent, *["00>00", "10>10"] * 3)
        assert [condition for condition, change in model(agent) if change == ("a", 0)] == children

    def test_information_comes_before_reward(self):
        for active, action in (True, 1), (False, 0):
            paying = {"condition": "##", "effect": {"terminated": True}, "good": 5}
            rules = [accurate("##", a=0), accurate("##", b=0), paying | {"immediate_reward": 9}]
            agent = built(MACS, rules, 2, exploration_rate=0, active_exploration=active)
            assert (agent.act([0, 0]), agent.predict([0, 0])[0]) == (action, 0)

    @pytest.mark.parametrize("preset", ["auto", "classic"])
    def test_all_of_maze228_is_known_and_the_policy_is_optimal(self, preset):
        agent, env = trained(MACS, "Maze228", 12_000, preset=preset)
        assert agent.knowledge(env) == 1
        assert mean_steps(agent, env) == pytest.approx(env.unwrapped.optimal_steps)

    def test_pruning_leaves_a_turn_its_fewest_rules(self):
        agent, _ = trained(MACS, "Maze228", 12_000, preset="auto")
        counts = Counter(rule.action for rule in agent.rules())
        assert counts[1] == counts[2] == 8 * 3 + 2  # the view, the floor and the signals


@on_ycsl
class TestYCSL:
    def test_the_error_of_a_miss(self):
        assert [error_of(wrong, 0.0) for wrong in range(3)] == [0, 1000, 1000]
        assert [error_of(wrong, 3.0) for wrong in range(3)] == [0, 1000, 8000]

    def test_an_update(self):
        right = {"condition": "##", "effect": {"changes": {"a": 0, "b": 2}}, "numerosity": 3}
        wrong = {"condition": "0#", "effect": {"changes": {"a": 1}, "terminated": True}}
        start = {"error": 100, "set_size": 9}
        agent = built(YCSL, [right | start, wrong | start], ga_rate=0, error_power=1)
        show(agent, "00>02")
        # The second is wrong about `a`, `b` and the end: 100 + 0.2 (3000 - 100).
        assert [(rule.error, rule.set_size) for rule in agent.rules()] == [(80, 8), (680, 8)]

    def test_the_best_record_is_believed_and_not_the_most_copies(self):
        general = {"condition": "##", "good": 50, "experience": 100, "numerosity": 99}
        lucky = {"condition": "#0", "good": 3, "experience": 3, "immediate_reward": 1}
        usual = {"condition": "0#", "good": 40, "experience": 50, "immediate_reward": 2}
        sure = {"condition": "01", "good": 10, "experience": 10, "immediate_reward": 3}
        agent = built(YCSL, [general, lucky, usual, sure])
        assert [agent.explain([0, b]).values[0] for b in (0, 1)] == [2, 3]
        assert agent.anticipate([0, 0], 0) is None

    def test_without_the_ga_it_learns_no_move(self):
        agent, env = trained(YCSL, "MazeF2", 3000, ga_rate=0)
        assert agent.knowledge(env) == 0
        assert not any(rule.effect["changes"] for rule in agent.rules())


# Rules and files


@pytest.mark.parametrize(
    ("kind", "fault", "message"),
    [
        (YACS, {"effect": [{}]}, "an effect has"),
        (YACS, {"effect": {"change": {}}}, "an effect has"),
        (YACS, {"effect": {"changes": {"c": 1}}}, "'c'"),
        (YACS, {"effect": {"reward_sign": 5}}, "reward_sign"),
        (YACS, {"immediate_reward": "much"}, "immediate_reward"),
        (YACS, {"trace": "GGGGGG"}, "up to 5 marks"),
        (YACS, {"trace": "GX"}, "G or B"),
        (MACS, {"effect": {"changes": {"a": 1, "b": 1}}}, "one change"),
        (MACS, {"effect": {"changes": {"a": 1}, "terminated": True}}, "one change"),
        (MACS, {"good": 1.5}, "good must be an integer"),
    ],
)
def test_a_bad_rule_is_named(kind, fault, message):
    with pytest.raises(ValueError, match=f"rule 1: .*{message}"):
        kind(PAIRS, spaces.Discrete(1)).set_rules([{"condition": {}, "action": 0} | fault])


@each_kind
def test_records_come_back_exactly(kind):
    agent = built(kind)
    show(agent, "00>12", "12>12", "21>01", "00>12", reward=-3.0, ends=True)
    twin = copy.deepcopy(agent)
    twin.set_rules(records(agent))
    assert records(twin) == records(agent)


@pytest.mark.parametrize(
    ("kind", "field", "value", "message"),
    [
        pytest.param(YACS, "situations.table.keys", 3, "symbol|value", marks=on_yacs),
        pytest.param(YACS, "situations.masked", True, "no legal action", marks=on_yacs),
        pytest.param(YACS, "population.consequent", 15, "symbol", marks=on_yacs),
        pytest.param(MACS, "population.consequent", 3, "no attribute", marks=on_macs),
        pytest.param(MACS, "estimates.last_situation", 3, "a bad symbol", marks=on_macs),
    ],
)
def test_state_that_kernels_could_not_bear_is_refused(kind, field, value, message):
    agent = built(kind)
    show(agent, "12>01", "01>12")
    state = dict(snapshot(agent._learner, "it"))
    saved = state[f"it.{field}"]
    state[f"it.{field}"] = np.full((1, *saved.shape[1:]), value, saved.dtype)
    with pytest.raises(ValueError, match=message):
        restore(built(kind)._learner, "it", lambda name, _: state[name])


def after_small_values(rules=()):
    """The first bins suit values of about 1, so 64 small ones have them cut again."""
    agent = MACS(spaces.Box(-np.inf, np.inf, (1,), float), spaces.Discrete(2), seed=0)
    agent.set_rules(list(rules))
    values = 5 + np.random.default_rng(0).random((64, 1)) / 100
    for before, after in itertools.pairwise(values):
        agent.act(before)
        agent.observe(after, 0.0, False, False)
    informed = agent._learner.information.any()
    agent.act(values[-1])
    return agent, informed


@on_macs
def test_macs_forgets_its_information_with_its_bins():
    agent, informed = after_small_values()
    assert informed
    assert not agent._learner.information.any()


@on_macs
def test_rules_that_were_given_keep_their_bins():
    agent = MACS(spaces.Box(-np.inf, np.inf, (1,), float), spaces.Discrete(2), seed=0)
    agent.act([-3.0])
    agent.observe([3.0], 0.0, True, False)
    trained, _ = after_small_values(records(agent))
    assert np.array_equal(trained._learner.bins.edges, agent._learner.bins.edges)
    assert len(trained.rules()) > 0
