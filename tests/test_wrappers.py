"""`FastMiniGrid` against MiniGrid itself."""

import copy
import functools
import itertools
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from minigrid import wrappers
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Door, Floor, Key, Wall, WorldObj
from minigrid.envs import DoorKeyEnv
from minigrid.minigrid_env import MiniGridEnv

from gymlcs.wrappers import FastMiniGrid

TASKS = [name for name, spec in gym.registry.items() if "minigrid" in str(spec.entry_point)]
DOOR_KEY = "MiniGrid-DoorKey-6x6-v0"
OFTEN_FORWARD = [0, 1, 2, 2, 2, 3, 4, 5]


def assert_same_steps(plain, fast, steps=100, seed=0):
    actions = np.random.default_rng(seed).choice(OFTEN_FORWARD, steps) % plain.action_space.n
    for action in actions:
        expected = plain.step(action)
        assert data_equivalence(expected, fast.step(action), exact=True)
        if expected[2] or expected[3]:
            assert data_equivalence(plain.reset(), fast.reset(), exact=True)


def assert_same_play(plain, fast, steps=100, seed=0):
    assert data_equivalence(plain.reset(seed=seed), fast.reset(seed=seed), exact=True)
    assert_same_steps(plain, fast, steps, seed)


def slow_views(env):
    """How many views MiniGrid builds itself in a step. Patching it would change the answer."""
    called = []
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        env.step(0)
    finally:
        sys.setprofile(before)
    return called.count(Grid.slice.__code__)


@pytest.mark.filterwarnings("ignore:.*is out of date")
@pytest.mark.parametrize("task", TASKS)
def test_every_registered_task_plays_the_same_without_the_slow_view(task):
    try:
        gym.make(task).reset(seed=0)
    except (gym.error.DependencyNotInstalled, ImportError, FileNotFoundError) as error:
        pytest.skip(f"MiniGrid cannot run it here: {error}")
    fast = FastMiniGrid(gym.make(task))
    assert_same_play(gym.make(task), fast, steps=30)
    assert slow_views(fast) == 0


class Jumble(MiniGridEnv):
    """Every step changes cells anywhere, and moves the agent to any cell, even a wall's."""

    def __init__(self, extra=Floor, **settings):
        self.extra = extra
        super().__init__(MissionSpace(lambda: "look"), width=9, height=6, max_steps=20, **settings)

    def anything(self):
        colour = self._rand_color()
        door = Door(colour, self._rand_bool(), self._rand_bool())
        things = [Wall(), Wall(), Wall(colour), door, Key(colour), Box(colour, Ball())]
        return self._rand_elem([*things, self.extra(), *[None] * 10])

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.grid = [self.anything() for _ in range(width * height)]
        self.place_agent()

    def step(self, action):
        self.grid.set(*self._rand_pos(0, self.width, 0, self.height), self.anything())
        self.agent_pos = self._rand_pos(1, self.width - 1, 1, self.height - 1)
        thing = self._rand_elem(filter(None, self.grid.grid))
        thing.color, thing.cur_pos = self._rand_color(), np.array(self.agent_pos)
        if isinstance(thing, Door):
            thing.is_open = not thing.is_open
        return super().step(action)


class Flickering(Ball):
    """Its answers depend on how often it was asked."""

    asked = 0

    def see_behind(self):
        self.asked += 1
        return self.asked % 3 > 0

    def encode(self):
        self.asked += 1
        return np.array([11.0, 0, self.asked % 256])


class Heavy(Ball):
    def can_pickup(self):
        return False


class EmptyShelf(Wall):
    def __len__(self):
        return 0


def glass_wall():
    wall = Wall()
    wall.see_behind = lambda: True
    return wall


def fickle_ball():
    ball, answers = Ball(), itertools.cycle([True, False, False])
    ball.see_behind = lambda: next(answers)
    return ball


def wall_of_lava():
    wall = Wall()
    wall.type = "lava"
    return wall


