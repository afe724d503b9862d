import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from imgsweep.stats.intervals import interval
from imgsweep.stats.metrics import METRICS, Counts, scores
from tests.stats.simulating import guesses

SETTINGS = {  # each class's share and recall, the images, and the images a group
    "ten classes": ([0.1] * 10, [0.85] * 10, 200, 1),
    "few images": ([0.5, 0.5], [0.9, 0.9], 40, 1),
    "uneven": ([0.6, 0.3, 0.1], [0.9, 0.8, 0.7], 400, 1),
    "a rare class": ([0.98, 0.02], [0.995, 0.8], 500, 1),
    "groups": ([1 / 3] * 3, [0.8] * 3, 300, 10),
}


@pytest.mark.parametrize("right", [0, 1, 25, 40])
def test_accuracy_gets_wilsons_interval(right):
    truth = np.arange(40) % 2
    predicted = np.where(np.arange(40) < right, truth, 1 - truth)
    expected = binomtest(right, 40).proportion_ci(method="wilson")
    assert interval(truth, predicted, np.arange(40), 2, "accuracy") == pytest.approx(tuple(expected))


@pytest.mark.parametrize("metric", METRICS)
def test_a_perfect_score_still_has_an_interval(metric):
    truth = np.arange(40) % 2
    low, high = interval(truth, truth, np.arange(40), 2, metric)
    assert 0.8 < low < 0.92 and high == 1
    assert interval(truth, truth, np.arange(40) // 10, 2, metric)[0] < 0.6


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("setting", SETTINGS)
def test_intervals_cover_the_truth_95_times_in_100(setting, metric):
    shares, recalls, count, size = map(np.array, SETTINGS[setting])
    random, classes, groups = np.random.default_rng(0), len(shares), np.arange(count) // size
    rates = np.where(np.eye(classes), recalls[:, None], (1 - recalls[:, None]) / (classes - 1))
    table = shares[:, None] * rates
    true_score, covered = Counts(table.diagonal(), table.sum(axis=1), table.sum(axis=0)).score(metric), []
    for _ in range(600):
        truth = random.choice(classes, count, p=shares)[groups]
        rate = recalls[truth] if size == 1 else random.beta(2.4, 0.6, count)[groups]  # some patients are hard
        low, high = interval(truth, guesses(random, truth, rate, classes), groups, classes, metric)
        covered.append(low <= true_score <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=20), st.sampled_from(METRICS))
def test_any_interval_holds_its_score(rows, metric):
    truth, predicted, groups = np.array(rows).T
    low, high = interval(truth, predicted, groups, 4, metric)
    assert -1 <= low <= scores(truth, predicted, 4)[metric] <= high <= 1 and low < high
