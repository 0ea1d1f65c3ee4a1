"""BEACS's steps on numbers worked by hand, then what it learns."""

import functools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import BEACS
from gymlcs.agents.anticipatory.beacs.learner import CROWDING, cautious_payoff
from gymlcs.agents.anticipatory.beacs.outcomes import MAX_OUTCOMES
from gymlcs.population.population import DRAFT, TWIN
from tests.agents import test_bacs
from tests.agents.test_bacs import reaches_food, rule, table, walk
from tests.agents.worlds import Sampler, make, mean_steps, run

pytestmark = pytest.mark.xdist_group("beacs")
by_hand = functools.partial(test_bacs.by_hand, kind=BEACS)


def chances(rule):
    return {outcome["changes"].get("place"): outcome["probability"] for outcome in rule.effect}


def test_a_longer_sequence_is_valued_nearer_its_lower_estimate():
    payoffs = [cautious_payoff(80.0, 100.0, later, 2) for later in range(3)]
    assert payoffs == pytest.approx([100, 90, 80])
    assert cautious_payoff(5.0, 5.0, 1, 2) < cautious_payoff(5.0, 5.0, 0, 2)
    agent = by_hand(rule(0, "ab", 2, prediction=80, second_prediction=100, quality=0.5))
    assert agent.explain(0).values[0] == pytest.approx(45)


def test_one_estimate_learns_from_the_best_of_the_other():
    ahead = rule(1, "a", 2, prediction=100, second_prediction=0)
    other = rule(1, "b", 3, prediction=0, second_prediction=80, quality=0.5)
    agent, updates = by_hand(), set()
    for _ in range(20):
        agent.set_rules([rule(0, "a", 1), ahead, other])
        walk(agent, [0, 1])
        learned = table(agent)["0 a 1"]
        updates.add((round(learned.prediction, 9), round(learned.second_prediction, 9)))
    assert updates == {(1.9, 0), (0, 4.75)}


def test_rules_that_are_sometimes_right_merge_and_count_their_outcomes():
    agent = by_hand(rule(0, "a", 1), rule(0, "a", 2))
    for reached in 1, 2:
        walk(agent, [0, reached])
    assert table(agent).keys() == {"0 a 1", "0 a 2"}
    walk(agent, [0, 1])
    assert chances(table(agent)["0 a 12"]) == {1: 0.5, 2: 0.5}
    for reached in 2, 2, 3:
        walk(agent, [0, reached])
    assert chances(table(agent)["0 a 123"]) == pytest.approx({1: 0.2, 2: 0.6, 3: 0.2})


def test_an_enhanced_rule_that_fails_elsewhere_withdraws_to_its_home():
    agent = by_hand(rule(0, "a", [1, 2]) | {"condition": {}})
    walk(agent, [0, 0])  # its home from now on
    walk(agent, [4, 5])
    assert table(agent).keys() == {" a 12", " a ", "0 a 012", "0 a 12", "4 a 5"}


def test_a_set_of_outcomes_is_one_rule_in_any_order_and_a_full_one_drops_its_rarest():
    learner = BEACS(spaces.Discrete(40), spaces.Discrete(2))._learner
    effects, random, sets = learner.effects, np.random.default_rng(0), set()

    def include(place, sightings):
        effects.outcomes(TWIN)[0] = [63, place, 0]
        effects.include(DRAFT, effects.outcome(TWIN, 0), float(sightings))

    for _ in range(3):
        learner.new_draft(0)
        effects.outcomes(DRAFT)[0] = [63, 1, 0]
        for place in random.permutation(range(2, MAX_OUTCOMES + 1)).tolist():
            include(place, place)
        sets.add(learner.population.consequent[DRAFT].tobytes())
    places = np.arange(1, MAX_OUTCOMES + 1)
    assert len(sets) == 1
    assert learner.population.extra[DRAFT] == pytest.approx(places / places.sum())
    include(30, 1)
    assert effects.outcomes(DRAFT)[:, 1].tolist() == [*places[1:], 30]
    assert learner.population.extra[DRAFT].sum() == pytest.approx(1)


