"""The inner loops of the neighbour search."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from imgsweep.classifiers.knn.sketches import reach
from imgsweep.compiled import compiled

SPAN = 64

_reach = njit(inline="always")(reach)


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


@intrinsic
def _within(typing: Any, dots: Any, squares: Any, start: Any, high: Any) -> Any:
    """A bit for each of the `SPAN` places from the start: whether squares - 2 dots <= high. Loops give no such mask."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        floats, (*arrays, start, high) = ir.VectorType(ir.FloatType(), SPAN), arguments
        starts = (
            builder.gep(context.make_array(kind)(context, builder, array).data, [start])
            for kind, array in zip(signature.args, arrays, strict=False)
        )
        dots, squares = (builder.load(builder.bitcast(data, floats.as_pointer()), align=4) for data in starts)
        first = builder.insert_element(floats(None), high, start.type(0))
        highs = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SPAN)(None))
        is_within = builder.fcmp_ordered("<=", builder.fsub(squares, builder.fadd(dots, dots)), highs)
        return builder.bitcast(is_within, ir.IntType(SPAN))

    return numba.uint64(dots, squares, numba.int64, numba.float32), generate


@njit(inline="always")
def _select(dots: np.ndarray, squares: np.ndarray, high: float, found: np.ndarray) -> int:
    """List the places where squares - 2 dots <= high, and count them."""
    count, whole = 0, len(dots) - len(dots) % SPAN
    for start in range(0, whole, SPAN):
        bits = _within(dots, squares, start, high)
        while bits:
            found[count] = start + trailing_zeros(np.int64(bits))
            count += 1
            bits &= bits - np.uint64(1)
    for j in range(whole, len(dots)):
        found[count] = j
        count += squares[j] - (dots[j] + dots[j]) <= np.float32(high)
    return count


@compiled(fastmath=True)
def _likeliest_first(dots: np.ndarray, squares: np.ndarray, found: np.ndarray, wanted: int) -> None:
    """Move about so many of the lowest squares - 2 dots to the front, by a cutoff that bisection finds."""
    bounds, low, high = np.empty(len(found), np.float32), np.float32(3e38), np.float32(-3e38)
    for place, j in enumerate(found):
        bounds[place] = bound = squares[j] - (dots[j] + dots[j])
        low, high = min(low, bound), max(high, bound)
    for _ in range(8):
        middle, below = np.float32((low + high) / 2), np.int32(0)
        for place in range(len(bounds)):
            below = np.int32(below + np.int32(bounds[place] <= middle))
        low, high = (low, middle) if below >= wanted else (middle, high)
    front = 0
    for place in range(len(found)):
        if bounds[place] <= high:
            found[front], found[place] = found[place], found[front]
            front += 1


def _keep_nearest(
    dots: np.ndarray,
    their_squares: np.ndarray,
    near: np.ndarray,
    queries: np.ndarray,
    squares: np.ndarray,
    terms: np.ndarray,
    points: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Update the sorted neighbours of each query q = near[i] with the references points[places[j]].

    Their stand-ins have the product dots[i, j], and the squared lengths squares[q] and their_squares[j]. A reference
    within reach is measured in integers if both are bytes; or else in float32, and in float64 if it still may be near.
    """
    found, rounding = np.empty(len(places) + 1, np.int64), 1 + 1e-6 + 1e-7 * points.shape[1]
    depth = distances.shape[1]
    for i, q in enumerate(near):
        own, limit = dots[i], _reach(distances[q, depth - 1], terms[q]) - squares[q]
        count = _select(own, their_squares, limit, found)
        if not count:
            continue
        best, best_rows, query = distances[q], nearest[q], queries[q]
        if count > 2 * depth + 8:  # the likeliest go first, and then rule out most of the others
            _likeliest_first(own, their_squares, found[:count], depth)
        for j in found[:count]:
            if their_squares[j] - (own[j] + own[j]) > limit:
                continue
            point = points[places[j]]
            if query.itemsize == 1:
                distance = _squared_byte_distance(query, point)
            elif _squared_distance(query, point, np.float32) <= best[-1] * rounding:
                distance = _squared_distance(query, point, np.float64)
            else:
                continue
            if distance <= best[-1]:
                _insert(best_rows, best, rows[places[j]], distance)
                limit = _reach(best[-1], terms[q]) - squares[q]


KEEP_NEAREST = {
    kinds: compiled("_".join(kinds), fastmath={"reassoc", "contract"})(_keep_nearest)
    for kinds in (("uint8", "uint8"), ("float32", "uint8"), ("float32", "float32"))  # of the queries and the points
}
