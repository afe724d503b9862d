from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from imgsweep.stats.metrics import METRICS, Counts, baseline, confusion, per_class, scores
from tests.stats.simulating import guesses


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1, max_size=40))
def test_scores_are_scikit_learns(pairs):
    truth, predicted = np.array(pairs, np.uint8).T
    matrix = confusion(truth, predicted, 6)
    np.testing.assert_array_equal(matrix, reference.confusion_matrix(truth, predicted, labels=range(6)))
    expected = {
        "balanced_accuracy": reference.balanced_accuracy_score(truth, predicted),
        "accuracy": reference.accuracy_score(truth, predicted),
        "macro_f1": reference.f1_score(truth, predicted, average="macro"),
        "mcc": reference.matthews_corrcoef(truth, predicted),
    }
    assert scores(truth, predicted, 6) == pytest.approx(expected)
    counts = Counts.of(truth, predicted[None], 6)
    assert {metric: counts.score(metric)[0] for metric in METRICS} == pytest.approx(expected)
    table = reference.precision_recall_fscore_support(truth, predicted, labels=range(6), zero_division=0)
    np.testing.assert_allclose(
        [per_class(truth, predicted, 6)[name] for name in ("precision", "recall", "f1", "support")], table
    )


@pytest.mark.parametrize("metric", METRICS)
def test_slopes_predict_a_small_change(metric):
    random = np.random.default_rng(0)
    truth = random.choice(3, 200, p=[0.6, 0.3, 0.1])
    counts = Counts.of(truth, guesses(random, truth, 0.7, 3, models=1), 3)
    for name in ("right", "support", "predicted"):
        step = np.array([1, 2, -3]) * 1e-5  # the total stays the same
        change = replace(counts, **{name: getattr(counts, name) + step}).score(metric) - counts.score(metric)
        assert change == pytest.approx(getattr(counts.slopes(metric), name) @ step, rel=1e-3, abs=1e-14)


def test_the_baseline_guesses_the_commonest_training_class():
    result = baseline(np.array([1, 1, 0]), np.array([0, 0, 0, 1]), 2)
    assert result == pytest.approx({"accuracy": 0.25, "balanced_accuracy": 0.5, "macro_f1": 0.2, "mcc": 0})
