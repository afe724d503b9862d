"""The inner loops of the neighbour search."""

import numpy as np
from numba import njit

LANES = 512  # references i, i + 512, ... form a lane, so that finding each lane's best vectorises


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        difference = np.float64(a[j]) - np.float64(b[j])
        total += difference * difference
    return total


@njit(cache=True, nogil=True)
def _insert(nearest: np.ndarray, distances: np.ndarray, row: int, distance: float) -> None:
    place = len(nearest)
    while place and (
        distance < distances[place - 1] or (distance == distances[place - 1] and row < nearest[place - 1])
    ):
        if place < len(nearest):
            nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
        place -= 1
    if place < len(nearest):
        nearest[place], distances[place] = row, distance


@njit(cache=True, nogil=True)
def _likely_cutoff(bounds: np.ndarray, lows: np.ndarray, count: int) -> float:
    """A value with at least `count` bounds at or below it, and not many more."""
    if len(bounds) < 2 * LANES or 2 * count > LANES:
        return np.inf
    for lane in range(LANES):
        lows[lane] = bounds[lane]
    for start in range(LANES, len(bounds) - LANES + 1, LANES):
        strip = bounds[start : start + LANES]
        for lane in range(LANES):
            lows[lane] = strip[lane] if strip[lane] < lows[lane] else lows[lane]
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for lane in range(LANES):
        low, high = min(low, lows[lane]), max(high, lows[lane])
    for _ in range(10):
        middle, below = np.float32((low + high) / 2), 0
        for lane in range(LANES):
            below += lows[lane] <= middle
        low, high = (low, middle) if below >= count else (middle, high)
    return float(high)


@njit(cache=True, nogil=True)
def _select(bounds: np.ndarray, low: float, high: float, flags: np.ndarray, found: np.ndarray) -> int:
    """List the bounds in (low, high]. They are few, so their flags are read eight at a time."""
    for j in range(len(bounds)):
        flags[j] = (bounds[j] > low) & (bounds[j] <= high)
    words, count = flags.view(np.uint64), 0
    for word in range(len(words)):
        if words[word]:
            for j in range(8 * word, 8 * word + 8):
                found[count] = j
                count += flags[j]
    return count


@njit(cache=True, nogil=True)
def keep_nearest(
    bounds: np.ndarray,
    squares: np.ndarray,
    queries: np.ndarray,
    points: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Update each query's sorted neighbours. bounds[q, j] + squares[q] is at most its distance to points[places[j]].

    The likeliest references are measured first: the k-th best of them then rules out nearly all the others.
    """
    flags = np.zeros((len(places) + 7) // 8 * 8, np.uint8)
    found, lows = np.empty(len(flags) + 1, np.int64), np.empty(LANES, np.float32)
    for q in range(len(queries)):
        row_bounds, best, best_rows, query = bounds[q], distances[q], nearest[q], queries[q]
        low = np.float32(-np.inf)
        for cutoff in (_likely_cutoff(row_bounds, lows, len(best) + 4), np.inf):
            high = np.float32(min(cutoff, best[-1] - squares[q]))
            if high <= low:
                break
            for i in range(_select(row_bounds, low, high, flags, found)):
                if row_bounds[found[i]] + squares[q] <= best[-1]:
                    place = places[found[i]]
                    distance = _squared_distance(query, points[place])
                    if distance <= best[-1]:
                        _insert(best_rows, best, rows[place], distance)
            low = high
