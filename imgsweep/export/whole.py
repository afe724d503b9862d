"""A whole model as one ONNX file."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper

from imgsweep import __version__
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Threshold
from imgsweep.errors import InputError
from imgsweep.export import decisions, features, scikit
from imgsweep.export.classifiers import SCORES
from imgsweep.features.dino.builder import Builder
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.model import UNKNOWN_LABEL, Model
from imgsweep.pipeline.rows import Classifier, Join, OnnxClassifier, Project

MOST_BYTES = 2_000_000_000  # of protobuf's 2 GiB


def check_images(levels: Levels) -> None:
    if levels.params["ranges"] or levels.params["bands"]:
        kind = f"{levels.params['bands']} bands" if levels.params["bands"] else "values that are not 8-bit"
        raise InputError(f"an ONNX model takes 8-bit RGB images, and this sweep's have {kind}; export to .imgsweep")


def to_onnx(model: Model) -> onnx.ModelProto:
    """Input `image`: uint8 (height, width, 3). Outputs `probabilities` (classes,), `label` and `unknown_score`."""
    _check(model)
    add = scikit.Host()
    image = "image"
    if channels := model.only(Decoder).params["channels"]:
        image = add("Gather", image, np.broadcast_to(np.subtract(channels, 1), 3), axis=2)
    weighted = zip(model.every(Extractor), model.only(Join).params["weights"], strict=True)
    row = add("Concat", *(add("Mul", features.row(add, image, one), float(weight)) for one, weight in weighted), axis=1)
    is_dead = decisions.is_dead(add, image, model.only(FrameCheck))
    novelty = add("Where", is_dead, np.inf, decisions.novelty(add, row, model.only(Novelty)))
    unknown = add("Greater", novelty, 1.0)
    for project in model.every(Project):
        row = _projected(add, row, project)
    classifier = model.only(Classifier)
    if isinstance(classifier, OnnxClassifier):
        scores = scikit.class_scores(add, row, classifier.arrays, len(model.classes))
    else:
        scores = SCORES[classifier.name, classifier.version](add, row, classifier.arrays, classifier.params)
    scores = add("Reshape", scores, [-1])
    if model.every(Threshold):
        label, probabilities = decisions.thresholded(add, scores, unknown, model.only(Threshold))
    else:
        label, probabilities = decisions.calibrated(add, scores, model.only(Calibration))
    names = np.array([name.encode(errors="backslashreplace") for name in (*model.classes, UNKNOWN_LABEL)], object)
    answer = add("Gather", names, add("Where", unknown, len(model.classes), label))
    outputs = {
        probabilities: helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [len(model.classes)]),
        add("Reshape", answer, [1]): helper.make_tensor_value_info("label", TensorProto.STRING, [1]),
        add("Reshape", novelty, [1]): helper.make_tensor_value_info("unknown_score", TensorProto.FLOAT, [1]),
    }
    graph = add.model([helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", 3])], outputs)
    graph.opset_import.extend(add.opsets)
    graph.producer_name, graph.producer_version = "imgsweep", __version__
    helper.set_model_props(graph, {"classes": json.dumps(model.classes), "description": json.dumps(model.description)})
    return graph


def _check(model: Model) -> None:
    check_images(model.only(Levels))
    model.check_probabilities()
    classifier = model.only(Classifier)
    for reason in filter(None, (features.obstacle(one.name, one.params) for one in model.every(Extractor))):
        raise InputError(reason)
    if (classifier.name, classifier.version) not in SCORES and not isinstance(classifier, OnnxClassifier):
        raise InputError(f"{classifier.name} has no ONNX form")
    if sum(array.nbytes for stage in model.stages for array in stage.arrays.values()) > MOST_BYTES:
        raise InputError("the model is over the 2 GB that an ONNX file can hold; choose a smaller one with --trial")


def _projected(add: Builder, row: str, project: Project) -> str:
    scaled = add("Div", add("Sub", row, project.arrays["mean"]), project.arrays["scale"])
    return add("Gemm", scaled, project.arrays["axes"], transB=1) if "axes" in project.arrays else scaled
