"""Exact nearest-neighbour search that measures few distances.

A point's sketch is its leading principal components and the length of the rest. Sketches are never further apart than
their points, so one float32 product of sketches bounds every distance from below, and only references whose bound
beats the k-th best so far are measured, in float64. Where components would not help, the sketch is the centred point.
"""

import numpy as np

from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.pca import fit_projection

SAMPLE_ROWS = 4096  # to find the components from; fewer rows than this are searched without any
KEPT_VARIANCE = 0.9
SLACK = 1e-3  # bounds are lowered by this share of the squared lengths, far more than float32 can be off
TILE_CELLS = 1 << 22
TILE_REFERENCES = 1 << 16


def build_index(x: Matrix, *, order: np.ndarray) -> Arrays:
    """The rows in the given order, ready to be searched."""
    x = x[order]
    index = {"points": x.dense(x.dtype), "rows": order, "centre": x.rough_centre()}
    if len(x) >= SAMPLE_ROWS and 128 < x.width <= SAMPLE_ROWS:
        sample = fit_projection(x[:: len(x) // SAMPLE_ROWS], standardize=False, components=x.width // 2)
        assert sample.axes is not None and sample.variances is not None
        count = np.searchsorted(np.cumsum(sample.variances), KEPT_VARIANCE * sample.total_variance) // 16 * 16 + 14
        if count < len(sample.axes):
            index["axes"] = sample.axes[:count]
            index["sketches"] = _reference_sketches(index, slice(None))
    return index


def search(index: Arrays, x: Matrix, depth: int, *, skip: slice = slice(0, 0)) -> tuple[np.ndarray, np.ndarray]:
    """Each query's nearest rows and their squared distances, nearest first; of equal ones, the lowest row first."""
    from imgsweep.models.knn.scan import keep_nearest

    points, rows = _read_only(index["points"]), _read_only(index["rows"].astype(np.int64))
    if points.shape != (len(rows), x.width) or len(index.get("sketches", rows)) != len(rows):
        raise InputError("the model's neighbours do not match its features")  # the scan checks no bounds
    nearest, distances = np.zeros((len(x), depth), np.int64), np.full((len(x), depth), np.inf)
    searched = np.r_[: skip.start, skip.stop : len(points)]
    tile = np.empty(TILE_CELLS, np.float32)
    for span in runs(len(searched), TILE_REFERENCES if "axes" in index else max(4 * TILE_CELLS // x.width, 256)):
        places = searched[span]
        references = index["sketches"][places] if "axes" in index else _reference_sketches(index, places)
        for queries in runs(len(x), min(TILE_CELLS // len(places), max(TILE_CELLS // x.width, 128))):
            values = x[queries].dense()
            sketches, squares = _sketch(index, values)
            factors = np.hstack([-2 * sketches, np.ones((len(values), 1), np.float32)])
            bounds = tile[: len(values) * len(places)].reshape(len(values), -1)
            np.matmul(factors, references.T, out=bounds)
            keep_nearest(bounds, squares, values, points, places, rows, nearest[queries], distances[queries])
    return nearest, distances


def _sketch(index: Arrays, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sketches, and their squared lengths less the slack."""
    sketches = values - index["centre"]
    squares = np.einsum("ij,ij->i", sketches, sketches)
    if "axes" in index:
        along = sketches @ index["axes"].T
        rest = np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", along, along), 0))
        sketches = np.column_stack([along, rest])
    return sketches, squares * np.float32(1 - SLACK)


def _reference_sketches(index: Arrays, places: np.ndarray | slice) -> np.ndarray:
    chunks = Matrix.of(index["points"])[places].chunks(cells=1 << 19)
    return np.concatenate([np.column_stack(_sketch(index, chunk)) for _, chunk in chunks])


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile the scan once for writable arrays and again for memory-mapped ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
