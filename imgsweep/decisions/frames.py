"""The stage that tells a dead camera's frames from pictures."""

from typing import Self

import numpy as np

from imgsweep.dataset.survey import Survey
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.stage import Stage

STRAY_SHARE = 0.001  # of the training images may be dead frames themselves
LEAST_TELLING_COHERENCE = 0.1  # images with less are too like noise to be told from it


class FrameCheck(Stage):
    """A frame is dead if it has less `contrast` or `coherence` than these, which lie far below the training images'."""

    @classmethod
    def fit(cls, training: np.ndarray) -> Self:
        """From the training images' vitals."""
        contrast, coherence = np.quantile(training, STRAY_SHARE, axis=0, method="lower").tolist()
        least_coherence = coherence / 2 if coherence > LEAST_TELLING_COHERENCE else -2.0
        return cls("frames", 1, {"contrast": contrast / 4, "coherence": least_coherence})

    def apply(self, vitals: np.ndarray) -> np.ndarray:
        return (vitals[:, 0] < self.params["contrast"]) | (vitals[:, 1] < self.params["coherence"])


def levelled_vitals(survey: Survey, levels: Levels) -> np.ndarray:
    """A survey sees images' own values, and a model sees them after its levels. Contrast errs on the low side."""
    vitals = survey.vitals.copy()
    if ranges := levels.params["ranges"]:
        vitals[survey.dtype != b"uint8", 0] *= 255 / (np.ptp(ranges, axis=1).max() or 255)
    return vitals
