"""Our k-NN, Gaussian and SVM as scikit-learn classifiers. They compute in float32."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from imgsweep.classifiers import family
from imgsweep.classifiers.direct import prepared, problem_of
from imgsweep.errors import InputError
from imgsweep.matrix import Matrix
from imgsweep.params import Params, checked

_DTYPES = (np.float32, np.uint8)


class _Classifier(ClassifierMixin, BaseEstimator):
    _family: ClassVar[str]

    def _keys(self) -> Params:
        return self.get_params()

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=_DTYPES)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class; at least two are needed")
        module, problem = family(self._family), problem_of(Matrix.of(values), numbers)
        self.params_ = checked(module.PARAMS, self._keys())
        blocks = prepared(module, problem, self.params_, [self.params_[module.SWEPT]], fit=True)
        self.state_ = module.fit(problem, self.params_, blocks)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = Matrix.of(validate_data(self, X, dtype=_DTYPES, reset=False))
        return self.classes_[family(self._family).predict(self.state_, self.params_, x).predicted]


class KNNClassifier(_Classifier):
    """Exact k nearest neighbours. Of equally distant ones, the first is taken."""

    _family = "knn"

    def __init__(self, k: int = 5, *, weights: str = "uniform") -> None:
        self.k = k
        self.weights = weights


class GaussianClassifier(_Classifier):
    """A normal distribution for each class, with c added to the diagonal of its covariance."""

    _family = "gaussian"

    def __init__(self, c: float = 1.0) -> None:
        self.c = c


class SVMClassifier(_Classifier):
    """A support vector machine like `SVC`. `balanced` weights each class by the inverse of its size."""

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

    def _keys(self) -> Params:
        keys = self.get_params()
        return {"class_weight": "balanced" if keys.pop("balanced") else "none", **keys}
