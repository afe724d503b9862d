"""Features turn images into rows of numbers. Each is one module, and one line of `FEATURES`."""

from typing import Protocol

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.matrix import Arrays
from imgsweep.params import Param, Params
from imgsweep.registry import Registry


class Feature(Protocol):
    """What a feature's module defines. Importing it must be cheap."""

    PARAMS: dict[str, Param]
    SPARSE: bool  # rows are mostly zeros

    def settle(self, params: Params, look: Look) -> Params:
        """All that `extract` needs, as JSON values. It goes into cache keys and saved models."""

    def width(self, settled: Params) -> int:
        """The length of a row."""

    def extract(self, images: np.ndarray, settled: Params, *weights: Arrays) -> np.ndarray:
        """(n, height, width, 1 or 3) RGB values 0..255, of any size -> (n, width(settled)), uint8 or float32.

        A row depends on its own image alone, bit for bit. Only a feature that has `weights` is given them.
        """

    def check(self, settled: Params) -> None:
        """Only for a function: raises `GuestError` unless it is the one that was settled."""

    def cost(self, settled: Params) -> float:
        """Only for a network: about how many seconds of one core an image takes."""

    def weights(self, settled: Params, *, offline: bool) -> Arrays:
        """Only for a network that travels with the work and the model: its arrays. May raise `Unavailable`."""


FEATURES = Registry[Feature](
    "feature",
    {
        "pixels": {1: "imgsweep.features.pixels"},
        "histogram": {1: "imgsweep.features.histogram"},
        "color": {1: "imgsweep.features.color"},
        "lbp": {1: "imgsweep.features.lbp"},
        "hog": {1: "imgsweep.features.hog"},
        "dino": {1: "imgsweep.features.dino"},
        "embedding": {1: "imgsweep.features.embedding"},
        "values": {1: "imgsweep.features.values"},
    },
    adapter="imgsweep.features.function",
)
feature = FEATURES.code
