"""What is kept of an image that has detail enough to be matched by its points. OpenCV and Numba are imported late."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from imgsweep.matrix import Arrays

PLANE_SIDE, _THINNEST = 160, 12  # a plane has at most the area of this square; a thinner image has no points
# So many pixels must differ from the next: this share of an image under 32x32, else this number. A digit has too few.
_BUSY_SHARE, _BUSY_PIXELS = 0.8, 300
_BLACK = 0.15  # of the image's mean


@dataclass(frozen=True)
class Detail:
    """All that is needed to compare one image with another."""

    plane: np.ndarray  # grey bytes, stretched to their full range
    points: np.ndarray
    codes: np.ndarray


_NO_DETAIL = Detail(np.empty((0, 0), np.uint8), np.empty((0, 4), np.float32), np.empty((0, 2), np.uint64))


def pack_details(greys: np.ndarray) -> Arrays:
    """Every image has a shape and a count, perhaps of nothing. Planes, points and codes lie end to end."""
    count, height, width = greys.shape
    shapes, counts, found = np.zeros((count, 2), np.int64), np.zeros(count, np.int64), [_NO_DETAIL]
    if min(height, width) >= _THINNEST:
        needed = _BUSY_SHARE * height * width if height * width < 32**2 else _BUSY_PIXELS
        for row in np.flatnonzero(changes(greys.reshape(count, -1)) >= needed):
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

    zoom = max(PLANE_SIDE / math.sqrt(grey.size), _THINNEST / min(grey.shape))
    if zoom < 1:
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    plane = cv2.normalize(_without_padding(grey), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return Detail(plane, *find_points(plane))


def _without_padding(grey: np.ndarray) -> np.ndarray:
    """Smooths over the black corners and bars that turning or padding leaves, which strangers would share."""
    import cv2

    corners = np.ix_((0, -1), (0, -1))
    dark = grey <= _BLACK * grey.mean()
    if not dark[corners].any() or dark.mean() > 0.5:
        return grey
    regions = cv2.connectedComponents(dark.view(np.uint8))[1]
    padding = np.isin(regions, regions[corners][dark[corners]], kind="sort")
    kept = 1 - cv2.dilate(padding.astype(np.float32), np.ones((3, 3), np.uint8))
    if np.vdot(kept[1:], grey[1:] != grey[:-1]) <= kept.sum() / 2:  # a silhouette has nothing but its outline
        return grey
    both = cv2.merge([grey * kept, kept])
    sums = cv2.blur(both, (5, 5)) + 0.01 * cv2.blur(both, (21, 21)) + np.float32(1e-4 * np.array(cv2.mean(both)[:2]))
    return np.where(kept, grey, sums[..., 0] / sums[..., 1])


def unpack_details(sketch: Arrays, rows: np.ndarray) -> Iterator[Detail]:
    """Those of these rows. They are copied, so that the sketch need not stay in memory."""
    shapes, counts = sketch["plane_shape"], sketch["point_count"]
    areas = shapes.prod(axis=1)
    plane_ends, point_ends = areas.cumsum(), counts.cumsum()
    for row in rows:
        plane = sketch["planes"][plane_ends[row] - areas[row] : plane_ends[row]].reshape(shapes[row])
        own = slice(point_ends[row] - counts[row], point_ends[row])
        yield Detail(plane.copy(), sketch["points"][own].copy(), sketch["codes"][own].copy())


def changes(rows: np.ndarray) -> np.ndarray:
    """How many values of each row differ from the next."""
    return np.bitwise_count(np.packbits(rows[:, 1:] != rows[:, :-1], axis=1)).sum(axis=1)
