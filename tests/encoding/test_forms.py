"""Observations as environments really give them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import XCS, QLearning, RuleList
from gymlcs.encoding.observations import Observations
from gymlcs.model.player import Player
from tests.agents.worlds import Sampler, make, records, run
from tests.export.test_export import module_of

pytestmark = pytest.mark.xdist_group("q-learning")
ONE, PAIR, TWO = spaces.Box(0, 1, (1,)), spaces.Box(0, 1, (2,)), spaces.Discrete(2)
TENTH = float(np.float32(0.1))
FORMS = [
    *((ONE, form, [TENTH]) for form in (0.1, np.float64(0.1), np.array(0.1), [0.1], [[0.1]])),
    *((PAIR, form, [TENTH, 1]) for form in ([0.1, 1], (0.1, True), np.array([0.1, 1]))),
    *((PAIR, form, [TENTH, 1]) for form in ([[0.1, 1]], np.array([[0.1], [1]]))),
    *((TWO, form, [1]) for form in (True, 1.0, np.int8(1), np.array(1), np.array([1]))),
    (spaces.Box(0, 1, (1,), np.float16), 0.1, [float(np.float16(0.1))]),
    (spaces.MultiBinary((2, 2)), [[0, 1], [1, 1]], [0, 1, 1, 1]),
    (spaces.Dict(a=ONE, b=PAIR), {"a": 0.1, "b": np.array([[0, 1]])}, [TENTH, 0, 1]),
    (spaces.Tuple([TWO, ONE]), [1, 0.1], [1, TENTH]),
]


@pytest.mark.parametrize(("space", "form", "expected"), FORMS)
def test_every_ordinary_form_is_read_alike_and_quickly(space, form, expected):
    observations, row = Observations(space), np.zeros(len(expected))
    assert observations.writer(row)(form)
    assert row.tolist() == observations.numbers(form).tolist() == expected
    names = [attribute.name for attribute in observations.attributes]
    tests = " AND ".join(f"{name} is {value}" for name, value in zip(names, expected, strict=True))
    rules = RuleList.from_text(f"IF {tests} THEN action 1\nELSE action 0", space, TWO)
    assert module_of(rules)["act"](form) == rules.explain(form).action == rules.act(form) == 1


@pytest.mark.parametrize(
    "form", [0.5, [0.5], [0, 1, 0], ["0", "1"], [0, "1"], [0, None], "01", np.zeros((2, 2)), []]
)
def test_other_forms_are_refused(form):
    observations = Observations(PAIR)
    assert not observations.writer(np.zeros(2))(form)
    with pytest.raises(ValueError, match="expected an observation"):
        observations.numbers(form)


@pytest.mark.parametrize(
    ("space", "batch"), [(PAIR, [[0.1, 1]]), (TWO, [1]), (TWO, np.array([1])), (ONE, [np.ones(1)])]
)
def test_a_batch_of_one_stays_a_batch(space, batch):
    assert QLearning(space, TWO).predict(batch)[0].shape == (1,)


def test_an_environment_with_an_extra_axis_is_trained_evaluated_and_compacted():
    env = gym.wrappers.TransformObservation(Sampler(PAIR), lambda seen: seen[None], PAIR)
    agent = make(QLearning, env, tilings=1, tiles=2)
    gymlcs.train(agent, env, steps=500, seed=0, progress=False)
    for policy in agent, gymlcs.compact(agent, env, tolerance=0.3):
        assert gymlcs.evaluate(policy, env, episodes=5, seed=0).mean_return == 3000


@pytest.mark.parametrize(("kind", "edge"), [(QLearning, 9), (XCS, 8)])
def test_a_value_past_an_integer_box_is_learned(kind, edge):
    agent = kind(spaces.Box(0, 8, (1,), int), TWO, seed=0)
    values = np.random.default_rng(0).integers(-1, 10, (4000, 1))
    for value in values:
        agent.observe(value, agent.act(value) == (value[0] >= edge), True, False)
    for policy in agent, gymlcs.compact(agent, values[:200]):
        assert policy.predict(np.array([[edge - 1], [9]]))[0].tolist() == [0, 1]
    assert module_of(policy)["act"](9) == 1


def test_what_an_integer_box_cannot_hold_is_cut_off_with_a_warning():
    space = spaces.Box(0, np.array([1, 8]), dtype=int)
    rules = RuleList.from_text("IF x[0] is 1 AND x[1] <= 2 THEN action 1", space, TWO)
    for act in rules.act, lambda o: rules.predict(o)[0], Player(rules._policy()).act:
        with pytest.warns(UserWarning, match=r"x\[0\] has values"):
            assert act([2, 2.5]) == 1
    with pytest.warns(UserWarning, match=r"x\[1\] has values"):
        rules.observe([0, 2.5], 0, True, False)
    assert module_of(rules)["act"]([2, 2.5]) == 1


def test_the_exported_module_says_its_form_and_refuses_a_nan_by_name():
    space = spaces.Dict(price=ONE, stock=PAIR)
    module = module_of(RuleList.from_text("IF price > 0.5 THEN action 1", space, TWO))
    assert "['price']: one number\n    observation['stock']: 2 numbers" in module["__doc__"]
    assert module["INPUTS"] == ("price", "stock[0]", "stock[1]")
    for price, stock, message in [
        (np.nan, [0, 0], "price is NaN"),
        (1, [0, np.nan], r"stock\[1\] is NaN"),
        (np.inf, [0, 0], "price is inf"),
        (1, [0, 0, 0], "stock has 3 numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            module["act"]({"price": price, "stock": stock})


def test_value_names_on_a_dict_name_its_parts_or_its_attributes():
    space = spaces.Dict(door=TWO, lamps=spaces.MultiBinary(2), price=ONE)
    space.value_names = {"door": ["shut", "open"], "lamps": ["off", "on"], "lamps[1]": ["a", "b"]}
    words = [attribute.words for attribute in Observations(space).attributes]
    assert words == [("shut", "open"), ("off", "on"), ("a", "b"), ()]
    assert not any(a.words for a in Observations(space, legacy_reading=True).attributes)
    space.value_names = ["no", "yes"]
    assert [a.words for a in Observations(space).attributes] == [("no", "yes")] * 3 + [()]
    space.value_names = {"dor": ["shut", "open"]}
    with pytest.raises(ValueError, match="'dor'"):
        Observations(space)


def test_a_dict_of_many_images_is_refused_before_any_is_described(monkeypatch):
    monkeypatch.setattr("gymlcs.encoding.leaves.Leaf.describe", pytest.fail)
    image = spaces.Box(0, 255, (84, 84, 3), np.uint8)
    with pytest.raises(ValueError, match="2,116,800 attributes"):
        XCS(spaces.Dict({str(number): image for number in range(100)}), TWO)


@pytest.mark.parametrize(("repeats", "before"), [(False, [0, 1, 1, 1]), (True, [0, 1, 2, 2])])
def test_a_history_skips_repeats_unless_told_to_count_them(repeats, before):
    three = spaces.Discrete(3)
    text = f"WITH history = 1\nWITH history_repeats = {str(repeats).lower()}\n"
    text += "".join(f"IF observation 1 step ago is {n} THEN action {n}\n" for n in range(3))
    rules = RuleList.from_text(RuleList.from_text(text, three, three).to_text(), three, three)
    for act in Player(rules._policy()).act, module_of(rules)["act"]:
        assert [act(seen) for seen in (1, 2, 2, 2)] == before
    state, actions = None, []
    for seen in 1, 2, 2, 2:
        action, state = rules.predict(seen, state)
        actions.append(action)
    assert actions == before


def test_a_plain_window_learns_what_came_one_step_ago():
    agent = QLearning(TWO, TWO, seed=0, history=1, history_repeats=True, discount=0)
    bits, right = np.random.default_rng(0).integers(2, size=3000).tolist(), []
    for step in range(1, len(bits) - 1):
        right.append(agent.act(bits[step], explore=step < 2800) == bits[step - 1])
        agent.observe(bits[step + 1], right[-1], False, False)
    assert all(right[-150:])


def wrapped(wrapper, size=5, **how):
    import minigrid.wrappers

    env = gym.make(f"minigrid:MiniGrid-Empty-{size}x{size}-v0")
    return getattr(minigrid.wrappers, wrapper)(env, **how)


@pytest.mark.parametrize(
    ("wrapper", "how", "image", "name"),
    [
        ("FullyObsWrapper", {}, "map", "at 3,3"),
        ("ViewSizeWrapper", {"agent_view_size": 5}, None, "2 ahead"),
        ("RGBImgObsWrapper", {"tile_size": 4}, "pixels", "image[0,0,0]"),
        ("RGBImgPartialObsWrapper", {"tile_size": 3}, "pixels", "image[0,0,0]"),
    ],
)
def test_the_first_observation_tells_what_minigrids_image_is(wrapper, how, image, name, tmp_path):
    env, settings = wrapped(wrapper, **how), {"table_size": 64, "tilings": 1}
    agent, told = (
        make(QLearning, env, **settings),
        make(QLearning, env, minigrid_image=image, **settings),
    )
    assert run(agent, env, 3) == run(told, env, 3)
    assert records(agent) == records(told)
    agent.save(tmp_path / "agent")
    vector, idle = make(QLearning, env, **settings), make(QLearning, env, **settings)
    envs = gym.vector.SyncVectorEnv([lambda: env])
    gymlcs.train(vector, envs, steps=2, seed=0, progress=False)
    idle.predict(env.reset()[0])
    for one in agent, gymlcs.load(tmp_path / "agent"), vector, idle:
        assert one.config.minigrid_image == image
        assert name in one.language.positions


def test_given_rules_keep_their_names_whatever_the_image():
    env = wrapped("FullyObsWrapper")
    text = "IF ahead is the goal THEN done\nELSE drop\n"
    rules = RuleList.from_text(text, env.observation_space, env.action_space)
    rules.predict(env.reset(seed=0)[0])
    assert rules.to_text() == text


def test_an_infinite_slope_is_read_as_a_steep_one():
    env = wrapped("DirectionObsWrapper")
    text = "IF 60 < goal_direction < 70 THEN done\nELSE drop"
    rules = RuleList.from_text(text, env.observation_space, env.action_space)
    seen = env.reset(seed=0)[0] | {"goal_direction": np.array(np.inf)}
    assert rules.act(seen) == rules.predict(seen)[0] == module_of(rules)["act"](seen) == 6


def test_missions_that_once_shared_a_checksum_are_told_apart():
    env = gym.make("minigrid:BabyAI-GoToObj-v0")
    colours, kinds = ("red", "green", "blue", "purple", "yellow", "grey"), ("key", "ball", "box")
    things = [f"{a} {colour} {kind}" for a in ("a", "the") for colour in colours for kind in kinds]
    missions = [f"put {one} next to {other}" for one in things for other in things]
    seen, counts = env.reset(seed=0)[0], []
    for legacy in True, False:
        observations = Observations(env.observation_space, legacy_reading=legacy)
        counts.append(len({observations.numbers(seen | {"mission": m})[-1] for m in missions}))
    assert counts[0] < counts[1] == len(missions)
