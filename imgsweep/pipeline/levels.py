"""Maps the values of deep images to 0..255."""

from collections.abc import Iterator

import numpy as np

from imgsweep.reading.decode import Undecoded, has_alpha, opacity_of, read_raw, read_shard

Scale = tuple[float, float]

BYTE_SCALE: Scale = (0.0, 255.0)


def read_batches(shard: Undecoded, scale: Scale) -> Iterator[np.ndarray]:
    """The same pixels with values 0..255: uint8 if they are 8-bit, or else float32, mapped by `scale`."""
    return (rescale(batch.pixels, scale) for batch in read_shard(shard, {}))


def read_picture(data: bytes) -> np.ndarray:
    """One image at full size, with any alpha channel. A 16-bit or float one is mapped to 0..255 by its own range."""
    batch = read_raw(data, side=None)[0][np.newaxis]
    if not has_alpha(batch):
        return rescale(batch, None)[0]
    colours = rescale(batch[..., :-1], None)
    return np.concatenate([colours, np.rint(opacity_of(batch) * 255).astype(colours.dtype)], axis=-1)[0]


def rescale(batch: np.ndarray, scale: Scale | None) -> np.ndarray:
    """Maps `scale` to 0..255 and clips. 8-bit images stay as they are, and NaN becomes 0."""
    if batch.dtype == np.uint8:
        return batch
    if scale is None:
        finite = batch[np.isfinite(batch)] if batch.dtype.kind == "f" else batch
        scale = (float(finite.min()), float(finite.max())) if finite.size else BYTE_SCALE
    low, high = scale
    values = batch.astype(np.promote_types(batch.dtype, np.float32))  # 16-bit values fit float32; wider ones do not
    values -= low
    values *= 255 / (high - low) if high > low else 1
    if (low, high) == BYTE_SCALE:  # a model of 8-bit images may yet be shown deeper ones
        peaks = batch.max(axis=(1, 2, 3), keepdims=True)
        if batch.dtype == np.uint16:
            values /= np.where(peaks > 255, 257, 1)
        elif batch.dtype.kind == "f":
            values *= np.where((peaks <= 1) & (batch > np.floor(batch)).any(axis=(1, 2, 3), keepdims=True), 255, 1)
    return np.fmin(np.fmax(values, 0, out=values), 255, out=values).astype(np.float32, copy=False)
