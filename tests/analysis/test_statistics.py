import numpy as np
import pytest
from interval_coverage import SCORES, SEEDS, coverages
from scipy import stats

from sealegs.analysis.comparing.statistics import compare, estimate, mean_band
from sealegs.analysis.reporting.wording import interval

RANDOM = np.random.default_rng(0)
TASKS = [RANDOM.normal(0, 1, 12), RANDOM.normal(100, 2, 9)]


def seeded(scores, first_seed=0):
    return {None: list(enumerate(scores, start=first_seed))}


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("scores", SCORES)
def test_every_interval_covers_the_truth_nine_times_in_ten(scores, seeds):
    found = coverages(SCORES[scores], seeds, studies=600)
    assert {kind: share for kind, share in found.items() if share < 0.9} == {}


def test_on_symmetric_scores_the_intervals_are_students_and_yuens():
    scores = np.array([-9.0, -4, -2, -1, 1, 2, 4, 9])
    found = estimate([scores + 5])
    expected = stats.ttest_1samp(scores + 5, 0).confidence_interval(0.97)
    assert (found.low, found.high) == pytest.approx(tuple(expected))

    found = compare(seeded(scores, 100), seeded(3 * scores + 1), interquartile=True).difference
    yuen = stats.ttest_ind(scores, 3 * scores + 1, equal_var=False, trim=0.25)
    assert (found.low, found.high) == pytest.approx(tuple(yuen.confidence_interval(0.97)))


def test_four_paired_seeds_get_at_least_the_paired_t_interval():
    ours, theirs = np.array([130.0, 137, 135, 206]), np.array([100.0, 101, 99, 100])
    found = compare(seeded(ours), seeded(theirs)).difference
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    assert found.low <= low < 0 < high <= found.high


def test_two_wins_of_two_prove_little():
    found = compare(seeded([2.0, 4.0]), seeded([1.0, 2.0])).probability
    exact = stats.binomtest(2, 2).proportion_ci()
    assert (found.value, found.low, found.high) == pytest.approx((1, exact.low, 1))


def test_no_interval_has_zero_width():
    assert estimate([np.full(5, 0.1)]).low is None
    tied_middle = estimate([np.array([100.0, 500, 500, 500, 500])], interquartile=True)
    assert tied_middle.low < tied_middle.value == 500 < tied_middle.high
    assert np.isnan(mean_band(np.full((3, 2), 0.1))[1:]).all()
    assert interval(443.2, 443.4, decimals=0) == "[443.2, 443.4]"


def test_the_distance_between_tasks_does_not_widen_an_interval():
    found = estimate(TASKS)
    assert found.value == pytest.approx(np.concatenate(TASKS).mean())
    assert found.high - found.low < 3


def test_an_unpaired_difference_is_not_moved_by_how_many_runs_each_task_has():
    ours = {"small": [(0, 1.0)], "large": [(0, 101.0), (1, 101.0), (2, 101.0)]}
    theirs = {"small": [(7, 0.0), (8, 0.0), (9, 0.0)], "large": [(7, 100.0)]}
    assert compare(ours, theirs).difference.value == pytest.approx(1)


def test_one_seed_gets_no_interval_even_over_several_tasks():
    found = estimate([np.array([1.0]), np.array([3.0])])
    assert (found.value, found.low, found.high) == (2, None, None)


def test_shared_seeds_are_compared_in_pairs():
    luck = RANDOM.normal(0, 10, 10)
    paired = compare(seeded(luck + np.linspace(0.05, 0.15, 10)), seeded(luck))
    assert paired.paired
    assert paired.probability.value == 1
    assert 0 < paired.difference.low < paired.difference.high < 0.2

    unpaired = compare(seeded(luck + 0.1, first_seed=100), seeded(luck))
    assert not unpaired.paired
    assert unpaired.difference.low < 0 < unpaired.difference.high


def test_without_shared_seeds_the_probability_is_mann_whitneys():
    ours, theirs = [1.0, 2.0, 2.0, 5.0], [0.0, 2.0, 3.0]
    found = compare(seeded(ours, first_seed=100), seeded(theirs)).probability
    assert found.value == pytest.approx(stats.mannwhitneyu(ours, theirs).statistic / 12)
    assert found.low < found.value < found.high
