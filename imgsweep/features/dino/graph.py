"""DINOv2 as an ONNX graph of standard operators, from a picture's bytes to its row."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from imgsweep.features.dino.builder import ABSENT, Builder
from imgsweep.features.dino.folding import HEAD
from imgsweep.features.dino.layout import PARTS, PATCH
from imgsweep.matrix import Arrays
from imgsweep.params import Params


def model(settled: Params, weights: Arrays) -> onnx.ModelProto:
    """Input `image`: uint8 (height, width, 1 or 3). Output `row`: float32 (1, width of the feature)."""
    add = Builder()
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", "channels"])
    output = helper.make_tensor_value_info("row", TensorProto.FLOAT, [1, "columns"])
    return add.model([image], {row(add, image.name, settled, weights): output})


def row(add: Builder, image: str, settled: Params, weights: Arrays) -> str:
    """Add the network to a graph, of which `image` and the result are values shaped as in `model`."""
    depth = sum(name.endswith(".attend.weight") for name in weights)
    tokens = [_embedded(add, image, settled["size"] // PATCH, weights)]
    for layer in range(depth):
        tokens.append(_layer(add, tokens[-1], str(layer), weights, has_outliers=settled["model"] == "base"))
    pooled = []
    for part in PARTS:
        if part.depth == 1:
            normal = _normalised(add, tokens[-1], weights["last.gain"], weights["last.bias"])
        else:
            normal = _normalised(add, tokens[round(part.depth * depth)], np.ones_like(weights["last.gain"]))
        pooled.append(add("Mul", add("LpNormalization", _pooled(add, normal, part.pool)), part.length))
    return add("Concat", *pooled, axis=1)


def _embedded(add: Builder, image: str, side: int, weights: Arrays) -> str:
    """(1 + side * side, channels): the class token, then the patches row by row."""
    resized = add(  # as Pillow's bicubic filter does, with which the network was trained
        "Resize",
        *(add("Unsqueeze", image, [0]), ABSENT, ABSENT, [side * PATCH, side * PATCH]),
        axes=[1, 2],
        mode="cubic",
        cubic_coeff_a=-0.5,
        antialias=1,
        exclude_outside=1,
    )
    rgb = add("Expand", add("Cast", resized, to=TensorProto.FLOAT), [1, 1, 1, 3])
    squares = add("Transpose", add("Reshape", rgb, [side, PATCH, side, PATCH * 3]), perm=[0, 2, 1, 3])
    patches = add("MatMul", add("Flatten", squares, axis=2), weights["patches"])
    table = add("Resize", weights["positions"], ABSENT, ABSENT, [side, side], axes=[2, 3], mode="cubic")
    positions = add("Transpose", add("Flatten", table, axis=2))
    return add("Concat", weights["class"], add("Add", patches, positions), axis=0)


def _layer(add: Builder, tokens: str, name: str, weights: Arrays, *, has_outliers: bool) -> str:
    """`has_outliers`: some tokens are hundreds of times as large as the rest, which their range would round to zero."""

    def product(inputs: str, step: str) -> str:
        return _product(add, inputs, weights[f"{name}.{step}.weight"], weights[f"{name}.{step}.scale"])

    def linear(inputs: str, step: str) -> str:
        return add("Add", product(inputs, step), weights[f"{name}.{step}.bias"])

    projected = linear(_normalised(add, tokens, weights[f"{name}.attend.gain"]), "attend")
    tokens = add("Add", tokens, linear(_attention(add, projected), "mix"))
    hidden = add("Gelu", linear(_normalised(add, tokens, weights[f"{name}.widen.gain"]), "widen"))
    if not has_outliers:
        return add("Add", tokens, linear(hidden, "narrow"))
    peaks = add("Max", add("ReduceMax", hidden, [1]), 1.0)
    narrowed = add("Mul", product(add("Div", hidden, peaks), "narrow"), peaks)
    return add("Add", tokens, add("Add", narrowed, weights[f"{name}.narrow.bias"]))


def _attention(add: Builder, projected: str) -> str:
    """softmax(Q K') V for each head, from the rows (Q, K, V)."""
    heads = add("Transpose", add("Reshape", projected, [0, -1, HEAD]), perm=[1, 0, 2])
    queries, keys, values = add.several("Split", heads, outputs=3, num_outputs=3)
    shares = add("Softmax", add("MatMul", queries, add("Transpose", keys, perm=[0, 2, 1])))
    return add("Flatten", add("Transpose", add("MatMul", shares, values), perm=[1, 0, 2]))


def _product(add: Builder, inputs: str, weight: np.ndarray, scale: np.ndarray) -> str:
    """In integers, with the inputs rounded to bytes by their own range. ONNX Runtime fuses these steps into one."""
    rounded, step, zero = add.several("DynamicQuantizeLinear", inputs, outputs=3)
    sums = add("Cast", add("MatMulInteger", rounded, weight, zero), to=TensorProto.FLOAT)
    return add("Mul", sums, add("Mul", step, scale))


def _normalised(add: Builder, tokens: str, *gain_and_bias: np.ndarray) -> str:
    return add("LayerNormalization", tokens, *gain_and_bias, epsilon=1e-6)


def _pooled(add: Builder, tokens: str, pool: str) -> str:
    if pool == "class":
        return add("Slice", tokens, [0], [1])
    patches = add("Slice", tokens, [1], [np.iinfo(np.int64).max])
    return add({"mean": "ReduceMean", "max": "ReduceMax"}[pool], patches, [0])
