"""The values about objects: worked by hand, and alike in the model, the kernel and the exports."""

import copy
import math

import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import PGCS, QLearning, RuleList
from gymlcs.export.c.source import Program
from gymlcs.export.c.vectors import GivenStep, steps_for
from gymlcs.lists.player import ListPlayer, Recording
from gymlcs.lists.vocabulary import Vocabulary
from gymlcs.model.actions import Constant, Outputs
from gymlcs.model.formulas import Formula, Term
from gymlcs.model.language import Language
from gymlcs.model.phrases import Phrase
from gymlcs.model.player import Player
from gymlcs.model.policy import Clause, Policy
from gymlcs.model.text import parse_condition
from gymlcs.model.text import test_in_words as in_words
from tests.export.test_c import run
from tests.export.test_export import exported
from tests.games import Orchard, frame
from tests.model.lists import AWKWARD
from tests.model.test_oracle import played
from tests.subjects import greedy

THREE = spaces.Discrete(3)
CATCHER = """\
WITH objects = {"me": "basket", "single": ["apple"]}
IF the apple will cross my row to the left THEN left
IF the apple is to the right AND no rock reaches the place right of me within 1 step THEN right
ELSE wait
"""


def grid(names=("me", "ball"), shape=(7, 7), dtype=bool):
    space = spaces.Box(0, 1, (*shape, len(names)), dtype)
    space.channel_names = names
    return space


def table(columns, kinds):
    space = spaces.Box(-np.inf, np.inf, (len(kinds), len(columns)))
    space.column_names, space.row_kinds = columns, kinds
    return space


def after(space, objects, frames):
    player = Player(Policy(Language(space, THREE, {"objects": objects}), []))
    for observation in frames:
        player.act(observation)
    return player.situation.inputs


def test_a_ball_is_followed_to_where_it_will_land_after_a_bounce():
    x = after(grid(), "me", [frame((3, 6), (3, 1)), frame((3, 6), (4, 2))])
    assert [x[f"{it} of ball"] for it in ("offset x", "offset y", "count")] == [1, -4, 1]
    assert (x["distance to ball"], x["velocity x of ball"], x["velocity y of ball"]) == (5, 1, 1)
    # In four steps x would be 8. The edge is at 6.5, so it comes back to 5.
    assert (x["steps until ball reaches my row"], x["offset of ball at my row"]) == (4, 2)
    assert x["steps until ball reaches my column"] == x["steps until ball reaches me"] == 100
    assert after(grid(), "me", [frame((3, 6), [])])["distance to ball"] == 14


