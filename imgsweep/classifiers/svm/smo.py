"""The inner loops of the SVM solver: sequential minimal optimisation with second-order pair selection.

The dual is written in beta = label x multiplier: maximise label . beta - beta K beta / 2, with sum(beta) = 0 and
low <= beta <= high. Its gradient is g = label - K beta. At the optimum, no g that may rise exceeds one that may fall.
"""

import numpy as np
from numba import njit

from imgsweep.compiled import compiled

INDEX_BITS = 13  # a float32's lowest bits are swapped for its index, so that arg-max is a vectorised integer maximum
MAX_POINTS = 1 << INDEX_BITS
INDEX = MAX_POINTS - 1
GATHERED_CELLS = 8_000_000  # so few that the allocator keeps their pages from one call to the next
ROWS_IN_CACHE = 48  # of kernel values, that all fits use while the processor still holds them
BARRED = np.float32(1e30)


@njit(inline="always")
def _tagged(value: float, index: int) -> np.int32:
    return np.int32(np.int32(np.float32(value).view(np.int32) & ~INDEX) | np.int32(index))


@njit(inline="always")
def _gather(
    kernel: np.ndarray, places: np.ndarray, point: int, gathered: np.ndarray, slots: np.ndarray, used: np.ndarray
) -> np.ndarray:
    if slots[point] < 0:
        slots[point] = used[0]
        used[0] += 1
        source, target = kernel[places[point]], gathered[slots[point]]
        for t in range(len(places)):
            target[t] = source[np.uint64(places[t])]
    return gathered[slots[point]]


@compiled(fastmath=True, error_model="numpy")
def optimise(
    kernel: np.ndarray,
    places: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    tolerance: float,
    max_steps: int,
) -> int:
    """Improve beta in place and count the steps. The gradient is followed in a float32 copy, and left as it was.

    The points lie at these `places` of the kernel matrix, in order. Where those leave gaps, each row that is used is
    gathered once, as most are used many times.
    """
    size = len(beta)
    has_gaps = places[-1] >= size
    gathered = np.empty((min(GATHERED_CELLS // size, size + 2) if has_gaps else 0, size), np.float32)
    slots, used = np.full(size, -1), np.zeros(1, np.int64)
    work = np.empty((4, size), np.float32)
    g, diagonal, no_rise, no_fall = work[0], work[1], work[2], work[3]
    top, i, largest = -np.inf, 0, np.float32(1e-30)
    for t in range(size):
        g[t], diagonal[t] = gradient[t], kernel[places[t], places[t]]
        no_rise[t], no_fall[t] = BARRED * (beta[t] >= high[t]), BARRED * (beta[t] <= low[t])
        largest = max(largest, diagonal[t])
        if beta[t] < high[t] and g[t] > top:
            top, i = g[t], t
    scale, flat, zero = np.float32(1 / largest), np.float32(1e-7), np.float32(0)

    for step in range(max_steps):
        if has_gaps and used[0] + 2 > len(gathered):
            slots[:], used[0] = -1, 0
        row_i = _gather(kernel, places, i, gathered, slots, used) if has_gaps else kernel[i]
        g_i, diagonal_i = g[i], diagonal[i]
        best, widest = np.int32(0), np.int32(0)
        for t in range(size):
            gap = max(g_i - g[t] - no_fall[t], zero)
            curvature = max((diagonal_i + diagonal[t] - row_i[t] - row_i[t]) * scale, flat)
            best = max(best, _tagged(gap * gap / curvature, t))
            widest = max(widest, _tagged(gap, t))
        bottom = g[widest & INDEX]
        if widest <= INDEX or g_i - bottom < tolerance:
            return step

        j = int(best) & INDEX
        row_j = _gather(kernel, places, j, gathered, slots, used) if has_gaps else kernel[j]
        bend = max(np.float64(diagonal_i) + diagonal[j] - 2.0 * row_i[j], flat * largest)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min((g_i - g[j]) / bend, room_i, room_j)
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        for t in (i, j):
            no_rise[t], no_fall[t] = BARRED * (beta[t] >= high[t]), BARRED * (beta[t] <= low[t])

        amount, best = np.float32(move), np.int32(0)
        for t in range(size):
            g[t] -= amount * (row_i[t] - row_j[t])
            best = max(best, _tagged(max(g[t] - bottom - no_rise[t], zero), t))
        if best <= INDEX:
            return step + 1
        i = int(best) & INDEX
    return max_steps


@compiled()
def movable(beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient where beta may rise, and where it may fall. Elsewhere each is infinite, on its harmless side."""
    rising, falling = np.empty_like(gradient), np.empty_like(gradient)
    for fit in range(len(beta)):
        for t in range(beta.shape[1]):
            value = gradient[fit, t]
            rising[fit, t] = value if beta[fit, t] < high[fit, t] else -np.inf
            falling[fit, t] = value if beta[fit, t] > low[fit, t] else np.inf
    return rising, falling


@compiled(fastmath={"contract"})  # in this order exactly, so that the zeros of held-out rows change no digit
def subtract_rows(gradient: np.ndarray, rows: np.ndarray, places: np.ndarray, changes: np.ndarray) -> None:
    """gradient -= changes @ rows[places], summed in float64. A row of it is one fit, and many of its changes are 0."""
    for first in range(0, len(places), ROWS_IN_CACHE):
        for fit in range(len(gradient)):
            target, own = gradient[fit], changes[fit]
            moved = first + np.flatnonzero(own[first : first + ROWS_IN_CACHE])
            whole = len(moved) - len(moved) % 4  # four rows at a time spare three passes over the gradient
            for k in range(0, whole, 4):
                i, j, m, n = moved[k], moved[k + 1], moved[k + 2], moved[k + 3]
                a, b, c, d = rows[places[i]], rows[places[j]], rows[places[m]], rows[places[n]]
                p, q, r, s = own[i], own[j], own[m], own[n]
                for t in range(len(target)):
                    target[t] = target[t] - p * a[t] - q * b[t] - r * c[t] - s * d[t]
            for i in moved[whole:]:
                a, p = rows[places[i]], own[i]
                for t in range(len(target)):
                    target[t] -= p * a[t]


@compiled()
def optimise_pairs(
    kernel: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    tolerance: float,
    max_steps: int,
) -> bool:
    """Solve every fit of many class pairs, laid end to end, whose members' kernel values are all known."""
    for pair in range(len(bounds) - 1):
        a, b = bounds[pair], bounds[pair + 1]
        own, places, changes = np.empty((b - a, b - a), np.float32), np.empty(b - a, np.int64), np.empty((1, b - a))
        for s in range(b - a):
            places[s], source, target = s, kernel[members[a + s]], own[s]
            for t in range(b - a):
                target[t] = source[np.uint64(members[a + t])]
        for fit in range(len(beta)):
            steps, taken, values, g = 0, 1, beta[fit, a:b], gradient[fit, a:b]
            while taken:  # until the exact gradient confirms what the float32 one found
                for t in range(b - a):
                    changes[0, t] = values[t]
                taken = optimise(own, places, values, g, low[fit, a:b], high[fit, a:b], tolerance, max_steps - steps)
                for t in range(b - a):
                    changes[0, t] = values[t] - changes[0, t]
                subtract_rows(g.reshape(1, b - a), own, places, changes)
                steps += taken
                if steps >= max_steps:
                    return False
    return True
