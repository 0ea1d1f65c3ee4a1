import math
from dataclasses import replace

import gymnasium as gym
import pytest

import gymlcs
from gymlcs.agents import PGCS, XCS, RuleList
from gymlcs.solving import shortlist
from gymlcs.solving.climbing.constants import best_constant
from gymlcs.solving.climbing.contest import Contest
from gymlcs.solving.distillation.teacher import Found
from gymlcs.solving.entrants import entrants
from gymlcs.solving.languages import Languages
from gymlcs.training.known_tasks import stated_target
from tests.solving.tasks import Coin, Counted, Gamble, Trip, Year, judge_in

pytestmark = pytest.mark.xdist_group("solve")
MULTIPLEXER = "gymlcs/Multiplexer6-v0"


def test_the_printed_solution_is_a_policy_and_counts_every_step():
    env = Counted(gym.make(MULTIPLEXER))
    solution = gymlcs.solve(env, steps=30_000, seed=0)
    assert env.steps == solution.steps <= 30_000
    assert solution.evaluation.mean_return == 1000
    assert len(solution.policy.rules()) == 5
    assert "POOR" not in str(solution)
    read = RuleList.from_text(str(solution), env.observation_space, env.action_space)
    assert read.to_text() == solution.policy.to_text()


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_the_smallest_budget_is_kept_and_gives_a_poor_result(name):
    env = Counted(gym.make(name))
    solution = gymlcs.solve(env, steps=1_000, seed=0, max_rules=2)
    assert env.steps == solution.steps <= 1_000
    assert len(solution.policy.rules()) <= 2
    assert "POOR RESULT" in str(solution)


def test_it_stops_when_nothing_improves(monkeypatch):
    monkeypatch.setattr("gymlcs.solving.entrants._WHILE_UNSOLVED", 0.01)
    env = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda _: 0.0)
    solution = gymlcs.solve(env, seed=0)
    assert solution.steps < 300_000
    assert "not clearly better than random" in str(solution)


@pytest.mark.slow
def test_a_learner_with_a_long_list_starts_again_and_the_best_list_wins(monkeypatch):
    teachers, distil = [], shortlist.distilled

    def spoiled_but_for_the_second(teacher, *more):
        teachers.append(str(teacher.policy.rules()))
        policy = distil(teacher, *more).policy
        return Found(
            policy if len({*teachers}) == 2 else replace(policy, clauses=policy.clauses[-1:])
        )

    monkeypatch.setattr(shortlist, "distilled", spoiled_but_for_the_second)
    monkeypatch.setattr(shortlist.Shortlist, "_trails", lambda *_: False)
    monkeypatch.setattr(shortlist, "_HOPED_SIZE", 0)
    monkeypatch.setattr(shortlist, "_LEAST_EFFORT", 80_000)
    monkeypatch.setattr(shortlist, "_TWINS", 2)
    monkeypatch.setattr(XCS, "race_patience", None)
    monkeypatch.setattr(PGCS, "race_patience", 2_000)
    solution = gymlcs.solve(gym.make("gymlcs/Woods1-v0"), steps=700_000, seed=0)
    _, second, _ = dict.fromkeys(teachers)
    assert str(solution.agent.rules()) == second and not solution.poor


def test_the_number_of_processes_changes_nothing():
    alone, together = (gymlcs.solve(MULTIPLEXER, steps=5_000, seed=1, jobs=jobs) for jobs in (1, 2))
    assert str(alone) == str(together)


@pytest.mark.parametrize(
    ("name", "learners"),
    [
        ("FrozenLake-v1", "PGCS XCS"),
        ("CartPole-v1", "ESCS PGCS XCS"),
        ("Pendulum-v1", "ESCS PGCS XCS"),
    ],
)
def test_the_spaces_decide_who_runs(name, learners):
    env = gym.make(name, max_episode_steps=10)
    assert [it.name for it in entrants(Languages(env, {}), judge_in(env), {})] == learners.split()


def test_a_threshold_counts_only_for_the_task_as_registered():
    assert stated_target(gym.make("CartPole-v1", render_mode="rgb_array")) == 475
    assert stated_target(gym.make("CartPole-v1", max_episode_steps=900)) is None
    assert stated_target(gym.make("FrozenLake-v1", is_slippery=False)) is None
    assert stated_target(Counted(gym.make("CartPole-v1"))) is None


def test_a_learner_past_its_limit_is_dropped_and_the_race_goes_on(monkeypatch):
    def no_room(self, *_):
        raise MemoryError("no room")

    monkeypatch.setattr(PGCS, "_learner_class", no_room)
    solution = gymlcs.solve(gym.make(MULTIPLEXER), steps=20_000, seed=0)
    assert "PGCS was dropped at its limit (MemoryError: no room)" in str(solution)
    assert (solution.evaluation.mean_return, solution.poor) == (1000, [])


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_disaster_is_found_and_the_safe_constant_is_no_sure_thing(seed):
    solution = gymlcs.solve(Gamble(), steps=60_000, seed=seed)
    assert solution.policy.to_text() == "ELSE action 0\n"
    assert "No list beat a constant action" in str(solution)
    assert "A disaster that is rarer than 1 in" in str(solution)


def test_a_constant_that_nothing_beat_is_no_failure():
    solution = gymlcs.solve(Coin(threshold=-1), steps=5_000, seed=0)
    assert (solution.policy.to_text(), solution.poor) == ("ELSE action 1\n", [])


def test_a_list_that_ends_its_episodes_to_escape_their_costs_is_poor():
    solution = gymlcs.solve(Trip(), steps=10_000, seed=0)
    assert solution.evaluation.mean_length == 1
    assert "escapes their costs" in solution.poor[-1]


def test_long_episodes_are_played_whole_or_else_the_report_says_so():
    whole = gymlcs.solve(Year(3_500), steps=60_000, seed=0)
    assert whole.evaluation.mean_length == 3_500 and "cut" not in str(whole)
    cut = gymlcs.solve(Year(3_500), steps=12_000, seed=0)
    assert cut.evaluation.capped and "cut at 1,000 steps" in str(cut)


def test_too_few_steps_are_refused():
    with pytest.raises(ValueError, match="at least 1000"):
        gymlcs.solve(MULTIPLEXER, steps=10)


def test_a_single_costly_step_is_no_escape():
    class Toll(Coin):
        length = 1

        def pay(self, action):
            return 9 * super().pay(action) - 10

    assert gymlcs.solve(gym.wrappers.TimeLimit(Toll(), 100), steps=20_000, seed=0).poor == []


def test_constants_stay_small_where_an_unbounded_action_would_overflow():
    class Steep(Coin):
        def pay(self, action):
            return -math.cosh(action[0] - 4)

    env = Steep()
    env.action_space = gym.spaces.Box(-math.inf, math.inf, (1,))
    language = RuleList(env.observation_space, env.action_space).language
    judge = judge_in(env)
    assert (
        best_constant(language, Contest(judge), 2_000)
        .best.clauses[0]
        .action.in_words()
        .endswith("= 4")
    )
    assert not judge.simulator.stop.cause