def test_mutation_spares_what_only_sometimes_changes_and_what_a_sequence_needs():
    def mutated(given):
        agent = by_hand(given, mutation_rate=1)
        learner = agent._learner
        learner.population.copy(2, DRAFT), learner.population.copy(2, TWIN)
        learner.learning = learner.sequence_of(2)
        learner.mutate(0)
        return not learner.population.conditions.care[DRAFT].any()

    rules = rule(0, "a", [1, 2]), rule(0, "a", [0, 2]), rule(0, "ab", 2)
    assert [mutated(given) for given in rules] == [True, False, False]


def forked(slips_to, **settings):
    """From place 1 the actions lead to 2, to 3 and nowhere, but the first sometimes slips."""
    agent = by_hand(rule(0, "c", 1), aliasing_test_period=20, **settings)
    random = np.random.default_rng(0)
    for action in random.integers(3, size=300).tolist():
        slipped = action == 0 and random.random() < 0.3
        walk(agent, [1, slips_to if slipped else [2, 3, 1][action]], actions=[action])
    return agent


def test_only_an_outcome_that_no_action_usually_has_shows_aliasing():
    assert [forked(place).aliased_observations() for place in (1, 3, 4)] == [[], [], [1]]


def test_a_sequence_is_built_for_aliasing_and_goes_if_that_proves_to_be_noise():
    noisy, aliased = forked(3), forked(4)
    for agent in noisy, aliased:
        walk(agent, [0, 1, 2], actions=[None, 0])
    assert ("0 ca 2" in table(noisy), "0 ca 2" in table(aliased)) == (False, True)
    for action in [0, 2] * 200:  # now the third action leads where the first slips to
        walk(aliased, [1, [2, 3, 4][action]], actions=[action])
    assert (aliased.aliased_observations(), "0 ca 2" in table(aliased)) == ([], False)


def test_the_aliasing_penalty_lowers_the_worth_of_arriving_in_an_aliased_place():
    def payoff(**settings):
        agent = forked(4, **settings)
        agent.set_rules([rule(0, "c", 1), rule(1, "a", 2, prediction=100)])
        walk(agent, [0, 1])
        return table(agent)["0 c 1"].prediction + table(agent)["0 c 1"].second_prediction

    assert (payoff(), payoff(aliasing_penalty=0.2)) == pytest.approx((4.75, 3.8))


def test_an_action_set_stays_small_where_anything_may_happen():
    env = Sampler(spaces.Discrete(12), spaces.Discrete(1), length=50)
    agent = make(BEACS, env, preset="classic", action_set_size=5)
    run(agent, env, 1500)
    assert 12 < len(agent.rules()) <= 2 * 12 * CROWDING * 5


@functools.cache
def trained(maze, slip):
    env = gym.make(f"gymlcs/{maze}-v0", slip=slip, slip_to="any")
    agent = make(BEACS, env)
    run(agent, env, 30_000)
    return agent, env


@pytest.mark.parametrize(("maze", "slip"), [("Maze7", 0), ("Maze7", 0.25), ("Woods101", 0.25)])
def test_exactly_the_aliased_views_are_flagged(maze, slip, tmp_path):
    agent, env = trained(maze, slip)
    views = Counter(tuple(env.unwrapped.observation_at(it)) for it in env.unwrapped.start_cells)
    agent.save(tmp_path / "agent")
    flagged = gymlcs.load(tmp_path / "agent").aliased_observations()
    assert sorted(map(tuple, flagged)) == sorted(view for view in views if views[view] > 1)


def test_maze7_is_solved_and_no_plan_guesses_where_it_is():
    agent, env = trained("Maze7", 0)
    assert mean_steps(agent, env) == pytest.approx(env.unwrapped.optimal_with_memory)
    stuck = [cell for cell in env.unwrapped.start_cells if not reaches_food(agent, env, cell)]
    assert stuck == [(3, 1), (3, 3)]
    assert agent.plan(env.unwrapped.observation_at((3, 1))) is None


def test_noise_is_modelled_and_makes_no_sequences():
    agent, env = trained("MazeF3", 0.25)
    assert agent.knowledge(env) > 0.9
    assert agent.aliased_observations() == []
    assert not any(it.followed_by for it in agent.rules())
