"""Solves class pairs for every fold along a path of C. The notation is that of `smo`.

Arrays are (fits, members): a fit is a fold's model or the final one, and the pairs' members lie end to end. A fit
starts from its own solution at the previous C, so it never sees its held-out labels; the fits share kernel values only.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.svm.smo import optimise_pairs
from imgsweep.compiled import compiled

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
        beta = beta.copy()
        _stretch(beta, gradient, label, bounds, C / previous * (1 + 1e-13))  # the hair lands values on their bounds
        beta.clip(low, high, out=beta)
        converged = converge(beta, gradient, low, high)
        bias = _bias(beta, gradient, low, high, bounds)
        yield Solution(beta, bias, label - gradient + bias.repeat(sizes, axis=1), converged)


@compiled(error_model="numpy")  # sums go one by one, so that where the zeros of held-out rows lie changes no digit
def _stretch(beta: np.ndarray, gradient: np.ndarray, label: np.ndarray, bounds: np.ndarray, most: float) -> None:
    """Scale each pair's solution up, in place, as far as the dual gains by it."""
    for fit, pair in np.ndindex(len(beta), len(bounds) - 1):
        linear = quadratic = 0.0
        for t in range(bounds[pair], bounds[pair + 1]):
            linear += beta[fit, t] * label[t]
            quadratic += beta[fit, t] * (label[t] - gradient[fit, t])
        factor = min(max(linear / quadratic, 1), most) if quadratic > 0 else 1.0
        for t in range(bounds[pair], bounds[pair + 1]):
            beta[fit, t] *= factor
            gradient[fit, t] = label[t] - (label[t] - gradient[fit, t]) * factor


@compiled(error_model="numpy")
def _bias(beta: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean gradient of the points on the margin or, if there are none, the middle of the range allowed."""
    bias = np.empty((len(beta), len(bounds) - 1))
    for fit, pair in np.ndindex(bias.shape):
        members = range(bounds[pair], bounds[pair + 1])
        hair = 0.0
        for t in members:
            hair = max(hair, 1e-10 * abs(beta[fit, t]))
        top, bottom, total, free = -np.inf, np.inf, 0.0, 0
        for t in members:
            rises, falls = beta[fit, t] < high[fit, t] - hair, beta[fit, t] > low[fit, t] + hair
            top = max(top, gradient[fit, t] if rises else -np.inf)
            bottom = min(bottom, gradient[fit, t] if falls else np.inf)
            total += gradient[fit, t] * (rises & falls)
            free += rises & falls
        bias[fit, pair] = total / free if free else (top + bottom) / 2
    return bias


def with_known_kernel(values: np.ndarray, members: np.ndarray, bounds: np.ndarray) -> Converge:
    steps = max_steps(int(np.diff(bounds).max()))
    return lambda *dual: optimise_pairs(values, members, bounds, *dual, TOLERANCE, steps)
