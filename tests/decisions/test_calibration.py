import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.calibration import Calibration
from imgsweep.matrix import Matrix
from imgsweep.stats.selection import corrected_score
from tests.decisions.making import fitted


def calibration_of(scores, labels, optimism=0):
    verdict = Verdict.of_scores(scores)
    wrong = verdict.predicted != labels
    return Calibration.fit(verdict, labels, scores[wrong], labels[wrong], optimism=optimism)


def noisy_scores(rng, rows, classes, apart):
    """The true probabilities are the softmax of `apart` times these."""
    labels = rng.integers(classes, size=rows)
    return rng.normal(size=(rows, classes)) + apart * (labels[:, np.newaxis] == np.arange(classes)), labels


@given(
    rows=st.integers(2, 60),
    classes=st.sampled_from([2, 3, 7, 210]),
    apart=st.sampled_from([-3, 0, 2, 50]),
    scale=st.sampled_from([0, 1e-20, 1, 1e20]),
    tied=st.booleans(),
)
def test_probabilities_add_up_and_keep_the_class(rows, classes, apart, scale, tied):
    scores, labels = noisy_scores(np.random.default_rng(0), 2 * rows, classes, apart)
    scores = (scores.round() if tied else scores).astype(np.float32) * np.float32(scale)
    calibration, later = calibration_of(scores[:rows], labels[:rows]), scores[rows:] * 1000
    probabilities = calibration.apply(later)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.astype(np.float32).argmax(axis=1), later.argmax(axis=1))
    np.testing.assert_allclose(probabilities.max(axis=1), calibration.confidence(Verdict.of_scores(later)))


def test_it_comes_close_to_the_true_probabilities():
    scores, labels = noisy_scores(np.random.default_rng(0), 23_000, 5, apart=2)
    later, truth = scores[3000:], labels[3000:]
    probabilities = calibration_of(scores[:3000], labels[:3000]).apply(later)
    best = np.exp(2 * later) / np.exp(2 * later).sum(axis=1, keepdims=True)
    assert log_loss(truth, probabilities) < log_loss(truth, best) + 0.02
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    assert np.abs(np.bincount((confidence * 10).astype(int), confidence - right)).sum() / len(right) < 0.02


def test_few_right_answers_are_no_certainty():
    scores, labels = noisy_scores(np.random.default_rng(0), 56, 3, apart=10)
    assert 0.9 < calibration_of(scores, labels).apply(100 * scores).max() < 0.995


@pytest.mark.parametrize("apart", [0.5, 1.5, 3])
def test_the_winner_among_many_on_56_images_is_as_sure_as_it_is_right(apart):
    rng, gaps = np.random.default_rng(0), []
    for _ in range(20):
        shared, labels = noisy_scores(rng, 2056, 3, apart)
        rivals = shared + rng.normal(0, 0.5, (20, *shared.shape))
        held_out = rivals[:, :56].argmax(axis=2)
        accuracies = (held_out == labels[:56]).mean(axis=1)
        corrected = corrected_score(labels[:56], held_out, np.arange(56), 3, "accuracy", 0)
        winner = rivals[accuracies.argmax()]
        probabilities = calibration_of(winner[:56], labels[:56], max(accuracies.max() - corrected, 0)).apply(
            winner[56:]
        )
        gaps.append(probabilities.max(axis=1).mean() - (probabilities.argmax(axis=1) == labels[56:]).mean())
    assert abs(np.mean(gaps)) < 0.05


def test_log_loss_is_no_worse_than_scikit_learns():
    x, y = load_digits(return_X_y=True)
    x = (x + np.random.default_rng(0).normal(0, 5, x.shape)).astype(np.float32)
    classifier, calibration = fitted(Matrix.of(x[::3]), y[::3], "svm C=3")
    ours = calibration.apply(classifier.class_scores(Matrix.of(x[1::3])))
    theirs = CalibratedClassifierCV(SVC(C=3)).fit(x[::3], y[::3]).predict_proba(x[1::3])
    assert log_loss(y[1::3], ours) <= log_loss(y[1::3], theirs)


def test_a_widened_calibration_keeps_its_own_classes():
    scores, labels = noisy_scores(np.random.default_rng(0), 300, 3, apart=2)
    calibration = calibration_of(scores, labels)
    wider = calibration.widened(np.array([0, 2, 3]), 4).apply(np.insert(scores, 1, -1e3, axis=1))
    np.testing.assert_allclose(wider.max(axis=1), calibration.apply(scores).max(axis=1))
