"""One normal distribution a class, its covariance widened by c I.

With (v, a) the covariance's eigenvalues and axes, and r the part of x - mean that no axis spans,
-2 log density = sum (a . (x - mean))^2 / (v + c) + |r|^2 / c + sum log(1 + v / c) + a term that all classes share.
So one eigendecomposition and one projection serve every c.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from imgsweep.classifiers.base import Block, Outline, Problem, Verdict, on_path, rounded
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.params import Param, Params
from imgsweep.pca import row_axes, scatter_axes

REVISION = 2
SWEPT = "c"
PARAMS = {"c": Param(kind=float, low=1e-20)}

BLOCK_PRODUCTS = 2e10  # multiplications in a block: about a quarter of a second


def default_path(outline: Outline) -> list[float]:
    unit = outline.spread.total_variance / outline.width or 1
    return rounded(unit * step for step in (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30))


def default_settings(outline: Outline) -> list[Params]:
    return [{}]


def work(outline: Outline) -> float:
    ranks = np.minimum(outline.class_sizes, outline.width).astype(float)
    decomposing = len(outline.fold_sizes) * (ranks**2 * (outline.width + 6 * ranks)).sum()
    return 0.05 + (decomposing + outline.rows * (outline.width * (ranks + 100) / 2 + 10_000).sum()) / 3e10


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    classes = len(outline.class_sizes)
    products = outline.rows * outline.width * (min(outline.rows / classes, outline.width) + 100)
    batches = runs(classes, int(BLOCK_PRODUCTS / products))
    memory = 12 * max(outline.class_sizes) * outline.width
    disk = 4 * len(path) * outline.rows * classes // len(batches)
    step, args = ("normals", {}) if fit else ("densities", {"path": list(path)})
    return [Block(step, {"classes": [batch.start, batch.stop], **args}, memory=memory, disk=disk) for batch in batches]


def prepare(problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
    labels = range(*args["classes"])
    if step == "normals":
        fitted = {label: vars(next(_normals(problem, label, [None]))) for label in labels}
        return {f"{name}{label}": array for label, arrays in fitted.items() for name, array in arrays.items()}
    path = np.array(args["path"], np.float64)
    scores = np.zeros((len(path), len(labels), len(problem.y)), np.float32)
    by_fold = zip(*(_normals(problem, label, range(problem.folds)) for label in labels), strict=True)
    for fold, normals in enumerate(by_fold):
        queries = problem.queries(fold)
        scores[:, :, queries] = _scores(normals, problem.x[queries], path)
    return {"path": path, "scores": scores}


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    queries = np.flatnonzero(problem.fold >= 0)
    verdict = Verdict.of_scores(held_out_scores(problem, params, blocks, queries), problem.y[queries])
    return Verdict.assemble(len(problem.y), [(queries, verdict)])


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    return np.concatenate([block["scores"][on_path(block, params["c"])].take(rows, axis=1) for block in blocks]).T


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return int(np.minimum(np.bincount(problem.y), problem.x.width + 1).sum()) * problem.x.width


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    return {name: array for block in blocks for name, array in block.items()}


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    return _scores(normals_of(state), x, np.array([params["c"]], np.float64))[0].T


@dataclass(frozen=True)
class Normal:
    prior: np.ndarray
    mean: np.ndarray
    varying: np.ndarray  # which columns the axes are given in; the class is constant in the others
    variances: np.ndarray
    axes: np.ndarray

    def log_density(self, columns: np.ndarray, path: np.ndarray) -> np.ndarray:
        """(values of c, images), for images that are the columns of an array."""
        inside, outside = columns[self.varying], columns[~self.varying]
        inside -= self.mean[self.varying, None]
        outside -= self.mean[~self.varying, None]
        along = np.square(self.axes @ inside)
        residual = np.einsum("ij,ij->j", outside, outside).astype(np.float64)
        if len(self.axes) < len(inside):
            residual += np.maximum(np.einsum("ij,ij->j", inside, inside) - along.sum(axis=0), 0)
        c = path[:, None]
        distance = (1 / (self.variances + c)).astype(np.float32) @ along + residual / c
        return np.log(self.prior) - (distance + np.log1p(self.variances / c).sum(axis=1, keepdims=True)) / 2


def normals_of(state: Arrays) -> list[Normal]:
    names = [field.name for field in fields(Normal)]
    return [Normal(*(state[f"{name}{label}"] for name in names)) for label in range(len(state) // len(names))]


def _normals(problem: Problem, label: int, folds: Sequence[int | None]) -> Iterator[Normal]:
    """One class's distribution without each of the folds in turn. Nothing of a fold goes into the fit without it.

    The folds' scatter matrices add up, so the class is read once.
    """
    rows = np.flatnonzero(problem.y == label)
    values, fold = problem.x[rows].dense(problem.x.dtype), problem.fold[rows]
    weights = problem.weights(None, "none")
    shares = {f: _Share(values[fold == f], weights[rows[fold == f]]) for f in np.unique(fold)}
    for left_out in folds:
        fitted = [share for f, share in shares.items() if f != left_out]
        count = sum(share.count for share in fitted)
        mean = np.average([share.mean for share in fitted], axis=0, weights=[share.count for share in fitted])
        varying = np.max([share.high for share in fitted], axis=0) > np.min([share.low for share in fitted], axis=0)
        if (fold != left_out).sum() > varying.sum():
            offsets = np.stack([(share.mean - mean)[varying] * share.count**0.5 for share in fitted])
            scatter = offsets.T @ offsets
            for share in fitted:
                own = share.varying[varying]
                scatter[np.ix_(own, own)] += share.scatter
            spread, axes = scatter_axes(scatter)
        else:
            points = values[fold != left_out].compress(varying, axis=1) - mean[varying]
            points *= np.sqrt(weights[rows[fold != left_out], np.newaxis])
            spread, axes = row_axes(points)
        prior = np.array(count / weights[problem.fold != left_out].sum())
        yield Normal(prior, mean.astype(np.float32), varying, spread / count, axes.astype(np.float32))


class _Share:
    """One class's rows in one fold."""

    def __init__(self, values: np.ndarray, weights: np.ndarray) -> None:
        self.values = values
        self.weights = weights
        self.count = weights.sum()
        self.mean = np.einsum("i,ij->j", weights, values) / self.count
        self.low = values.min(axis=0)
        self.high = values.max(axis=0)
        self.varying = self.high > self.low

    @cached_property
    def scatter(self) -> np.ndarray:
        """About its own mean, in float64, over the columns that vary in it."""
        scatter = np.zeros((self.varying.sum(),) * 2)
        for run in runs(len(self.values), 2048):
            points = self.values[run].compress(self.varying, axis=1) - self.mean[self.varying]
            points *= np.sqrt(self.weights[run, np.newaxis])
            scatter += points.T @ points
        return scatter


def _scores(normals: Sequence[Normal], x: Matrix, path: np.ndarray) -> np.ndarray:
    """(values of c, classes, images)"""
    scores = np.empty((len(path), len(normals), len(x)), np.float32)
    for rows, chunk in x.chunks(x.dtype, cells=1 << 19):
        columns = np.ascontiguousarray(chunk.T).astype(np.float32, copy=False)
        for index, normal in enumerate(normals):
            scores[:, index, rows] = normal.log_density(columns, path)
    return scores
