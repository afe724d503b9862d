"""The stages after the classifier. Scores and probabilities are shaped (classes,), and all else is one number."""

import numpy as np
from onnx import TensorProto

from imgsweep.decisions.calibration import LEAD, Calibration
from imgsweep.decisions.curves import BEND, SUREST
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Threshold
from imgsweep.decisions.vitals import MOST_LINES
from imgsweep.features.dino.builder import Builder


def novelty(add: Builder, row: str, stage: Novelty) -> str:
    centred = add("Sub", add("Gather", row, stage.arrays["columns"], axis=1), stage.arrays["mean"])
    distance = add("ReduceSumSquare", centred, keepdims=0)
    if len(stage.arrays["axes"]):
        rebuilt = add("Gemm", centred, stage.arrays["axes"], transB=1)
        distance = add("Sub", distance, add("ReduceSumSquare", rebuilt, keepdims=0))
    return add("Div", add("Relu", distance), stage.params["limit"])


def is_dead(add: Builder, image: str, stage: FrameCheck) -> str:
    height, end = add("Shape", image, end=1), np.iinfo(np.int64).max
    lines = add("Slice", image, [0], [end], [0], add("Div", add("Add", height, MOST_LINES - 1), MOST_LINES))
    sums = add("Reshape", add("ReduceSum", add("Cast", lines, to=TensorProto.FLOAT), [2]), [-1])
    centred = add("Sub", sums, add("ReduceMean", sums))
    squares = add("ReduceSumSquare", centred, keepdims=0)
    contrast = add("Div", add("Sqrt", add("Div", squares, add("Cast", add("Size", sums), to=TensorProto.FLOAT))), 3.0)
    neighbours = add("Mul", add("Slice", centred, [1], [end]), add("Slice", centred, [0], [-1]))
    coherence = add("Div", add("ReduceSum", neighbours, keepdims=0), add("Max", squares, 1e-30))
    return add("Or", add("Less", contrast, stage.params["contrast"]), add("Less", coherence, stage.params["coherence"]))


def calibrated(add: Builder, scores: str, stage: Calibration) -> tuple[str, str]:
    """The class and the probabilities."""
    arrays, unit = stage.arrays, stage.params["unit"]
    classes = len(arrays["offsets"])
    first = add("ArgMax", scores, keepdims=0)
    is_first = add("Equal", np.arange(classes), first)
    gaps = add("Div", add("Sub", add("ReduceMax", scores), scores), unit)
    margin = add("ReduceMin", add("Where", is_first, stage.params["longest"] / unit, gaps))
    logit = add("Add", _bent(add, margin, arrays["slopes"]), add("Gather", arrays["offsets"], first))
    confidence = add("Max", _sigmoid(add, logit), stage.least_confidence)

    confusions = arrays["weights"][2] * np.log1p(arrays["confusions"])
    confused = add("Gather", confusions, add("Min", first, len(confusions) - 1))
    logits = add("Where", is_first, -np.inf, add("Sub", confused, _bent(add, gaps, arrays["weights"])))
    rest = add("Sub", 1.0, confidence)
    even = add("Div", rest, classes - 1.0)
    others = add("Mul", rest, add("Softmax", logits))
    room = add("Sub", add("Mul", confidence, LEAD), even)
    kept = add("Div", room, add("Max", add("Sub", add("ReduceMax", others), even), room))
    evened = add("Add", add("Mul", kept, others), add("Mul", add("Sub", 1.0, kept), even))
    return first, add("Where", is_first, confidence, evened)


def thresholded(add: Builder, scores: str, unknown: str, stage: Threshold) -> tuple[str, str]:
    """The class and the probabilities."""
    lean = add("MatMul", scores, [-1.0, 1.0])
    length = add("Div", add("Clip", lean, *stage.params["range"]), stage.params["unit"])
    logit = add("Add", _bent(add, length, stage.arrays["slopes"]), stage.arrays["offsets"])
    other = add("Where", unknown, 1.0, _sigmoid(add, logit))
    is_other = add("GreaterOrEqual", lean, stage.params["cut"])
    return add("Cast", is_other, to=TensorProto.INT64), add("Concat", add("Sub", 1.0, other), other, axis=0)


def _bent(add: Builder, lengths: str, slopes: np.ndarray) -> str:
    logarithms = add("Mul", add("Sign", lengths), add("Log", add("Add", add("Mul", add("Abs", lengths), BEND), 1.0)))
    return add("Add", add("Mul", lengths, slopes[0]), add("Mul", logarithms, slopes[1]))


def _sigmoid(add: Builder, logit: str) -> str:
    """ONNX Runtime's own Sigmoid is too rough near 0 and 1."""
    return add("Reciprocal", add("Add", add("Exp", add("Neg", add("Clip", logit, -SUREST, SUREST))), 1.0))
