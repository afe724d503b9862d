"""From a picture's bytes, shaped (height, width, 3), to a row of features, shaped (1, width)."""

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto

from imgsweep.features.dino import graph as dino
from imgsweep.features.dino.builder import Builder
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor

GREY = np.array([[9798], [19235], [3735]]) / 2**15  # OpenCV's weights, whose sums float32 holds exactly


def obstacle(name: str, params: Params) -> str | None:
    """Why this feature cannot be exported, if it cannot."""
    if name == "dino" or (name == "pixels" and not params["deskew"]):
        return None
    return f"{name}{' with deskew' * (name == 'pixels')} has no ONNX form"


def row(add: Builder, image: str, extractor: Extractor) -> str:
    if extractor.name == "dino":
        return dino.row(add, image, extractor.params, extractor.arrays)
    settled = extractor.params
    values = _resized(add, image, settled["height"], settled["width"])
    if settled["channels"] == 1:
        values = add("Floor", add("Add", add("MatMul", values, GREY), 0.5))
    if settled["sqrt"]:
        values = add("Sqrt", add("Mul", values, 255.0))
    return add("Reshape", values, [1, -1])


def _resized(add: Builder, image: str, height: int, width: int) -> str:
    """As `imaging.resize`, in whole float32 numbers. ONNX's own Resize cannot average areas, so it is two products."""
    size, target = add("Shape", image, end=2), [height, width]
    shrinks = add("ReduceMax", add("Greater", size, target))
    grows = add("ReduceMax", add("Less", size, target))
    halves = add("ReduceMin", add("Equal", size, np.multiply(target, 2)))
    down, across = (_weights(add, add("Gather", size, axis), target[axis], shrinks, grows) for axis in (0, 1))
    lines = add("MatMul", down, add("Flatten", add("Cast", image, to=TensorProto.FLOAT)))
    values = add("MatMul", across, add("Reshape", lines, [height, -1, 3]))
    return add("Round", add("Add", values, add("Where", halves, 0.01, 0.0)))  # in halving, OpenCV rounds ties up


def _weights(add: Builder, length: str, target: int, shrinks: str, grows: str) -> str:
    """(target, length): the share that each pixel of a side has in each new one."""

    def real(value: ArrayLike) -> str:
        return add("Cast", value, to=TensorProto.FLOAT)

    def exact(value: ArrayLike) -> str:
        return add("Cast", value, to=TensorProto.DOUBLE)

    places = np.arange(target)[:, np.newaxis]
    pixels = real(add("Range", 0, length, 1))
    scale = add("Div", real(length), float(target))
    starts, stops = (add("Sub", add("Mul", scale, edges.astype(float)), pixels) for edges in (places, places + 1))
    areas = add("Div", add("Sub", add("Clip", stops, 0.0, 1.0), add("Clip", starts, 0.0, 1.0)), scale)

    # Where a side grows, a new pixel lies between two old ones. If the other side shrinks, OpenCV places it otherwise.
    centres = add("Sub", add("Mul", scale, places + 0.5), 0.5)
    zoom = add("Div", exact(target), exact(length))
    firsts = add("Floor", add("Mul", exact(places), add("Div", exact(1), zoom)))
    spill = add("Relu", real(add("Sub", exact(places + 1), add("Mul", add("Add", firsts, exact(1)), zoom))))
    mixed = add("Add", real(firsts), add("Sub", spill, add("Floor", spill)))
    between = add("Clip", add("Where", shrinks, mixed, centres), 0.0, add("Sub", real(length), 1.0))
    return add("Where", grows, add("Relu", add("Sub", 1.0, add("Abs", add("Sub", between, pixels)))), areas)
