"""Each family's `class_scores`, from a row shaped (1, width) to scores shaped (1, classes)."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from imgsweep.classifiers.gaussian import normals_of
from imgsweep.classifiers.knn.index import points_of
from imgsweep.classifiers.svm.voting import LEAST_LEAD
from imgsweep.features.dino.builder import Builder
from imgsweep.matrix import Arrays
from imgsweep.params import Params


def _bernoulli(add: Builder, row: str, state: Arrays, params: Params) -> str:
    on = _real(add, add("Greater", row, float(params["threshold"])))
    weights, bias = state["weights"], state["bias"]
    # What all classes share is taken off, as float32 would spend its digits on it.
    return add("Add", add("MatMul", on, weights - weights[:, :1]), bias - bias[0])


def _logistic(add: Builder, row: str, state: Arrays, params: Params) -> str:
    return add("Gemm", add("Sub", row, state["mean"]), state["weights"], state["bias"], transB=1)


def _gaussian(add: Builder, row: str, state: Arrays, params: Params) -> str:
    c, scores = params["c"], []
    for normal in normals_of(state):
        centred = add("Sub", row, normal.mean)
        residual = _squares(add, add("Mul", centred, (~normal.varying).astype(float)))
        terms = [np.log(normal.prior) - np.log1p(normal.variances / c).sum() / 2]
        if len(normal.axes):
            inside = add("Gather", centred, np.flatnonzero(normal.varying), axis=1)
            along = add("Gemm", inside, normal.axes, transB=1)
            terms.append(add("MatMul", add("Mul", along, along), -0.5 / (normal.variances[:, np.newaxis] + c)))
            if len(normal.axes) < normal.varying.sum():
                residual = add("Add", residual, add("Relu", add("Sub", _squares(add, inside), _squares(add, along))))
        else:
            residual = _squares(add, centred)
        scores.append(add("Sum", add("Mul", residual, -0.5 / c), *terms))
    return add("Concat", *scores, axis=1)


def _knn(add: Builder, row: str, state: Arrays, params: Params) -> str:
    points = _real(add, points_of(state, np.argsort(state["rows"])))  # of equally near ones, TopK takes the first
    squares = add("Transpose", _squares(add, add("Sub", points, row)))
    nearest, rows = add.several("TopK", squares, [params["k"]], outputs=2, largest=0)
    weights: str | np.ndarray = np.ones((1, params["k"]))
    if params["weights"] == "distance":
        has_twin = add("Equal", add("ReduceMin", nearest), 0.0)
        weights = add("Where", has_twin, _real(add, add("Equal", nearest, 0.0)), add("Pow", nearest, -0.5))
    labels = add("Gather", state["labels"].astype(np.int64), add("Transpose", rows))
    votes = add("MatMul", weights, _real(add, add("Equal", labels, np.arange(state["labels"].max() + 1))))
    return add("Div", votes, add("ReduceSum", votes))


def _ridge(add: Builder, row: str, state: Arrays, params: Params) -> str:
    return add("MatMul", _kernel(add, row, state, "rbf", 1), state["coefficients"])


def _svm(add: Builder, row: str, state: Arrays, params: Params) -> str:
    classes = np.arange(len(state["bias"]))
    owners = _real(add, add("Equal", classes[:, np.newaxis], np.repeat(classes, np.diff(state["bounds"]))))
    values = _kernel(add, row, state, params["kernel"], params["degree"])
    pulls = add("MatMul", add("Mul", owners, values), state["multipliers"])
    decisions = add("Add", add("Sub", pulls, add("Transpose", pulls)), state["bias"])
    draws_won = add("And", add("Equal", decisions, 0.0), np.tri(len(classes), dtype=bool))
    wins = add("ReduceSum", _real(add, add("Or", add("Greater", decisions, 0.0), draws_won)), [1], keepdims=0)
    winner = add("ArgMax", wins)
    leads = add("Max", add("Gather", decisions, winner), LEAST_LEAD)
    return add("Where", add("Equal", classes, winner), 0.0, add("Neg", leads))


def _kernel(add: Builder, row: str, state: Arrays, name: str, degree: int) -> str:
    """(1, vectors)"""
    gamma, origin = float(state["gamma"]), state["origin"]
    centred = add("Sub", row, origin)
    dots = add("Gemm", centred, add("Sub", _real(add, state["vectors"]), origin), transB=1)
    if name == "linear":
        return dots
    if name == "poly":
        return add("Pow", add("Mul", dots, gamma), float(degree))
    vectors = state["vectors"] - origin
    lengths = add("Add", _squares(add, centred), np.vecdot(vectors, vectors))
    return add("Exp", add("Clip", add("Mul", add("Sub", add("Mul", dots, 2.0), lengths), gamma), -50.0, 0.0))


def _real(add: Builder, values: str | np.ndarray) -> str:
    """Bytes stay bytes in the file."""
    return add("Cast", values, to=TensorProto.FLOAT)


def _squares(add: Builder, rows: str) -> str:
    return add("ReduceSumSquare", rows, [1])


SCORES: dict[tuple[str, int], Callable[[Builder, str, Arrays, Params], str]] = {  # by name and version
    ("bernoulli", 1): _bernoulli,
    ("knn", 1): _knn,
    ("gaussian", 1): _gaussian,
    ("logistic", 1): _logistic,
    ("svm", 1): _svm,
    ("ridge", 1): _ridge,
}
