"""Writes an ONNX graph one operator at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

OPSET = helper.make_opsetid("", 20)
ABSENT = ""  # in place of an optional input


class Builder:
    """A value in the graph is known by its name. Any other input becomes a constant, in float32 if it is real."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}

    def __call__(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        return self.several(operator, *inputs, outputs=1, **attributes)[0]

    def several(self, operator: str, *inputs: ArrayLike, outputs: int, **attributes: Any) -> list[str]:
        names = [f"{operator}{len(self._nodes)}.{output}" for output in range(outputs)]
        self._nodes.append(helper.make_node(operator, [self._name(value) for value in inputs], names, **attributes))
        return names

    def model(self, inputs: Sequence[onnx.ValueInfoProto], outputs: dict[str, onnx.ValueInfoProto]) -> onnx.ModelProto:
        """`outputs` says, by value, what the model calls it."""
        renamings = [helper.make_node("Identity", [value], [output.name]) for value, output in outputs.items()]
        graph = helper.make_graph(self._nodes + renamings, "imgsweep", inputs, list(outputs.values()))
        model = helper.make_model_gen_version(graph, opset_imports=[OPSET])
        model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in self._constants.items())
        return model

    def _name(self, value: ArrayLike) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        name = f"constant{len(self._constants)}"
        self._constants[name] = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        return name
