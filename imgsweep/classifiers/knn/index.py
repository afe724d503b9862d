"""Exact nearest-neighbour search that measures few distances.

One product of sketches tells which references might beat the k-th best so far, and only those are measured. Similar
points are stored together and the nearest tiles are searched first, so that the k-th best is good from the start.
"""

import math
from functools import cache

import numpy as np

from imgsweep.classifiers.knn.sketches import SLACK, Sketched, fit_codes, is_worth_sketching, reach, reach_terms, sketch
from imgsweep.classifiers.points import Points, kind_of_points
from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, runs

TILE_QUERIES, TILE_REFERENCES = 384, 768  # their products fit the processor's cache
TILE_CELLS = 8_000_000  # of wide references: the allocator reuses so much memory
MOST_BYTES = 33_025  # in a row whose squared distance fits 32 bits
FEW_NEIGHBOURS, FEW_PRODUCTS = 1024, 2e8  # a search within both is over before Numba would have loaded

Found = tuple[np.ndarray, np.ndarray]  # rows and squared distances, shaped (queries, depth)


def build_index(x: Matrix) -> Arrays:
    """`points` are the matrix's rows in the order of `rows`."""
    index = {"rows": np.arange(len(x)), "centre": x.rough_centre()}
    if is_worth_sketching(x):
        index |= fit_codes(x, index["centre"])
        rows = _similar_together(index["positions"], index["rows"])
        index |= {name: index[name][rows] for name in ("rows", "codes", "positions")}
    return {**index, "points": x[index["rows"]].dense(x.dtype)}


def search(index: Arrays, x: Matrix, depth: int, *, among: np.ndarray | None = None) -> Found:
    """Each query's nearest rows, nearest first; of equal ones, the lowest row first.

    `among` is a mask of the rows that may be found.
    """
    count = len(index["rows"])
    if index["points"].shape != (count, x.width) or len(index.get("codes", index["rows"])) != count:
        raise InputError("the model is damaged: its neighbours do not match its features")  # the scan checks no bounds
    places = np.arange(count) if among is None else np.flatnonzero(among[index["rows"]])
    is_small = len(x) * depth <= FEW_NEIGHBOURS and len(x) * len(places) * x.width <= FEW_PRODUCTS
    return (_search_plainly if is_small else _search_by_tiles)(index, x, depth, places)


def _stand_ins(index: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Those of the references, and a point among them."""
    if "codes" in index:
        return index["codes"], np.full(index["codes"].shape[1], 128, np.float32)
    return index["points"], index["centre"]


def _search_by_tiles(index: Arrays, x: Matrix, depth: int, places: np.ndarray) -> Found:
    from imgsweep.classifiers.knn.scan import KEEP_NEAREST

    points, rows = _read_only(index["points"]), _read_only(index["rows"].astype(np.int64))
    exact_kind = "uint8" if x.dtype == points.dtype == np.uint8 and x.width <= MOST_BYTES else "float32"
    keep_nearest = KEEP_NEAREST[exact_kind, points.dtype.name]
    queries, (stand_ins, origin) = sketch(index, x), _stand_ins(index)
    kind = kind_of_points(math.inf, stand_ins, are_bytes=queries.values.dtype == np.uint8)
    length = min(TILE_REFERENCES, max(TILE_CELLS // stand_ins.shape[1], 64))
    tiles = [places[run] for run in runs(len(places), length)]
    order = _similar_together(queries.positions, np.arange(len(x)))
    batches = [order[run] for run in runs(len(x), TILE_QUERIES)]

    def references(number: int) -> Points:
        return kind.of(stand_ins, origin, tiles[number])

    if len(batches) > 1:  # or else each is used once, and the next takes over its memory
        references = cache(references)
    boxes = _Boxes(index.get("positions", points[:, :0]), tiles)
    all_terms = reach_terms(index, queries)
    nearest, distances = np.zeros((len(x), depth), np.int64), np.full((len(x), depth), np.inf)
    buffer = np.empty(TILE_QUERIES * TILE_REFERENCES, np.float32)
    for chosen in batches:
        everyone, own = np.arange(len(chosen)), kind.of(queries.values, origin, chosen)
        # Without codes the queries are at hand, and in order.
        exact = x[chosen].dense(x.dtype) if "codes" in index else queries.values[chosen[0] : chosen[-1] + 1]
        facts = exact.astype(exact_kind, copy=False), own.squares, all_terms[chosen]
        best_rows, best = nearest[chosen], distances[chosen]
        for number, floors in boxes.nearest_first(queries, chosen):
            if len(near := everyone[floors <= best[:, -1]]):
                tile, theirs = tiles[number], references(number)
                dots = buffer[: len(near) * len(tile)].reshape(len(near), len(tile))
                (own if len(near) == len(everyone) else own[near]).dots(theirs, dots)
                keep_nearest(dots, theirs.squares, near, *facts, points, tile, rows, best_rows, best)
        nearest[chosen], distances[chosen] = best_rows, best
    return nearest, distances


class _Boxes:
    """Each tile's range in the leading components."""

    def __init__(self, positions: np.ndarray, tiles: list[np.ndarray]) -> None:
        leading = [positions[tile].T.copy() for tile in tiles]
        self.lows, self.highs, self.centres = (
            np.array([summary(own, axis=1) for own in leading], np.float32) for summary in (np.min, np.max, np.mean)
        )

    def nearest_first(self, queries: Sketched, chosen: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Each tile's number, and the least squared distance from each of the chosen queries to a point of it."""
        at = queries.positions[chosen]
        gaps = at - at.clip(self.lows[:, np.newaxis], self.highs[:, np.newaxis])
        floors = np.einsum("tqc,tqc->tq", gaps, gaps) * (1 - SLACK) - SLACK * queries.squares[chosen]
        order = np.argsort(np.square(self.centres - at.mean(axis=0)).sum(axis=1), kind="stable")
        return [(number, floors[number]) for number in order.tolist()]


def _search_plainly(index: Arrays, x: Matrix, depth: int, places: np.ndarray) -> Found:
    """The likeliest references give a distance to beat, and all that might beat it are measured."""
    points, rows = index["points"], index["rows"]

    def measure(query: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        pieces = runs(len(chosen), (1 << 18) // len(query))
        return np.concatenate([np.square(points[chosen[run]] - query).sum(axis=1) for run in pieces])

    queries, (stand_ins, origin) = sketch(index, x), _stand_ins(index)
    own = Points.of(queries.values, origin)
    references = (Points.of(stand_ins, origin, places[run]) for run in runs(len(places), TILE_REFERENCES))
    all_apart = np.hstack([theirs.squares - 2 * own.dots(theirs) for theirs in references]) + own.squares[:, np.newaxis]
    nearest, distances = np.empty((len(x), depth), np.int64), np.empty((len(x), depth))
    for number, (query, apart, terms) in enumerate(
        zip(x.dense(np.float64), all_apart, reach_terms(index, queries), strict=True)
    ):
        likeliest = np.argpartition(apart, depth - 1)[:depth]
        within_reach = apart <= reach(measure(query, places[likeliest]).max(), terms)
        chosen = places[np.union1d(likeliest, np.flatnonzero(within_reach))]
        exact = measure(query, chosen)
        order = np.lexsort((rows[chosen], exact))[:depth]
        nearest[number], distances[number] = rows[chosen[order]], exact[order]
    return nearest, distances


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
