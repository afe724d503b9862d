"""A blurred image has few points, and their places are vague. So its alignment is finished on the pixels."""

import cv2
import numpy as np

_SIDE = 32  # of the thumbnails that are compared
_SHARPEST = 1.5  # a blurred image's fine shapes over its broad ones; a photo has about 3.5
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-4)


def is_blurred(plane: np.ndarray) -> bool:
    """Whether it has broad shapes nearly everywhere and fine ones nearly nowhere, so not a drawing on a plain ground.

    That is judged on thumbnails, as at its own size noise would pass for detail.
    """
    for side in (_SIDE, 2 * _SIDE) if min(plane.shape) >= 3 * _SIDE else (_SIDE,):
        thumbnail = _thumbnail(plane, side)
        fine = cv2.GaussianBlur(thumbnail, (3, 3), 0)
        coarse = cv2.GaussianBlur(fine, (9, 9), 2)
        if _quartile(thumbnail - fine, 3) + 0.1 < _SHARPEST * _quartile(fine - coarse, 1):
            return True
    return False


def refined(move: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The affine map near `move` under which the two planes correlate best."""
    own, other = _onto_thumbnail(first), _onto_thumbnail(second)
    start = (other @ _square(move) @ np.linalg.inv(own))[:2].astype(np.float32)
    try:
        best = cv2.findTransformECC(_thumbnail(first), _thumbnail(second), start, cv2.MOTION_AFFINE, _ENOUGH)[1]
    except cv2.error:  # it did not converge
        return move
    return (np.linalg.inv(other) @ _square(best) @ own)[:2]


def _quartile(band: np.ndarray, which: int) -> float:
    place = which * band.size // 4
    return np.partition(np.abs(band), place, axis=None)[place]


def _thumbnail(plane: np.ndarray, side: int = _SIDE) -> np.ndarray:
    return cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)


def _onto_thumbnail(plane: np.ndarray) -> np.ndarray:
    down, across = _SIDE / np.array(plane.shape)
    return _square(np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]]))


def _square(move: np.ndarray) -> np.ndarray:
    return np.vstack([move, (0, 0, 1)])
