"""Solves class pairs for every fold along a path of C. The notation is that of `smo`.

Arrays are (fits, members): a fit is a fold's model or the final one, and the pairs' members lie end to end. A fit
starts from its own solution at the previous C, so it never sees its held-out labels; the fits share kernel values only.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.kernel import Kernel
from imgsweep.classifiers.points import Points
from imgsweep.classifiers.svm import scratch
from imgsweep.classifiers.svm.smo import optimise, optimise_pairs, subtract_rows
from imgsweep.matrix import runs

TOLERANCE = 1e-3
POOL_POINTS = 8000  # 256 MB of kernel values
CACHE_BYTES = 640 << 20
SPARE_ROWS = 256

Converge = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], bool]  # (beta, gradient, low, high), in place


def max_steps(members: int) -> int:
    return 2_000_000 + 100 * members


@dataclass(frozen=True)
class Solution:
    beta: np.ndarray
    bias: np.ndarray  # (fits, pairs)
    decisions: np.ndarray
    converged: bool


def solve_path(
    converge: Converge, label: np.ndarray, bounds: np.ndarray, weights: np.ndarray, path: Sequence[float]
) -> Iterator[Solution]:
    sizes = np.diff(bounds)
    beta, gradient = np.zeros(weights.shape), np.tile(label, (len(weights), 1))
    for previous, C in zip([path[0], *path], path, strict=False):
        low, high = np.minimum(C * weights * label, 0), np.maximum(C * weights * label, 0)
        # Stretch the last solution as far as the dual gains by it; the hair beyond lands bounded values on their bound.
        linear = _pair_sums(beta * label, bounds)
        quadratic = _pair_sums(beta * (label - gradient), bounds)
        best = np.divide(linear, quadratic, out=np.ones_like(linear), where=quadratic > 0)
        stretch = best.clip(1, C / previous * (1 + 1e-13)).repeat(sizes, axis=1)
        beta, gradient = (beta * stretch).clip(low, high), label - (label - gradient) * stretch
        converged = converge(beta, gradient, low, high)
        bias = _bias(beta, gradient, low, high, bounds)
        yield Solution(beta, bias, label - gradient + bias.repeat(sizes, axis=1), converged)


def _pair_sums(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Added one by one, so that where the zeros of held-out rows lie, which their labels decide, changes no digit."""
    pair = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    return np.stack([np.bincount(pair, row) for row in values])


def _bias(beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean gradient of the points on the margin or, if there are none, the middle of the range allowed."""
    starts = bounds[:-1]
    hair = 1e-10 * np.maximum.reduceat(np.abs(beta), starts, axis=1).repeat(np.diff(bounds), axis=1)
    rises, falls = beta < high - hair, beta > low + hair
    top = np.maximum.reduceat(np.where(rises, gradient, -np.inf), starts, axis=1)
    bottom = np.minimum.reduceat(np.where(falls, gradient, np.inf), starts, axis=1)
    free = np.add.reduceat(rises & falls, starts, axis=1, dtype=np.intp)
    total = _pair_sums(gradient * (rises & falls), bounds)
    return np.divide(total, free, out=(top + bottom) / 2, where=free > 0)


def with_known_kernel(values: np.ndarray, members: np.ndarray, bounds: np.ndarray) -> Converge:
    steps = max_steps(int(np.diff(bounds).max()))
    return lambda *dual: optimise_pairs(values, members, bounds, *dual, TOLERANCE, steps)


class Pool:
    """Solves one large pair on a pool of the points near its margin, which grows until no point outside objects.

    Kernel values are kept within the pool. Whole rows, needed to check the points outside, are computed only for
    points that become support vectors, and cached while there is room.
    """

    def __init__(self, kernel: Kernel, points: Points, label: np.ndarray) -> None:
        count = len(label)
        capacity = min(POOL_POINTS, count)
        self.kernel, self.points, self.label = kernel, points, label
        self.members = np.empty(0, np.intp)
        self.pooled = points.room_for(capacity)
        self.cache_rows = min(CACHE_BYTES // (4 * count), count)
        self.cached = 0
        memory = scratch.lend(POOL_POINTS**2 + CACHE_BYTES // 4 + SPARE_ROWS * count, self)
        self.values = memory[: capacity**2].reshape(capacity, capacity)
        self.rows = memory[POOL_POINTS**2 :][: (self.cache_rows + SPARE_ROWS) * count].reshape(-1, count)
        self.place = np.full(count, -1)
        self.tie_break = np.random.default_rng(0).random(count) * 1e-9

    def __call__(self, beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
        steps_left = np.full(len(beta), max_steps(len(self.label)))
        while steps_left.min() > 0:
            rising, falling = np.where(beta < high, gradient, -np.inf), np.where(beta > low, gradient, np.inf)
            gaps = rising.max(axis=1) - falling.min(axis=1)
            if gaps.max() <= TOLERANCE:
                return True
            wanted = max(128, int(beta.any(axis=0).sum()) // 3)
            growing = self._admit(rising, falling, wanted) > wanted  # precision is wasted while many points are missing
            before = beta.take(self.members, axis=1)
            after = before.copy()
            for fit in np.flatnonzero(gaps > TOLERANCE):
                tolerance = max(0.8 * TOLERANCE, 0.05 * gaps[fit] * growing)
                own = (array[fit, self.members] for array in (gradient, low, high))
                steps_left[fit] -= 1000 + optimise(self.values, after[fit], *own, tolerance, steps_left[fit])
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
        entering, total = self.points[new], len(self.members)
        self.pooled[slots] = entering
        values = self.kernel.between(entering, self.pooled[:total])
        self.values[slots, :total] = values
        for old in runs(size, 256):
            self.values[old, slots if len(evicted) else slice(size, total)] = values[:, old].T
        return len(new)

    def _update(self, gradient: np.ndarray, moved: np.ndarray, changes: np.ndarray) -> None:
        """Follow the changes of beta in every point's gradient."""
        new = moved[self.place[moved] < 0][: self.cache_rows - self.cached]
        self.kernel.between(self.points[new], self.points, out=self.rows[self.cached : self.cached + len(new)])
        self.place[new] = self.cached + np.arange(len(new))
        self.cached += len(new)
        known = self.place[moved] >= 0
        subtract_rows(gradient, self.rows, self.place[moved[known]], changes.compress(known, axis=1))
        unknown = np.flatnonzero(~known)
        for run in runs(len(unknown), SPARE_ROWS):
            spare = self.rows[self.cache_rows :][: run.stop - run.start]
            self.kernel.between(self.points[moved[unknown[run]]], self.points, out=spare)
            subtract_rows(gradient, spare, np.arange(len(spare)), changes.take(unknown[run], axis=1))
