"""BACS's sequences on numbers worked by hand, then what it learns."""

import copy
import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import BACS
from gymlcs.agents.anticipatory import planning
from gymlcs.agents.anticipatory.bacs import sequences
from gymlcs.model.player import Player
from tests.agents.worlds import make, mean_steps, records, run

pytestmark = pytest.mark.xdist_group("bacs")
PLACES, THREE = spaces.Discrete(6), spaces.Discrete(3)
NAMING = {"feature_names": ["place"], "action_names": ["a", "b", "c"]}


def rule(place, actions, goal, **estimates):
    """From one place to another, or to each of a list."""
    goals = goal if isinstance(goal, list) else [goal]
    changes = [{} if it == place else {"place": it} for it in goals]
    effect = [{"changes": it, "probability": 1 / len(goals)} for it in changes]
    first, *later = actions
    what = {"condition": {"place": place}, "action": first, "followed_by": later, "effect": effect}
    return what | {"quality": 1.0} | estimates


def by_hand(*rules, kind=BACS, **settings):
    paper = {"preset": "classic", "genetic_generalization": False}
    agent = kind(PLACES, THREE, seed=0, **NAMING, **paper | settings)
    agent.set_rules(rules)
    return agent


def walk(agent, places, rewards=(), actions=(), terminated=False):
    """One greedy episode through these places, which is cut off unless it is `terminated`."""
    taken = []
    for step, (place, reached) in enumerate(itertools.pairwise(places)):
        action = actions[step] if step < len(actions) else None
        taken.append(agent.act(place, explore=False, action=action))
        last, reward = step == len(places) - 2, rewards[step] if rewards else 0
        agent.observe(reached, reward, last and terminated, last and not terminated)
    return taken


def table(agent):
    """Each rule by its place, its actions and the places that it expects."""

    def key(rule):
        place, actions = rule.condition.get("place", ""), [rule.action, *rule.followed_by]
        goals = sorted(str(outcome["changes"].get("place", place)) for outcome in rule.effect)
        return f"{place} {''.join('abc'[it] for it in actions)} {''.join(goals)}"

    return {key(rule): rule for rule in agent.rules()}


def test_a_sequence_is_a_number_that_sorts_by_length_and_then_by_actions():
    every = [list(it) for size in range(4) for it in itertools.product(range(3), repeat=size)]
    numbers = [sequences.packed(actions, 4) for actions in every]
    assert numbers == sorted(set(numbers))
    assert [n for n in range(-1, 100) if sequences.is_sequence(n, 4, 3)] == numbers
    for actions, number in zip(every, numbers, strict=True):
        assert sequences.unpacked(number, 4) == actions
        assert sequences.length(number, 4) == len(actions)
        assert sequences.split(number, 4) == ([*actions, -1][0], sequences.packed(actions[1:], 4))
        assert sequences.unpacked(sequences.joined(number, number, 4), 4) == 2 * actions


# Acting


def test_a_rule_prints_its_sequence_and_explains_the_rest_of_it():
    agent = by_hand(rule(0, "abc", 3, prediction=5), rule(1, "c", 2, prediction=9))
    assert str(table(agent)["0 abc 3"]) == (
        "IF place is 0 THEN a, then b, then c EXPECT place becomes 3 (quality 1, payoff 5, 1 copy)"
    )
    why = agent.explain(1, agent.predict(0)[1])
    assert (why.action, np.isnan(why.values).all()) == (1, True)
    assert str(why.rules) == "IF anything THEN b, then c (the rest of a sequence)"


def test_predict_carries_a_sequence_in_its_state():
    agent = by_hand(rule(0, "ab", 2, prediction=5), rule(1, "c", 2, prediction=9))
    first, state = agent.predict(0)
    second, later_state = agent.predict(1, state)
    assert (first, second, agent.predict(1, later_state)[0]) == (0, 1, 2)
    assert agent.predict(1)[0] == agent.predict(1, state, np.array([True]))[0] == 2
    for note in np.nan, -7, 1e300, 0.5:
        state[0, -1] = note
        assert agent.predict(1, state)[0] == 2


def test_of_equal_rules_the_shorter_acts_and_one_that_expects_nothing_has_no_say():
    rules = [rule(0, it, 1, prediction=-5) for it in ("bcc", "bc", "bb", "c")]
    agent = by_hand(*rules, rule(0, "a", 0, prediction=9))
    player = Player(agent._policy())
    assert [player.act(place) for place in (0, 5, 5)] == walk(agent, [0, 5, 5, 5]) == [1, 1, 0]


