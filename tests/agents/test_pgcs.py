"""PGCS: its equations by hand, its tests against the model, and that each part teaches it."""

import math
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import PGCS
from gymlcs.agents.policy_gradient.credit import clipped_push
from gymlcs.agents.policy_gradient.discovery import split_score
from gymlcs.agents.policy_gradient.learner import lower_median
from gymlcs.model.language import Situation
from gymlcs.model.player import Player
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.tests import Earlier
from gymlcs.wrappers import FastMiniGrid
from tests.agents.worlds import make, records
from tests.model.lists import language, some_steps

pytestmark = pytest.mark.xdist_group("pgcs")


def test_the_equations():
    pushes = [clipped_push(*pair) for pair in [(2.0, 1.1), (2.0, 1.2), (-2.0, 0.8), (-2.0, 5.0)]]
    assert pushes == pytest.approx([2.2, 0, 0, -6])
    assert split_score(60.0, 10.0, 20.0) == 60 / (5 + 10)
    assert lower_median(np.array([1e9, 2.0, 0.0, 0.0, 0.0])) == 2
    assert lower_median(np.array([5.0, 1e9, 2.0, 3.0, 4.0])) == 4


def test_matching_rules_add_their_votes_and_actions_are_drawn_from_the_softmax():
    agent = PGCS(spaces.Discrete(3), spaces.Discrete(3), seed=0)
    agent.set_rules(
        [
            {"condition": {}, "action": 1, "votes": [0, math.log(2), 0]},
            {"condition": {"observation is 0": False}, "action": 2, "votes": [0, 0, math.log(5)]},
        ]
    )
    assert agent.explain(1).values == pytest.approx(np.log([1, 2, 5]))
    drawn = agent.predict(np.ones(4000, int), deterministic=False)[0]
    assert np.bincount(drawn) / 4000 == pytest.approx([1 / 8, 2 / 8, 5 / 8], abs=0.025)
    assert agent.predict(0)[0] == 1


def steps_of(agent, moves):
    """Each move is an observation, an action, a reward and whether it terminates."""
    for (seen, action, reward, ends), (after, *_) in zip(moves, [*moves[1:], [0]], strict=True):
        agent.act(seen, action=action)
        agent.observe(after, reward, ends, False)


def test_advantages_run_back_through_an_episode_and_no_further():
    agent = PGCS(spaces.Discrete(4), spaces.Discrete(2), batch_size=16, discount=0.5, novelty=0)
    steps_of(agent, [(0, 0, 0, False), (1, 1, 4, True)] * 8)
    # In units of the largest reward, V = 2/3 makes δ = -1/3 and then 1/3; and γλ = 0.45.
    advantages = [-1 / 3 + 0.45 / 3, 1 / 3]
    assert agent._learner.credit.targets[:16] == pytest.approx(np.tile(advantages, 8) + 2 / 3)


def test_it_imitates_an_episode_without_its_loops():
    agent = PGCS(spaces.Discrete(4), spaces.Discrete(3), discount=0.5)
    moves = [(0, 0), (1, 0), (2, 0), (1, 2), (3, 1)]
    steps_of(agent, [(seen, action, 8 * (seen == 3), seen == 3) for seen, action in moves])
    good = agent._learner.good_moves
    assert good.steps[: good.size][["action", "reward"]].tolist() == [(1, 8), (2, 4), (0, 2)]


@pytest.mark.parametrize("name", ["nested", "gaps", "board", "minigrid"])
def test_every_literal_holds_just_where_the_models_test_does(name):
    given = language(name)
    settings = {"board": {"grid": "board"}, "minigrid": {"minigrid_image": "view"}}.get(name, {})
    spaces_ = given.observations.space, given.actions.space
    agent = PGCS(*spaces_, memory=name in ("board", "minigrid"), **settings)
    vocabulary, state = agent._learner.vocabulary, None
    vocabulary.cuts[:, -2:] = 0.0, 0.5
    vocabulary.cuts[[a.integer for a in vocabulary.ordered], -1] = 1
    tests = {n: test for n in range(128 * vocabulary.words) if (test := vocabulary.test(n))}
    watched = tuple(test for test in tests.values() if isinstance(test, Earlier))
    player = Player(Policy(agent.language, [Clause(watched, None)]))
    for observation, _, start in some_steps(given, random.Random(0), 12):
        if start:
            player.reset()
        last = player.situation.last_action
        player.act(observation)
        now = Situation(agent.language, player.situation.inputs, last, player.situation.earlier)
        _, state = agent.predict(observation, state, start)
        bits = np.unpackbits(agent.predictor.episode.bits.view(np.uint8), bitorder="little")
        assert [test for n, test in tests.items() if bits[n] != bool(test.holds(now))] == []


