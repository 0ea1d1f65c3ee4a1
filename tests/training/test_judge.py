"""The paired test against figures worked by hand, and the simulator in which it plays."""

import gymnasium as gym
import numpy as np
import pytest

from gymlcs.model.estimate import Estimate
from gymlcs.training.judge import PairedTest, rarest_disaster
from gymlcs.training.policies import as_policy
from gymlcs.training.rollout import Outcome
from gymlcs.training.simulator import OutOfSteps, Simulator
from tests.solving.tasks import Coin, Counted, Year, judge_in


def earning(*returns):
    return [Outcome(earned, 1) for earned in returns]


def above(threshold):
    return as_policy(lambda x: int(x[0] > threshold))


def test_an_interval_by_hand():
    assert Estimate.of([1, 2, 3]) == pytest.approx((2, 4.303 / 3**0.5, 3), rel=1e-3)


@pytest.mark.parametrize(
    ("reference", "chance", "tolerance"),
    [
        ((100, 100), -900, 2),  # of the return
        ((100, 100), 50, 1),  # of the lead over chance
        ((-1, 1), -9, 0.005),  # of the deviation
        ((-1, -1), -4e8, 0.02),  # and never of the lead alone, however large
        ((0, 0), -87_900, 1e-6),
    ],
)
def test_the_tolerance_by_hand(reference, chance, tolerance):
    test = PairedTest(earning(*np.subtract(reference, 3), 999), earning(*reference), chance)
    assert (test.tolerance, test.losses["return"].mean) == pytest.approx((tolerance, 3 / tolerance))


def test_quick_successes_do_not_pay_for_failures():
    test = PairedTest(earning(*[1.0] * 94, *[0.0] * 6), earning(*[0.9] * 100), 0)
    assert (*test.returns, test.loss) == pytest.approx((0.94, 0.9, 6))
    assert test.cause_in_words() == ", since it does far worse in 6.0% of the episodes"


def test_speed_does_not_put_a_policy_ahead_that_earns_less():
    sure = [Outcome(1, 20, True, False, 1)] * 20
    quick = [Outcome(1, 10, True, False, 1)] * 17 + [Outcome(0, 10, True)] * 3
    assert PairedTest(quick, sure, 0).lead.mean > 0 > PairedTest(sure, quick, 0).lead.mean


def test_where_every_episode_earns_the_same_its_steps_count():
    own, reference = ([Outcome(9, n, True, False, 9) for n in it] for it in ((4, 6), (3, 5)))
    assert PairedTest(own, reference, 6).lead == (1 / 4 / 0.02, 0, 2)


def test_a_loss_that_may_be_chance_is_forgiven_only_while_it_is_small():
    reference = earning(100, 100, 100, 100)
    noisy, huge = earning(90, 104, 90, 104), earning(0, 104, 0, 104)
    assert [PairedTest(it, reference, 0).is_worse() for it in (noisy, huge)] == [False, True]
    assert PairedTest(earning(97, 97, 97, 97), reference, 0).is_worse()


@pytest.mark.parametrize(
    ("threshold", "keeps", "episodes"),
    [(0.9, False, range(4, 20)), (0.5, True, range(500, 650)), (0.5085, True, range(650, 40_000))],
)
def test_it_plays_until_the_answer_is_clear(threshold, keeps, episodes):
    judge = judge_in(Coin())
    reference = judge.simulator.trial(above(0.5))
    test = judge.test(judge.simulator.trial(above(threshold), reference.seeds), reference)
    assert (test.is_clearly_within(), test.is_clearly_beyond()) == (keeps, not keeps)
    assert test.episodes in episodes


def test_the_rule_of_three():
    assert "1 in 1,000 episodes" in rarest_disaster(3_000)


def test_a_seed_repeats_an_episode_that_draws_from_numpy_itself():
    env = gym.wrappers.TransformReward(Coin(), lambda _: np.random.random())
    simulator = Simulator(env, 100, 0)
    first, other, again = (simulator.play(above(0), seed).earned for seed in (1, 2, 1))
    assert first == again != other


def test_only_an_episode_that_cannot_be_afforded_is_cut():
    assert Simulator(Year(8_760), 10**5, 0, affordable=9_000).play(above(0.9), 0)[1:4] == (
        (8_760, True, False)
    )
    simulator = Simulator(Year(10**9), 10**5, 0, affordable=9_000)
    assert [simulator.play(above(0.9), 0)[:4] for _ in range(2)] == [(3e3, 3_000, False, True)] * 2
    assert simulator.used == 12_000


def test_a_phase_ends_at_its_steps_and_the_budget_at_its_own():
    simulator = Simulator(env := Counted(Coin()), 45, 0)
    trial = simulator.trial(above(0))
    with simulator.phase(25):
        trial.extend(99)
    assert (len(trial.outcomes), env.steps) == (2, 25)
    with pytest.raises(OutOfSteps):
        trial.extend(99)
    assert (len(trial.outcomes), env.steps, simulator.used) == (4, 45, 45)
