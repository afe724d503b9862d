"""Shape: histograms of oriented gradients on a grid, with soft edges between both orientations and cells."""

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.features import imaging
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {
    "size": Param(kind=int, low=8, high=512),
    "cells": Param(kind=int, low=1, high=32),  # along each side
    "orientations": Param(kind=int, default=12, low=2, high=36),  # around the whole circle
    "deskew": Param(kind=bool, default=False),
    "rescale": Param(kind=bool, default=False),
}

PIXELS_AT_ONCE = 1 << 14  # so that their votes stay in cache


def settle(params: Params, look: Look) -> Params:
    size = params["size"] or imaging.working_size(look, least=16, most=128)
    cells = min(size // 4, 8) if size <= 64 else 5  # thumbnails are usually aligned; photos are not
    return params | {"size": size, "cells": params["cells"] or cells}


def width(settled: Params) -> int:
    return settled["cells"] ** 2 * settled["orientations"]


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    """The root of each (cell row, cell column, orientation)'s share of the gradient: unit length, or all zeros."""
    images = imaging.with_area(imaging.grey(images), settled["size"])
    if settled["deskew"] or settled["rescale"]:
        images = imaging.align(images, deskew=settled["deskew"], rescale=settled["rescale"])
    count, rows, columns, _ = images.shape
    cells, orientations = settled["cells"], settled["orientations"]
    down, across = _pooling(rows, cells), _pooling(columns, cells)
    pooled = np.empty((count, cells, cells, orientations), np.float32)
    step = max(PIXELS_AT_ONCE // (rows * columns), 1)
    for start in range(0, count, step):
        votes = _votes(images[start : start + step, :, :, 0], orientations)
        # Stacked products are made one image at a time, so the batch does not affect their rounding.
        strips = down @ votes.reshape(len(votes), rows, -1)
        pooled[start : start + step] = across @ strips.reshape(-1, cells, columns, orientations)
    flat = pooled.reshape(count, -1)
    return np.sqrt(flat / np.maximum(flat.sum(axis=1, keepdims=True), 1e-6))


def _votes(planes: np.ndarray, orientations: int) -> np.ndarray:
    """(n, height, width, orientations): each gradient's length, shared between the two nearest orientations."""
    padded = imaging.padded(planes, 1).astype(np.float32)
    dy = (padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]).ravel()
    dx = (padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]).ravel()
    length = np.sqrt(dx * dx + dy * dy)
    angle = np.arctan2(dy, dx) * np.float32(orientations / (2 * np.pi)) + orientations
    lower = np.floor(angle)
    upper_share = length * (angle - lower)
    lower, wrapped = lower.astype(np.intp), np.arange(2 * orientations + 1) % orientations
    votes = np.zeros(len(length) * orientations, np.float32)
    first = np.arange(0, len(votes), orientations)
    votes[first + wrapped[lower]] = length - upper_share
    votes[first + wrapped[lower + 1]] = upper_share
    return votes.reshape(*planes.shape, orientations)


def _pooling(pixels: int, cells: int) -> np.ndarray:
    """(cells, pixels): Gaussian weights about each cell's middle, with a deviation of half a cell."""
    offsets = (np.arange(pixels) + 0.5) * cells / pixels - (np.arange(cells)[:, None] + 0.5)
    return np.where(abs(offsets) < 3, np.exp(-2 * offsets**2), 0).astype(np.float32)  # denormal tails are slow
