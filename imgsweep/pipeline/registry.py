"""Which code each stage of a saved model stands for. A line here is never changed or removed."""

from imgsweep.classifiers import FAMILIES
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.confidence import Confidence
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.glance import Glance
from imgsweep.decisions.memory import Memory
from imgsweep.decisions.novelty import Novelty
from imgsweep.decisions.threshold import Threshold
from imgsweep.features import FEATURES
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.levels import Levels, SharedLevels
from imgsweep.pipeline.ready import Unmapped
from imgsweep.pipeline.rows import Classifier, Join, OnnxClassifier, Project
from imgsweep.pipeline.stage import Stage

STAGES: dict[tuple[str, int], type[Stage]] = {
    ("decode", 1): Decoder,
    ("decode", 2): Decoder,
    ("levels", 1): SharedLevels,
    ("levels", 2): Levels,
    ("unmapped", 1): Unmapped,
    ("join", 1): Join,
    ("project", 1): Project,
    ("onnx", 1): OnnxClassifier,
    ("confidence", 1): Confidence,
    ("calibration", 1): Calibration,
    ("threshold", 1): Threshold,
    ("novelty", 1): Novelty,
    ("glance", 1): Glance,
    ("frames", 1): FrameCheck,
    ("memory", 1): Memory,
}


def stage_class(name: str, version: int) -> type[Stage] | None:
    if (name, version) in STAGES:
        return STAGES[name, version]
    if name not in FAMILIES and FEATURES.has(name, version):
        return Extractor
    return Classifier if FAMILIES.has(name, version) else None
