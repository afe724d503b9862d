"""Ready features, as they were given."""

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.params import Param, Params

SPARSE = False
PARAMS: dict[str, Param] = {}


def settle(params: Params, look: Look) -> Params:
    return {"width": look.width}


def width(settled: Params) -> int:
    return settled["width"]


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    """Each row travels as an image one pixel high."""
    return images.reshape(len(images), -1)
