"""`distill` for discrete actions: any teacher, a short list, and an honest word on how it went."""

import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import PGCS, QLearning, RuleList
from gymlcs.lists.draft import Draft
from gymlcs.lists.local_search import LocalSearch
from tests.agents.worlds import make, run
from tests.solving.tasks import Coin, Year
from tests.subjects import EVERY_AGENT, WORLDS, trained

pytestmark = pytest.mark.xdist_group("pgcs")


class Depot(gym.Env):
    """One step. Only `answer` pays, and a mask may forbid action 2. It counts its steps."""

    def __init__(self, masks=False):
        self.observation_space = spaces.Dict(
            stock=spaces.Box(0, 40, (1,), np.int64),
            noise=spaces.MultiBinary(3),
            price=spaces.Box(0, 1, (1,)),
        )
        self.action_space, self.masks, self.steps = spaces.Discrete(3), masks, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        stock, *noise = self.np_random.integers([41, 2, 2, 2])
        self.seen = {"stock": [stock], "noise": noise, "price": self.np_random.random(1)}
        self.mask = np.array([1, 1, not self.masks or self.seen["noise"][0]], np.int8)
        return self.seen, {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        self.steps += 1
        return self.seen, float(action == answer(self.seen, self.mask)), True, False, {}


def answer(seen, mask=(1, 1, 1)):
    return 2 if seen["stock"][0] <= 12 and mask[2] else int(seen["price"][0] >= 0.5)


class Model:
    """As sb3-contrib's MaskablePPO, which samples unless told not to."""

    def predict(self, observation, state=None, deterministic=False, action_masks=None):
        assert deterministic
        return np.array(answer(observation, action_masks)), None


@pytest.mark.parametrize(("teacher", "masks"), [(answer, False), (Model(), True)])
def test_a_function_or_a_model_gives_its_own_rules_back(teacher, masks, capsys):
    policy = gymlcs.distill(teacher, Depot(masks), steps=15_000, seed=0)
    assert policy.to_text().splitlines()[0] == "IF stock <= 12 THEN action 2"
    assert len(policy.rules()) == 3
    assert gymlcs.evaluate(policy, Depot(masks), episodes=500, seed=1).mean_return > 0.98
    assert "keeps its teacher's return" in capsys.readouterr().err


def test_a_mask_inside_the_observation_is_obeyed():
    depot = Depot(masks=True)
    space = spaces.Dict(observation=depot.observation_space, action_mask=spaces.MultiBinary(3))

    class Inside(gym.Wrapper):
        observation_space = space

        def reset(self, **how):
            seen, info = depot.reset(**how)
            self.seen = {"observation": seen, **info}
            return self.seen, {}

        def step(self, action):
            return self.seen, *depot.step(action)[1:]

    policy = gymlcs.distill(
        lambda it: answer(it["observation"], it["action_mask"]), Inside(depot), steps=15_000, seed=0
    )
    assert len(policy.rules()[0].condition) == 1


def test_max_rules_holds_and_a_shortfall_is_told(capsys):
    space = spaces.Dict(stock=Depot().observation_space["stock"], price=spaces.MultiBinary(1))
    whole_numbers = gym.wrappers.TransformObservation(  # or else linear rules would do it
        Depot(), lambda it: {"stock": it["stock"], "price": it["price"].round()}, space
    )
    policy = gymlcs.distill(answer, whole_numbers, max_rules=2, steps=8000, seed=0)
    assert len(policy.rules()) == 2
    assert "falls short" in capsys.readouterr().err


@pytest.mark.parametrize("steps", [15, 40, 300])
def test_steps_are_a_bound_and_the_seed_repeats_the_list(steps, capsys):
    envs = Depot(), Depot()
    assert len({gymlcs.distill(answer, env, steps=steps, seed=3).to_text() for env in envs}) == 1
    assert envs[0].steps <= steps
    assert ("More steps" in capsys.readouterr().err) == (envs[1].steps == steps)


def test_where_every_episode_earns_the_same_the_list_is_as_quick():
    env = gym.make("gymlcs/Woods1-v0")
    agent = make(QLearning, env)
    run(agent, env, 5000)
    policy, starts = gymlcs.distill(agent, env, seed=0), env.unwrapped.exhaustive_starts()
    assert gymlcs.evaluate(policy, env, episodes=16, starts=starts).mean_length == 27 / 16


@pytest.mark.parametrize("name", EVERY_AGENT)
def test_every_agent_can_teach_and_is_left_unchanged(name):
    agent = trained(name, "symbols")
    before = pickle.dumps(agent)
    policy = gymlcs.distill(agent, WORLDS["symbols"](), steps=400, max_rules=3, seed=0)
    assert isinstance(policy, RuleList) and len(policy.rules()) <= 3
    assert pickle.dumps(agent) == before


def test_gymnasiums_tasks_get_their_names():
    def by_spin(observation):
        return int(observation[3] > 0)

    policy = gymlcs.distill(by_spin, gym.make("CartPole-v1"), steps=20_000, max_rules=2, seed=0)
    assert "IF spin " in policy.to_text() and "push right" in policy.to_text()


def test_bad_arguments_are_named():
    env = gym.make("Pendulum-v1")
    for teacher, how, message in [
        ("xcs", {}, "expected a policy"),
        (answer, {"max_rules": 0}, "max_rules"),
        (make(PGCS, Depot()), {}, "another kind of environment"),
        (make(PGCS, env, action_bins=3), {"steps": 10}, "too few"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            gymlcs.distill(teacher, env, **how)


def test_a_year_is_taught_and_checked_whole_or_else_the_verdict_says_so(capsys):
    def teacher(x):
        return int(x[0] > 0.9)

    policy = gymlcs.distill(teacher, Year(4_000), steps=50_000, seed=0)
    assert gymlcs.evaluate(policy, Year(4_000), episodes=1).mean_return > 3_950
    assert "cut" not in capsys.readouterr().err
    gymlcs.distill(teacher, Year(4_000), steps=20_000, seed=0)
    assert "were cut at 3,000 steps" in capsys.readouterr().err


def test_a_teacher_that_loses_nothing_gives_no_licence_to_lose(capsys):
    env = gym.wrappers.TransformReward(Coin(), lambda reward: 1000 * (reward - 1))
    env = gym.wrappers.TransformObservation(env, lambda x: int(x[0] > 0.5), spaces.Discrete(2))
    gymlcs.distill(lambda x: int(x), env, steps=2_000, max_rules=1, seed=0)
    assert "falls short" in capsys.readouterr().err


def test_a_count_gets_thresholds():
    space = spaces.Discrete(20)
    env = gym.wrappers.TransformObservation(Coin(), lambda x: int(20 * x[0]), space)
    policy = gymlcs.distill(lambda count: int(count >= 10), env, steps=10_000, seed=0)
    assert policy.to_text().splitlines()[0] in (
        "IF observation >= 10 THEN action 1",
        "IF observation <= 9 THEN action 0",
    )


def test_the_search_scores_a_list_as_a_naive_loop_does():
    random = np.random.default_rng(0)
    true = random.integers(2**8, size=(50, 1))
    legal, worth = random.random((50, 3)) < 0.7, random.random((50, 3))
    legal[:, 2] = True
    search = LocalSearch((np.c_[true, ~true], legal, worth), np.ones(128), 0.25, 9, random)
    rules = [Draft((0, 64 + 3), 1), Draft((5,), 2), Draft((), 0)]

    def action(row):
        bit = [true[row, 0] >> place & 1 for place in range(8)]
        wanted = itertools.compress([1, 2, 0], [bit[0] and not bit[3], bit[5], True])
        return next(action for action in [*wanted, 0, 1, 2] if legal[row, action])

    naive = sum(worth[row, action(row)] for row in range(50)) - 6 * 0.25
    assert search.score(rules) == pytest.approx(naive)
    assert search.score(search.improved(rules, 30)) > naive


def test_random_play_that_never_ends_does_not_cut_the_teacher_short(capsys):
    class Climb(Coin):
        def step(self, action):
            self.time = (self.time + 1) * action
            return self.draw(), float(self.time == 3_500), self.time == 3_500, False, {}

    gymlcs.distill(lambda x: 1, Climb(), steps=60_000, seed=0)
    assert "1 against 1" in capsys.readouterr().err
