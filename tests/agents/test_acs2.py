"""ACS2's steps on numbers worked by hand, then what it learns."""

import copy
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import ACS2
from gymlcs.agents.anticipatory import planning
from tests.agents.worlds import Sampler, make, records, run

THREE = spaces.MultiDiscrete([3, 3, 3])
PAPER = {"preset": "classic", "genetic_generalization": False}


def by_hand(*rules, space=THREE, seed=0, **settings):
    agent = ACS2(space, spaces.Discrete(2), seed=seed, **PAPER | settings)
    agent.set_rules(rules)
    return agent


def rule(condition, changes="###", action=0, **estimates):
    return {"condition": condition, "action": action, "effect": {"changes": changes}, **estimates}


def step(agent, before, after, reward=0.0, terminated=False, action=0, info=None):
    agent.act(before, action=action)
    agent.observe(after, reward, terminated, not terminated, info)


def table(agent):
    """Each plain rule by its terse condition and effect."""

    def terse(changes):
        return "".join(str(changes.get(f"x[{at}]", "#")) for at in range(3))

    return {f"{r.condition} {terse(r.effect[0]['changes'])}": r for r in agent.rules()}


def trained(name, steps, arguments=None, **settings):
    env = gym.make(name, **arguments or {})
    agent = make(ACS2, env, **settings)
    run(agent, env, steps)
    return agent, env


def score(agent, env):
    starts = env.unwrapped.exhaustive_starts()
    return gymlcs.evaluate(agent, env, episodes=len(starts), seed=0, starts=starts)


# The anticipatory learning process


def test_covering_specifies_what_changed():
    agent = by_hand()
    step(agent, [0, 1, 2], [0, 2, 0])
    assert {key: found.quality for key, found in table(agent).items()} == {"#12 #20": 0.5}


def test_the_expected_case_raises_quality():
    agent = by_hand(rule("#1#", "#2#", quality=0.6))
    step(agent, [0, 1, 2], [0, 2, 2])
    assert [found.quality for found in agent.rules()] == [pytest.approx(0.62)]


def test_the_unexpected_case_lowers_quality_and_completes_the_effect():
    agent = by_hand(rule("01#", "#2#", quality=0.8))
    step(agent, [0, 1, 2], [0, 2, 0])
    qualities = {key: found.quality for key, found in table(agent).items()}
    assert qualities == pytest.approx({"01# #2#": 0.76, "012 #20": 0.76, "#12 #20": 0.5})


def test_a_wrong_effect_is_not_completed_and_an_inadequate_rule_goes():
    agent = by_hand(rule("01#", "#0#", quality=0.104))
    step(agent, [0, 1, 2], [0, 2, 2])
    assert list(table(agent)) == ["#1# #2#"]


def test_a_mark_specialises_one_attribute_that_is_not_in_it():
    children = set()
    for seed in range(8):
        agent = by_hand(rule("###"), seed=seed)
        step(agent, [0, 0, 0], [1, 0, 0])
        step(agent, [2, 1, 0], [2, 1, 0])
        (child,) = table(agent).keys() - {"### ###", "0## 1##"}
        children.add(child)
    assert children == {"2## ###", "#1# ###"}


def test_a_mark_with_no_clear_difference_specialises_all_that_vary():
    agent = by_hand(rule("###"))
    step(agent, [0, 1, 0], [0, 1, 1])
    step(agent, [1, 0, 0], [1, 0, 1])
    step(agent, [1, 1, 0], [1, 1, 0])
    assert table(agent).keys() == {"### ###", "##0 ##1", "11# ###"}


@pytest.mark.parametrize(
    ("subsumption", "quality", "rules"), [(True, 0.954875, 2), (False, 0.9525, 3)]
)
def test_a_reliable_rule_absorbs_what_it_subsumes(subsumption, quality, rules):
    general = rule("#1#", "#2#", quality=0.95, experience=30)
    agent = by_hand(general, rule("0##"), subsumption=subsumption)
    step(agent, [0, 1, 2], [0, 2, 2])
    assert (table(agent)["#1# #2#"].quality, len(agent.rules())) == (pytest.approx(quality), rules)


def test_sparing_specialisation_leaves_an_explained_step_alone():
    agent = by_hand(rule("#1#", "#2#"), rule("0##"), sparing_specialization=True)
    step(agent, [0, 1, 2], [0, 2, 2])
    assert len(agent.rules()) == 2


def test_an_enhanced_rule_learns_the_odds_of_whole_outcomes():
    agent, random = by_hand(enhanced_effects=True), np.random.default_rng(0)
    for _ in range(600):
        step(agent, [0, 0, 0], [1, 1, 0] if random.random() < 0.75 else [0, 0, 2])
    (enhanced,) = [found for found in agent.rules() if found.enhanced]
    odds = {len(outcome["changes"]): outcome["probability"] for outcome in enhanced.effect}
    assert odds == pytest.approx({2: 0.75, 1: 0.25}, abs=0.06)
    assert agent.anticipate([0, 0, 0], 0).tolist() == [1, 1, 0]
    assert "%] x[0] becomes 1 AND x[1] becomes 1 OR [" in str(enhanced)


