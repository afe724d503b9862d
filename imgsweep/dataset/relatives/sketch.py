"""What the search for relatives keeps of each image."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from xxhash import xxh3_64_intdigest

from imgsweep.dataset.survey import halved
from imgsweep.matrix import Arrays
from imgsweep.reading.decode import Batch, grey

VERSION = 1
SIDE = 16  # of the pattern
_TINT_SIDE = 2
_USEFUL_SIDE = 64  # larger images are halved first


class Sketcher:
    """Is shown a shard's batches as they are decoded, and keeps a row for each readable image."""

    def __init__(self) -> None:
        self.pieces: list[Arrays] = []

    def record(self, batch: Batch) -> None:
        self.pieces.append(_sketch(batch.pixels))

    def arrays(self) -> Arrays:
        return join(self.pieces)


def join(sketches: Sequence[Arrays]) -> Arrays:
    kept = [sketch for sketch in sketches if sketch]
    return {name: np.concatenate([sketch[name] for sketch in kept]) for name in kept[0]} if kept else {}


def _sketch(batch: np.ndarray) -> Arrays:
    count = len(batch)
    values = np.ascontiguousarray(batch).reshape(count, -1)
    if batch.dtype.kind == "f":
        finite = np.isfinite(values)
        low = values.min(axis=1, where=finite, initial=np.inf, keepdims=True)
        batch = np.where(finite, values, low).reshape(batch.shape)
    planes = np.ascontiguousarray(np.moveaxis(halved(batch, _USEFUL_SIDE), -1, 1), dtype=np.float32)
    small = _shrink(planes, SIDE)
    thumbnails = grey(np.moveaxis(small, 1, -1)).reshape(count, -1)
    mean = thumbnails.mean(axis=1, keepdims=True)
    pattern = thumbnails - mean
    reach = np.abs(pattern).max(axis=1, keepdims=True)
    stretched = np.rint(pattern * (127 / np.where(reach > 0, reach, 1))).astype(np.int8)
    tint = np.zeros((count, 2 * _TINT_SIDE**2), np.float32)
    if batch.shape[3] == 3:
        tint = _shrink(small[:, ::2] - small[:, 1:2], _TINT_SIDE).reshape(count, -1)
    return {
        "hash": np.array([xxh3_64_intdigest(image, batch.shape[2]) for image in values], np.uint64),  # of the pixels
        "pattern": stretched,  # a grey thumbnail less its mean, stretched to +-127
        "pattern_hash": np.array(list(map(xxh3_64_intdigest, stretched)), np.uint64),
        "tone": np.stack([mean[:, 0], np.sqrt(np.einsum("ij,ij->i", pattern, pattern)) / SIDE], axis=1),
        "tint": tint,  # red and blue less green, in each quarter of the image
    }


def _shrink(planes: np.ndarray, side: int) -> np.ndarray:
    """Exact area averages, as two matrix products."""
    *leading, height, width = planes.shape
    narrow = planes.reshape(-1, width) @ _area_weights(width, side).T
    return _area_weights(height, side) @ narrow.reshape(*leading, height, side)


@lru_cache(maxsize=1024)
def _area_weights(length: int, side: int) -> np.ndarray:
    """The share that each of `length` pixels has in each of `side` equal cells."""
    edges = np.linspace(0, length, side + 1)[:, np.newaxis]
    return (np.diff((edges - np.arange(length)).clip(0, 1), axis=0) * side / length).astype(np.float32)
