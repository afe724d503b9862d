import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from imgsweep.estimators import GaussianClassifier, KNNClassifier, SVMClassifier


@parametrize_with_checks([KNNClassifier(), GaussianClassifier(), SVMClassifier()])
def test_scikit_learn_accepts(estimator, check):
    check(estimator)


def test_a_grid_search_finds_what_it_finds_with_svc():
    x, y = load_digits(return_X_y=True)
    ours, theirs = (GridSearchCV(svm, {"C": [0.1, 10]}, cv=3).fit(x, y) for svm in (SVMClassifier(), SVC()))
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-3)


def test_a_value_out_of_range_is_named():
    with pytest.raises(ValueError, match="k must be a whole number"):
        KNNClassifier(k=0).fit(np.eye(4), [0, 0, 1, 1])
