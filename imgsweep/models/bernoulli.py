"""Naive Bayes on features that are either above a threshold or not.

With p[c, j] the smoothed share of class c's images in which feature j is on,
score[c] = log prior[c] + sum_j log(1 - p[c, j]) + sum_{j on} log(p[c, j] / (1 - p[c, j])).
A fold's counts are the total minus its own, so the folds share one binarisation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from imgsweep.matrix import CHUNK_CELLS, Arrays, Matrix, rows_by_label, runs
from imgsweep.models.base import Block, Outline, Problem, Verdict, rounded
from imgsweep.params import Param, Params

VERSION = 1
SWEPT = "threshold"
PARAMS = {
    "threshold": Param(kind=float, low=-1e30),
    "alpha": Param(default=1, kind=float, above_low=True),
    "prior": Param(default=True, kind=bool),
}


def default_path(outline: Outline) -> list[float]:
    spread = outline.spread
    if outline.sparse:  # counts: most are tiny beside the largest
        return rounded(spread.mean * step for step in (0, 1, 2, 4, 8, 16, 32, 64))
    deviation = spread.variance**0.5
    values = (spread.mean + step * deviation for step in (-1, -0.5, -0.25, 0, 0.25, 0.5, 1, 2))
    return rounded(max(value, 0) if spread.mean > deviation / 100 else value for value in values)


def default_settings(outline: Outline) -> list[Params]:
    return [{}]


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    return []


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    folds = {fold: problem.queries(fold) for fold in range(-1, problem.folds)}
    on = {fold: problem.x[rows].above(params["threshold"]) for fold, rows in folds.items() if len(rows)}
    total = sum(_counts(on[fold], problem.y[folds[fold]], problem.classes) for fold in on)
    pieces = []
    for fold in range(problem.folds):
        labels = problem.y[folds[fold]]
        sizes = np.bincount(problem.y[problem.fold != fold])
        state = _weights(total - _counts(on[fold], labels, problem.classes), sizes, params)
        pieces.append((folds[fold], Verdict.of_scores(_scores(state, on[fold]), labels)))
    return Verdict.assemble(len(problem.y), pieces)


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return problem.classes * (problem.x.width + 1)


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    counts = _counts(problem.x.above(params["threshold"]), problem.y, problem.classes)
    return _weights(counts, np.bincount(problem.y), params)


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(_scores(state, x.above(params["threshold"])))


def _counts(on: Any, labels: np.ndarray, classes: int) -> np.ndarray:
    """(classes, features): in how many of a class's images each feature is on."""
    counts = np.empty((classes, on.shape[1]), np.int32)
    for label, rows in enumerate(rows_by_label(labels, classes)):
        if isinstance(on, np.ndarray):
            counts[label] = on[rows].sum(axis=0, dtype=np.int32)
        else:
            counts[label] = np.bincount(on[rows].indices, minlength=on.shape[1])
    return counts


def _weights(counts: np.ndarray, sizes: np.ndarray, params: Params) -> Arrays:
    """Counts are small whole numbers, so each logarithm is taken once and looked up."""
    weights, bias = np.empty(counts.shape), np.log(sizes / sizes.sum()) * params["prior"]
    for label, images in enumerate(sizes):
        log_on = np.log((np.arange(images + 1) + params["alpha"]) / (images + 2 * params["alpha"]))
        log_off, row = log_on[::-1], counts[label].astype(np.intp)
        np.take(log_on - log_off, row, out=weights[label], mode="clip")
        bias[label] += np.bincount(row, minlength=images + 1) @ log_off
    return {"weights": np.ascontiguousarray(weights.T), "bias": bias}


def _scores(state: Arrays, on: Any) -> np.ndarray:
    if not isinstance(on, np.ndarray):
        return on @ state["weights"] + state["bias"]
    chunks = runs(len(on), CHUNK_CELLS // 16 // on.shape[1])
    return np.concatenate([on[rows].astype(np.float64) @ state["weights"] for rows in chunks]) + state["bias"]
