"""Finds an image's points: blobs that can be found again after a turn, a flip, a crop or another exposure.

A point is a peak over place and scale in the size of the Hessian's determinant, which is 0 on edges and stripes.
Its code holds the signs of the 128 lowest cosine waves in the patch around it, turned to face up the slope.
A mirror image has the same code but for the `MIRRORED` bits.
"""

import math

import cv2
import numpy as np

from imgsweep.compiled import compiled

_QUOTAS = (44, 40, 32, 20, 8)  # of points, in each octave
_FULL_AREA, _MOST_ZOOM = 128**2, 2  # smaller images are enlarged towards this, for their finest blobs
_SMALLEST = 10  # side of an octave
_STEP = 2 ** (1 / 3)
_BLURS = _STEP ** np.arange(5)  # of an octave's levels; peaks lie in the middle three
_FAINTEST = 0.02  # a weaker peak is rounding
_CELLS = 4  # along each side: every cell gives its best peak before any gives its second
_PATCH, _SPACING = 14, 1.1  # samples along a side, and their distance in units of the point's scale


def _waves() -> tuple[np.ndarray, np.ndarray]:
    """The waves as columns, faded towards the rim and blind to brightness; and which are odd from top to bottom."""
    down, across = np.divmod(np.arange(1, _PATCH**2), _PATCH)
    lowest = np.argsort(np.hypot(down, across), kind="stable")[1:129]  # the first only says "up the slope"
    down, across = down[lowest], across[lowest]
    place = (np.arange(_PATCH) + 0.5) / _PATCH
    cosines = np.cos(np.pi * np.outer(place, np.arange(_PATCH)))
    fade = np.exp(-0.5 * ((place - 0.5) / 0.25) ** 2)
    window = np.outer(fade, fade).reshape(-1, 1)
    waves = window * (cosines[:, np.newaxis, down] * cosines[np.newaxis, :, across]).reshape(_PATCH**2, -1)
    return (waves - window * waves.sum(axis=0) / window.sum()).astype(np.float32), down % 2 == 1


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u8")


_WAVES, _ODD = _waves()
MIRRORED = _packed(_ODD)


