"""A picture's regions, drawn on it."""

import cv2
import numpy as np

from imgsweep.explore.arguments import on_grey
from imgsweep.explore.superpixels import borders

# Okabe and Ito's colours, which the colour-blind can tell apart; and for further regions, darker shades of them.
_HUES = np.frombuffer(bytes.fromhex("0072b2 e69f00 009e73 f0e442 cc79a7 56b4e9 d55e00 ffffff"), np.uint8).reshape(-1, 3)
_FILLS = np.concatenate([_HUES * shade for shade in (1, 0.5, 0.75, 0.25)]).astype(np.uint8)
OPACITY = 0.65  # of a fill


def draw_contours(image: np.ndarray, labels: np.ndarray, *, colour: tuple[int, int, int] = (255, 255, 0)) -> np.ndarray:
    """An RGB copy of the picture with the regions outlined. A label map of another size is stretched to it."""
    drawn = on_grey(image).copy()
    drawn[borders(_stretched(labels, drawn), 2 + max(drawn.shape) // 800)] = colour
    return drawn


def draw_regions(image: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The picture in grey under a colour for each region. Colours go by area, so that like divisions look alike."""
    grey = cv2.cvtColor(on_grey(image), cv2.COLOR_RGB2GRAY)
    _, regions, areas = np.unique(_stretched(labels, grey), return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-areas, kind="stable"))
    fills = _FILLS[ranks % len(_FILLS)].take(regions, axis=0)
    return cv2.addWeighted(fills, OPACITY, cv2.merge([grey] * 3), 1 - OPACITY, 0)


def _stretched(labels: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return cv2.resize(labels, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