class Target(gym.Env):
    """One step. Action 1 pays where x is above a threshold, in any units."""

    action_space = spaces.Discrete(2)

    def __init__(self, unit=1.0, offset=0.0, pay=1.0):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.unit, self.offset, self.pay = unit, offset, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random(2)
        return self.x * self.unit + self.offset, {}

    def step(self, action):
        return np.zeros(2), self.pay * (action == (self.x[0] > 0.7)), True, False, {}


@pytest.mark.parametrize("disguise", [{}, {"unit": 1e-3, "offset": 50, "pay": 1e-9}])
def test_thresholds_follow_the_values_whatever_their_units(disguise):
    env = Target(**disguise)
    agent = make(PGCS, env)
    for seed in 0, 1:
        gymlcs.train(agent, env, steps=20_000, seed=seed)
        assert gymlcs.evaluate(agent, env, episodes=300, seed=9).mean_return > 0.94 * env.pay
        env.offset += 2 * env.unit


def test_a_cost_that_every_step_pays_moves_no_vote():
    agent = PGCS(spaces.Discrete(4), spaces.Discrete(2), seed=0, batch_size=16, novelty=0)
    for step in range(64):
        agent.act(step % 4)
        agent.observe((step + 1) % 4, -1, False, False)
    [root] = records(agent)
    assert (root["votes"], root["value"]) == ([0, 0], pytest.approx(-100))


class Glimpse(gym.Env):
    """A mark shows once, somewhere left or right on a board; two steps later its side pays."""

    observation_space, action_space = spaces.MultiBinary((3, 5)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        board, self.steps = np.zeros((3, 5), np.int8), 0
        column = self.np_random.choice([0, 1, 3, 4])
        board[self.np_random.integers(3), column], self.side = 1, column > 2
        return board, {"action_mask": [1, 0]}

    def step(self, action):
        self.steps += 1
        reward, info = float(self.steps == 3 and action == self.side), {}
        if self.steps == 1:
            info["action_mask"] = [1, 0]
        return np.zeros((3, 5), np.int8), reward, self.steps == 3, False, info


def test_a_users_grid_has_regions_and_memory_recalls_them():
    env = Glimpse()
    agent = make(PGCS, env, grid=True, memory=True)
    gymlcs.train(agent, env, steps=15_000, seed=0)
    policy = gymlcs.distill(agent, env, seed=0)
    assert gymlcs.evaluate(policy, env, episodes=100, seed=1).mean_return == 1
    assert len(policy.rules()) == 2
    assert "earlier: 1 is somewhere " in policy.to_text()
    with pytest.raises(ValueError, match="needs a grid"):
        make(PGCS, env, memory=True)


def test_it_solves_a_minigrid_task_whose_mission_varies():
    env = FastMiniGrid(gym.make("minigrid:MiniGrid-GoToDoor-5x5-v0"))
    agent = make(PGCS, env)
    gymlcs.train(agent, env, steps=40_000, seed=0)
    policy = gymlcs.distill(agent, env, seed=0)
    assert len(policy.rules()) <= 16
    assert "named" in policy.to_text()
    assert gymlcs.evaluate(policy, env, episodes=200, seed=1).successes.mean() >= 0.97


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"condition": {"x[0] + x[1] > 1": True}}, "not among the tests"),
        ({"votes": [1]}, "2 numbers"),
        ({"votes": [0, 1]}, "favour another action"),
    ],
)
def test_a_rule_that_it_cannot_hold_is_refused(rule, message):
    with pytest.raises(ValueError, match=message):
        make(PGCS, Target()).set_rules([{"condition": {}, "action": 0} | rule])


def test_too_many_tests_are_refused():
    with pytest.raises(ValueError, match="limit is 65,536"):
        PGCS(spaces.Discrete(2**31), spaces.Discrete(2))


def test_the_default_population_fits_many_actions():
    agent = PGCS(spaces.Discrete(2), spaces.MultiDiscrete([5] * 4), seed=0)
    assert agent.config.population_size == 625
