"""Two numbers that tell a picture from what a dead camera gives, whatever features a model uses."""

import numpy as np

MOST_LINES = 32  # of an image, evenly spaced


def line_step(height: int) -> int:
    return -(-height // MOST_LINES)


def vitals(pixels: np.ndarray) -> np.ndarray:
    """(images, 2). Contrast is the standard deviation of the grey values, and is near 0 for a blank frame.

    Coherence is the correlation of each pixel with the next in its line, and is near 0 for noise.
    """
    lines = pixels[:, :: line_step(pixels.shape[1])]
    with np.errstate(all="ignore"):
        grey = np.moveaxis(lines, 3, 0).astype(np.float32, order="C").sum(axis=0)
        if pixels.dtype.kind == "f":
            grey = np.where(np.isfinite(grey), grey, 0)
        flat = grey.reshape(len(grey), -1)
        flat -= flat.mean(axis=1, keepdims=True)
        squares = np.vecdot(flat, flat)
        contrast = np.sqrt(squares / flat.shape[1]) / pixels.shape[3]
        coherence = np.vecdot(flat[:, 1:], flat[:, :-1]) / squares
    return np.nan_to_num(np.column_stack([contrast, coherence]), posinf=0, neginf=0)
