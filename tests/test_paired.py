"""The paired test and its interval, against SciPy and against simulations."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest, norm

from pipeline.analysis.paired import PairedDifference, holm, row_contributions


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (12, 3), (5, 5), (2600, 2450)])
def test_on_one_pair_the_test_is_mcnemars(wins, losses):
    contributions = np.repeat([-1, 1, 0], [wins, losses, 50]) / 424
    expected = binomtest(wins, wins + losses).pvalue
    assert PairedDifference(contributions).p_value() == pytest.approx(expected)


def test_the_interval_on_many_rows_is_the_normal_one_at_95_percent():
    differences = np.repeat([-1, 1, 0], [300, 500, 4200])
    rows = len(differences)
    error = differences.std() / np.sqrt(rows)
    expected = norm.interval(0.95, differences.mean(), error)
    interval = PairedDifference(differences / rows, resolution=1 / rows).interval()
    assert tuple(interval) == pytest.approx(expected, abs=error / 10)


def test_holms_correction_equals_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def simulated_differences(classes, error_rates, trials):
    """Return the difference between two simulated learners over all pairs, for each trial.

    A learner that misreads an image does so in most of its pairs, so the pairs are correlated.
    """
    rng = np.random.default_rng(0)
    labels = np.repeat(range(classes), 100)
    row_ids = [np.flatnonzero(np.isin(labels, pair)) for pair in combinations(range(classes), 2)]

    def losses_by_pair(is_misread):
        return [is_misread[rows] * 1.0 * (rng.random(len(rows)) < 0.8) for rows in row_ids]

    differences = []
    for _ in range(trials):
        misread = [rng.random(len(labels)) < rate for rate in error_rates]
        ours = losses_by_pair(misread[0])
        theirs = losses_by_pair(misread[1])
        loss_differences = list(map(np.subtract, ours, theirs))
        differences.append(PairedDifference(row_contributions(row_ids, loss_differences)))
    return differences


@pytest.mark.parametrize("classes", [2, 6])
class TestSimulations:
    def test_equal_learners_are_told_apart_in_one_trial_of_twenty_or_fewer(self, classes):
        trials = simulated_differences(classes, [0.1, 0.1], trials=400)
        assert np.mean([trial.p_value() < 0.05 for trial in trials]) <= 0.065

    def test_the_interval_of_equal_learners_mostly_covers_zero(self, classes):
        intervals = [trial.interval() for trial in simulated_differences(classes, [0.1, 0.1], 100)]
        assert 0.9 <= np.mean([low <= 0 <= high for low, high in intervals]) < 1

    def test_unequal_learners_are_told_apart(self, classes):
        trials = simulated_differences(classes, [0.05, 0.25], trials=20)
        assert np.mean([trial.p_value() < 0.05 for trial in trials]) > 0.9
