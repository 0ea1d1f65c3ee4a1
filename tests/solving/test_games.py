"""What `solve` offers to its learners, and lists for a game."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import PGCS, RuleList
from gymlcs.lists.draft import Draft
from gymlcs.lists.local_search import LocalSearch
from gymlcs.model.language import Language
from gymlcs.solving.distillation.blame import blame_of
from gymlcs.solving.distillation.games import is_a_game
from gymlcs.solving.offers.offer import Offer, offer_for
from gymlcs.solving.opening import judge_of
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import Simulator
from tests.export.test_export import exported
from tests.games import Orchard
from tests.subjects import greedy


def offer(env, steps=100_000, **settings):
    simulator = Simulator(env, steps, 0)
    language = Language(env.observation_space, env.action_space, settings)
    found = offer_for(language, judge_of(simulator, language))
    assert not simulator.stop.cause
    return found


def test_me_is_found_on_a_grid_without_names():
    env = Orchard()
    del env.observation_space.channel_names
    assert offer(env).for_sifters == {"objects": {"me": "thing1", "single": ["thing0", "thing2"]}}


def test_me_is_found_in_a_table_with_its_size_and_field():
    objects = {"me": "basket", "size": [8, 8], "field": [0, 48, 0, 48]}
    assert offer(Orchard(table=True)).for_sifters == {"objects": objects}


def test_the_space_may_say_who_i_am_or_that_there_is_nobody():
    env = Orchard()
    env.observation_space.me = "rock"
    assert offer(env).for_sifters["objects"]["me"] == "rock"
    env.observation_space.me = False
    assert offer(env) == Offer()
    env.observation_space.me = "pear"
    with pytest.raises(ValueError, match="me must be one of"):
        offer(env)


def test_a_small_budget_and_an_unnamed_grid_do_not_hide_named_objects():
    env = Orchard(table=True)
    both = spaces.Dict(a_map=spaces.MultiBinary((2, 2, 2)), things=env.observation_space)
    walls = np.zeros((2, 2, 2), np.int8)
    env = gym.wrappers.TransformObservation(env, lambda it: {"a_map": walls, "things": it}, both)
    both["things"].me = np.int64(1)
    assert offer(env, 1_000).for_sifters["objects"]["me"] == "basket"


def test_a_field_far_from_the_origin_keeps_its_edges():
    env, shift = Orchard(table=True), np.float32([50_004, 0, 0, 0])
    far = gym.wrappers.TransformObservation(env, lambda it: it + shift, env.observation_space)
    assert offer(far).for_sifters["objects"]["field"] == [50_004, 50_052, 0, 48]


@pytest.mark.parametrize("test", ["a rock is within 2", "distance to rock <= 2"])
def test_a_constraint_about_objects_is_refused_as_such(test):
    with pytest.raises(ValueError, match="can test the observed values, but not objects"):
        gymlcs.solve(Orchard(), steps=1_000, constraints=[f"NEVER left IF {test}"])


def test_where_nothing_obeys_there_are_no_objects():
    deaf = gym.wrappers.TransformAction(Orchard(), lambda _: 1, None)
    assert offer(deaf) == Offer()


def test_an_axis_along_which_i_never_stop_gives_a_heading():
    env = Orchard(table=True)
    upwards = gym.wrappers.TransformObservation(
        env, lambda table: table - np.float32([0, 30 * env.steps, 0, 0]), env.observation_space
    )
    objects = offer(upwards).for_sifters["objects"]
    assert (objects["heading"], objects["field"]) == ("up", [0, 48, 0, 0])


@pytest.mark.parametrize("speed", [0, 30])
def test_without_sizes_i_am_as_wide_as_my_moves_and_need_room_ahead(speed):
    """Left and right differ by two cells of 4, less a seventh of that for the walls."""
    env, space = Orchard(table=True), spaces.Box(-np.inf, np.inf, (3, 2))
    space.column_names = ["x", "y"]
    points = gym.wrappers.TransformObservation(
        env, lambda table: table[:, :2] / 2 - np.float32([0, speed * env.steps]), space
    )
    expected = [pytest.approx(6.9, abs=0.3), speed / 2 or pytest.approx(6.9, abs=0.3)]
    assert offer(points).for_sifters["objects"]["size"] == expected


class Cards(gym.Env):
    """Pays for naming the card of so many steps ago; or for None, the first."""

    def __init__(self, wait):
        self.wait, self.observation_space, self.action_space = wait, *map(spaces.Discrete, (3, 3))
        self.observation_space.feature_names = ["card"]
        self.observation_space.value_names = self.action_space.action_names = [
            "ace",
            "king",
            "jack",
        ]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cards, self.at = self.np_random.integers(3, size=21).tolist(), 0
        return self.cards[0], {}

    def step(self, action):
        wanted = self.cards[0 if self.wait is None else max(self.at - self.wait, 0)]
        self.at += 1
        return self.cards[self.at], float(action == wanted), False, self.at == 20, {}


@pytest.mark.parametrize(
    ("wait", "lines"),
    [(0, []), (2, ["LET old card = card 2 steps ago"]), (None, ["LET first card = first of card"])],
)
def test_the_past_is_offered_where_it_explains_rewards(wait, lines):
    assert offer(Cards(wait)).for_all.get("definitions", []) == lines


def test_an_offer_takes_no_name_of_the_users_and_repeats_none_of_their_lines():
    taken, same = ["LET old card = card 1 step ago"], ["LET mine = card 2 steps ago"]
    lines = offer(Cards(2), definitions=taken).for_all["definitions"]
    assert lines == [*taken, "LET old card2 = card 2 steps ago"]
    assert offer(Cards(2), definitions=same) == Offer()


def test_changes_are_offered_only_where_velocities_are_hidden():
    whole = gym.make("CartPole-v1")
    blind = gym.wrappers.TransformObservation(whole, lambda x: x[::2], spaces.Box(-5, 5, (2,)))
    assert offer(whole) == offer(gym.make("FrozenLake-v1")) == Offer()
    trends = [f"LET x[{at}] trend = change of x[{at}]" for at in range(2)]
    assert offer(blind).for_all["definitions"] == trends
    assert offer(blind).for_sifters["definitions"] == [*trends, "LET x[0] minus x[1] = x[0] - x[1]"]


def test_an_earlier_symbol_keeps_its_words():
    env = Cards(2)
    text = "LET old = card 2 steps ago\nLET start = first of card\n"
    text += "IF old is king THEN king\nIF start is jack THEN jack\nELSE ace\n"
    rules = RuleList.from_text(text, env.observation_space, env.action_space)
    steps = [(card, {}, at in (0, 5)) for at, card in enumerate([2, 1, 0, 0, 0, 0, 2, 1])]
    assert greedy(rules, steps) == exported(rules, steps) == [2, 2, 2, 1, 2, 0, 0, 0]
    assert rules.to_text() == text


def test_blame_falls_on_disliked_steps_before_a_bad_surprise():
    rewards, values, liked = np.array([0, 1, 0.0]), np.array([2, 4, 4.0]), np.array([0.5, 1, 0.25])
    # The surprises are 0, -1 and -4, and a quarter of each advantage passes to the step before.
    assert blame_of(rewards, values, liked, 0.5, True).tolist() == [0.25, 0, 3]
    assert blame_of(rewards, values, liked, 0.5, False).tolist() == [0.125, 0, 0]


def test_a_game_has_long_good_episodes_and_uneven_returns():
    assert is_a_game([Outcome(30, 300), Outcome(200, 2_000)], 0)
    assert not is_a_game([Outcome(190, 2_000), Outcome(200, 2_000)], 0)
    assert not is_a_game([Outcome(0, 2_000), Outcome(1, 30)], 0)  # a maze, in which it may loop


def test_tidying_moves_a_threshold_to_its_best_notch():
    values = np.arange(8)
    above = (1 << values) - 1  # literal k says that the value is above k
    bits, worth = np.column_stack([above, ~above]), np.eye(2)[1 * (values > 4)]
    lessons, random = (bits, np.ones((8, 2), bool), worth), np.random.default_rng(0)
    search = LocalSearch(
        lessons, np.ones(128), 0.01, 2, random, notches=lambda at: [at - 1, at + 1]
    )
    assert search.tidied([Draft((2,), 1), Draft((), 0)]) == [Draft((4,), 1), Draft((), 0)]


def test_an_edited_list_ends_at_the_first_rule_that_is_always_taken():
    legal = np.array([[True, True, False], [True, True, True]])
    lessons = np.zeros((2, 2), np.int64), legal, np.zeros((2, 3))
    search = LocalSearch(lessons, np.ones(128), 0.01, 9, np.random.default_rng(0))
    maskable, repeating, always = Draft((), 2), Draft((1,), 1), Draft((), 1)
    assert search.ended([maskable, repeating, always, Draft((), 0)]) == [maskable, always]


def test_a_short_schedule_is_hurried_and_short_episodes_are_discounted():
    env = gym.wrappers.TimeLimit(Orchard(table=True), 30)
    config = gymlcs.solve(env, steps=3_000, seed=0).agent.config
    assert (config.batch_size, config.learning_rate, config.discount) == (256, 0.04, 0.9)
    assert config.trace_decay == 0.75
    config = PGCS(env.observation_space, env.action_space, schedule_steps=100_000).config
    assert (config.batch_size, config.learning_rate, config.discount) == (512, 0.02, 0.99)


@pytest.mark.parametrize(("table", "trace_decay"), [(False, 0.75), (True, 0.9)])
def test_only_a_grid_shortens_the_trace(table, trace_decay):
    env = Orchard(table)
    agent = PGCS(env.observation_space, env.action_space, objects="basket")
    assert agent.config.trace_decay == trace_decay


def test_a_game_goes_on_learning_with_a_larger_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "gymlcs.solving.search._LISTS_AFTER_A_SCHEDULE", 0.05
    )  # so that its schedule ends
    monkeypatch.setattr("gymlcs.solving.entrants._leaves_nothing_to_gain", lambda *_: False)
    for steps in 2_000, 20_000, 40_000:  # it begins anew, and then goes on
        solution = gymlcs.solve(Orchard(), steps=steps, seed=0, out=tmp_path / "game")
        assert "More might help" in str(solution)
        if steps > 2_000:
            agent, schedule = solution.agent, 0.65 * steps
            assert agent.config.schedule_steps == pytest.approx(schedule, abs=1)
            assert agent.steps_observed > 0.9 * schedule
            assert solution.evaluation.mean_return > 9


def test_a_critic_appraises_an_episode_as_predict_sees_it():
    env = Orchard()
    agent = PGCS(env.observation_space, env.action_space, objects="basket", seed=0)
    gymlcs.train(agent, env, steps=5_000, seed=0)
    frames, actions, expected, state = [env.reset(seed=1)[0]], [], [], None
    for _ in range(5):
        action, state = agent.predict(frames[-1], state)
        expected.append(agent.predictor.episode.policy.tolist())
        actions.append(action)
        frames.append(env.step(action)[0])
    rows = np.reshape(frames[:-1], (5, -1)).astype(float)
    chances, values = agent.appraise(rows, np.ones((5, 3), bool), np.array(actions))
    assert chances.tolist() == expected and values.min() > 0


@pytest.mark.slow
@pytest.mark.parametrize("table", [False, True])
def test_solve_catches_the_apples_in_three_rules(table):
    env = Orchard(table)
    solution = gymlcs.solve(env, steps=60_000, max_rules=3, seed=0)
    text = solution.policy.to_text()
    rules = RuleList.from_text(text, env.observation_space, env.action_space)
    assert gymlcs.evaluate(rules, env, episodes=20, seed=0).mean_return == 10
    assert "the apple" in text and solution.steps <= 60_000


@pytest.mark.slow
def test_solve_keeps_the_past_value_that_pays():
    solution = gymlcs.solve(Cards(2), steps=60_000, max_rules=3, seed=0)
    assert solution.evaluation.mean_return == 20
    assert solution.policy.config.definitions == ["LET old card = card 2 steps ago"]
