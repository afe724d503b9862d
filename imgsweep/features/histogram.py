"""The joint histogram of some colour channels, after resizing to 256x256."""

import cv2
import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.features import imaging
from imgsweep.params import Param, Params

SPARSE = True
PARAMS = {
    "channels": Param(kind=str, default="bg"),
    "bins": Param(kind=int, default=256, low=2, high=256),
}

SIDE = 256
MOST_BINS = 64**3


def settle(params: Params, look: Look) -> Params:
    channels, bins = params["channels"].lower(), params["bins"]
    if not set(channels) <= set("rgb") or len(set(channels)) < len(channels):
        raise InputError(
            f"channels={channels!r} is not allowed: give the letters r, g and b at most once each, as in bg"
        )
    settled = {"channels": channels, "bins": bins}
    if width(settled) > MOST_BINS:
        raise InputError(
            f"histogram channels={channels} bins={bins} has {width(settled):,} bins and the limit is {MOST_BINS:,}: "
            "use bins=64 or fewer with three channels"
        )
    return settled


def width(settled: Params) -> int:
    return settled["bins"] ** len(settled["channels"])


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    """Counts / 255, with the first channel named varying slowest."""
    channels = ["rgb".index(letter) if images.shape[3] == 3 else 0 for letter in settled["channels"]]
    bins, ranges = [settled["bins"]] * len(channels), [0, 256] * len(channels)
    rows = np.empty((len(images), width(settled)), np.float32)
    for image, row in zip(imaging.as_bytes(images), rows, strict=True):
        square = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        np.divide(cv2.calcHist([square], channels, None, bins, ranges).ravel(), np.float32(255), out=row)
    return rows
