"""The inner loops of the neighbour search."""

import numpy as np
from numba import njit

from imgsweep.compiled import compiled


@njit(fastmath={"reassoc", "contract"}, inline="always")
def _squared_distance(a: np.ndarray, b: np.ndarray, kind: type) -> float:
    total = kind(0)
    for j in range(len(a)):
        difference = kind(a[j]) - kind(b[j])
        total += difference * difference
    return total


@njit(inline="always")
def _squared_byte_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = np.int32(0)
    for j in range(len(a)):
        difference = np.int16(np.int16(a[j]) - np.int16(b[j]))
        total = np.int32(total + np.int32(difference) * np.int32(difference))
    return np.float64(total)


@njit(inline="always")
def _insert(nearest: np.ndarray, distances: np.ndarray, row: int, distance: float) -> None:
    place = len(nearest)
    while place and (distance, row) < (distances[place - 1], nearest[place - 1]):
        if place < len(nearest):
            nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
        place -= 1
    if place < len(nearest):
        nearest[place], distances[place] = row, distance


@compiled()
def _likely_cutoff(bounds: np.ndarray, count: int) -> float:
    """A value with about `count` bounds at or below it, found by bisection."""
    low, high = bounds[0], bounds[0]
    for j in range(len(bounds)):
        low, high = min(low, bounds[j]), max(high, bounds[j])
    for _ in range(8):
        middle, below = np.float32((low + high) / 2), np.int32(0)
        for j in range(len(bounds)):
            below = np.int32(below + np.int32(bounds[j] <= middle))
        low, high = (low, middle) if below >= count else (middle, high)
    return float(high)


@compiled()
def _select(bounds: np.ndarray, low: float, high: float, flags: np.ndarray, found: np.ndarray) -> int:
    """List the bounds in (low, high]. They are few, so their flags are read eight at a time."""
    some = False
    for j in range(len(bounds)):
        flags[j] = inside = (bounds[j] > low) & (bounds[j] <= high)
        some |= inside
    words, count = flags.view(np.uint64), 0
    for word in range(len(words) if some else 0):
        if words[word]:
            for j in range(8 * word, 8 * word + 8):
                found[count] = j
                count += flags[j]
    return count


def _keep_nearest(
    bounds: np.ndarray,
    near: np.ndarray,
    squares: np.ndarray,
    queries: np.ndarray,
    points: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Update the sorted neighbours of each query q = near[i] with the references points[places[j]].

    bounds[i, j] + squares[q] is at most their distance. One that passes is measured in integers if both are bytes;
    or else in float32, and if it still has a chance, in float64.
    """
    flags = np.zeros((len(places) + 7) // 8 * 8, np.uint8)
    found, rounding = np.empty(len(flags) + 1, np.int64), 1 + 1e-6 + 1e-7 * points.shape[1]
    for i, q in enumerate(near):
        own, best, best_rows, query = bounds[i], distances[q], nearest[q], queries[q]
        low = np.float32(-np.inf)
        # Until there is a k-th best, measure the likeliest first: it then rules out most of the others.
        for cutoff in (_likely_cutoff(own, len(best)) if best[-1] == np.inf else np.inf, np.inf):
            high = np.float32(min(cutoff, best[-1] - squares[q]))
            if high <= low:
                break
            for j in found[: _select(own, low, high, flags, found)]:
                point = points[places[j]]
                if own[j] + squares[q] > best[-1]:
                    continue
                if query.itemsize == 1:
                    _insert(best_rows, best, rows[places[j]], _squared_byte_distance(query, point))
                elif _squared_distance(query, point, np.float32) <= best[-1] * rounding:
                    _insert(best_rows, best, rows[places[j]], _squared_distance(query, point, np.float64))
            low = high


KEEP_NEAREST = {
    kinds: compiled("_".join(kinds), fastmath={"reassoc", "contract"})(_keep_nearest)
    for kinds in (("uint8", "uint8"), ("float32", "uint8"), ("float32", "float32"))  # of the queries and the points
}
