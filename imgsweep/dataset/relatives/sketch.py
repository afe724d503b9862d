"""What the search for relatives keeps of each image: a pattern, and if it has detail enough a plane with its points."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from imgsweep.dataset.relatives.detail import PLANE_SIDE, changes, pack_details
from imgsweep.dataset.relatives.levelling import levelled
from imgsweep.dataset.survey import halved
from imgsweep.matrix import Arrays, hashes
from imgsweep.reading.decode import LUMA, Batch

VERSION = 4
SIDE = 16  # of the pattern
PATTERN_FIELDS = ("hash", "pattern", "outline", "pattern_hash", "tone", "tint", "tally")
_TINT_SIDE = 2
_FEWEST_CELLS = 9  # a pattern made from fewer pixels is like another by chance
_MOST_TALLIED, _FEWEST_SHADES = 4096, 24  # values
_LONGEST = 4096
_FLATTEST = 1e-3  # levels: a fainter pattern is rounding


class Sketcher:
    """Is shown a shard's batches as they are decoded, and keeps a row for each readable image."""

    def __init__(self) -> None:
        self.pieces: list[Arrays] = []

    def record(self, batch: Batch) -> None:
        self.pieces.append({"hash": batch.fingerprints, **_sketch(batch.pixels)})

    def arrays(self) -> Arrays:
        return join(self.pieces)


def join(sketches: Sequence[Arrays]) -> Arrays:
    kept = [sketch for sketch in sketches if sketch]
    return {name: np.concatenate([sketch[name] for sketch in kept]) for name in kept[0]} if kept else {}


def _sketch(batch: np.ndarray) -> Arrays:
    levels, floor, step = levelled(batch)
    if levels.shape[3] not in (1, 3):
        levels = levels @ _area_weights(levels.shape[3], 3).T
    bands = np.ascontiguousarray(np.moveaxis(_shortened(halved(levels, PLANE_SIDE)), -1, 1), dtype=np.float32)
    greys = np.einsum("b,nbhw->nhw", LUMA, bands) if bands.shape[1] == 3 else bands[:, 0]
    return {
        "tally": _tallies(batch),
        **_patterns(greys, bands, floor, step),
        **pack_details(greys),
    }


def _shortened(batch: np.ndarray) -> np.ndarray:
    """A very long side is averaged down to `_LONGEST`."""
    for axis in (1, 2):
        if (length := batch.shape[axis]) > _LONGEST:
            edges = np.arange(_LONGEST + 1) * length // _LONGEST
            sums = np.add.reduceat(batch, edges[:-1], axis, np.float32)
            batch = sums / np.diff(edges).reshape(-1, *[1] * (3 - axis))
    return batch


def _tallies(batch: np.ndarray) -> np.ndarray:
    """A hash of a small image's values in any order, which a flip or a shift on a plain ground keeps.

    It is 0 where it would tell too little.
    """
    pixels = batch.shape[1] * batch.shape[2]
    if pixels < 4 or batch[0].size > _MOST_TALLIED:
        return np.zeros(len(batch), np.uint64)
    values = batch.reshape(len(batch), -1).astype(np.result_type(batch, np.int16))  # bytes sort more slowly
    values.sort()
    return hashes(values, seed=values.shape[1]) * (changes(values) + 1 >= min(pixels, _FEWEST_SHADES))


def _patterns(greys: np.ndarray, bands: np.ndarray, floor: np.ndarray, step: np.ndarray) -> Arrays:
    count = len(greys)
    thumbnails = _shrink(greys, SIDE).reshape(count, -1)
    mean = thumbnails.mean(axis=1, keepdims=True)
    pattern = thumbnails - mean
    reach = np.abs(pattern).max(axis=1, keepdims=True)
    telling = (reach > _FLATTEST) & (greys[0].size >= _FEWEST_CELLS)
    contrast = np.sqrt(np.vecdot(pattern, pattern))[:, np.newaxis] / SIDE * telling
    pattern *= 127 * telling / np.maximum(reach, _FLATTEST)
    stretched = np.rint(pattern).astype(np.int8)
    tint = np.zeros((count, 2 * _TINT_SIDE**2), np.float32)
    if bands.shape[1] == 3:
        quarters = _shrink(bands, _TINT_SIDE)
        tint = (quarters[:, ::2] - quarters[:, 1:2]).reshape(count, -1)
    return {
        "pattern": stretched,  # a grey thumbnail less its mean, stretched to +-127
        "outline": np.rint(_shrink(pattern.reshape(count, SIDE, SIDE), SIDE // 2)).astype(np.int8).reshape(count, -1),
        "pattern_hash": hashes(stretched, seed=SIDE),
        "tone": np.hstack([floor + step * mean, step * contrast]),  # a contrast of 0 if there is no pattern
        "tint": step * tint,  # red and blue less green, in each quarter of the image
    }


def _shrink(planes: np.ndarray, side: int) -> np.ndarray:
    """Exact area averages, as two matrix products."""
    *leading, height, width = planes.shape
    narrow = planes.reshape(-1, width) @ _area_weights(width, side).T
    return _area_weights(height, side) @ narrow.reshape(*leading, height, side)


@lru_cache(maxsize=256)
def _area_weights(length: int, side: int) -> np.ndarray:
    """The share that each of `length` pixels has in each of `side` equal cells."""
    edges = np.linspace(0, length, side + 1)[:, np.newaxis]
    return (np.diff((edges - np.arange(length)).clip(0, 1), axis=0) * side / length).astype(np.float32)
