"""From a fitted estimator to an ONNX graph that gives its answers."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from imgsweep.classifiers.scikit import graph
from imgsweep.errors import FitError
from imgsweep.matrix import Arrays

CHECKED_ROWS = 200
SAME_LABELS, SAME_SCORES = 0.99, 0.95  # shares of those rows: float32 may settle a near tie the other way
BY_PROBABILITIES = ("BaggingClassifier", "QuadraticDiscriminantAnalysis")
# Their graphs fail to run, or give other answers.
UNSOUND = ("CategoricalNB", "GaussianProcessClassifier", "RadiusNeighborsClassifier", "TunedThresholdClassifierCV")


def scores_of(estimator: Any, x: np.ndarray, classes: int) -> np.ndarray:
    """A fitted estimator's class scores, on the scale of its graph's."""
    labels = np.asarray(estimator.predict(x)).ravel().astype(np.intp)
    if _has_raw_scores(estimator):
        return graph.as_scores(labels, np.asarray(estimator.decision_function(x)), probabilities=False)
    if hasattr(estimator, "predict_proba"):
        return graph.as_scores(labels, np.asarray(estimator.predict_proba(x)), probabilities=True)
    return graph.as_scores(labels, labels[:, np.newaxis] == np.arange(classes), probabilities=True)


def obstacle(estimator: Any) -> str | None:
    """What is known to keep an estimator from being saved, before it is fitted."""
    from skl2onnx import get_model_alias

    for part in _parts(estimator):
        try:
            get_model_alias(type(part))
        except RuntimeError:
            return f"skl2onnx cannot convert {type(part).__name__}"
        if type(part).__name__ in UNSOUND or getattr(part, "voting", None) == "hard":
            return f"skl2onnx makes no sound graph of this {type(part).__name__}"
    return None


def converted(estimator: Any, x: np.ndarray, classes: int) -> Arrays:
    """The state that `graph` runs, held against the estimator on some of the rows `x`."""
    from skl2onnx import to_onnx

    if reason := obstacle(estimator):
        raise FitError(reason)
    sample, raw = x[:: len(x) // CHECKED_ROWS + 1], _has_raw_scores(estimator)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # they are for skl2onnx's authors
            model = to_onnx(estimator, sample[:1], name="classifier", options=_options(estimator, raw=raw))
        state = {"onnx": np.frombuffer(model.SerializeToString(), np.uint8), "probabilities": np.array(not raw)}
        ours, theirs = graph.score(state, sample), scores_of(estimator, sample, classes)
        close = np.isclose(ours, theirs, rtol=0.01, atol=0.05 * theirs.std()).all(axis=1)
    except Exception as error:  # each converter has errors of its own
        raise FitError(f"skl2onnx failed on it ({str(error).strip().splitlines()[0][:200]})") from error
    if close.mean() < SAME_SCORES or np.mean(ours.argmax(axis=1) == theirs.argmax(axis=1)) < SAME_LABELS:
        raise FitError("the graph that skl2onnx makes of it gives other answers")
    return state


def _options(estimator: Any, *, raw: bool) -> dict[int, dict[str, bool]]:
    """A converter refuses the options that it does not know."""
    from skl2onnx import get_model_alias
    from skl2onnx.common._registration import get_converter

    last = _last(estimator)
    known = get_converter(get_model_alias(type(last))).get_allowed_options() or {}
    return {id(last): {key: value for key, value in {"zipmap": False, "raw_scores": raw}.items() if key in known}}


def _has_raw_scores(estimator: Any) -> bool:
    """Unlike probabilities, they never saturate. But the graphs of a few kinds are right only with probabilities."""
    last = _last(estimator)
    lost = type(last).__name__ in BY_PROBABILITIES or getattr(last, "probability", None) is True
    return hasattr(estimator, "decision_function") and not lost


def _last(estimator: Any) -> Any:
    """The classifier at the end of a pipeline or a search."""
    inner = estimator.steps[-1][1] if hasattr(estimator, "steps") else getattr(estimator, "best_estimator_", None)
    return estimator if inner is None else _last(inner)


def _parts(estimator: Any) -> Iterator[Any]:
    yield estimator
    if hasattr(estimator, "get_params"):
        yield from (value for value in estimator.get_params().values() if hasattr(value, "fit"))
