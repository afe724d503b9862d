"""What the search for relatives keeps of each image: a pattern, and if it has detail enough a plane with its points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from xxhash import xxh3_64_intdigest

from imgsweep.dataset.survey import halved
from imgsweep.matrix import Arrays
from imgsweep.reading.decode import LUMA, Batch

VERSION = 2
SIDE = 16  # of the pattern
PATTERN_FIELDS = ("hash", "pattern", "pattern_hash", "tone", "tint")
_TINT_SIDE = 2
_FEWEST_CELLS = 9  # a pattern made from fewer pixels is like another by chance
_PLANE_SIDE, _THINNEST = 160, 12  # a plane has at most the area of this square; a thinner image has no points
_BUSY_SHARE, _BUSY_PIXELS = 0.7, 500  # so many pixels must differ from the next: a digit has too little to match
_LONGEST = 4096
_STRAY_SHARE, _SAMPLE_VALUES = 1 / 200, 8192  # an image's range leaves out this share at either end of such a sample
_FLATTEST = 1e-3  # levels: a fainter pattern is rounding


@dataclass(frozen=True)
class Detail:
    """All that is needed to compare one image with another."""

    plane: np.ndarray  # grey bytes, stretched to their full range
    points: np.ndarray
    codes: np.ndarray


_NO_DETAIL = Detail(np.empty((0, 0), np.uint8), np.empty((0, 4), np.float32), np.empty((0, 2), np.uint64))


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


def details(sketch: Arrays, rows: np.ndarray) -> Iterator[Detail]:
    """Those of these rows. They are copied, so that the sketch need not stay in memory."""
    shapes, counts = sketch["plane_shape"], sketch["point_count"]
    areas = shapes.prod(axis=1)
    plane_ends, point_ends = areas.cumsum(), counts.cumsum()
    for row in rows:
        plane = sketch["planes"][plane_ends[row] - areas[row] : plane_ends[row]].reshape(shapes[row])
        own = slice(point_ends[row] - counts[row], point_ends[row])
        yield Detail(plane.copy(), sketch["points"][own].copy(), sketch["codes"][own].copy())


def _sketch(batch: np.ndarray) -> Arrays:
    levels, floor, step = _levelled(batch)
    if levels.shape[3] not in (1, 3):
        levels = levels @ _area_weights(levels.shape[3], 3).T
    bands = np.ascontiguousarray(np.moveaxis(_shortened(halved(levels, _PLANE_SIDE)), -1, 1), dtype=np.float32)
    greys = np.einsum("b,nbhw->nhw", LUMA, bands) if bands.shape[1] == 3 else bands[:, 0]
    return {"hash": _hashes(batch), **_patterns(greys, bands, floor, step), **_planes(greys)}


def _levelled(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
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
    stray = np.where(last >= 2 * _FEWEST_CELLS, np.ceil(last * _STRAY_SHARE), 0).astype(int)
    least, low, high, most = (np.take_along_axis(ordered, place, 1) for place in (0 * last, stray, last - stray, last))
    return np.where(high > low, low, least), np.where(high > low, high, most)


def _shortened(batch: np.ndarray) -> np.ndarray:
    """A very long side is averaged down to `_LONGEST`."""
    for axis in (1, 2):
        if (length := batch.shape[axis]) > _LONGEST:
            edges = np.arange(_LONGEST + 1) * length // _LONGEST
            sums = np.add.reduceat(batch, edges[:-1], axis, np.float32)
            batch = sums / np.diff(edges).reshape(-1, *[1] * (3 - axis))
    return batch


def _hashes(batch: np.ndarray) -> np.ndarray:
    return np.array([xxh3_64_intdigest(image, batch.shape[2]) for image in np.ascontiguousarray(batch)], np.uint64)


def _patterns(greys: np.ndarray, bands: np.ndarray, floor: np.ndarray, step: np.ndarray) -> Arrays:
    count = len(greys)
    thumbnails = _shrink(greys, SIDE).reshape(count, -1)
    mean = thumbnails.mean(axis=1, keepdims=True)
    pattern = thumbnails - mean
    reach = np.abs(pattern).max(axis=1, keepdims=True)
    telling = (reach > _FLATTEST) & (greys[0].size >= _FEWEST_CELLS)
    stretched = np.rint(pattern * (127 * telling / np.maximum(reach, _FLATTEST))).astype(np.int8)
    contrast = np.sqrt(np.vecdot(pattern, pattern))[:, np.newaxis] / SIDE * telling
    tint = np.zeros((count, 2 * _TINT_SIDE**2), np.float32)
    if bands.shape[1] == 3:
        quarters = _shrink(bands, _TINT_SIDE)
        tint = (quarters[:, ::2] - quarters[:, 1:2]).reshape(count, -1)
    return {
        "pattern": stretched,  # a grey thumbnail less its mean, stretched to +-127
        "pattern_hash": _hashes(stretched.reshape(count, SIDE, SIDE)),
        "tone": np.hstack([floor + step * mean, step * contrast]),  # a contrast of 0 if there is no pattern
        "tint": step * tint,  # red and blue less green, in each quarter of the image
    }


def _planes(greys: np.ndarray) -> Arrays:
    """Every image has a shape and a count, perhaps of nothing. Planes, points and codes lie end to end."""
    count, height, width = greys.shape
    shapes, counts, found = np.zeros((count, 2), np.int64), np.zeros(count, np.int64), [_NO_DETAIL]
    if min(height, width) >= _THINNEST:
        flat = greys.reshape(count, -1)
        changes = np.bitwise_count(np.packbits(flat[:, 1:] != flat[:, :-1], axis=1)).sum(axis=1)
        for row in np.flatnonzero(changes >= min(_BUSY_SHARE * height * width, _BUSY_PIXELS)):
            found.append(_detail(greys[row]))
            shapes[row], counts[row] = found[-1].plane.shape, len(found[-1].points)
    return {
        "plane_shape": shapes,
        "point_count": counts,
        "planes": np.concatenate([detail.plane.ravel() for detail in found]),
        "points": np.concatenate([detail.points for detail in found]),
        "codes": np.concatenate([detail.codes for detail in found]),
    }


def _detail(grey: np.ndarray) -> Detail:
    import cv2

    from imgsweep.dataset.relatives.points import find_points

    zoom = max(_PLANE_SIDE / math.sqrt(grey.size), _THINNEST / min(grey.shape))
    if zoom < 1:
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    plane = cv2.normalize(grey, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return Detail(plane, *find_points(plane))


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
