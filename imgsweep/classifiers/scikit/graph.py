"""Runs a classifier that was saved as an ONNX graph. It needs neither the estimator nor scikit-learn."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.matrix import Arrays, Matrix
from imgsweep.params import Params

STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
TIE = 1e-5  # between probabilities: a graph adds up a forest's votes in float32
FLOOR = 0.003  # added to probabilities, so that one of zero has a logarithm


def as_scores(labels: np.ndarray, values: np.ndarray, *, probabilities: bool) -> np.ndarray:
    """Class scores whose first highest is the label, from probabilities or the values of a decision function."""
    values = np.nan_to_num(values.reshape(len(labels), -1).astype(np.float32), posinf=1e30, neginf=-1e30)
    if probabilities:
        scores = np.log(values.clip(0) + np.float32(FLOOR))
    elif values.shape[1] <= 2:  # one value tells two classes apart, and converters differ in its sign
        scores = np.abs(values[:, -1:]) * np.where(labels[:, np.newaxis] == [0, 1], 0.5, -0.5).astype(np.float32)
    else:
        scores = values
    outvoted = np.flatnonzero(scores.argmax(axis=1) != labels)  # as by the votes of SVC
    scores[outvoted, labels[outvoted]] = np.nextafter(scores[outvoted].max(axis=1), np.float32(np.inf))
    return scores


def score(state: Arrays, x: np.ndarray) -> np.ndarray:
    session = _session(state["onnx"].tobytes())
    labels, values = session.run(None, {session.get_inputs()[0].name: x})[:2]
    labels = labels.ravel()
    if state["probabilities"]:  # of tied classes, scikit-learn takes the first
        tied = np.abs(values - values[np.arange(len(labels)), labels, np.newaxis]) <= TIE
        labels = np.where(tied.any(axis=1), tied.argmax(axis=1), labels)
    return as_scores(labels, values, probabilities=bool(state["probabilities"]))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    return np.concatenate([score(state, chunk) for _, chunk in x.chunks(cells=1 << 18)])


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


@lru_cache(maxsize=1)
def _session(file: bytes) -> Any:
    import onnxruntime

    _check(file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the format that was checked
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def _check(file: bytes) -> None:
    """A graph may come from anyone, so it may only do the standard's arithmetic, on the numbers that it holds."""
    import onnx

    for part in _parts(onnx.load_model_from_string(file)):
        if isinstance(part, onnx.NodeProto) and part.domain not in STANDARD_DOMAINS:
            raise ValueError(f"its graph uses {part.domain}.{part.op_type}, which is no standard operator")
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location == part.EXTERNAL):
            raise ValueError("its graph refers to another file")


def _parts(message: Any) -> Iterator[Any]:
    """The message and all within it, such as the graphs of loops and of functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _parts(inner)
