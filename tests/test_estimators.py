import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from imgsweep.estimators import (
    GaussianClassifier,
    KernelRidgeClassifier,
    KNNClassifier,
    LogisticClassifier,
    SVMClassifier,
)

OURS = [KNNClassifier(), GaussianClassifier(), LogisticClassifier(), KernelRidgeClassifier(), SVMClassifier()]


@pytest.fixture(scope="module", params=[2, 4])
def weighted(request):
    """Training rows, labels and weights, and other rows."""
    rng = np.random.default_rng(0)
    y = np.arange(160) % request.param
    x = (rng.normal(size=(160, 6)) + np.eye(6)[y] * 1.5).astype(np.float32)
    return x[:120], y[:120], rng.uniform(0.1, 4, 120), x[120:]


@parametrize_with_checks(OURS)
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


def test_a_grid_search_finds_what_it_finds_with_svc():
    x, y = load_digits(return_X_y=True)
    ours, theirs = (GridSearchCV(svm, {"C": [0.1, 10]}, cv=3).fit(x, y) for svm in (SVMClassifier(), SVC()))
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-3)


def test_weighted_logistic_probabilities_are_scikit_learns(weighted):
    x, y, weights, new = weighted
    ours = LogisticClassifier(balanced=True).fit(x, y, weights)
    theirs = LogisticRegression(class_weight="balanced", tol=1e-8).fit(x, y, weights)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=2e-3)


def test_a_weighted_svm_is_svc(weighted):
    x, y, weights, new = weighted
    ours, theirs = (svm(gamma=0.2).fit(x, y, weights) for svm in (SVMClassifier, SVC))
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    if y.max() == 1:
        np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-2)


def test_weighted_ridge_is_kernel_ridge(weighted):
    x, y, weights, new = weighted
    theirs = KernelRidge(0.3, kernel="rbf", gamma=0.2).fit(x, np.eye(y.max() + 1)[y], weights).predict(new)
    ours = KernelRidgeClassifier(0.3, gamma=0.2).fit(x, y, weights).decision_function(new)
    np.testing.assert_allclose(ours, theirs[:, 1] - theirs[:, 0] if y.max() == 1 else theirs, atol=1e-3)


@pytest.mark.parametrize("rows", [120, 12], ids=["tall", "wide"])
def test_a_weighted_gaussian_has_the_weighted_moments(weighted, rows):
    x, y, weights = (values[:rows] for values in weighted[:3])
    densities = []
    for own in (y == label for label in range(y.max() + 1)):
        covariance = np.cov(x[own].T, aweights=weights[own], bias=True) + 0.5 * np.eye(6)
        normal = multivariate_normal(np.average(x[own], axis=0, weights=weights[own]), covariance)
        densities.append(weights[own].sum() * normal.pdf(weighted[3]))
    ours = GaussianClassifier(0.5).fit(x, y, weights).predict_proba(weighted[3])
    np.testing.assert_allclose(ours, (densities / np.sum(densities, axis=0)).T, atol=1e-4)


def test_neighbours_vote_as_scikit_learns(weighted):
    x, y, _, new = weighted
    ours, theirs = (knn(7, weights="distance").fit(x, y) for knn in (KNNClassifier, KNeighborsClassifier))
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-5)


@pytest.mark.parametrize("estimator", OURS, ids=str)
def test_each_can_be_calibrated(estimator):
    x, y = load_digits(n_class=4, return_X_y=True)
    calibrated = CalibratedClassifierCV(estimator, cv=3).fit(x[::2], y[::2])
    assert calibrated.predict_proba(x[1::2])[np.arange(len(y) // 2), y[1::2]].mean() > 0.8


def test_a_value_out_of_range_is_named():
    with pytest.raises(ValueError, match="k must be a whole number"):
        KNNClassifier(k=0).fit(np.eye(4), [0, 0, 1, 1])
