"""Features turn images into rows of numbers. Each is one module, and one line of `FEATURES`."""

from importlib import import_module
from typing import Protocol, cast

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.params import Param, Params

FEATURES: dict[str, str] = {
    "pixels": "imgsweep.features.pixels",
    "histogram": "imgsweep.features.histogram",
    "color": "imgsweep.features.color",
    "lbp": "imgsweep.features.lbp",
    "hog": "imgsweep.features.hog",
    "embedding": "imgsweep.features.embedding",
}


class Feature(Protocol):
    """What a feature's module defines. Importing it must be cheap."""

    VERSION: int  # raised whenever the same settings would give other numbers
    PARAMS: dict[str, Param]
    SPARSE: bool  # rows are mostly zeros

    def settle(self, params: Params, look: Look) -> Params:
        """All that `extract` needs, as JSON values. It goes into cache keys and saved models."""

    def width(self, settled: Params) -> int:
        """The length of a row."""

    def extract(self, images: np.ndarray, settled: Params) -> np.ndarray:
        """(n, height, width, 1 or 3) RGB values 0..255, of any size -> (n, width(settled)), uint8 or float32.

        A row depends on its own image alone, bit for bit.
        """


def feature(name: str) -> Feature:
    if name not in FEATURES:
        raise InputError(f"there is no feature {name!r}; choose from {', '.join(FEATURES)}")
    return cast(Feature, import_module(FEATURES[name]))
