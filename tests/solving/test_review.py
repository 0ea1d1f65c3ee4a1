"""What a list says of its own rules, against figures that follow from the task."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gymlcs
from gymlcs.agents import RuleList
from gymlcs.solving.review import review
from gymlcs.training.simulator import Simulator
from tests.solving.tasks import Year
from tests.solving.test_distill import Depot, Model

pytestmark = pytest.mark.xdist_group("pgcs")

RULES = "IF x <= 1 THEN a\nIF x <= 4 THEN b\nIF x is 9 THEN c\nIF x >= 50 THEN a\nELSE c\n"


class Count(gym.Env):
    """It counts from 0 to 9. Up to 1, `a` pays 5; then `b` pays 1 up to 4; and then `c` does."""

    def __init__(self, masks=False):
        self.observation_space = spaces.Box(0, 99, (1,), np.int64)
        self.action_space, self.masks, self.steps = spaces.Discrete(3), masks, 0
        self.observation_space.feature_names, self.action_space.action_names = ["x"], list("abc")

    def seen(self):
        return np.array([self.x]), {"action_mask": [self.x != 1, 1, 1]} if self.masks else {}

    def reset(self, *, seed=None, options=None):
        self.x = 0
        return self.seen()

    def step(self, action):
        reward = (action == (self.x > 1) + (self.x > 4)) * (5 if action == 0 else 1)
        self.x, self.steps = self.x + 1, self.steps + 1
        observation, info = self.seen()
        return observation, float(reward), self.x == 10, False, info


def written(text, env, **settings):
    return RuleList.from_text(text, env.observation_space, env.action_space, **settings)


def reviewed(env, text=RULES, steps=2000, **settings):
    policy = written(text, env, **settings)
    policy.take_review(review(policy._policy(), Simulator(env, steps, 0)))
    return policy


def test_shares_losses_and_the_table_are_as_worked_by_hand():
    policy = reviewed(Count())
    assert [rule.share for rule in policy.rules()] == [0.2, 0.3, 0.1, 0, 0.4]
    assert [loss and loss.mean for loss in policy.review.losses] == [10, 3, 0, 0, None]
    table = {size: earned.mean for size, earned in policy.review.returns.items()}
    assert table == {1: 5, 2: 15, 3: 18, 4: 18, 5: 18}
    lines = str(policy).splitlines()
    assert lines[0] == "IF x <= 1 THEN a   # decides 20%; without it 10 ± 0 is lost"
    assert lines[3:5] == ["IF x >= 50 THEN a  # decides 0%", "ELSE c             # decides 40%"]
    assert lines[-1].endswith("18 ± 0  (this list)")
    assert written(str(policy), Count()).to_text() == policy.to_text() == RULES


@pytest.mark.parametrize(
    ("masks", "settings", "cause"),
    [
        (True, {}, "a mask"),
        (False, {"constraints": ["NEVER a IF x is 1"]}, "a mask or a constraint"),
    ],
)
def test_a_list_says_where_a_rule_is_skipped(masks, settings, cause):
    policy = reviewed(Count(masks), **settings)
    assert (policy.review.shares[:2], policy.review.skips[:2]) == ((0.1, 0.4), (0.1, 0))
    assert str(policy).startswith(f"# A rule is skipped where {cause} forbids its action.\n")
    assert "# decides 10%, is skipped in 10%; without it 5 ± 0 is lost" in str(policy)
    assert written(str(policy), Count()).to_text() == policy.to_text()


def test_the_deciding_rule_is_found_with_memory_and_with_real_actions():
    text = "IF the last action was a THEN b\nIF earlier: x is 6 THEN c\nELSE a"
    assert reviewed(Count(), text).review.shares == (0.3, 0.4, 0.3)
    env = gym.make("Pendulum-v1", max_episode_steps=5)
    swing = reviewed(env, "IF x[0] > 2 THEN action = 1\nELSE action = x[2]", 100)
    assert swing.review.shares == (0, 1)


@pytest.mark.parametrize("steps", [0, 9, 10, 25, 70])
def test_a_review_stops_where_its_steps_end_and_is_saved(steps, tmp_path):
    policy = reviewed(env := Count(masks=True), steps=steps)
    assert env.steps <= steps
    assert ("decides" in str(policy)) == (steps >= 10)
    policy.save(tmp_path / "a.lcs")
    for twin in gymlcs.load(tmp_path / "a.lcs"), copy.deepcopy(policy):
        assert (twin.review, str(twin)) == (policy.review, str(policy))


def test_new_rules_end_the_review():
    policy = reviewed(Count())
    policy.set_rules(policy.rules()[1:])
    assert policy.review is None and "#" not in str(policy)


@pytest.mark.parametrize(
    "text", ["IF x < 5 THEN b\nIF x >= 5 THEN c", "IF anything THEN a\nIF x < 5 THEN c"]
)
def test_a_list_that_leaves_no_case_open_still_ends_in_else(text):
    policy = written(text, Count())
    assert policy.to_text() == f"{text}\nELSE a\n" == written(str(policy), Count()).to_text()
    assert ("mask" in str(policy)) == ("anything" in text)


def test_distill_reviews_its_list():
    policy = gymlcs.distill(Model(), Depot(masks=True), steps=15_000, seed=0)
    found, low_stock = policy.review, 13 / 41 / 2
    assert found.masked and sum(found.shares) == pytest.approx(1)
    assert found.losses[0].mean == found.shares[0] == pytest.approx(low_stock, abs=0.08)
    assert list(found.returns) == [1, 2, 3] and found.returns[3].mean == 1
    assert found.returns[2].mean > 1 - low_stock - 0.1  # linear rules may beat two thresholds


def test_distill_says_when_it_could_not_review(capsys):
    assert not gymlcs.distill(lambda x: 0, Year(500), steps=1_500, seed=0).review.shares
    assert "No steps were left" in capsys.readouterr().err


def test_compact_measures_returns_only_in_an_environment():
    teacher, views = written(RULES, Count()), np.arange(10)[:, None]
    masks = [{"action_mask": [x != 1, 1, 1]} for x in range(10)]
    given = gymlcs.compact(teacher, views, infos=masks)
    assert "mask" in str(given) and "decides" in str(given) and "lost" not in str(given)
    short = gymlcs.compact(teacher, Count(), max_rules=2)
    assert list(short.review.returns) == [1, 2, 3] and short.review.returns[3].mean == 18
    assert "mask" not in str(short) and "is lost" in str(short)


def test_solve_reviews_its_list_within_its_steps():
    solution = gymlcs.solve(env := Count(), steps=20_000, seed=0)
    assert env.steps == solution.steps <= 20_000
    assert "is lost" in str(solution) and "(this list)" in str(solution)
    assert written(str(solution), env).to_text() == solution.policy.to_text()
