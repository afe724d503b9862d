"""Inner loops of quantisation and segmentation. Points are float32 columns, of shape (3, n)."""

import numpy as np
from numba import njit

from imgsweep.compiled import compiled

BLOCK = 512  # points that stay in the fastest cache while every centre passes over them


@njit(fastmath=True, inline="always")
def _squared_distance(points: np.ndarray, i: int, a: float, b: float, c: float) -> float:
    x, y, z = points[0, i] - a, points[1, i] - b, points[2, i] - c
    return x * x + y * y + z * z


@compiled(fastmath=True)
def nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest row of `centres` (the first of equals) and its squared distance."""
    count = points.shape[1]
    labels, distances = np.empty(count, np.int32), np.empty(count, np.float32)
    for start in range(0, count, BLOCK):
        block = slice(start, start + BLOCK)
        xs, ys, zs, label, best = points[0][block], points[1][block], points[2][block], labels[block], distances[block]
        for i in range(len(xs)):
            best[i] = 1e30
        for j in range(len(centres)):
            a, b, c = centres[j, 0], centres[j, 1], centres[j, 2]
            for i in range(len(xs)):
                x, y, z = xs[i] - a, ys[i] - b, zs[i] - c
                distance = x * x + y * y + z * z
                label[i] = j if distance < best[i] else label[i]
                best[i] = min(distance, best[i])
    return labels, distances


@compiled(fastmath=True)
def lloyd(points: np.ndarray, weights: np.ndarray, centres: np.ndarray, rounds: int, tolerance: float) -> float:
    """Improve `centres` in place until the weighted squared error falls by less than `tolerance` of itself."""
    error = 1e300
    for _ in range(rounds):
        labels, distances = nearest(points, centres)
        sums = np.zeros((len(centres), 4))
        previous, error = error, 0.0
        for i in range(len(labels)):
            j, weight = labels[i], np.float64(weights[i])
            for axis in range(3):
                sums[j, axis] += weight * points[axis, i]
            sums[j, 3] += weight
            error += weight * distances[i]
        for j in range(len(centres)):
            if sums[j, 3] > 0:
                for axis in range(3):
                    centres[j, axis] = sums[j, axis] / sums[j, 3]
        if previous - error <= tolerance * error:
            break
    return error


@compiled(fastmath=True)
def spread_seeds(points: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++: the indices of one point for each row of `draws`, which are uniform on [0, 1)."""
    count = len(weights)
    chosen = np.zeros(len(draws), np.int64)
    distances, cumulative = np.full(count, np.float32(2**18)), np.empty(count)
    for j in range(len(draws)):
        total = 0.0
        for i in range(count):
            total += weights[i] * distances[i]
            cumulative[i] = total
        least = np.float32(3e38)
        for draw in draws[j]:
            low, high = 0, count - 1
            while low < high:  # np.searchsorted takes a second to compile
                middle = (low + high) // 2
                low, high = (low, middle) if cumulative[middle] > draw * total else (middle + 1, high)
            a, b, c, error = points[0, low], points[1, low], points[2, low], np.float32(0)
            for i in range(count):
                error += weights[i] * min(distances[i], _squared_distance(points, i, a, b, c))
            if error < least:
                least, chosen[j] = error, low
        a, b, c = points[0, chosen[j]], points[1, chosen[j]], points[2, chosen[j]]
        for i in range(count):
            distances[i] = min(distances[i], _squared_distance(points, i, a, b, c))
    return chosen


@compiled(fastmath=True)
def nearest_superpixel(lab: np.ndarray, centres: np.ndarray, compactness: float) -> np.ndarray:
    """SLIC's assignment: each pixel's nearest centre among those of its grid cell and the eight around it.

    `lab` is (height, width, 3) uint8. `centres` is (rows, columns, 5): a colour, then y and x in units of cells.
    """
    height, width, _ = lab.shape
    rows, columns, _ = centres.shape
    labels = np.empty((height, width), np.int16)
    line, best, weight = np.empty((4, width), np.float32), np.empty(width, np.float32), np.float32(compactness**2)
    for y in range(height):
        down = np.float32((y + 0.5) * rows / height)
        for x in range(width):
            line[0, x], line[1, x], line[2, x] = lab[y, x, 0], lab[y, x, 1], lab[y, x, 2]
            line[3, x], best[x] = (x + 0.5) * columns / width, 1e30
        for row in range(max(int(down) - 1, 0), min(int(down) + 2, rows)):
            for column in range(columns):
                centre, name = centres[row, column], row * columns + column
                a, b, c, dy, across = centre[0], centre[1], centre[2], centre[3] - down, centre[4]
                reach = slice(max(column - 1, 0) * width // columns, (column + 2) * width // columns)
                ls, us, vs, xs = line[0][reach], line[1][reach], line[2][reach], line[3][reach]
                label, least = labels[y][reach], best[reach]
                for i in range(len(ls)):
                    p, q, r, dx = ls[i] - a, us[i] - b, vs[i] - c, xs[i] - across
                    distance = p * p + q * q + r * r + weight * (dx * dx + dy * dy)
                    label[i] = name if distance < least[i] else label[i]
                    least[i] = min(distance, least[i])
    return labels
