"""Exact nearest-neighbour search that measures few distances.

A point's sketch is its leading principal components and the length of the rest. Sketches are never further apart than
their points, so one float32 product of sketches bounds every distance from below, and only references whose bound
beats the k-th best so far are measured. Similar points are stored together and the nearest tiles are searched first,
so that the k-th best is good from the start. Where components would not pay, the sketch is the centred point.
"""

import numpy as np

from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.pca import fit_projection

SAMPLE_ROWS = 4096  # to find the components from; fewer rows than this are searched without any
KEPT_VARIANCE = 0.9
SLACK = np.float32(1e-3)  # bounds are lowered by this share of the squared lengths, far more than float32 can be off
TILE_QUERIES, TILE_REFERENCES = 256, 768  # their bounds fit the processor's cache
BOX_COLUMNS = 12  # a tile's range in this many components can rule all of it out
MOST_BYTES = 33_025  # in a row whose squared distance fits 32 bits
FEW_NEIGHBOURS, FEW_PRODUCTS = 1024, 2e8  # a search within both is over before Numba would have loaded


def build_index(x: Matrix) -> Arrays:
    """`points` are the matrix's rows in the order of `rows`."""
    index = {"rows": np.arange(len(x)), "centre": x.rough_centre()}
    if len(x) >= SAMPLE_ROWS >= x.width:
        sample = fit_projection(x[:: len(x) // SAMPLE_ROWS], standardize=False, components=x.width)
        assert sample.axes is not None and sample.variances is not None
        enough = np.searchsorted(np.cumsum(sample.variances), KEPT_VARIANCE * sample.total_variance)
        index["axes"] = sample.axes[: max(enough + 1, 32)]
        sketches = _sketches(index, x)
        index["rows"] = _similar_together(sketches[:, :-2][:, :BOX_COLUMNS].copy(), index["rows"])
        index["sketches"] = sketches[index["rows"]]
    return {**index, "points": x[index["rows"]].dense(x.dtype)}


def search(index: Arrays, x: Matrix, depth: int, *, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each query's nearest rows and their squared distances, nearest first; of equal ones, the lowest row first.

    `among` is a mask of the rows that may be found.
    """
    points, rows = _read_only(index["points"]), _read_only(index["rows"].astype(np.int64))
    if points.shape != (len(rows), x.width):
        raise InputError("the model is damaged: its neighbours do not match its features")  # the scan checks no bounds
    places = np.arange(len(rows)) if among is None else np.flatnonzero(among[rows])
    references = index["sketches"][places] if "axes" in index else _sketches(index, Matrix.of(points)[places])
    factors = _sketches(index, x)
    squares, columns = factors[:, -1].copy(), min(BOX_COLUMNS, references.shape[1] - 2)
    positions = factors[:, :columns].copy()
    factors *= -2
    factors[:, -1] = 1
    if len(x) * depth <= FEW_NEIGHBOURS and len(x) * len(places) * x.width <= FEW_PRODUCTS:
        all_bounds = factors @ references.T + squares[:, None]
        return _search_plainly(all_bounds, x.dense(np.float64), points, places, rows, depth)
    from imgsweep.classifiers.knn.scan import KEEP_NEAREST

    kind = "uint8" if x.dtype == points.dtype == np.uint8 and x.width <= MOST_BYTES else "float32"
    keep_nearest = KEEP_NEAREST[kind, points.dtype.name]
    tiles = runs(len(places), TILE_REFERENCES)
    leading, starts = references[:, :columns].copy(), [tile.start for tile in tiles]
    lows, highs = np.minimum.reduceat(leading, starts), np.maximum.reduceat(leading, starts)
    centres = np.add.reduceat(leading, starts) / np.diff([*starts, len(places)])[:, None]
    nearest, distances = np.zeros((len(x), depth), np.int64), np.full((len(x), depth), np.inf)
    order = _similar_together(positions, np.arange(len(x)))
    buffer = np.empty(TILE_QUERIES * TILE_REFERENCES, np.float32)
    for queries in (order[run] for run in runs(len(x), TILE_QUERIES)):
        values, at = x[queries].dense(kind), positions[queries]
        floors = (
            np.square(at - at.clip(lows[:, None], highs[:, None])).sum(axis=2) * (1 - SLACK) - SLACK * squares[queries]
        )
        own_factors = _chosen(factors, queries)
        own_squares, best_rows, best = squares[queries], nearest[queries], distances[queries]
        for number in np.argsort(np.square(centres - at.mean(axis=0)).sum(axis=1)).tolist():
            tile, near = tiles[number], np.flatnonzero(floors[number] <= best[:, -1])
            if len(near):
                bounds = buffer[: len(near) * (tile.stop - tile.start)].reshape(len(near), -1)
                np.matmul(_chosen(own_factors, near), references[tile].T, out=bounds)
                keep_nearest(bounds, near, own_squares, values, points, places[tile], rows, best_rows, best)
        nearest[queries], distances[queries] = best_rows, best
    return nearest, distances


def _chosen(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Without a copy if that is every row in order, as it often is where rows are wide."""
    return array if len(rows) == len(array) and (np.diff(rows) > 0).all() else array[rows]


def _search_plainly(
    bounds: np.ndarray, queries: np.ndarray, points: np.ndarray, places: np.ndarray, rows: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest references give a distance to beat, and all that might beat it are measured."""

    def measure(query: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        pieces = runs(len(chosen), (1 << 18) // len(query))
        return np.concatenate([np.square(points[chosen[run]] - query).sum(axis=1) for run in pieces])

    nearest, distances = np.empty((len(queries), depth), np.int64), np.empty((len(queries), depth))
    for number, (query, own) in enumerate(zip(queries, bounds, strict=True)):
        likeliest = np.argpartition(own, depth - 1)[:depth]
        chosen = places[np.union1d(likeliest, np.flatnonzero(own <= measure(query, places[likeliest]).max()))]
        exact = measure(query, chosen)
        order = np.lexsort((rows[chosen], exact))[:depth]
        nearest[number], distances[number] = rows[chosen[order]], exact[order]
    return nearest, distances


def _sketches(index: Arrays, x: Matrix) -> np.ndarray:
    """A row a point: its sketch, and then the sketch's squared length less the slack."""
    sketches = np.empty((len(x), len(index["axes"]) + 2 if "axes" in index else x.width + 1), np.float32)
    for run in runs(len(x), (1 << 18) // x.width):  # within the processor's cache
        chunk = x[run].dense()
        chunk -= index["centre"]
        squares = np.einsum("ij,ij->i", chunk, chunk)
        if "axes" in index:
            along = chunk @ index["axes"].T
            chunk = np.column_stack([along, np.sqrt(np.maximum(squares - np.einsum("ij,ij->i", along, along), 0))])
        sketches[run, :-1], sketches[run, -1] = chunk, squares * (1 - SLACK)
    return sketches


def _similar_together(positions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows in the order of a k-d tree's leaves."""
    if len(rows) <= TILE_QUERIES or not positions.shape[1]:
        return rows
    widest = positions[rows[:: len(rows) // 128]].var(axis=0).argmax()
    halves = np.array_split(rows[np.argpartition(positions[rows, widest], len(rows) // 2)], 2)
    return np.concatenate([_similar_together(positions, half) for half in halves])


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile the scan once for writable arrays and again for memory-mapped ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
