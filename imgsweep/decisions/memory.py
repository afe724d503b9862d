"""The stage that remembers the training images, so that a later score can leave them out. It changes no answer."""

from typing import Self

import numpy as np

from imgsweep.dataset.relatives import sketch
from imgsweep.matrix import Arrays
from imgsweep.pipeline.stage import Stage

MOST_FINGERPRINTS = 1_000_000  # 8 bytes each
MOST_PATTERNS = 20_000  # about 300 bytes each


class Memory(Stage):
    """A fingerprint finds the same pixels again. A pattern also finds them resized, compressed, flipped or relit."""

    @classmethod
    def of(cls, fingerprints: np.ndarray, patterns: Arrays) -> Self:
        """`patterns` are the images' sketches' PATTERN_FIELDS, or nothing."""
        distinct = np.unique(fingerprints)
        params = {"whole": len(distinct) <= MOST_FINGERPRINTS, "sketch": sketch.VERSION}
        return cls("memory", 1, params, {"fingerprints": distinct[:MOST_FINGERPRINTS], **patterns})

    @property
    def patterns(self) -> Arrays:
        """Nothing, unless this release can compare them."""
        usable = self.params["sketch"] == sketch.VERSION
        return {name: array for name, array in self.arrays.items() if usable and name in sketch.PATTERN_FIELDS}

    def apply(self, fingerprints: np.ndarray) -> np.ndarray:
        return np.isin(fingerprints, self.arrays["fingerprints"])
