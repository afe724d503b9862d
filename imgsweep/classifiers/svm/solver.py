"""Solves class pairs for every fold along a path of C. The notation is that of `smo`.

Arrays are (fits, members): a fit is a fold's model or the final one, and the pairs' members lie end to end. A fit
starts from its own solution at the previous C, so it never sees its held-out labels; the fits share kernel values only.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.svm.smo import optimise_pairs

TOLERANCE = 1e-3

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
