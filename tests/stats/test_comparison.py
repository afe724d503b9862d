import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.stats.comparison import compare_with_best
from imgsweep.stats.metrics import METRICS, Counts
from tests.stats.simulating import guesses


def ties(truth, predictions, metric="balanced_accuracy", *, folds=5, size=1):
    groups = np.arange(len(truth)) // size
    best = int(Counts.of(truth, predictions, 4).score(metric).argmax())
    return compare_with_best(truth, predictions, groups % folds, groups, 4, metric, best)


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("metric", METRICS)
def test_of_50_equal_models_none_is_called_worse(metric, folds):
    random = np.random.default_rng(0)
    truth = random.choice(4, 500, p=[0.4, 0.3, 0.2, 0.1])
    alarms = [not ties(truth, guesses(random, truth, 0.85, 4, 50), metric, folds=folds).all() for _ in range(200)]
    assert np.mean(alarms) <= 0.05


def test_nor_when_they_are_really_cross_validated():
    """Nearest neighbours on equally good features of their own: overlapping folds matter most here."""
    random, fold, alarms = np.random.default_rng(0), np.arange(150) % 5, []
    own_fold = np.float32(1e6) * (fold[:, None] == fold)
    for _ in range(150):
        truth = random.integers(0, 2, 150)
        points = (random.normal(size=(50, 150, 3)) + truth[:, None]).astype(np.float32)
        distances = (points**2).sum(axis=2)[:, None] - 2 * points @ points.transpose(0, 2, 1).copy() + own_fold
        alarms.append(not ties(truth, truth[distances.argmin(axis=2)]).all())
    assert np.mean(alarms) <= 0.06


def test_nor_when_each_fails_on_whole_groups():
    random, truth, alarms = np.random.default_rng(0), np.arange(600) % 4, {1: [], 20: []}
    for _ in range(100):
        predictions = guesses(random, truth, random.beta(2.4, 0.6, (50, 30)).repeat(20, axis=1), 4, 50)
        for size, found in alarms.items():
            found.append(not ties(truth, predictions, size=size).all())
    assert np.mean(alarms[20]) <= 0.05 and np.mean(alarms[1]) > 0.9


@pytest.mark.parametrize("folds", [1, 5])
def test_a_gap_of_5_points_on_1000_images_is_found(folds):
    """90% against 85% with independent errors, which is harder than real models that share their hard images."""
    random, truth = np.random.default_rng(0), np.arange(1000) % 4
    rates = np.array([[0.9], [0.85]])
    found = [not ties(truth, guesses(random, truth, rates, 4, 2), folds=folds)[1] for _ in range(2000)]
    assert np.mean(found) >= 0.8


def test_and_among_50_models_that_share_their_hard_images():
    random, truth, found = np.random.default_rng(0), np.arange(1000) % 4, []
    for _ in range(200):
        hard = random.random(1000) < 0.08
        rates = np.where(hard, 0, np.array([0.85] + [0.9] * 49)[:, None] / 0.92)
        found.append(not ties(truth, guesses(random, truth, rates, 4, 50))[0])
    assert np.mean(found) >= 0.8


def test_a_gap_that_comes_from_one_fold_proves_nothing():
    truth = np.arange(1000) % 4
    in_one_fold, in_all = (np.where(wrong, 3 - truth, truth) for wrong in (np.arange(1000) % 5 == 0, truth == 0))
    assert ties(truth, np.stack([truth, in_one_fold, in_all, truth])).tolist() == [True, True, False, True]


@given(st.integers(1, 12), st.integers(1, 4), st.integers(1, 5), st.sampled_from(METRICS))
def test_the_winner_always_ties_with_itself(count, models, size, metric):
    truth, *others = np.random.default_rng(count).integers(0, 4, (models + 1, count))
    assert ties(truth, np.stack([truth, *others]), metric, size=size)[0]
