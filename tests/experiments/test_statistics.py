import pytest
from scipy import stats

from gymlcs.experiments.results import improvement, interquartile_mean, interval, p_value


def test_the_interquartile_mean_drops_both_outer_quarters():
    assert interquartile_mean([1000, 1, 2, 3, 6, -50, 0, 9]) == (1 + 2 + 3 + 6) / 4


def test_the_interval_holds_the_estimate_narrows_with_seeds_and_repeats():
    few = [1, 2, 3, 4, 5, 6, 7, 8]
    (low, high), (narrow_low, narrow_high) = interval(few), interval(few * 16)
    assert 1 < low < narrow_low < 4.5 < narrow_high < high < 8
    assert narrow_high - narrow_low == pytest.approx((high - low) / 4, rel=0.2)
    assert interval(few) == (low, high)


def test_equal_scores_give_a_point_and_few_give_nothing():
    assert interval([3.5] * 5) == (3.5, 3.5)
    assert interval([1, 2, 3, 4]) is None


@pytest.mark.parametrize(
    ("scores", "baseline", "expected"),
    [
        ([2, 3], [1, 2], (3.5 / 4, "too few seeds to tell")),
        ([6, 7, 8, 9, 10], [1, 2, 3, 4, 5], (1, "better")),
        ([1] * 5, [2] * 5, (0, "worse")),
        ([2, 4, 6, 8, 10], [1, 3, 5, 7, 9], (15 / 25, "unclear")),
        ([1] * 4 + [0] * 6, [0] * 10, (0.7, "unclear")),
        ([1] * 5 + [0] * 5, [0] * 10, (0.75, "better")),
        ([0.1 + 0.2] * 5, [0.3] * 5, (0.5, "unclear")),
    ],
)
def test_the_probability_of_improvement(scores, baseline, expected):
    assert improvement(scores, baseline) == expected


def test_the_p_value_is_exact_on_ties():
    # All four successes fall on one side in 2 * C(10, 4) of the C(20, 4) ways.
    assert p_value([1] * 4 + [0] * 6, [0] * 10) == pytest.approx(2 * 210 / 4845)
    ours, theirs = [1, 2, 2, 3, 3], [0, 1, 1, 1, 2, 3]
    every_deal = stats.mannwhitneyu(ours, theirs, method=stats.PermutationMethod())
    assert p_value(ours, theirs) == pytest.approx(every_deal.pvalue)


def test_many_runs_get_a_sampled_p_value():
    exact = stats.fisher_exact([[4, 96], [0, 100]]).pvalue
    assert p_value([1] * 4 + [0] * 96, [0] * 100) == pytest.approx(exact, rel=0.1)
