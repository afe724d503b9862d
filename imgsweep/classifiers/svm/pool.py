"""Solves one large pair on a pool of the points near its margin, which grows until no point outside objects.

Kernel values are kept within the pool. Whole rows, needed to check the points outside, are computed only for points
that become support vectors, and cached while there is room. The work is cut in the same way for any number of threads,
so that changes no digit.
"""

from functools import partial

import numpy as np

from imgsweep.classifiers.kernel import Kernel
from imgsweep.classifiers.points import Points
from imgsweep.classifiers.svm import scratch
from imgsweep.classifiers.svm.smo import optimise, subtract_rows
from imgsweep.classifiers.svm.solver import TOLERANCE, max_steps
from imgsweep.matrix import runs
from imgsweep.threads import side_by_side

POOL_POINTS = 8000  # 256 MB of kernel values
CACHE_BYTES = 640 << 20
SHRUNK_FROM = 4096  # members: with fewer, the rows that a fit uses stay in the processor's cache anyway
TILE_ROWS, TILE_COLUMNS = 192, 2048  # of kernel values, which are used while they are in the processor's cache


class Pool:
    def __init__(self, kernel: Kernel, points: Points, label: np.ndarray, *, threads: int) -> None:
        count = len(label)
        capacity = min(POOL_POINTS, count)
        self.kernel, self.points, self.label = kernel, points, label
        self.each = partial(side_by_side, threads=threads)
        self.members = np.empty(0, np.intp)
        self.pooled = points.room_for(capacity)
        values, cache = np.split(scratch.lend(POOL_POINTS**2 + CACHE_BYTES // 4, self), [POOL_POINTS**2])
        self.values = values[: capacity**2].reshape(capacity, capacity)
        self.cache = cache[: len(cache) - len(cache) % count].reshape(-1, count)
        self.cached = 0  # rows
        self.slabs = [(run, points[run]) for run in _columns(count)]
        self.place = np.full(count, -1)  # of each point's row in the cache
        self.tie_break = np.random.default_rng(0).random(count) * 1e-9

    def __call__(self, beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
        steps_left = np.full(len(beta), max_steps(len(self.label)))

        def improve(fit: int) -> None:
            tolerance = max(0.8 * TOLERANCE, 0.05 * gaps[fit] * growing)
            places = _unsettled(rising[fit, self.members], falling[fit, self.members])
            values, *bounds = (array[fit, self.members[places]] for array in (beta, gradient, low, high))
            steps_left[fit] -= 1000 + optimise(self.values, places, values, *bounds, tolerance, steps_left[fit])
            after[fit, places] = values

        while steps_left.min() > 0:
            rising, falling = np.where(beta < high, gradient, -np.inf), np.where(beta > low, gradient, np.inf)
            gaps = rising.max(axis=1) - falling.min(axis=1)
            if gaps.max() <= TOLERANCE:
                return True
            wanted = max(128, int(beta.any(axis=0).sum()) // 3)
            growing = self._admit(rising, falling, wanted) > wanted  # precision is wasted while many points are missing
            before = beta.take(self.members, axis=1)
            after = before.copy()
            self.each(improve, np.flatnonzero(gaps > TOLERANCE).tolist())
            beta[:, self.members] = after
            moved = (after != before).any(axis=0)
            self._update(gradient, self.members[moved], (after - before).compress(moved, axis=1))
        return False

    def _admit(self, rising: np.ndarray, falling: np.ndarray, wanted: int) -> int:
        """Bring in each class's worst violators, and count them. In a full pool they replace the most settled."""
        capacity, size = len(self.values), len(self.members)
        top = rising[:, self.members].max(axis=1, initial=-np.inf, keepdims=True)
        bottom = falling[:, self.members].min(axis=1, initial=np.inf, keepdims=True)
        bias = (top.clip(-1e9, 1e9) + bottom.clip(-1e9, 1e9)) / 2
        urge = np.maximum(rising - bias, bias - falling).max(axis=0) + self.tie_break
        urge[rising.argmax(axis=1)] = urge[falling.argmin(axis=1)] = np.inf  # these ensure progress
        outside = urge > -0.05
        outside[self.members] = False
        sides = (np.flatnonzero(outside & (self.label == side)) for side in (1, -1))
        new = np.concatenate([side[np.argsort(-urge[side])[: min(wanted, capacity // 4)]] for side in sides])
        if not len(new):
            return 0
        evicted = np.argsort(urge[self.members])[: max(size + len(new) - capacity, 0)]
        slots = np.concatenate([evicted, np.arange(size, min(size + len(new), capacity))])
        self.members = np.concatenate([self.members, new[len(evicted) :]])
        self.members[evicted] = new[: len(evicted)]
        self.pooled[slots] = self.points[new]
        self._fill(slots, size)
        return len(new)

    def _fill(self, slots: np.ndarray, size_before: int) -> None:
        """The rows and columns of the pool's kernel values at these slots."""
        entering, total = self.pooled[slots], len(self.members)
        columns = slots if slots[0] < size_before else slice(size_before, total)  # a slice is written much faster
        stays = np.isin(np.arange(size_before), slots, invert=True)

        def fill_rows(run: slice) -> None:
            self.values[columns, run] = self.kernel.between(entering, self.pooled[run])

        def mirror(run: slice) -> None:
            values = self.values[columns, run].T
            if stays[run].all():
                self.values[run, columns] = values
            else:
                self.values[run.start + np.flatnonzero(stays[run])[:, np.newaxis], columns] = values[stays[run]]

        self.each(fill_rows, _columns(total))
        self.each(mirror, runs(size_before, 128))

    def _update(self, gradient: np.ndarray, moved: np.ndarray, changes: np.ndarray) -> None:
        """Follow the changes of beta in every point's gradient."""
        known = self.place[moved] >= 0
        places, known_changes = self.place[moved[known]], changes.compress(known, axis=1)
        new, new_changes = moved[~known], changes.compress(~known, axis=1)
        kept = min(len(new), len(self.cache) - self.cached)
        room = self.cache[self.cached :][:kept]
        tiles = [(run, self.points[new[run]], new_changes[:, run].copy()) for run in runs(len(new), TILE_ROWS)]

        def follow(slab: tuple[slice, Points]) -> None:
            columns, theirs = slab
            own = gradient[:, columns].copy()
            subtract_rows(own, self.cache, places, columns.start, known_changes)
            for run, points, moves in tiles:
                rows = self.kernel.between(points, theirs)
                subtract_rows(own, rows, np.arange(len(rows)), 0, moves)
                room[run, columns] = rows[: len(room[run])]
            gradient[:, columns] = own

        self.each(follow, self.slabs)
        self.place[new[:kept]] = self.cached + np.arange(kept)
        self.cached += kept


def _unsettled(rising: np.ndarray, falling: np.ndarray) -> np.ndarray:
    """Which members of a fit might move. Any that is wrongly left out objects in the next round."""
    if len(rising) < SHRUNK_FROM:
        return np.arange(len(rising))
    top, bottom = rising.max(), falling.min()
    is_free = rising == falling
    bias = np.median(rising[is_free]) if is_free.any() else (top + bottom) / 2
    reach = 0.1 * (1 + top - bottom)
    return np.flatnonzero((rising >= min(bias - reach, top)) | (falling <= max(bias + reach, bottom)))


def _columns(count: int) -> list[slice]:
    return [slice(start, min(start + TILE_COLUMNS, count)) for start in range(0, count, TILE_COLUMNS)]
