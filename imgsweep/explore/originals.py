"""Single images as the commands without labels take them: at full size, and each on its own range."""

import numpy as np

from imgsweep.dataset.ranges import extremes
from imgsweep.pipeline.levels import to_levels
from imgsweep.reading.decode import has_alpha, opacity_of, read_raw


def read_picture(data: bytes) -> np.ndarray:
    """With any alpha channel."""
    batch = read_raw(data, side=None)[0][np.newaxis]
    if not has_alpha(batch):
        return stretched(batch)[0]
    colours = stretched(batch[..., :-1])
    return np.concatenate([colours, np.rint(opacity_of(batch) * 255).astype(colours.dtype)], axis=-1)[0]


def stretched(pixels: np.ndarray) -> np.ndarray:
    """8-bit images stay as they are. Others are mapped to 0..255, alike in all bands so that colours keep their hue."""
    if pixels.dtype == np.uint8:
        return pixels
    ends = extremes(pixels.reshape(1, 1, -1, 1))
    return to_levels(pixels, ends[0])