def test_a_slow_object_arrives_after_its_period_for_each_cell():
    frames = [frame((5, 3), (step // 3, 2)) for step in range(8)]
    times = [after(grid(), "me", frames[:n]) for n in (3, 4, 7, 8)]
    assert [x["steps until ball reaches the place above me"] for x in times] == [100, 12, 9, 8]
    stopped = after(grid(), "me", frames + frames[-1:] * 6)
    assert (times[-1]["velocity x of ball"], stopped["velocity x of ball"]) == (1 / 3, 0)


def test_neighbours_in_a_train_keep_their_speed():
    frames = [
        frame((6, 0), cells) for cells in ([(0, 0), (3, 0)], [(1, 0), (2, 0)], [(2, 0), (1, 0)])
    ]
    x = after(grid(), "me", frames)  # they have passed each other, though the cells are the same
    assert (x["offset x of ball"], x["velocity x of ball"]) == (-4, 1)


def test_on_a_road_velocities_are_relative_and_words_face_forwards():
    road = table(["x", "y", "vx", "vy"], ["car"] * 3)
    objects = {"me": 0, "size": [4, 4], "heading": "right"}
    x = after(road, objects, [[[100, 4, 25, 0], [123, 4, 20, 0], [88, 0, 30, 0]]])
    assert x["steps until car reaches me"] == math.ceil((23 - 2) / 5)
    assert x["steps until car reaches my place in the left lane"] == (12 - 2) / 5
    assert x["steps until car reaches my place in the right lane"] == 100
    turned = [[[4, -100, 0, -25], [4, -123, 0, -20], [0, -88, 0, -30]]]
    y = after(road, objects | {"heading": "up"}, turned)
    assert {n: x[n] for n in x if n.startswith(("distance", "steps"))}.items() <= y.items()


def test_a_row_that_jumps_or_returns_is_a_new_object():
    space, objects = (
        table(["present", "x", "y"], ["me", "ball"]),
        {"me": 0, "field": [0, 40, 0, 40]},
    )

    def velocity(*balls):
        return after(space, objects, [[[1, 0, 0], it] for it in balls])["velocity x of ball"]

    assert velocity([1, 5, 5], [1, 14, 5]) == 9
    assert velocity([1, 5, 5], [1, 16, 5]) == velocity([1, 5, 5], [0, 6, 5], [1, 7, 5]) == 0


SCENES = {
    "grid": (grid(("wall", "me", "ball"), (4, 6), np.uint8), {"me": "me", "single": ["ball"]}),
    "table": (
        table(["pose", "x", "y", "width", "present"], ["ball", "car", "me", "car"]),
        {"me": "me", "size": [2, 3], "field": [0, 9, 0, 12]},
    ),
    "road": (table(["x", "y", "vx"], ["car"] * 3), {"me": 1, "size": [0.3, 2], "heading": "left"}),
}


def language_of(name, actions=THREE):
    space, objects = SCENES[name]
    lets = ["LET trend = change of my x"]
    whole = spaces.Dict(fuel=spaces.Discrete(2), view=space)
    return Language(whole, actions, {"objects": objects, "definitions": lets})


def some_steps(language, seed, count=120):
    """Objects mostly keep their moves, each at a pace of its own."""
    random, shape = np.random.default_rng(seed), language.scene.leaf.shape
    things = 9 if language.scene.is_grid else shape[0]
    places, moves = random.integers(6, size=(things, 2)), random.integers(-1, 2, (things, 2))
    for step in range(count):
        turning = random.random(things) < 0.1
        moves[turning] = random.integers(-1, 2, (turning.sum(), 2))
        places += moves * (step % (1 + np.arange(things) % 3) == 0)[:, None]
        if language.scene.is_grid:
            view = np.zeros(shape, np.uint8)
            view[(*(places % shape[:2]).T, np.arange(things) // 3)] = random.random(things) < 0.9
        else:
            view = random.choice(np.float32([0, 1, 1, 2.5, -0.3]), shape)
            x = language.scene.columns.index("x")
            view[:, x : x + 2] = places % 11 * 0.7
        yield {"fuel": 1, "view": view}, {}, step % 70 == 0


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.parametrize("seed", range(2))
def test_the_kernel_gives_the_models_values(name, seed):
    language = language_of(name)
    policy, steps = (
        Policy(language, [Clause((), Constant("action 0"))]),
        [*some_steps(language, seed)],
    )
    player, expected = Player(policy), []
    for observation, _, start in steps:
        if start:
            player.reset()
        player.act(observation)
        expected.append([*player.situation.inputs.values()])
    rows = np.array([language.observations.numbers(it) for it, _, _ in steps])
    recording = Recording(rows, np.ones((len(rows), 3), bool), np.array([it[2] for it in steps]))
    assert ListPlayer(policy).inputs_in(recording).tolist() == expected


def telling_list(name):
    """Its one real action changes with every value about objects."""
    language = language_of(name, spaces.Box(-np.inf, np.inf, (1,), float))
    names = [it.name for it in language.relations] + ["trend"]
    terms = tuple(Term(math.sqrt(2 + at), name) for at, name in enumerate(names))
    action = Outputs(((language.actions.outputs[0], Formula(0.0, terms)),))
    return Policy(language, [Clause((), action)])


@pytest.mark.parametrize("name", SCENES)
def test_a_list_and_its_module_take_the_models_actions(name):
    compiled = RuleList.of(policy := telling_list(name))
    steps = [*some_steps(policy.language, 2)]
    assert greedy(compiled, steps) == exported(compiled, steps) == played(policy, steps)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_exported_c_takes_the_models_actions(name, tmp_path):
    program = Program(policy := telling_list(name), "policy")
    drawn = (GivenStep(seen, None, start) for seen, _, start in some_steps(policy.language, 3))
    steps = [*steps_for(policy), *drawn]
    done = run(tmp_path, program.source(), program.header(), program.test("policy.h", steps))
    assert (done.stdout, done.stderr) == (f"{len(steps)} of {len(steps)} vectors pass\n", "")


def read_back(language, every=1):
    vocabulary = Vocabulary(language, last_action=False, earlier=False)
    tests = [*filter(None, map(vocabulary.test, range(0, 128 * vocabulary.words, every)))]
    words = [in_words(test, language) for test in tests]
    assert [parse_condition(Phrase.of(it), language)[0] for it in words] == tests
    return words


@pytest.mark.parametrize("name", SCENES)
def test_every_offered_test_is_a_sentence_that_reads_back(name):
    plain = [it for it in read_back(language_of(name)) if "<" in it or ">" in it]
    assert all(it.startswith(("my ", "count of")) for it in plain)


def test_awkward_names_of_kinds_read_back():
    names = ["me", "{0}", "ball", "ball is", "3", *AWKWARD]
    read_back(Language(grid(names, (2, 2)), THREE, {"objects": "me"}), every=53)


def test_a_written_list_plays_prints_and_is_saved(tmp_path):
    env = Orchard()
    rules = RuleList.from_text(CATCHER, env.observation_space, env.action_space)
    rules.save(tmp_path / "list.lcs")
    loaded = gymlcs.load(tmp_path / "list.lcs")
    assert rules.to_text() == loaded.to_text() == CATCHER
    assert gymlcs.evaluate(loaded, env, episodes=5, seed=0).mean_return > 5


@pytest.mark.parametrize("kind", [PGCS, QLearning])
def test_a_learner_goes_on_from_a_copy_made_within_an_episode(kind):
    env = Orchard()
    agent = kind(env.observation_space, env.action_space, objects="basket", seed=0)
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        observation, *outcome = env.step(agent.act(observation))
        agent.observe(observation, *outcome)
    twins, at = (agent, copy.deepcopy(agent)), agent.language.positions["velocity y of rock"]
    following = env.step(1)
    for twin in twins:
        twin.act(observation, action=1)
        twin.observe(*following)
    assert [twin._interface.episode.inputs[at] for twin in twins] == [0.5, 0.5]


def test_the_rules_of_pgcs_about_objects_can_be_set_again():
    env = Orchard()
    how = {"objects": "basket", "seed": 0}
    one, other = (PGCS(env.observation_space, env.action_space, **how) for _ in range(2))
    gymlcs.train(one, env, steps=16_000, seed=0)
    other.set_rules(one.rules().to_json())
    steps = [(env.observation_space.sample(), {}, step == 0) for step in range(50)]
    assert len(one.rules()) == len(other.rules()) > 20
    assert greedy(other, steps) == greedy(one, steps)


@pytest.mark.parametrize(
    ("space", "objects", "complaint"),
    [
        (spaces.Box(0, 1, (3, 2)), "me", "needs a grid of flags"),
        (grid(), "paddle", r"me must be one of \['me', 'ball'\]"),
        (grid(), {"me": 0, "sizes": 1}, "no key 'sizes'"),
        (grid(), {"me": 0, "size": [1, 0]}, "above 0"),
        (grid(), {"me": 0, "field": [1, math.nan, 0, 1]}, "field needs 4 numbers"),
        (grid(), {"me": 0, "single": "ball"}, "single must list"),
        (grid(), {"me": 0, "heading": "north"}, "heading must be"),
        (grid(("me", "me")), "me", "must all differ"),
        (table(["x", "height"], ["me"]), "me", "must have 'x' and 'y'"),
    ],
)
def test_a_bad_scene_is_refused(space, objects, complaint):
    with pytest.raises(ValueError, match=complaint):
        RuleList(space, THREE, objects=objects)


def test_a_slip_in_a_sentence_names_the_nearest():
    env = Orchard()
    text = CATCHER.replace("no rock reaches", "no rocks reach")
    with pytest.raises(ValueError, match=r"line 3.*nearest is 'no rock reaches the place right"):
        RuleList.from_text(text, env.observation_space, env.action_space)


def test_a_state_with_absurd_tracks_is_refused():
    env = Orchard(table=True)
    rules = RuleList.from_text(CATCHER, env.observation_space, env.action_space)
    _, state = rules.predict(observation := env.reset(seed=0)[0], None)
    state[0, len(rules.language.attributes) + 3] = math.nan
    with pytest.raises(ValueError, match="state is not"):
        rules.predict(observation, state)
