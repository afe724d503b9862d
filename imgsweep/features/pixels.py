"""The pixel values themselves, at one size."""

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.features import imaging
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {
    "size": Param(kind=int, low=1, high=1024),
    "deskew": Param(kind=bool, default=False),
    "sqrt": Param(kind=bool, default=False),
}

MOST_VALUES_KEPT = 128 * 128  # images of one size with no more values than this are not resized
DEFAULT_SIZE = 32


def settle(params: Params, look: Look) -> Params:
    channels = 3 if look.colour else 1
    if params["size"] is None and look.same_size and look.width * look.height * channels <= MOST_VALUES_KEPT:
        columns, rows = look.width, look.height
    else:
        columns = rows = params["size"] or DEFAULT_SIZE
    return {"width": columns, "height": rows, "channels": channels, "deskew": params["deskew"], "sqrt": params["sqrt"]}


def width(settled: Params) -> int:
    return settled["width"] * settled["height"] * settled["channels"]


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    images = imaging.resize(images, settled["width"], settled["height"])
    images = imaging.rgb(images) if settled["channels"] == 3 else imaging.grey(images)
    if settled["deskew"]:
        images = imaging.align(images, deskew=True)
    if settled["sqrt"]:
        images = np.sqrt(images * np.float32(255))  # still 0..255
    return images.reshape(len(images), -1)
