"""Naive Bayes on features that are either above a threshold or not.

With p[c, j] the smoothed share of class c's images in which feature j is on,
score[c] = log prior[c] + sum_j log(1 - p[c, j]) + sum_{j on} log(p[c, j] / (1 - p[c, j])).
A fold's counts are the total minus its own, so the folds share one binarisation.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from imgsweep.classifiers.base import Block, Outline, Problem, Verdict, rounded
from imgsweep.matrix import CHUNK_CELLS, Arrays, Matrix, rows_by_label, runs
from imgsweep.params import Param, Params

REVISION = 1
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


def work(outline: Outline) -> float:
    return 0.05 + outline.rows * outline.width * (20 + len(outline.class_sizes)) / 1.5e9


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    return []


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    pieces = [
        (queries, Verdict.of_scores(_scores(state, on), problem.y[queries]))
        for queries, on, state in _fold_fits(problem, params)
    ]
    return Verdict.assemble(len(problem.y), pieces)


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    scores = np.empty((len(rows), problem.classes))
    for queries, on, state in _fold_fits(problem, params):
        if (own := np.isin(rows, queries)).any():
            scores[own] = _scores(state, on[np.searchsorted(queries, rows[own])])
    return scores


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return problem.classes * (problem.x.width + 1)


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    counts = _counts(problem.x.above(params["threshold"]), problem.y, problem.classes)
    return _weights(counts, np.bincount(problem.y), problem.x.width, params)


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    return _scores(state, x.above(params["threshold"]))


def _fold_fits(problem: Problem, params: Params) -> Iterator[tuple[np.ndarray, Any, Arrays]]:
    """For each fold: its rows, which of their features are on, and the model fitted without them."""
    folds = {fold: problem.queries(fold) for fold in range(-1, problem.folds)}
    on = _without_silent(
        {fold: problem.x[rows].above(params["threshold"]) for fold, rows in folds.items() if len(rows)}
    )
    counts = {fold: _counts(on[fold], problem.y[folds[fold]], problem.classes) for fold in on}
    total = sum(counts.values())
    for fold in range(problem.folds):
        sizes = np.bincount(problem.y[problem.fold != fold])
        yield folds[fold], on[fold], _weights(total - counts[fold], sizes, problem.x.width, params)


def _without_silent(on: dict[int, Any]) -> dict[int, Any]:
    """Sparse matrices without the columns that are on in none of them: above a threshold, that is most."""
    first = next(iter(on.values()))
    if isinstance(first, np.ndarray):
        return on
    used = np.zeros(first.shape[1], bool)
    for rows in on.values():
        used[rows.indices] = True
    places, width = np.cumsum(used, dtype=np.int32) - 1, max(int(used.sum()), 1)
    return {key: type(m)((m.data, places.take(m.indices), m.indptr), (m.shape[0], width)) for key, m in on.items()}


def _counts(on: Any, labels: np.ndarray, classes: int) -> np.ndarray:
    """(classes, features): in how many of a class's images each feature is on."""
    if isinstance(on, np.ndarray):
        return np.stack([on[rows].sum(axis=0, dtype=np.int32) for rows in rows_by_label(labels, classes)])
    cells = np.repeat(labels * on.shape[1], np.diff(on.indptr)) + on.indices
    return np.bincount(cells, minlength=classes * on.shape[1]).astype(np.int32).reshape(classes, -1)


def _weights(counts: np.ndarray, sizes: np.ndarray, width: int, params: Params) -> Arrays:
    """Counts are small whole numbers, so each logarithm is taken once and looked up.

    Those of the `width` features that `counts` leaves out are never on.
    """
    weights, bias = np.empty(counts.shape[::-1]), np.log(sizes / sizes.sum()) * params["prior"]
    for label, images in enumerate(sizes):
        log_on = np.log((np.arange(images + 1) + params["alpha"]) / (images + 2 * params["alpha"]))
        log_off, row = log_on[::-1], counts[label].astype(np.intp)
        weights[:, label] = (log_on - log_off).take(row)
        bias[label] += np.bincount(row, minlength=images + 1) @ log_off + (width - len(row)) * log_off[0]
    return {"weights": weights, "bias": bias}


def _scores(state: Arrays, on: Any) -> np.ndarray:
    if not isinstance(on, np.ndarray):
        return on @ state["weights"] + state["bias"]
    chunks = runs(len(on), CHUNK_CELLS // 16 // on.shape[1])
    return np.concatenate([on[rows].astype(np.float64) @ state["weights"] for rows in chunks]) + state["bias"]
