"""The range of images' values, measured so that a hot pixel or a no-data value does not stretch it."""

import numpy as np

_SAMPLED_PIXELS = 16_384
_STRAY_PIXELS = 0.0005  # the share of an image, at either end, that may be faulty
_STRAY_IMAGES = 0.05  # and of a set


def extremes(pixels: np.ndarray) -> np.ndarray:
    """(images, bands, 2): the lowest and highest finite value; NaN for a band that has none."""
    values = _finite(pixels.reshape(len(pixels), -1, pixels.shape[3]).swapaxes(1, 2))
    return np.stack([np.fmin.reduce(values, axis=2), np.fmax.reduce(values, axis=2)], axis=2).astype(np.float64)


def bulk(pixels: np.ndarray) -> np.ndarray:
    """The same without strays: neither the two extreme values, however often they occur, nor the tails of the rest."""
    values = pixels.reshape(len(pixels), -1, pixels.shape[3])
    step = values.shape[1] // _SAMPLED_PIXELS | 1  # odd, so that it seldom keeps to the same columns
    ordered = np.sort(_finite(values[:, ::step].swapaxes(1, 2)), axis=2)  # NaN comes last
    top = np.fmax.reduce(ordered, axis=2, keepdims=True)
    first = (ordered != ordered[..., :1]).argmax(axis=2)
    last = (ordered == top).argmax(axis=2) - 1
    strays = ((last - first) * _STRAY_PIXELS).astype(int)
    places = np.stack([first + strays, last - strays], axis=2).clip(0, ordered.shape[2] - 1)
    inner = np.take_along_axis(ordered, places, axis=2)
    outer = np.concatenate([ordered[..., :1], top], axis=2)
    return np.where(inner[..., 1:] > inner[..., :1], inner, outer).astype(np.float64)


def common_range(extremes: np.ndarray, bulks: np.ndarray) -> tuple[float, float]:
    """One band's range over many images, from (images, 2) arrays.

    The bulk of most images is the core. The range goes on to the furthest values within the core's own length of it.
    """
    present = np.isfinite(bulks).all(axis=1)
    if not present.any():
        return 0.0, 1.0
    low = np.quantile(bulks[present, 0], _STRAY_IMAGES, method="higher")
    high = np.quantile(bulks[present, 1], 1 - _STRAY_IMAGES, method="lower")
    ends = np.concatenate([extremes[present], bulks[present]])
    if high > low:
        ends = ends[(ends >= 2 * low - high) & (ends <= 2 * high - low)]
    low, high = float(ends.min()), float(ends.max())
    return low, high if high > low else low + max(1, abs(low))


def _finite(values: np.ndarray) -> np.ndarray:
    values = np.ascontiguousarray(values)
    has_infinity = values.dtype.kind == "f" and np.isinf(values).any()
    return np.where(np.isinf(values), np.nan, values) if has_infinity else values
