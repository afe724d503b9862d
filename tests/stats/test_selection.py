import numpy as np
import pytest

from imgsweep.stats.metrics import METRICS, scores
from imgsweep.stats.selection import corrected_score
from tests.stats.simulating import guesses


def score(truth, predicted, metric):
    return scores(truth, predicted, 3)[metric]


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("metric", METRICS)
def test_the_luck_of_the_best_of_100_is_removed(metric, size):
    random, groups, plain, corrected = np.random.default_rng(0), np.arange(300) // size, [], []
    for seed in range(40):
        truth = np.arange(300 // size) % 3
        truth, predictions = truth[groups], guesses(random, truth, 0.7, 3, 100)[:, groups]
        plain.append(max(score(truth, row, metric) for row in predictions))
        corrected.append(corrected_score(truth, predictions, groups, 3, metric, seed))
    expected = 0.55 if metric == "mcc" else 0.7
    assert np.mean(plain) > expected + 0.05
    assert abs(np.mean(corrected) - expected) < 0.2 * (np.mean(plain) - expected)


@pytest.mark.parametrize("metric", METRICS)
def test_it_agrees_with_the_plain_bootstrap(metric):
    random = np.random.default_rng(0)
    truth = random.choice(3, 400, p=[0.5, 0.3, 0.2])
    predictions, outcomes = guesses(random, truth, 0.7, 3, 8), []
    for _ in range(400):
        drawn = random.integers(0, 400, 400)
        left_out = np.setdiff1d(np.arange(400), drawn)
        winner = max(predictions, key=lambda row: score(truth[drawn], row[drawn], metric))
        outcomes.append(score(truth[left_out], winner[left_out], metric))
    assert corrected_score(truth, predictions, np.arange(400), 3, metric, 0) == pytest.approx(
        np.mean(outcomes), abs=0.008
    )


@pytest.mark.parametrize("rates", [[0.8], [0.4, 0.8, 0.5]])
def test_a_clear_winner_keeps_its_score(rates):
    truth = np.arange(600) % 3
    predictions = guesses(np.random.default_rng(0), truth, np.array(rates)[:, None], 3, len(rates))
    best = max(score(truth, row, "macro_f1") for row in predictions)
    assert corrected_score(truth, predictions, np.arange(600), 3, "macro_f1", 0) == pytest.approx(best)
