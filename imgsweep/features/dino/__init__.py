"""What the pretrained network DINOv2 sees, in 8-bit arithmetic on ONNX Runtime."""

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.features import imaging
from imgsweep.features.dino.layout import PARTS, PATCH
from imgsweep.matrix import Arrays
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {
    "size": Param(kind=int, default=168, low=2 * PATCH, high=37 * PATCH),
    "model": Param(words=("small", "base"), default="small"),
}

CHANNELS = {"small": 384, "base": 768}
LAYERS = 12
PRODUCTS_A_SECOND = 250e9  # of bytes, on one nominal core


def settle(params: Params, look: Look) -> Params:
    return params | {"size": PATCH * round(params["size"] / PATCH)}


def width(settled: Params) -> int:
    return len(PARTS) * CHANNELS[settled["model"]]


def cost(settled: Params) -> float:
    """Nominal seconds of one core for one image."""
    tokens = (settled["size"] // PATCH) ** 2 + 1
    channels = CHANNELS[settled["model"]]
    linear = 12 * tokens * channels**2
    attention = 2 * tokens**2 * channels
    return LAYERS * (linear + 3 * attention) / PRODUCTS_A_SECOND  # attention is in float32, and so slower


def weights(settled: Params, *, offline: bool) -> dict[str, np.ndarray]:
    """The network as plain arrays, which depend on `model` alone. Raises `Unavailable` if it cannot be had."""
    from imgsweep.features.dino import folding, hub

    return folding.folded(hub.checkpoint(hub.RELEASES[settled["model"]], offline=offline))


def extract(images: np.ndarray, settled: Params, weights: Arrays) -> np.ndarray:
    from imgsweep.features.dino.sessions import session

    network = session(settled, weights)
    # One at a time: the images of a batch would share the range by which they are rounded.
    return np.concatenate([network.run(None, {"image": image})[0] for image in imaging.as_bytes(images)])
