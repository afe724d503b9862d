"""Keeps the gradient of some points in step with beta.

That takes the kernel's row for each point that moves. Rows are cached while there is room, as most are needed again.
"""

from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.kernel import Kernel
from imgsweep.classifiers.points import Points
from imgsweep.classifiers.svm.smo import subtract_rows
from imgsweep.matrix import runs
from imgsweep.threads import side_by_side

TILE_ROWS, TILE_COLUMNS = 192, 2048  # of kernel values, which are used while they are in the processor's cache
MOST_ROWS = 8192  # that are cached. Most pairs then lay their slabs on the same pages, and fresh ones are slow.


def column_runs(count: int) -> list[slice]:
    """Unlike those of `runs`, all but the last fill whole panels of a product."""
    return [slice(start, min(start + TILE_COLUMNS, count)) for start in range(0, count, TILE_COLUMNS)]


@dataclass(frozen=True)
class Slab:
    """Some of the followed points, with their part of each cached row."""

    columns: np.ndarray
    points: Points
    cache: np.ndarray


class Follower:
    def __init__(self, kernel: Kernel, points: Points, followed: np.ndarray, memory: np.ndarray, threads: int) -> None:
        self.kernel = kernel
        self.points = points
        self.threads = threads
        self.capacity = min(len(memory) // len(followed), MOST_ROWS)
        self.forget()

        def slab(run: slice) -> Slab:
            cache = memory[self.capacity * run.start : self.capacity * run.stop]
            own = points[run] if len(followed) == len(points.values) else points[followed[run]]  # a view, or a copy
            return Slab(followed[run], own, cache.reshape(self.capacity, run.stop - run.start))

        self.slabs = list(map(slab, column_runs(len(followed))))

    @property
    def is_full(self) -> bool:
        return self.cached == self.capacity

    def forget(self) -> None:
        self.cached = 0
        self.place = np.full(len(self.points.values), -1)  # of each point's row in the cache

    def follow(self, gradient: np.ndarray, changes: np.ndarray) -> None:
        """Both are (fits, all points)."""
        moved = np.flatnonzero(changes.any(axis=0))
        new = moved[self.place[moved] < 0]
        entering, passing = np.split(new, [self.capacity - self.cached])
        known = moved[self.place[moved] >= 0]
        places, known_changes = self.place[known], changes.take(known, axis=1)
        self.place[entering] = self.cached + np.arange(len(entering))
        self.cached += len(entering)
        tiles = [
            (self.place[rows[run.start]], self.points[rows[run]], changes.take(rows[run], axis=1))
            for rows in (entering, passing)
            for run in runs(len(rows), TILE_ROWS)
        ]

        def follow_in(slab: Slab) -> None:
            own = gradient.take(slab.columns, axis=1)
            subtract_rows(own, slab.cache, places, known_changes)
            for place, points, moves in tiles:
                room = slab.cache[place : place + len(points.values)] if place >= 0 else None
                rows = self.kernel.between(points, slab.points, room)
                subtract_rows(own, rows, np.arange(len(rows)), moves)
            gradient[:, slab.columns] = own

        side_by_side(follow_in, self.slabs, self.threads)
