"""The training rows as a neighbour search wants them, and as a model keeps them: similar ones together."""

from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.knn.sketches import fit_codes, is_worth_sketching
from imgsweep.classifiers.points import Points
from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, Part, ShardWriter

LEAF_ROWS = 384


def build_index(x: Matrix) -> Arrays:
    """It holds the matrix's rows in the order of `rows`: as `points`, or as a sparse shard if they are."""
    index = {"rows": np.arange(len(x)), "centre": x.rough_centre()}
    if is_worth_sketching(x):
        index |= fit_codes(x, index["centre"])
        rows = similar_together(index["positions"], index["rows"])
        index |= {name: index[name][rows] for name in ("rows", "codes", "positions")}
    elif all(part.sparse for part in x.parts):
        writer = ShardWriter(sparse=True)
        for _, chunk in x.chunks():
            writer.add(chunk)
        origin = np.zeros(x.width, np.float32)  # near enough to such rows, and they need no copy to be measured from it
        return {**index, **writer.shard(), "centre": origin}
    return {**index, "points": x[index["rows"]].dense(x.dtype)}


def points_of(index: Arrays, places: slice | np.ndarray) -> np.ndarray:
    if "points" in index:
        return index["points"][places]
    sparse = Part([index], width=len(index["centre"]))
    return Matrix([sparse], np.arange(len(index["rows"]))[places]).dense()


def check_index(index: Arrays, width: int) -> None:
    """The compiled scan checks no bounds."""
    count = len(index["rows"])
    shape = index["points"].shape if "points" in index else (len(index["starts"]) - 1, len(index["centre"]))
    if shape != (count, width) or len(index.get("codes", index["rows"])) != count:
        raise InputError("the model is damaged: its neighbours do not match its features")


def stand_in_origin(index: Arrays) -> np.ndarray:
    """A point among the stand-ins."""
    return np.full(index["codes"].shape[1], 128, np.float32) if "codes" in index else index["centre"]


@dataclass(frozen=True)
class Tile:
    """Some points of the index. Those at `places` may be found, and have stand-ins."""

    points: np.ndarray
    rows: np.ndarray
    places: np.ndarray
    stand_ins: Points

    @classmethod
    def of(cls, index: Arrays, places: np.ndarray, kind: type[Points]) -> "Tile":
        run: slice | np.ndarray
        if "points" in index:  # a run of them needs no copy
            run, own = slice(places[0], places[-1] + 1), places - places[0]
        else:
            run, own = places, np.arange(len(places))
        points = points_of(index, run)
        values = index["codes"][run] if "codes" in index else points
        stand_ins = kind.of(values if len(own) == len(values) else values[own], stand_in_origin(index))
        return cls(_read_only(points), _read_only(index["rows"][run].astype(np.int64)), own, stand_ins)


def similar_together(positions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows in the order of a k-d tree's leaves."""
    if len(rows) <= LEAF_ROWS or not positions.shape[1]:
        return rows
    widest = positions[rows[:: len(rows) // 128]].var(axis=0).argmax()
    halves = np.array_split(rows[np.argpartition(positions[rows, widest], len(rows) // 2)], 2)
    return np.concatenate([similar_together(positions, half) for half in halves])


def _read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile the scan once for writable arrays and again for memory-mapped ones."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
