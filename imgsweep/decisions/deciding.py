"""From a classifier's output to classes, confidences and probabilities, by whichever stage a model has for that."""

import math
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.confidence import Confidence
from imgsweep.decisions.threshold import OTHER, Threshold, lean_of

Calibrator = Calibration | Threshold | Confidence


@dataclass(frozen=True)
class Decided:
    predicted: np.ndarray
    confidence: np.ndarray  # NaN where there is none
    probabilities: np.ndarray | None = None  # (rows, classes)


def decide(
    stage: Calibrator | None, verdict: Verdict, unknown: np.ndarray, scores: np.ndarray | None = None
) -> Decided:
    """A calibration needs the `scores` only to give probabilities."""
    if isinstance(stage, Threshold):
        lean = lean_of(verdict)
        predicted, probabilities = stage.apply(lean), stage.probabilities(lean)
        predicted[unknown] = OTHER  # however the answer is read, an unknown image does not pass
        probabilities[unknown] = (0, 1)
        confidence = np.where(unknown, 0, probabilities[np.arange(len(lean)), predicted])
        return Decided(predicted, confidence, probabilities)
    if isinstance(stage, Calibration):
        return Decided(verdict.predicted, stage.confidence(verdict), None if scores is None else stage.apply(scores))
    return Decided(verdict.predicted, stage.apply(verdict) if stage else np.full(len(verdict.margin), np.nan))


def confidence_text(value: float) -> str:
    """For a table. It is never rounded up to certainty."""
    return "" if math.isnan(value) else f"{min(value, 0.9999):.4f}"
