"""Brings each image of any type and range to one scale, on its own."""

import numpy as np

_STRAY_SHARE, _SAMPLE_VALUES = 1 / 200, 8192  # an image's range leaves out this share at either end of such a sample
_FEWEST_FOR_STRAYS = 16


def levelled(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each image on a scale of about 0 to 255, without gaps or stray values; and what its 0 and its 1 stand for."""
    if batch.dtype == np.uint8:
        return batch, np.zeros((len(batch), 1)), np.ones((len(batch), 1))
    values = batch.reshape(len(batch), -1)
    low, high = _usual_range(values)
    step = np.where(high > low, high / 255 - low / 255, 1)
    if batch.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, low.astype(batch.dtype))
    exact = np.result_type(batch.dtype, np.float32).type
    with np.errstate(over="ignore"):  # a stray value may overflow, and is clipped all the same
        levels = (values - exact(low)) / exact(step)
    return levels.clip(-64, 320, out=levels).astype(np.float32, copy=False).reshape(batch.shape), low, step


def _usual_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's lowest and highest finite value, leaving out a few at either end unless all the others are equal."""
    stride = values.shape[1] // _SAMPLE_VALUES | 1
    sample = values[:, ::stride].astype(np.float64)
    if not np.isfinite(sample).any(axis=1).all():
        sample = values.astype(np.float64)
    finite = np.isfinite(sample)
    ordered = np.sort(np.where(finite, sample, np.inf), axis=1)
    last = finite.sum(axis=1, keepdims=True) - 1
    stray = np.where(last >= _FEWEST_FOR_STRAYS, np.ceil(last * _STRAY_SHARE), 0).astype(int)
    least, low, high, most = (np.take_along_axis(ordered, place, 1) for place in (0 * last, stray, last - stray, last))
    return np.where(high > low, low, least), np.where(high > low, high, most)
