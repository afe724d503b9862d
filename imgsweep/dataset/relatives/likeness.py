"""Lays one image on another and measures how well they agree where they overlap."""

import math

import cv2
import numpy as np

from imgsweep.dataset.relatives.alignment import align
from imgsweep.dataset.relatives.sketch import Detail

UNRELATED = (0.0, 1.0, math.inf)
_FEWEST_POINTS = 7
_MOST_ZOOM, _MOST_STRETCH = 3.3, 1.8
_LEAST_OVERLAP = 0.2  # of the image that covers less
_FAINTEST = 0.1  # levels a pixel squared: fainter grain is not raised to the strength of the rest


def compare(first: Detail, second: Detail) -> tuple[float, float, float]:
    """The likeness of their grain, how much of that chance could give, and the gap between their shapes."""
    support, move = align(first.points, first.codes, second.points, second.codes)
    if support < _FEWEST_POINTS:
        return UNRELATED
    longer, shorter = np.linalg.svd(move[:, :2], compute_uv=False)
    zoom = math.sqrt(longer * shorter)
    if not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM or longer > _MOST_STRETCH * shorter:
        return UNRELATED
    if zoom < 1:
        return _compare_planes(second.plane, first.plane, cv2.invertAffineTransform(move), 1 / zoom)
    return _compare_planes(first.plane, second.plane, move, zoom)


def _compare_planes(coarse: np.ndarray, fine: np.ndarray, move: np.ndarray, zoom: float) -> tuple[float, float, float]:
    """On the pixels of the coarser. `move` leads from those to the finer's, which are `zoom` times as dense."""
    size, back = coarse.shape[::-1], cv2.WARP_INVERSE_MAP
    shared = cv2.warpAffine(np.ones_like(fine), move, size, flags=cv2.INTER_NEAREST | back)
    if cv2.countNonZero(shared) < _LEAST_OVERLAP * min(coarse.size, fine.size / zoom**2):
        return UNRELATED
    inside = cv2.erode(shared, np.ones((3, 3), np.uint8), borderValue=(0,)).astype(np.float32)
    if not inside.any():
        return UNRELATED
    fine = fine.astype(np.float32)
    if zoom > 1.15:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.5 * math.sqrt(zoom**2 - 1))
    laid = cv2.warpAffine(fine, move, size, flags=cv2.INTER_LINEAR | back, borderMode=cv2.BORDER_REPLICATE)
    own, other = (cv2.GaussianBlur(plane, (7, 7), 1) for plane in (coarse.astype(np.float32), laid))
    return *_likeness(_grain(own, inside), _grain(other, inside)), _gap(own, other, inside)


def _grain(plane: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The lesser of the two curvatures at each pixel, divided by its strength nearby.

    Edges and stripes, which different parts share, curve one way only. The division removes exposure and shading.
    """
    across, down, skew = (cv2.Sobel(plane, -1, *order, ksize=1) for order in ((2, 0), (0, 2), (1, 1)))
    both = across + down
    lesser = (both - np.copysign(cv2.magnitude(across - down, skew / 2), both)) * inside / 2
    return lesser / np.sqrt(np.abs(cv2.blur(lesser * lesser, (11, 11))) + _FAINTEST**2)


def _likeness(own: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Their correlation on Fisher's scale, and one over the root of the number of pixels that carry it."""
    norms = math.sqrt(float(np.vdot(own, own)) * float(np.vdot(other, other)))
    if not norms:
        return UNRELATED[:2]
    energy = own * own + other * other
    return math.atanh(0.999 * np.vdot(own, other) / norms), float(np.linalg.norm(energy) / energy.sum())


def _gap(own: np.ndarray, other: np.ndarray, inside: np.ndarray) -> float:
    """The squared difference without shading, as a share of their own variance. One differing spot counts for much."""
    side = math.sqrt(own.size)
    broad, near = (2 * round(side / 8) + 1,) * 2, (2 * round(side / 24) + 1,) * 2
    cover = cv2.blur(inside, broad) + 1e-6
    shapes = [(plane - cv2.blur(plane * inside, broad) / cover) * inside for plane in (own, other)]
    difference = np.subtract(*(shape / (np.linalg.norm(shape) + 1e-6) for shape in shapes))
    return float(np.linalg.norm(cv2.blur(difference * difference, near)) * math.sqrt(inside.sum()))