def find_points(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grey image's points as rows of x, y, scale and angle; and their codes, as two 64-bit words each."""
    zoom = min(max(math.sqrt(_FULL_AREA / plane.size), 1), _MOST_ZOOM)
    base = cv2.resize(plane.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    base = cv2.GaussianBlur(base, (7, 7), 0.87)
    points, patches = [], []
    for octave, quota in enumerate(_QUOTAS):
        if octave and min(base.shape) < _SMALLEST:
            break
        levels = _levels(base)
        peaks = _peaks(levels)
        peaks = peaks[_spread(peaks, base.shape)[:quota]]
        patches.append(_face_and_sample(levels, peaks))
        peaks[:, :3] *= 2**octave / zoom
        peaks[:, :2] += 0.5 / zoom - 0.5
        points.append(peaks)
        base = levels[3, ::2, ::2]
    return np.concatenate(points), _packed(np.concatenate(patches) @ _WAVES > 0)


def _levels(base: np.ndarray) -> np.ndarray:
    levels = np.empty((len(_BLURS), *base.shape), np.float32)
    levels[0] = base
    for level, blur in enumerate(_BLURS[:-1]):
        extra = blur * math.sqrt(_STEP**2 - 1)
        cv2.GaussianBlur(levels[level], (2 * round(3 * extra) + 1,) * 2, extra, levels[level + 1])
    return levels


def _spread(peaks: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The order in which to take the peaks, so that one busy corner or a watermark does not get them all."""
    strongest = np.argsort(-peaks[:, 3])
    across, down = (peaks[strongest, :2] * _CELLS / shape[::-1]).astype(np.uint8).T
    cell = across * _CELLS + down
    by_cell = np.argsort(cell, kind="stable")
    rank = np.empty(len(peaks), np.uint16)  # within its cell
    rank[by_cell] = np.arange(len(peaks)) - np.searchsorted(cell[by_cell], cell[by_cell])
    return strongest[np.argsort(rank, kind="stable")]


@compiled(fastmath=True, error_model="numpy")
def _peaks(levels: np.ndarray) -> np.ndarray:
    """Rows of x, y, scale and strength."""
    depth, height, width = levels.shape
    blob = np.zeros(levels.shape, np.float32)
    for z in range(depth):
        weight = np.float32(_BLURS[z] ** 4)
        for y in range(1, height - 1):
            up, row, down, out = levels[z, y - 1], levels[z, y], levels[z, y + 1], blob[z, y]
            for x in range(width - 2):
                twice = row[x + 1] + row[x + 1]
                skew = np.float32(0.25) * (up[x] + down[x + 2] - up[x + 2] - down[x])
                bend = (row[x] + row[x + 2] - twice) * (up[x + 1] + down[x + 1] - twice)
                out[x + 1] = weight * abs(bend - skew * skew)
    peaks, count = np.empty((height * width, 4), np.float32), 0
    rival = np.empty(width, np.float32)
    for z in range(1, depth - 1):
        for y in range(2, height - 2):
            up, row, down = blob[z, y - 1], blob[z, y], blob[z, y + 1]
            finer, coarser = blob[z - 1, y], blob[z + 1, y]
            for x in range(width - 2):
                around = max(up[x], up[x + 1], up[x + 2], row[x], row[x + 2], down[x], down[x + 1], down[x + 2])
                rival[x + 1] = max(around, finer[x + 1], coarser[x + 1], np.float32(_FAINTEST))
            for x in range(2, width - 2):
                if row[x] > rival[x]:
                    peaks[count, 0] = x + _summit(row[x - 1], row[x], row[x + 1])
                    peaks[count, 1] = y + _summit(up[x], row[x], down[x])
                    peaks[count, 2] = _STEP ** (z + _summit(finer[x], row[x], coarser[x]))
                    peaks[count, 3] = row[x]
                    count += 1
    return peaks[:count]


@compiled(fastmath=True, error_model="numpy")
def _summit(before: float, at: float, after: float) -> float:
    """Where the parabola through three values peaks, from the middle one."""
    return 0.5 * (after - before) / ((at - before) + (at - after))


@compiled(fastmath=True, error_model="numpy")
def _face_and_sample(levels: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Replaces each peak's strength by the angle of the slope around it, and returns the patches so turned."""
    patches = np.empty((len(peaks), _PATCH**2), np.float32)
    for index in range(len(peaks)):
        x, y, scale = peaks[index, 0], peaks[index, 1], peaks[index, 2]
        level, patch = levels[round(math.log(scale) / math.log(_STEP))], patches[index]
        _sample(level, x, y, _SPACING * scale, 0.0, patch)
        right = down = 0.0
        for sample in range(_PATCH**2):
            right += patch[sample] * _SLOPES[0, sample]
            down += patch[sample] * _SLOPES[1, sample]
        peaks[index, 3] = angle = math.atan2(down, right)
        _sample(level, x, y, _SPACING * scale * math.cos(angle), _SPACING * scale * math.sin(angle), patch)
    return patches


_OFFSETS = np.indices((_PATCH, _PATCH))[::-1].reshape(2, -1) - (_PATCH - 1) / 2
_SLOPES = _OFFSETS * np.exp(-(_OFFSETS**2).sum(axis=0) / (2 * 2.3**2))


@compiled(fastmath=True, error_model="numpy")
def _sample(level: np.ndarray, x: float, y: float, cos: float, sin: float, patch: np.ndarray) -> None:
    """Bilinear, with the edges repeated outwards."""
    height, width = level.shape
    for sample in range(_PATCH**2):
        across, down = _OFFSETS[0, sample], _OFFSETS[1, sample]
        u = min(max(x + cos * across - sin * down, 0.0), width - 1.001)
        v = min(max(y + sin * across + cos * down, 0.0), height - 1.001)
        left, top = np.uint32(u), np.uint32(v)
        upper = level[top, left] + (u - left) * (level[top, left + 1] - level[top, left])
        lower = level[top + 1, left] + (u - left) * (level[top + 1, left + 1] - level[top + 1, left])
        patch[sample] = upper + (v - top) * (lower - upper)
