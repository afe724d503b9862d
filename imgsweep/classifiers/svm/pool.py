"""Solves one large pair on a pool of the points near its margin, which grows until no point outside objects.

Kernel values are kept within the pool. After each round in it, a `Follower` brings the other points up to date. The
work is cut in the same way for any number of threads, so that changes no digit.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from imgsweep.classifiers.kernel import Kernel
from imgsweep.classifiers.points import Points
from imgsweep.classifiers.svm import scratch
from imgsweep.classifiers.svm.follower import Follower, column_runs
from imgsweep.classifiers.svm.smo import movable, optimise
from imgsweep.classifiers.svm.solver import TOLERANCE, max_steps
from imgsweep.matrix import runs
from imgsweep.threads import side_by_side

POOL_POINTS = 8000  # 256 MB of kernel values
CACHE_BYTES = 640 << 20
SHRUNK_FROM = 4096  # members: with fewer, the rows that a fit uses stay in the processor's cache anyway
FAR = 0.05  # from the margin, on its right side: a point within this may yet be needed
ROUGH_GAP = 1.5  # from here on, a point that is far from the margin seldom comes near it


class Dual(NamedTuple):
    """Arrays of (fits, points), in the notation of `smo`."""

    beta: np.ndarray
    gradient: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def pinned(self, points: np.ndarray) -> "Dual":
        """With no room to move for the points of this mask."""
        return self._replace(low=np.where(points, self.beta, self.low), high=np.where(points, self.beta, self.high))


class Pool:
    def __init__(self, kernel: Kernel, points: Points, label: np.ndarray, *, threads: int) -> None:
        count = len(label)
        capacity = min(POOL_POINTS, count)
        self.kernel, self.points, self.label = kernel, points, label
        self.each = partial(side_by_side, threads=threads)
        self.members = np.empty(0, np.intp)
        self.pooled = points.room_for(capacity)
        values, self.cache = np.split(scratch.lend(POOL_POINTS**2 + CACHE_BYTES // 4, self), [POOL_POINTS**2])
        self.values = values[: capacity**2].reshape(capacity, capacity)
        self.follower_of = partial(Follower, kernel, points, threads=threads)
        self.everyone = self.follower_of(np.arange(count), self.cache)
        self.tie_break = np.random.default_rng(0).random(count) * 1e-9

    def __call__(self, beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
        dual = Dual(beta, gradient, low, high)
        self.steps_left = np.full(len(beta), max_steps(len(self.label)))
        gap = self._rounds(dual, self.everyone, until=lambda gap: gap < ROUGH_GAP and self.everyone.is_full)
        if gap > TOLERANCE:
            self._without_the_far(dual, gap)
        return self._rounds(dual, self.everyone) <= TOLERANCE

    def _without_the_far(self, dual: Dual, gap: float) -> None:
        """Once the cache is full, each round costs a product for every point. So those far from the margin wait."""
        is_far = self._urges(*movable(*dual)) < -FAR - gap / 4
        if is_far.mean() < 0.5:
            return
        before = dual.beta.copy()
        self._rounds(dual.pinned(is_far), self.follower_of(np.flatnonzero(~is_far), self.cache))
        self.follower_of(np.flatnonzero(is_far), self.cache[:0]).follow(dual.gradient, dual.beta - before)
        self.everyone.forget()  # its cache was lent

    def _rounds(self, dual: Dual, follower: Follower, until: Callable[[float], bool] = lambda gap: False) -> float:
        """Gives the widest gap that is left, between a gradient that may rise and one that may fall."""

        def improve(fit: int) -> None:
            tolerance = max(0.8 * TOLERANCE, 0.15 * gaps[fit] * growing)
            places = _unsettled(rising[fit].take(self.members), falling[fit].take(self.members))
            values, *bounds = (array[fit].take(self.members[places]) for array in dual)
            taken = optimise(self.values, places, values, *bounds, tolerance, self.steps_left[fit])
            self.steps_left[fit] -= 1000 + taken
            dual.beta[fit, self.members[places]] = values

        while True:
            rising, falling = movable(*dual)
            gaps = rising.max(axis=1) - falling.min(axis=1)
            if gaps.max() <= TOLERANCE or self.steps_left.min() <= 0 or until(gaps.max()):
                return float(gaps.max())
            wanted = max(128, int(dual.beta.any(axis=0).sum()) // 3)
            growing = self._admit(rising, falling, wanted) > wanted  # precision is wasted while many points are missing
            before = dual.beta.copy()
            self.each(improve, np.flatnonzero(gaps > TOLERANCE).tolist())
            follower.follow(dual.gradient, dual.beta - before)

    def _urges(self, rising: np.ndarray, falling: np.ndarray) -> np.ndarray:
        """How far each point lies on the wrong side of the margin that the pool has found, in its worst fit."""
        top = rising.take(self.members, axis=1).max(axis=1, initial=-np.inf, keepdims=True)
        bottom = falling.take(self.members, axis=1).min(axis=1, initial=np.inf, keepdims=True)
        bias = (top.clip(-1e9, 1e9) + bottom.clip(-1e9, 1e9)) / 2
        urge = np.maximum(rising - bias, bias - falling).max(axis=0) + self.tie_break
        urge[rising.argmax(axis=1)] = urge[falling.argmin(axis=1)] = np.inf  # these ensure progress
        return urge

    def _admit(self, rising: np.ndarray, falling: np.ndarray, wanted: int) -> int:
        """Bring in each class's worst violators, and count them. In a full pool they replace the most settled."""
        capacity, size = len(self.values), len(self.members)
        urge = self._urges(rising, falling)
        outside = urge > -FAR
        outside[self.members] = False
        sides = (np.flatnonzero(outside & (self.label == side)) for side in (1, -1))
        new = np.concatenate([side[np.argsort(-urge[side])[: min(wanted, capacity // 4)]] for side in sides])
        new.sort()  # the solver breaks near ties by place, which should not follow the other fits' urges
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

        self.each(fill_rows, column_runs(total))
        self.each(mirror, runs(size_before, 128))


def _unsettled(rising: np.ndarray, falling: np.ndarray) -> np.ndarray:
    """Which members of a fit might move. Any that is wrongly left out objects in the next round."""
    if len(rising) < SHRUNK_FROM:
        return np.arange(len(rising))
    top, bottom = rising.max(), falling.min()
    is_free = rising == falling
    bias = np.median(rising[is_free]) if is_free.any() else (top + bottom) / 2
    reach = 0.1 * (1 + top - bottom)
    return np.flatnonzero((rising >= min(bias - reach, top)) | (falling <= max(bias + reach, bottom)))
