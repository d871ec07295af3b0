import numpy as np
import pytest
from scipy import stats

from sealegs.analysis.statistics import compare, estimate

RANDOM = np.random.default_rng(0)
TASKS = [RANDOM.normal(0, 1, 12), RANDOM.normal(100, 2, 9)]


def seeded(scores, first_seed=0):
    return {None: list(enumerate(scores, start=first_seed))}


@pytest.mark.parametrize("interquartile", [False, True])
def test_estimates_agree_with_scipys_stratified_bootstrap(interquartile):
    def pooled(*tasks, axis):
        return stats.trim_mean(np.concatenate(tasks, axis=axis), 0.25 * interquartile, axis)

    interval = stats.bootstrap(TASKS, pooled, method="percentile", rng=1).confidence_interval
    found = estimate(TASKS, interquartile=interquartile)
    assert found.value == pytest.approx(pooled(*TASKS, axis=0))
    assert (found.low, found.high) == pytest.approx(interval, abs=0.05)
    # Without strata, the distance between the tasks would make it about 40 wide.
    assert found.high - found.low < 2


def test_an_interval_is_the_same_each_time_and_in_any_order_of_runs():
    assert estimate([TASKS[0]]) == estimate([TASKS[0][::-1]])


def test_one_seed_gets_no_interval_even_over_several_tasks():
    found = estimate([np.array([1.0]), np.array([3.0])])
    assert (found.value, found.low, found.high) == (2, None, None)


def test_shared_seeds_are_compared_in_pairs():
    luck = RANDOM.normal(0, 10, 10)
    paired = compare(seeded(luck + 0.1), seeded(luck))
    assert paired.paired
    assert paired.probability.value == 1
    assert (paired.difference.low, paired.difference.high) == pytest.approx((0.1, 0.1))

    unpaired = compare(seeded(luck + 0.1, first_seed=100), seeded(luck))
    assert not unpaired.paired
    assert unpaired.difference.low < 0 < unpaired.difference.high


def test_without_shared_seeds_the_probability_is_mann_whitneys():
    ours, theirs = [1.0, 2.0, 2.0, 5.0], [0.0, 2.0, 3.0]
    found = compare(seeded(ours, first_seed=100), seeded(theirs)).probability
    assert found.value == pytest.approx(stats.mannwhitneyu(ours, theirs).statistic / 12)
    assert found.low < found.value < found.high
