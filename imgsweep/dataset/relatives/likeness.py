"""Lays one image on another and measures how well they agree where they overlap."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from imgsweep.dataset.relatives.alignment import Alignment, alignments
from imgsweep.dataset.relatives.blurred import is_blurred, refined
from imgsweep.dataset.relatives.detail import Detail

_FEWEST_POINTS, _FEWEST_IF_BLURRED = 7, 4
_PRECISE_FROM = 20  # points
_NEGLIGIBLE = 0.15  # a likeness that links nothing
_RIVAL_SHARE = 0.2  # of the best alignment's support: with more, the one that flips otherwise is tried too
_MOST_ZOOM, _MOST_STRETCH = 3.3, 1.8
_LEAST_OVERLAP = 0.2  # of the image that covers less
_FAINTEST = 0.1  # levels a pixel squared: fainter grain is not raised to the strength of the rest
_COARSEST, _COARSE_DISCOUNT, _CHANCE_IF_BLURRED = 16, 0.3, 0.1


class Agreement(NamedTuple):
    likeness: float  # the correlation of their grain, on Fisher's scale
    chance: float  # one over the root of the number of pixels that carry it
    gap: float  # between their shapes, from 0 to about 2


_UNRELATED = Agreement(0, 1, math.inf)


@dataclass(frozen=True)
class _Overlay:
    """Two slightly smoothed planes on one grid of pixels."""

    own: np.ndarray
    other: np.ndarray
    inside: np.ndarray  # 1 where both have a value, else 0

    def halved(self) -> "_Overlay":
        return _Overlay(cv2.pyrDown(self.own), cv2.pyrDown(self.other), np.floor(cv2.pyrDown(self.inside) + 0.1))


def compare(first: Detail, second: Detail) -> Agreement:
    """What they share just as well with one of them flipped, as any two discs or squares do, does not count."""
    best, rival = alignments(first, second)
    blurred = best.support >= _FEWEST_IF_BLURRED and is_blurred(first.plane) and is_blurred(second.plane)
    if best.support < _FEWEST_POINTS and not blurred:
        return _UNRELATED
    agreement = _compare_under(best, first.plane, second.plane, blurred=blurred)
    if rival.support <= max(_RIVAL_SHARE * best.support, 2) or agreement.likeness < _NEGLIGIBLE:
        return agreement
    worse, better = sorted([agreement, _compare_under(rival, first.plane, second.plane, blurred=blurred)])
    return better._replace(likeness=better.likeness - max(worse.likeness, 0))


def _compare_under(alignment: Alignment, first: np.ndarray, second: np.ndarray, *, blurred: bool) -> Agreement:
    if not blurred:
        return _agreement(_lay_over(alignment.move, first, second))
    moves = [alignment.move]  # it stays in the running, as something that moved can mislead the refinement
    if alignment.support < _PRECISE_FROM:
        moves.append(refined(alignment.move, first, second))
    return max(_agreement_if_blurred(_lay_over(move, first, second)) for move in moves)


def _agreement(overlay: _Overlay | None) -> Agreement:
    return Agreement(*_likeness(overlay), _gap(overlay)) if overlay else _UNRELATED


def _agreement_if_blurred(overlay: _Overlay | None) -> Agreement:
    """The finest grain may be mere noise, so coarser grain can speak too."""
    best = _agreement(overlay)
    while overlay and min(overlay.own.shape) >= 2 * _COARSEST:
        overlay = overlay.halved()
        likeness, chance = _likeness(overlay)
        best = max(best, Agreement(likeness - _COARSE_DISCOUNT, chance, best.gap))
    return best._replace(chance=max(best.chance, _CHANCE_IF_BLURRED))


def _lay_over(move: np.ndarray, first: np.ndarray, second: np.ndarray) -> _Overlay | None:
    """On the pixels of the coarser; None if the map is unlikely or they overlap too little."""
    longer, shorter = np.linalg.svd(move[:, :2], compute_uv=False)
    zoom = math.sqrt(longer * shorter)
    if not 1 / _MOST_ZOOM < zoom < _MOST_ZOOM or longer > _MOST_STRETCH * shorter:
        return None
    coarse, fine = (first, second) if zoom >= 1 else (second, first)
    if zoom < 1:
        move, zoom = cv2.invertAffineTransform(move), 1 / zoom
    size, back = coarse.shape[::-1], cv2.WARP_INVERSE_MAP
    shared = cv2.warpAffine(np.ones_like(fine), move, size, flags=cv2.INTER_NEAREST | back)
    inside = cv2.erode(shared, np.ones((3, 3), np.uint8), borderValue=(0,))
    if cv2.countNonZero(shared) < _LEAST_OVERLAP * min(coarse.size, fine.size / zoom**2) or not inside.any():
        return None
    fine = fine.astype(np.float32)
    if zoom > 1.15:
        fine = cv2.GaussianBlur(fine, (0, 0), 0.5 * math.sqrt(zoom**2 - 1))
    laid = cv2.warpAffine(fine, move, size, flags=cv2.INTER_LINEAR | back, borderMode=cv2.BORDER_REPLICATE)
    own, other = (cv2.GaussianBlur(plane, (7, 7), 1) for plane in (coarse.astype(np.float32), laid))
    return _Overlay(own, other, inside.astype(np.float32))


def _likeness(overlay: _Overlay) -> tuple[float, float]:
    own, other = _grain(overlay.own, overlay.inside), _grain(overlay.other, overlay.inside)
    norms = float(np.linalg.norm(own) * np.linalg.norm(other))
    if not norms:
        return _UNRELATED[:2]
    energy = own * own + other * other
    return math.atanh(0.999 * np.vdot(own, other) / norms), float(np.linalg.norm(energy) / energy.sum())


def _grain(plane: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The lesser of the two curvatures at each pixel, divided by its strength nearby.

    Edges and stripes, which different parts share, curve one way only. The division removes exposure and shading.
    """
    across, down, skew = (cv2.Sobel(plane, -1, *order, ksize=1) for order in ((2, 0), (0, 2), (1, 1)))
    both = across + down
    lesser = (both - np.copysign(cv2.magnitude(across - down, skew / 2), both)) * inside / 2
    return lesser / np.sqrt(cv2.blur(lesser * lesser, (5, 5)) + _FAINTEST**2)


def _gap(overlay: _Overlay) -> float:
    """The squared difference without shading, as a share of their own variance. One differing spot counts for much."""
    while overlay.own.size > 64**2 and min(overlay.own.shape) >= 2 * _COARSEST:
        overlay = overlay.halved()
    inside, side = overlay.inside, math.sqrt(overlay.own.size)
    broad, near = (2 * round(side / 8) + 1,) * 2, (2 * round(side / 24) + 1,) * 2
    cover = cv2.blur(inside, broad) + 1e-6
    shapes = [(plane - cv2.blur(plane * inside, broad) / cover) * inside for plane in (overlay.own, overlay.other)]
    difference = np.subtract(*(shape / (np.linalg.norm(shape) + 1e-6) for shape in shapes))
    return float(np.linalg.norm(cv2.blur(difference * difference, near)) * math.sqrt(inside.sum()))
