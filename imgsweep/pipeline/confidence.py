"""The stage that turns a classifier's margin into the chance that its answer is right."""

from typing import Self

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.pipeline.stage import Stage
from imgsweep.stats.calibration import calibration_curve


class Confidence(Stage):
    """Its `curve` has two rows, margins and confidences, to interpolate between."""

    @classmethod
    def fit(cls, held_out: Verdict, labels: np.ndarray) -> Self:
        return cls("confidence", 1, {}, {"curve": calibration_curve(held_out.margin, held_out.predicted == labels)})

    def apply(self, verdict: Verdict) -> np.ndarray:
        return np.interp(verdict.margin, *self.arrays["curve"])
