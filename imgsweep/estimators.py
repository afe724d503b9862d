"""Our classifiers and features as scikit-learn estimators. They compute in float32."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from imgsweep.classifiers import family
from imgsweep.classifiers.base import Problem
from imgsweep.classifiers.direct import fitted_state, problem_of
from imgsweep.errors import InputError
from imgsweep.matrix import Matrix, Spread
from imgsweep.params import Params, checked
from imgsweep.transformer import ImageFeatures

__all__ = [
    "GaussianClassifier",
    "ImageFeatures",
    "KNNClassifier",
    "KernelRidgeClassifier",
    "LogisticClassifier",
    "SVMClassifier",
]

_DTYPES = (np.float32, np.uint8)


class _Classifier(ClassifierMixin, BaseEstimator):
    _family: ClassVar[str]

    def predict(self, X: ArrayLike) -> np.ndarray:
        x = self._rows(X)
        return self.classes_[family(self._family).predict(self.state_, self.params_, x).predicted]

    def _training(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        values, labels = validate_data(self, X, y, dtype=_DTYPES)
        check_classification_targets(labels)
        return values, labels

    def _numbered(self, labels: np.ndarray) -> np.ndarray:
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; at least two are needed")
        return numbers

    def _fit(self, problem: Problem) -> Self:
        module, keys = family(self._family), self.get_params()
        if "balanced" in keys:
            keys["class_weight"] = "balanced" if keys.pop("balanced") else "none"
        self.params_: Params = checked(module.PARAMS, keys)
        self.state_ = fitted_state(module, problem, self.params_)
        return self

    def _rows(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return Matrix.of(validate_data(self, X, dtype=_DTYPES, reset=False))


class _Weighted(_Classifier):
    """A method that takes weights and has a decision function."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Equal rows are merged and all are sorted, so a weight of 2 gives the very model that two copies would."""
        values, labels = self._training(X, y)
        weights = _check_sample_weight(sample_weight, values, dtype=np.float64, ensure_non_negative=True)
        if not weights.any():
            raise InputError("every sample weight is zero")
        values, y = np.ascontiguousarray(values[weights > 0]), self._numbered(labels[weights > 0])
        _, kinds = np.unique(values.view(np.dtype((np.void, values[0].nbytes))).ravel(), return_inverse=True)
        _, firsts, merged = np.unique(y * len(y) + kinds, return_index=True, return_inverse=True)
        values, weights = values[firsts], np.bincount(merged, weights[weights > 0])
        problem = problem_of(Matrix.of(values), y[firsts])
        return self._fit(replace(problem, sample_weight=weights, spread=_weighted_spread(problem.x, weights)))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """A score for each class, or with two classes the lead of the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _scores(self, X: ArrayLike) -> np.ndarray:
        """In float64: the last digits of float32 products depend on how many rows there are."""
        x = self._rows(X)
        state = {
            name: array.astype(float) if array.dtype == np.float32 else array for name, array in self.state_.items()
        }
        return family(self._family).class_scores(state, self.params_, x).astype(np.float64)


class _Probabilistic(_Weighted):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The model's own probabilities, which are not calibrated."""
        return softmax(self._scores(X), axis=1)


class KNNClassifier(_Classifier):
    """Exact k nearest neighbours. Of equally distant ones, the first is taken."""

    _family = "knn"

    def __init__(self, k: int = 5, *, weights: str = "uniform") -> None:
        self.k = k
        self.weights = weights

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = self._training(X, y)
        return self._fit(problem_of(Matrix.of(values), self._numbered(labels)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the votes."""
        x = self._rows(X)
        return family(self._family).class_scores(self.state_, self.params_, x)


class GaussianClassifier(_Probabilistic):
    """A normal distribution for each class, with c added to the diagonal of its covariance."""

    _family = "gaussian"

    def __init__(self, c: float = 1.0) -> None:
        self.c = c


class LogisticClassifier(_Probabilistic):
    """Multinomial logistic regression. `balanced` weights each class by the inverse of its size."""

    _family = "logistic"

    def __init__(self, C: float = 1.0, *, balanced: bool = False) -> None:
        self.C = C
        self.balanced = balanced


class KernelRidgeClassifier(_Weighted):
    """Kernel ridge regression of each class's indicator, on the rbf kernel."""

    _family = "ridge"

    def __init__(self, alpha: float = 0.03, *, gamma: float | str = "scale", balanced: bool = False) -> None:
        self.alpha = alpha
        self.gamma = gamma
        self.balanced = balanced


class SVMClassifier(_Weighted):
    """A support vector machine like `SVC`."""

    _family = "svm"

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        balanced: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.balanced = balanced

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's decision against the winner of the vote, and the winner's against its strongest rival."""
        scores = super().decision_function(X)
        if scores.ndim == 2:
            scores[np.arange(len(scores)), scores.argmax(axis=1)] = -np.sort(scores, axis=1)[:, -2]
        return scores


def _weighted_spread(x: Matrix, weights: np.ndarray) -> Spread:
    shares = weights / weights.sum()
    means = sum((shares[rows] @ chunk for rows, chunk in x.chunks()), np.zeros(x.width))
    variances = sum((shares[rows] @ np.square(chunk - means) for rows, chunk in x.chunks()), np.zeros(x.width))
    return Spread.of_columns(means, variances)
