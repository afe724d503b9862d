"""Sets the graph of a scikit-learn classifier into a larger one."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from imgsweep.classifiers.scikit.graph import FLOOR, TIE
from imgsweep.errors import InputError
from imgsweep.features.dino.builder import OPSET, Builder
from imgsweep.matrix import Arrays


class Host(Builder):
    """A builder that can also take in a whole graph."""

    def __init__(self) -> None:
        super().__init__()
        self.opsets: list[onnx.OperatorSetIdProto] = []  # that such graphs need beside the default one

    def include(self, guest: onnx.ModelProto, value: str) -> list[str]:
        """The guest's outputs, with this value for its input."""
        self.opsets += [opset for opset in guest.opset_import if opset.domain]
        graph = onnx.compose.add_prefix_graph(guest.graph, "guest.")
        self._constants |= {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._nodes += [helper.make_node("Identity", [value], [graph.input[0].name]), *graph.node]
        return [output.name for output in graph.output]


def class_scores(add: Host, row: str, state: Arrays, classes: int) -> str:
    """As `classifiers.scikit.graph.score`."""
    guest = onnx.load_model_from_string(state["onnx"].tobytes())
    standard = {opset.domain: opset.version for opset in guest.opset_import}
    standard.setdefault("", OPSET.version)
    del guest.opset_import[:]  # skl2onnx may list a domain twice
    guest.opset_import.extend(helper.make_opsetid(*opset) for opset in standard.items())
    try:
        guest = onnx.version_converter.convert_version(guest, OPSET.version)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        raise InputError(f"this classifier's graph cannot be joined to the features' ({error})") from error
    label, values = add.include(guest, row)[:2]
    label = add("Cast", add("Reshape", label, [1]), to=TensorProto.INT64)
    values = add("Cast", add("Reshape", values, [-1]), to=TensorProto.FLOAT)
    if state["probabilities"]:
        tied = add("LessOrEqual", add("Abs", add("Sub", values, add("Gather", values, label))), TIE)
        label = add("ArgMax", add("Cast", tied, to=TensorProto.FLOAT))
        values = add("Log", add("Add", add("Relu", values), FLOOR))
    is_label = add("Equal", np.arange(classes), label)
    if classes == 2 and not state["probabilities"]:
        values = add("Mul", add("Abs", add("Gather", values, [-1])), add("Where", is_label, 0.5, -0.5))
    highest = add("ReduceMax", values)
    return add("Where", is_label, add("Add", highest, add("Max", add("Mul", add("Abs", highest), 2e-7), 1e-30)), values)
