"""A family made of a scikit-learn classifier: its class, or an object whose settings are the defaults."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import cloudpickle
import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import get_tags

from imgsweep.classifiers.base import UNSAVED
from imgsweep.classifiers.plain import PlainFamily
from imgsweep.classifiers.scikit import conversion, graph, listed
from imgsweep.errors import FitError, InputError
from imgsweep.matrix import Arrays, Matrix
from imgsweep.params import AnyValue, Params, python_value
from imgsweep.threads import CORES


class EstimatorFamily(PlainFamily):
    """Its state is an ONNX graph. Where there can be none it is the training rows: nothing stored is ever a pickle."""

    def __init__(self, name: str, source: Any) -> None:
        self.name = name
        self.source = source
        keys = inspect.signature(source).parameters if isinstance(source, type) else _settings(source)
        self.PARAMS = {key: AnyValue() for key in keys if key != "name"}

    def estimator(self, params: Params) -> Any:
        """A new one, seeded wherever the user left a seed open."""
        given = {key: _argument(value) for key, value in params.items() if value is not None}
        try:
            estimator = self.source(**given) if isinstance(self.source, type) else clone(self.source, safe=False)
        except TypeError as error:
            raise InputError(f"{self.name} cannot be made ({error}); give it as in estimator=sklearn.SVC") from None
        settings = _settings(estimator) | given
        seeds = {key: 0 for key, value in settings.items() if key.endswith("random_state") and value is None}
        return estimator.set_params(**given | seeds) if given or seeds else estimator

    def obstacle(self, params: Params) -> str | None:
        return conversion.obstacle(self.estimator(params))

    def try_out(self, x: np.ndarray, y: np.ndarray, params: Params, queries: np.ndarray) -> tuple[np.ndarray, int]:
        estimator = self._fitted(x, y, params)
        with _blamed():
            return conversion.scores_of(estimator, queries, y.max() + 1), len(cloudpickle.dumps(estimator)) // 8

    def learn(self, x: np.ndarray, y: np.ndarray, params: Params) -> Arrays:
        is_forest = isinstance(self.estimator(params), RandomForestClassifier | ExtraTreesClassifier)
        with parallel_config("threading", n_jobs=CORES.get()) if is_forest else nullcontext():  # no tree changes
            estimator = self._fitted(x.copy(), y, params)  # some estimators change their input
        try:
            return conversion.converted(estimator, x, y.max() + 1)
        except FitError as reason:
            return {UNSAVED: np.frombuffer(str(reason).encode(), np.uint8), "x": x, "y": y}

    def score(self, state: Arrays, params: Params, x: np.ndarray) -> np.ndarray:
        return self.try_out(state["x"].copy(), state["y"], params, x)[0] if UNSAVED in state else graph.score(state, x)

    def class_scores(self, state: Arrays, params: Params, x: Matrix) -> np.ndarray:
        return self.score(state, params, x.dense())  # in one piece, as it may have to fit

    def _fitted(self, x: np.ndarray, y: np.ndarray, params: Params) -> Any:
        estimator = self.estimator(params)
        with _blamed(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # a forest would ask once for each tree
            estimator.fit(x, y)
        return estimator


def adapted(name: str, source: Any) -> EstimatorFamily:
    predicts = isinstance(source, type) or hasattr(source, "predict")  # a class may gain it from what it wraps
    kind = get_tags(source).estimator_type if isinstance(source, BaseEstimator) else None
    if not hasattr(source, "fit") or not predicts or kind not in ("classifier", None):
        raise InputError(f"a model is a SPEC or a classifier with fit and predict, and {name!r} is neither")
    return EstimatorFamily(name, source)


def _settings(estimator: Any) -> Params:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _argument(value: Any) -> Any:
    """sklearn.NAME stands for such a classifier, and sklearn.A+sklearn.B for a list of named ones."""
    names = value.split("+") if str(value).startswith("sklearn.") else []
    if not names or not all(name in listed() for name in names):
        return python_value(value)
    made = [(name.partition(".")[2], listed()[name].load()()) for name in names]
    return made if len(made) > 1 else made[0][1]


@contextmanager
def _blamed() -> Iterator[None]:
    """scikit-learn refuses settings and data with these errors, whose messages are meant for users."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise FitError(" ".join(str(error).split())) from error
