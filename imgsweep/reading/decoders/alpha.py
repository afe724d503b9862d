"""Transparency, in batches shaped (n, height, width, channels) whose last channel is opacity."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_LIGHT_INK = 0.85  # a drawing lighter than this would vanish on white


def lay_on_ground(batch: np.ndarray) -> np.ndarray:
    """On white, or on black for an image whose visible part is itself nearly white."""
    colours = batch[..., :-1]
    opacity = opacity_of(batch)
    if opacity.min() >= 1:
        return np.ascontiguousarray(colours)
    white = _white(batch)
    ink = colours * opacity
    light = grey(ink).sum(axis=(1, 2)) > _LIGHT_INK * white.ravel() * opacity.sum(axis=(1, 2, 3))
    ink += np.where(light.reshape(-1, 1, 1, 1), 0, white) * (1 - opacity)
    return (ink if batch.dtype.kind == "f" else np.rint(ink)).astype(batch.dtype)


def opacity_of(batch: np.ndarray) -> np.ndarray:
    return (batch[..., -1:] / _white(batch)).clip(0, 1)


def grey(batch: np.ndarray) -> np.ndarray:
    """The luma of three bands, and the mean of any other number."""
    if batch.shape[-1] == 1:
        return batch[..., 0]
    return batch @ LUMA if batch.shape[-1] == 3 else batch.mean(axis=-1, dtype=np.float32)


def _white(batch: np.ndarray) -> np.ndarray:
    """Each image's full value, which only the unsigned types state."""
    if batch.dtype in (np.uint8, np.uint16):
        return np.full((len(batch), 1, 1, 1), np.iinfo(batch.dtype).max, np.float32)
    return np.where(batch.max(axis=(1, 2, 3), keepdims=True) > 1, np.float32(255), np.float32(1))
