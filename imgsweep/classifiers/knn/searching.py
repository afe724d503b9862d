"""Exact nearest-neighbour search that measures few distances.

One product of sketches tells which references might beat the k-th best so far, and only those are measured. Similar
points are stored together and the nearest tiles are searched first, so that the k-th best is good from the start.
"""

import math
from functools import cache

import numpy as np

from imgsweep.classifiers.knn.index import Tile, check_index, points_of, similar_together, stand_in_origin
from imgsweep.classifiers.knn.sketches import SLACK, Sketched, reach, reach_terms, sketch
from imgsweep.classifiers.points import Points, kind_of_points
from imgsweep.matrix import Arrays, Matrix, runs

TILE_QUERIES, TILE_REFERENCES = 384, 1024  # their products fit the processor's cache
TILE_CELLS = 8_000_000  # of wide rows: the allocator reuses so much memory
MOST_BYTES = 33_025  # in a row whose squared distance fits 32 bits
FEW_NEIGHBOURS, FEW_PRODUCTS = 1024, 2e8  # a search within both is over before Numba would have loaded

Found = tuple[np.ndarray, np.ndarray]  # rows and squared distances, shaped (queries, depth)


def search(index: Arrays, x: Matrix, depth: int, *, among: np.ndarray | None = None) -> Found:
    """Each query's nearest rows, nearest first; of equal ones, the lowest row first.

    `among` is a mask of the rows that may be found.
    """
    check_index(index, x.width)
    places = np.arange(len(index["rows"])) if among is None else np.flatnonzero(among[index["rows"]])
    is_small = len(x) * depth <= FEW_NEIGHBOURS and len(x) * len(places) * x.width <= FEW_PRODUCTS
    return (_search_plainly if is_small else _search_by_tiles)(index, x, depth, places)


def _tiles(places: np.ndarray, width: int) -> list[np.ndarray]:
    return [places[run] for run in runs(len(places), min(TILE_REFERENCES, max(TILE_CELLS // width, 64)))]


def _search_by_tiles(index: Arrays, x: Matrix, depth: int, places: np.ndarray) -> Found:
    from imgsweep.classifiers.knn.scan import KEEP_NEAREST

    first = points_of(index, slice(1))
    exact_kind = "uint8" if x.dtype == first.dtype == np.uint8 and x.width <= MOST_BYTES else "float32"
    keep_nearest = KEEP_NEAREST[exact_kind, first.dtype.name]
    queries = sketch(index, x)
    kind = kind_of_points(math.inf, index.get("codes", first), are_bytes="codes" in index or x.dtype == np.uint8)
    tiles = _tiles(places, x.width)
    order = similar_together(queries.positions, np.arange(len(x)))
    batches = [order[run] for run in runs(len(x), TILE_QUERIES)]

    def tile_at(number: int) -> Tile:
        return Tile.of(index, tiles[number], kind)

    if len(batches) > 1 and "points" in index:  # or else each takes over the memory of the last
        tile_at = cache(tile_at)
    boxes = _Boxes(index.get("positions", np.empty((len(index["rows"]), 0))), tiles)
    all_terms = reach_terms(index, queries)
    nearest, distances = np.zeros((len(x), depth), np.int64), np.full((len(x), depth), np.inf)
    buffer = np.empty(TILE_QUERIES * TILE_REFERENCES, np.float32)
    for chosen in batches:
        exact = x[chosen].dense(x.dtype)
        own = kind.of(exact if queries.codes is None else queries.codes[chosen], stand_in_origin(index))
        facts = exact.astype(exact_kind, copy=False), own.squares, all_terms[chosen]
        best_rows, best = nearest[chosen], distances[chosen]
        for number, floors in boxes.nearest_first(queries, chosen):
            if len(near := np.flatnonzero(floors <= best[:, -1])):
                tile = tile_at(number)
                dots = buffer[: len(near) * len(tile.places)].reshape(len(near), -1)
                (own if len(near) == len(chosen) else own[near]).dots(tile.stand_ins, dots)
                theirs = tile.points, tile.places, tile.rows
                keep_nearest(dots, tile.stand_ins.squares, near, *facts, *theirs, best_rows, best)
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
    rows = index["rows"]

    def measure(query: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        pieces = runs(len(chosen), (1 << 18) // len(query))
        return np.concatenate([np.square(points_of(index, chosen[run]) - query).sum(axis=1) for run in pieces])

    queries = sketch(index, x)
    own = Points.of(x.dense() if queries.codes is None else queries.codes, stand_in_origin(index))
    references = (Tile.of(index, tile, Points).stand_ins for tile in _tiles(places, x.width))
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