@pytest.mark.parametrize("by", ["mask", "mask to act alone", "constraint"])
def test_a_sequence_ends_at_an_illegal_action_and_is_paid_for_that(by):
    rules = rule(0, "abb", 3, prediction=50), rule(1, "c", 2, prediction=20)
    agent = by_hand(*rules, constraints="NEVER b IF place is 1" if by == "constraint" else None)
    info = {} if by == "constraint" else {"action_mask": np.array([1, 0, 1])}
    assert agent.predict(1, agent.predict(0)[1], info=info)[0] == 2
    agent.act(0, explore=False)
    agent.observe(1, 1.0, False, False, info if by == "mask" else None)
    assert agent.act(1, info, explore=False) == 2
    cut = table(agent)["0 abb 3"]
    assert (cut.prediction, cut.quality) == (pytest.approx(50 + 0.05 * (1 + 0.95 * 20 - 50)), 1)
    agent.observe(2, 0.0, False, False)
    assert agent.act(2, explore=False) == 0


def test_a_given_action_leaves_a_sequence_unless_it_is_the_next_and_begins_none():
    def after(*actions):
        agent = by_hand(rule(0, "abc", 3, prediction=50))
        taken = walk(agent, [0, 1, 2, 3], actions=actions)
        return taken, table(agent)["0 abc 3"].prediction

    assert after(None, 1) == ([0, 1, 2], 47.5)
    assert after(None, 2) == ([0, 2, 0], 50)
    assert after(0) == ([0, 0, 0], 50)


def test_each_member_of_a_vector_has_its_own_sequence():
    view = by_hand(rule(0, "cbb", 3, prediction=5), rule(1, "bc", 3, prediction=5)).vectorized(2)
    taken, no = [], np.zeros(2, bool)
    for seen, reached in itertools.pairwise(np.array([[0, 1], [4, 4], [4, 0], [4, 4], [4, 4]])):
        taken.append(view.act(seen, explore=False))
        view.observe(reached, np.zeros(2), no, no)
    assert np.transpose(taken).tolist() == [[2, 1, 1, 0], [1, 2, 2, 1]]


def test_a_copy_made_within_a_sequence_finishes_it():
    agent = by_hand(rule(0, "abc", 3, prediction=50))
    agent.act(0, explore=False)
    agent.observe(1, 0.0, False, False)
    twin = copy.deepcopy(agent)
    assert walk(twin, [1, 2, 3], [0, 7]) == walk(agent, [1, 2, 3], [0, 7]) == [1, 2]
    assert records(twin) == records(agent)


# Learning


@pytest.mark.parametrize(
    ("each_step", "payoff"), [(False, 4 + 0.95 * 80), (True, 2 + 0.95 * 4 + 0.95**2 * 80)]
)
def test_a_sequence_learns_as_one_step(each_step, payoff):
    rules = rule(0, "ab", 2, quality=0.5), rule(2, "c", 3, prediction=100, quality=0.8)
    agent = by_hand(*rules, rule(0, "a", 1, prediction=-1), discount_each_step=each_step)
    walk(agent, [0, 1, 2], [2, 4])
    assert table(agent)["0 ab 2"].prediction == pytest.approx(0.05 * payoff)
    assert (table(agent)["0 a 1"].prediction, table(agent)["0 a 1"].experience) == (-1, 0)


@pytest.mark.parametrize(
    ("places", "falls"), [([0, 1, 2, 4], 1), ([0, 1, 1, 4], 2), ([0, 1, 2, 0], 2)]
)
def test_quality_falls_for_a_wrong_or_useless_sequence_and_for_each_loop(places, falls):
    agent = by_hand(rule(0, "abc", 3))
    walk(agent, places)
    assert {key: it.quality for key, it in table(agent).items()} == {
        "0 abc 3": pytest.approx(0.95**falls)  # and nothing is covered
    }


def test_an_end_midway_teaches_the_part_that_was_done_and_pays_the_whole():
    agent = by_hand(rule(0, "ab", 2, prediction=10))
    walk(agent, [0, 5], [-30], terminated=True)
    assert {key: (it.quality, it.prediction) for key, it in table(agent).items()} == {
        "0 ab 2": (1, 8),
        "0 a 5": (0.5, -1.5),
    }