@pytest.mark.parametrize("size", [3, 5, 7, 9, 15])
@pytest.mark.parametrize("see_through", [False, True])
def test_a_grid_that_changes_anywhere_looks_the_same(size, see_through):
    make = functools.partial(Jumble, agent_view_size=size, see_through_walls=see_through)
    fast = FastMiniGrid(make())
    assert_same_play(make(), fast, seed=size)
    assert slow_views(fast) == 0


@pytest.mark.parametrize(
    "extra", [Flickering, Heavy, EmptyShelf, glass_wall, fickle_ball, wall_of_lava]
)
def test_a_users_objects_look_the_same(extra):
    fast = FastMiniGrid(Jumble(extra))
    assert_same_play(Jumble(extra), fast, steps=200)
    assert extra in (Flickering, glass_wall, fickle_ball) or slow_views(fast) == 0


def test_a_users_object_looks_the_same_in_hand():
    plain, fast = gym.make(DOOR_KEY), FastMiniGrid(gym.make(DOOR_KEY))
    for env in plain, fast:
        env.reset(seed=0)
        env.unwrapped.carrying = Flickering()
    assert_same_steps(plain, fast, steps=3)


def with_more(self):
    return MiniGridEnv.gen_obs(self) | {"steps": self.step_count}


def blind_ahead(self, agent_view_size=None, stock=MiniGridEnv.gen_obs_grid):
    grid, mask = stock(self, agent_view_size)
    mask[3] = False
    return grid, mask


def shifted(self, agent_view_size=None):
    return [edge + 1 for edge in MiniGridEnv.get_view_exts(self, agent_view_size)]


OVERRIDES = [("gen_obs", with_more), ("gen_obs_grid", blind_ahead), ("get_view_exts", shifted)]


@pytest.mark.parametrize(("name", "method"), OVERRIDES)
def test_a_subclass_keeps_its_own_view(name, method):
    kind = type("Own", (Jumble,), {name: method})
    assert_same_play(kind(), FastMiniGrid(kind()), steps=10)


@pytest.mark.parametrize(("name", "method"), OVERRIDES)
def test_a_view_given_to_one_environment_in_mid_episode_is_kept(name, method):
    plain, fast = Jumble(), FastMiniGrid(Jumble())
    for env in plain, fast:
        env.reset(seed=0)
        setattr(env.unwrapped, name, functools.partial(method, env.unwrapped))
    assert_same_steps(plain, fast, steps=30)


@pytest.mark.parametrize(
    ("owner", "name", "method"),
    [
        (MiniGridEnv, "gen_obs_grid", blind_ahead),
        (Grid, "process_vis", lambda self, agent_pos: np.eye(7, dtype=bool)),
        (Wall, "see_behind", lambda self: True),
        (Wall, "__init__", lambda self, color="red": WorldObj.__init__(self, "wall", color)),
        (Wall, "encode", lambda self: (2, 0, 1)),
        (Key, "encode", lambda self: (5, 0, 1)),
    ],
)
def test_a_patch_to_minigrid_is_honoured(owner, name, method, monkeypatch):
    plain, fast = Jumble(), FastMiniGrid(Jumble())
    assert_same_play(plain, fast, steps=1)
    monkeypatch.setattr(owner, name, functools.wraps(getattr(owner, name))(method))
    assert_same_steps(plain, fast, steps=30)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("get", lambda grid, i, j: Ball() if (i + j) % 4 == 0 else Grid.get(grid, i, j)),
        ("slice", lambda grid, x, y, *size: Grid.slice(grid, x + 1, y, *size)),
    ],
)
def test_a_patch_to_one_grid_is_honoured(name, method):
    class Own(Jumble):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            setattr(self.grid, name, functools.partial(method, self.grid))

    assert_same_play(Own(), FastMiniGrid(Own()), steps=10)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("kind", [np.int64, np.int32, np.int16])
