"""The stage by which models of format 1 turn a margin into the chance that their answer is right."""

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.pipeline.stage import Stage


class Confidence(Stage):
    """Its `curve` has two rows, margins and confidences, to interpolate between."""

    def apply(self, verdict: Verdict) -> np.ndarray:
        return np.interp(verdict.margin, *self.arrays["curve"])