@pytest.mark.parametrize(
    ("settings", "first_fails", "chunks"),
    [({}, False, True), ({}, True, False), ({"sequence_length": 1}, False, False)],
)
def test_a_rule_that_is_right_where_it_failed_is_joined_to_the_one_before(
    settings, first_fails, chunks
):
    agent = by_hand(rule(0, "a", 1, quality=0.7), rule(1, "b", 2, prediction=1), **settings)
    walk(agent, [1, 3])
    if first_fails:
        walk(agent, [0, 4], actions=[0])
        assert agent._learner.marks.is_marked(2)
    walk(agent, [0, 1, 2])
    assert [key for key, it in table(agent).items() if it.followed_by] == ["0 ab 2"] * chunks
    if chunks:
        assert table(agent)["0 ab 2"].quality == pytest.approx(0.715)
        assert table(agent)["1 b 2"].quality == 0.95


def test_payoffs_only_leaves_all_else():
    agent = by_hand(rule(0, "abc", 3), payoffs_only=True)
    walk(agent, [0, 1, 1, 4, 5], [0, 0, 20, 0])
    assert [(it.quality, it.prediction) for it in agent.rules()] == [(1, 1)]


def test_bad_sequences_are_refused():
    for later, message in ("b", "list"), ([0, 0, 0], "sequence_length 3"), (["d"], "no action"):
        with pytest.raises(ValueError, match=message):
            by_hand(rule(0, "a", 1) | {"followed_by": later})
    with pytest.raises(ValueError, match="too long for 1,000 actions"):
        BACS(PLACES, spaces.Discrete(1000), sequence_length=6)


# The model


def test_a_plan_takes_the_fewest_actions_and_anticipate_only_single_ones():
    rules = [rule(0, "abc", 3), rule(0, "b", 4), rule(4, "b", 3), rule(3, "cb", 5)]
    agent = by_hand(*rules)
    assert [agent.plan(0, goal) for goal in (0, 3, 5, 2)] == [[], [1, 1], [1, 1, 2, 1], None]
    assert (agent.anticipate(0, 0), agent.anticipate(0, 1)) == (None, 4)
    assert by_hand(*rules, constraints="NEVER b IF place is 0").plan(0, 3) is None
    assert by_hand(*rules, constraints="NEVER a IF place is 2").plan(3, 5) == [2, 1]


def test_a_plan_minds_the_first_mask_and_owns_up_to_its_limit(monkeypatch):
    agent = by_hand(rule(0, "abc", 3), rule(0, "b", 4), rule(4, "b", 3))
    assert agent.plan(0, 3, info={"action_mask": np.int8([1, 0, 1])}) == [0, 1, 2]
    monkeypatch.setattr(planning, "MAX_SITUATIONS", 2)
    with pytest.raises(RuntimeError, match="limit of 2 situations"):
        agent.plan(0, 3)


def reaches_food(agent, env, cell):
    plan = agent.plan(env.reset(options={"start": cell})[0])
    return plan is not None and [env.step(action)[2] for action in plan][-1]


@pytest.mark.parametrize("preset", ["auto", "classic"])
def test_maze7_is_solved_by_the_agent_by_its_model_and_by_its_plans(preset):
    env = gym.make("gymlcs/Maze7-v0")
    agent = make(BACS, env, preset=preset)
    run(agent, env, 25_000)
    assert mean_steps(agent, env) == pytest.approx(env.unwrapped.optimal_with_memory)
    assert mean_steps(gymlcs.compact(agent, env), env) == mean_steps(agent, env)
    assert all(reaches_food(agent, env, cell) for cell in [(1, 3), (2, 1), (4, 3)])
    player, state, random = Player(agent._policy()), None, np.random.default_rng(0)
    for place in random.integers(9, size=200):
        seen = env.unwrapped.observation_at(env.unwrapped.start_cells[place])
        mask = random.permutation([0, 0, 1, 1, 1, 1, 1, 1])
        action, state = agent.predict(seen, state, info={"action_mask": mask})
        assert player.act(seen, mask) == action


def test_maze7_is_not_solved_without_sequences():
    env = gym.make("gymlcs/Maze7-v0")
    agent = make(BACS, env, sequence_length=1)
    run(agent, env, 25_000)
    assert mean_steps(agent, env) > 8
