"""Which colours an image holds, wherever they are: a joint histogram of hue, saturation and value."""

import math

import cv2
import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.features import imaging
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {
    "hues": Param(kind=int, default=16, low=1, high=64),
    "levels": Param(kind=int, low=2, high=32),  # of saturation and of value
}

SIZE = 128  # larger images are reduced to this area


def settle(params: Params, look: Look) -> Params:
    levels = params["levels"] or (6 if look.colour else 32)
    return {"bins": [params["hues"], levels, levels] if look.colour else [1, 1, levels]}


def width(settled: Params) -> int:
    return math.prod(settled["bins"])


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    if images.shape[1] * images.shape[2] > SIZE**2:
        images = imaging.with_area(images, SIZE)
    images = imaging.as_bytes(images)
    if images.shape[3] == 1:  # no hue and no saturation, so only the first bins count: those of the value
        bins = np.arange(256) * settled["bins"][2] // 256
        in_bin = (bins[:, np.newaxis] == np.arange(width(settled))).astype(np.float32)
        return imaging.frequencies(imaging.value_counts(images[..., 0]) @ in_bin)
    hsv = imaging.converted(images, cv2.COLOR_RGB2HSV_FULL)
    counts = [cv2.calcHist([image], [0, 1, 2], None, settled["bins"], [0, 256] * 3) for image in hsv]
    return imaging.frequencies(np.reshape(counts, (len(images), -1)))