def test_numpys_integers_give_the_same_view(kind):
    make = functools.partial(DoorKeyEnv, size=kind(8), agent_view_size=kind(11), max_steps=50)
    fast = FastMiniGrid(make())
    assert_same_play(make(), fast, steps=20)
    assert kind is np.int16 or slow_views(fast) == 0


def test_a_shallow_copy_made_in_mid_step_has_its_own_view():
    class LookingBack(Jumble):
        def step(self, action):
            twin = copy.copy(self)
            twin.agent_dir = (self.agent_dir + 2) % 4
            return twin.gen_obs(), *super().step(action)[1:]

    assert_same_play(LookingBack(), FastMiniGrid(LookingBack()), steps=5)


def test_a_subclass_keeps_its_own_grid():
    class Endless(Grid):
        def slice(self, x, y, width, height):
            return super().slice(x % 3, y % 3, width, height)

    class Own(Jumble):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.grid.__class__ = Endless

    assert_same_play(Own(), FastMiniGrid(Own()), steps=10)


@pytest.mark.parametrize(
    "wrap",
    [
        wrappers.ImgObsWrapper,
        wrappers.OneHotPartialObsWrapper,
        wrappers.FullyObsWrapper,
        wrappers.FlatObsWrapper,
        wrappers.SymbolicObsWrapper,
        wrappers.DictObservationSpaceWrapper,
        wrappers.RGBImgPartialObsWrapper,
        wrappers.ActionBonus,
        functools.partial(wrappers.ViewSizeWrapper, agent_view_size=5),
        FastMiniGrid,
    ],
)
def test_other_wrappers_go_above_or_below(wrap):
    for fast in wrap(FastMiniGrid(gym.make(DOOR_KEY))), FastMiniGrid(wrap(gym.make(DOOR_KEY))):
        assert_same_play(wrap(gym.make(DOOR_KEY)), fast, steps=15)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_its_own_way(clone):
    plain, fast = gym.make(DOOR_KEY), FastMiniGrid(gym.make(DOOR_KEY))
    assert_same_play(plain, fast, steps=10)
    twin = clone(fast)
    fast.reset(seed=1)
    assert_same_steps(plain, twin, steps=30)
    assert slow_views(twin) == 0


def test_the_spec_makes_it_again():
    again = gym.make(FastMiniGrid(gym.make(DOOR_KEY, agent_view_size=5)).spec)
    assert_same_play(gym.make(DOOR_KEY, agent_view_size=5), again, steps=10)
    assert slow_views(again) == 0


def test_the_environment_is_left_as_it_was_even_after_an_error():
    env = gym.make(DOOR_KEY)
    fast = FastMiniGrid(env)
    fast.reset(seed=0)
    with pytest.raises(ValueError, match="Unknown action: 9"):
        fast.step(np.int64(9))
    assert "gen_obs" not in vars(env.unwrapped)
    assert slow_views(env) == 1


def test_an_image_is_the_callers_to_change():
    fast = FastMiniGrid(gym.make(DOOR_KEY))
    first = fast.reset(seed=0)[0]["image"]
    kept = first.copy()
    first[:] = 99
    assert np.array_equal(fast.reset(seed=0)[0]["image"], kept)
    assert (first == 99).all()


def test_a_users_code_gets_the_action_as_it_was_given():
    class Own(Jumble):
        def step(self, action):
            return super().step(action.item())

    assert_same_play(Own(), FastMiniGrid(Own()), steps=3)
    below = gym.wrappers.TransformAction(gym.make(DOOR_KEY), lambda action: action.item(), None)
    assert_same_play(gym.make(DOOR_KEY), FastMiniGrid(below), steps=3)


def test_another_environment_is_untouched_and_minigrid_is_not_loaded_for_it():
    assert_same_play(gym.make("CartPole-v1"), FastMiniGrid(gym.make("CartPole-v1")))
    script = (
        "import sys, gymnasium, gymlcs;"
        "gymlcs.wrappers.FastMiniGrid(gymnasium.make('CartPole-v1')).reset();"
        "sys.exit('minigrid' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