def test_the_ga_generalises_within_the_size_of_an_action_set():
    agent = by_hand(rule("012", "#2#"), genetic_generalization=True, ga_threshold=5)
    for _ in range(400):
        step(agent, [0, 1, 2], [0, 2, 2])
    assert len(agent.rules()[0].condition) == 1
    assert agent.rules()[0].quality > 0.9
    assert sum(found.numerosity for found in agent.rules()) <= agent.config.action_set_size


# Reward and action


@pytest.mark.parametrize(("terminated", "payoff"), [(False, 2 + 0.95 * 80), (True, 2)])
def test_reward_learning_bootstraps_from_legal_rules_that_expect_a_change(terminated, payoff):
    effect = {"changes": "1##", "reward_sign": 1, "terminated": terminated}
    agent = by_hand(
        rule("0##", prediction=10) | {"effect": effect},
        rule("1##", "2##", quality=0.8, prediction=100),
        rule("1##", quality=1, prediction=500),
        rule("1##", "0##", action=1, quality=1, prediction=900),
    )
    step(agent, [0, 0, 0], [1, 0, 0], 2.0, terminated, info={"action_mask": [1, 0]})
    learned = table(agent)["0## 1##"]
    assert learned.prediction == pytest.approx(10 + 0.05 * (payoff - 10))
    assert learned.immediate_reward == pytest.approx(0.1)


def test_the_most_trusted_rule_gives_a_refined_value():
    rules = [
        rule("###", quality=0.6, prediction=50),
        rule("0##", quality=0.9, prediction=-3),
        rule("000", quality=0.5, prediction=-7),
    ]
    agent = by_hand(*rules, refine_values=True)
    values = [agent.explain(seen).values[0] for seen in ([1, 0, 0], [0, 1, 0], [0, 0, 0])]
    assert values == [50, -3, -7]


def test_a_step_that_stays_bootstraps_from_the_rule_itself():
    wall = rule("###", prediction=100, experience=99)
    agent = by_hand(wall, rule("###", "1##", action=1, prediction=900), refine_values=True)
    step(agent, [0, 0, 0], [0, 0, 0])
    assert table(agent)["### ###"].prediction == pytest.approx(100 + 0.05 * (95 - 100))


def test_action_delay_takes_turns():
    env = Sampler(spaces.Discrete(1), spaces.Discrete(4), paying=9, length=100)
    actions = run(make(ACS2, env, **PAPER, action_delay_bias=1, knowledge_bias=0), env, 12)
    assert sorted(actions[:4]) == [0, 1, 2, 3]
    assert actions[4:] == actions[:4] * 2


def test_the_knowledge_array_takes_the_least_understood_action():
    rules = [rule("###", quality=0.6), rule("###", action=1, quality=0.9, numerosity=3)]
    agent = by_hand(
        *rules, rule("0##", action=1, quality=0.2), action_delay_bias=0, knowledge_bias=1
    )
    assert agent.act([0, 0, 0]) == 0  # 0.6 against (3 · 0.9 + 0.2) / 4


def test_mental_acting_takes_reward_and_outcome_from_the_model():
    first = rule("0##", "1##", quality=1, immediate_reward=20)
    agent = by_hand(first, rule("1##", "2##", quality=1, prediction=100), mental_steps=1)
    step(agent, [0, 0, 0], [1, 0, 0])
    real = 0.5 + 0.05 * (95 - 0.5)
    assert table(agent)["0## 1##"].prediction == pytest.approx(real + 0.05 * (19 + 95 - real))


def test_replay_learns_only_the_latest_steps_again_and_keeps_their_masks():
    lure = rule("1##", "0##", action=1, quality=1, prediction=900)
    agent = by_hand(lure, replay_steps=3, buffer_size=1)
    step(agent, [2, 0, 0], [0, 0, 0])
    step(agent, [0, 0, 0], [1, 0, 0], info={"action_mask": [1, 0]})
    learned = table(agent)
    assert learned["2## 0##"].experience == learned["0## 1##"].experience == 3
    assert learned["0## 1##"].prediction == pytest.approx(0.5 * 0.95**4)


# Whole tasks


def test_classic_learns_the_model_of_a_maze():
    agent, env = trained("gymlcs/Maze4-v0", 30_000, preset="classic")
    assert agent.knowledge(env) == 1
    assert make(ACS2, env).knowledge(env) == 0


def test_auto_learns_the_model_and_the_shortest_paths():
    agent, env = trained("gymlcs/Maze5-v0", 8_000)
    assert agent.knowledge(env) == 1
    assert score(agent, env).mean_length <= 1.02 * env.unwrapped.optimal_steps
    for before, action, after in env.unwrapped.transitions()[:20]:
        assert np.array_equal(agent.anticipate(before, action), after)


def test_plans_are_shortest_with_no_reward_at_all():
    env = gym.wrappers.TransformReward(gym.make("gymlcs/Maze4-v0"), lambda _: 0.0)
    agent, maze, lengths = make(ACS2, env), env.unwrapped, []
    run(agent, env, 8_000)
    for cell in maze.start_cells:
        plan = agent.plan(env.reset(options={"start": cell})[0])
        assert [env.step(action)[2] for action in plan][-1]
        lengths.append(len(plan))
    assert np.mean(lengths) == pytest.approx(maze.optimal_steps)
    start, goal = maze.start_cells[0], maze.start_cells[-1]
    for action in agent.plan(env.reset(options={"start": start})[0], maze.observation_at(goal)):
        env.step(action)
    assert maze.position == goal
    assert agent.plan(maze.observation_at(goal), maze.observation_at(goal)) == []
    assert agent.plan(maze.observation_at(goal), np.ones(8, int)) is None


def test_a_plan_prefers_a_rewarded_end_and_an_empty_model_has_none():
    hole = rule("0##", quality=1) | {"effect": {"terminated": True}}
    prize = rule("1##", quality=1) | {"effect": {"terminated": True, "reward_sign": 1}}
    assert by_hand(hole, rule("0##", "1##", action=1, quality=1), prize).plan([0, 0, 0]) == [1, 0]
    assert by_hand(hole).plan([0, 0, 0]) == [0]
    assert by_hand().plan([0, 0, 0]) is by_hand().anticipate([0, 0, 0], 0) is None


def test_a_plan_that_meets_its_limit_does_not_settle_for_a_hole(monkeypatch):
    hole = rule("0##", quality=1) | {"effect": {"terminated": True, "reward_sign": -1}}
    prize = rule("2##", quality=1) | {"effect": {"terminated": True, "reward_sign": 1}}
    way = [rule(f"{at}##", f"{at + 1}##", action=1, quality=1) for at in (0, 1)]
    agent = by_hand(hole, prize, *way)
    monkeypatch.setattr(planning, "MAX_SITUATIONS", 3)
    assert agent.plan([0, 0, 0]) == [1, 1, 0]
    monkeypatch.setattr(planning, "MAX_SITUATIONS", 2)
    assert agent.plan([0, 0, 0], [2, 0, 0]) == [1, 1]
    with pytest.raises(RuntimeError, match="limit of 2 situations"):
        agent.plan([0, 0, 0])


def test_the_first_step_of_a_plan_keeps_to_the_mask():
    prize = {"condition": {}, "quality": 1, "effect": {"terminated": True, "reward_sign": 1}}
    rules = prize | {"action": 0}, prize | {"action": 1}
    agent = by_hand(*rules)
    assert agent.plan([0, 0, 0], info={"action_mask": np.int8([0, 1])}) == [1]
    assert agent.plan([0, 0, 0]) == [0]
    with pytest.raises(ValueError, match="allows no action"):
        agent.plan([0, 0, 0], info={"action_mask": np.int8([0, 0])})
    agent = by_hand(*rules, space=spaces.Dict(x=THREE, action_mask=spaces.MultiBinary(2)))
    assert agent.plan({"x": [0, 0, 0], "action_mask": np.int8([0, 1])}) == [1]


def test_a_slippery_maze():
    agent, env = trained("gymlcs/Maze4-v0", 15_000, {"slip": 0.25})
    assert agent.knowledge(env) > 0.95
    steps = gymlcs.evaluate(agent, env, episodes=500, seed=0).mean_length
    assert steps <= 1.1 * env.unwrapped.optimal_steps


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "classic"}, {"arguments": {"layered": True}}], ids=str
)
def test_a_multiplexer_whose_steps_change_nothing(settings):
    agent, env = trained("gymlcs/Multiplexer6-v0", 8_000, **settings)
    assert score(agent, env).successes.all()


@pytest.mark.parametrize("terminated", [True, False])
def test_a_noisy_bandit_of_penalties(terminated):
    agent, random = ACS2(spaces.Discrete(1), spaces.Discrete(3), seed=0), np.random.default_rng(0)
    for _ in range(1_500):
        mean = [-3, -1, -2][agent.act(0)]
        agent.observe(0, random.normal(mean, 0.5), terminated, False)
    assert agent.predict(0)[0] == 1


def test_cliff_walking():
    agent, env = trained("CliffWalking-v1", 8_000)
    assert gymlcs.evaluate(agent, env, episodes=1, max_steps=99).mean_return == -13


# Bins, rules and files


def test_bins_read_in_real_units():
    line = spaces.Box(-1, 1, (1,), np.float64)
    agent = by_hand(space=line, observation_bins=4, feature_names=["speed"])
    for _ in range(40):
        step(agent, [-0.2], [0.6], -1.0)
    words = "IF -0.5 <= speed < 0 THEN action 0 EXPECT speed becomes at least 0.5 AND a penalty"
    assert str(agent.rules()[0]).startswith(words)
    assert [agent.anticipate([speed], 0) for speed in (-0.5, -1e-9, 0.0)] == [0.75, 0.75, None]
    agent.set_rules([rule({"speed": [-0.5, 0]}, {"speed": -0.9}, quality=1)])
    assert agent.anticipate([-0.1], 0) == -0.75
    with pytest.raises(ValueError, match="rule 1: speed needs one value or one whole bin"):
        agent.set_rules([rule({"speed": [-0.5, 0.5]}, {})])


@pytest.mark.parametrize("high", [5, 99, np.inf])
@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_an_anticipated_value_lies_in_its_bin(high, dtype):
    space = spaces.Box(0, high, (1,), dtype)
    for value in (1, 2, 5, min(high, 5000)):
        moves = [rule({}, {"x[0]": value}, quality=1)]
        expected = by_hand(*moves, space=space).anticipate([0], 0)
        again = by_hand(rule({}, {"x[0]": expected.item()}), space=space)
        assert space.contains(expected)
        assert again.rules()[0].effect == by_hand(*moves, space=space).rules()[0].effect


def test_rules_go_through_json_into_a_new_agent():
    agent, env = trained("CartPole-v1", 1_000)
    assert any(found.enhanced for found in agent.rules())
    twin = make(ACS2, env)
    twin.set_rules(json.loads(agent.rules().to_json()))
    assert records(twin) == records(agent)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"quality": 2}, "quality must be a number from 0 to 1"),
        ({"effect": "1##"}, "an effect is a list of outcomes"),
        ({"effect": []}, "an effect has 1 to 1 outcomes"),
        ({"effect": [{}, {}]}, "needs enhanced_effects=True"),
        ({"effect": {"change": "1##"}}, "unknown key 'change'"),
        ({"effect": {"changes": "7##"}}, r"x\[0\] cannot be 7"),
        ({"effect": {"reward_sign": 5}}, "reward_sign must be"),
    ],
)
def test_a_bad_rule_is_named(fault, complaint):
    with pytest.raises(ValueError, match=f"rule 1: .*{complaint}"):
        by_hand(rule("###") | fault)


def test_bad_questions_are_refused():
    with pytest.raises(ValueError, match=r"x\[1\] is 3"):
        by_hand().anticipate([0, 3, 0], 0)
    with pytest.raises(ValueError, match="expected an action"):
        by_hand().anticipate([0, 0, 0], 2)
    with pytest.raises(ValueError, match=r"lists transitions\(\)"):
        by_hand().knowledge(Sampler(THREE))
    with pytest.raises(ValueError, match="add up to more than 1"):
        by_hand(knowledge_bias=0.9)


EVERYTHING = {"genetic_generalization": True, "ga_threshold": 3, "mental_steps": 2}


@pytest.mark.parametrize("size", [8, 40, 2_000])
def test_with_every_mechanism_on_a_copy_goes_on_alike_and_asking_changes_nothing(size):
    agent, env = trained(
        "gymlcs/Woods101-v0", 700, {"slip": 0.2}, population_size=size, buffer_size=50, **EVERYTHING
    )
    twin = copy.deepcopy(agent)
    twin.plan(env.reset(seed=0)[0])
    twin.knowledge(env)
    for each in (agent, twin):
        each.reset()
        run(each, env, 300)
    assert records(agent) == records(twin)
    assert sum(found.numerosity for found in agent.rules()) <= size
    assert len({str([r.condition, r.action, r.effect, r.enhanced]) for r in agent.rules()}) == len(
        agent.rules()
    )


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("population.consequent", 0, 7),
        ("population.consequent", 1, 1),
        ("population.consequent", 3, 6),
        ("population.extra", 0, 2.0),
        ("memory.before", 0, 3),
        ("memory.after", 1, 1 << 40),
        ("memory.actions", None, 8),
    ],
)
def test_damaged_state_is_refused(name, column, value):
    agent, _ = trained("gymlcs/Maze4-v0", 50)
    state = agent.__getstate__()
    state["arrays"][f"learner.{name}"][-1, ...].flat[column or 0] = value
    with pytest.raises(ValueError, match=r"outcome|symbol|probability|action|wildcard"):
        ACS2.__new__(ACS2).__setstate__(state)
