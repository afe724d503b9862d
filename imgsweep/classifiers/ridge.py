"""Kernel ridge regression of each class's indicator, on the rbf kernel. The class with the highest value wins.

With K the kernel matrix, Y the indicators and w the rows' weights, the coefficients solve (K + diag(alpha / w)) A = Y.
Every fold and every gamma starts from one matrix of dot products.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from imgsweep.classifiers.base import CLASS_WEIGHT, Block, Outline, Problem, Verdict, on_path, scores_on_path
from imgsweep.classifiers.kernel import GAMMA, Kernel, default_gammas, dot_products, gamma_of, origin_of
from imgsweep.errors import FitError
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.params import Param, Params

REVISION = 2
SWEPT = "alpha"
PARAMS = {"alpha": Param(kind=float, low=1e-4), "gamma": GAMMA, "class_weight": CLASS_WEIGHT}

MOST_ROWS = 10_000  # their kernel matrix takes 0.8 GB
SINGLE_FROM = 1e-3  # a ridge so far above the kernel values' own rounding needs no more digits than they have


def default_path(outline: Outline) -> list[float]:
    return [0.003, 0.03, 0.3]


def default_settings(outline: Outline) -> list[Params]:
    return [{"gamma": gamma, "class_weight": "balanced"} for gamma in default_gammas(outline.spread, (0.5, 0.125))]


def work(outline: Outline) -> float:
    rows, classes = outline.rows, len(outline.class_sizes)
    return (
        0.1 + rows**2 * (outline.width / 2 + 1.5 * rows + 20 * classes + 2000) / 6e10 if rows <= MOST_ROWS else math.inf
    )


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    rows = min(outline.rows, MOST_ROWS)
    gram = Block("gram", memory=4 * rows * (outline.width + rows), disk=4 * rows**2)
    if fit:
        return [gram]
    disk = 4 * len(path) * len(outline.class_sizes) * max(outline.fold_sizes, default=0)
    folds = range(len(outline.fold_sizes))
    return [Block("path", {"fold": fold, "path": list(path), **params}, [gram], 12 * rows**2, disk) for fold in folds]


def prepare(problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
    if step == "gram":
        if len(problem.y) > MOST_ROWS:
            raise FitError(f"ridge takes up to {MOST_ROWS:,} training images; for more, use svm")
        return {"dots": dot_products(problem.x, centred=True)}
    dots, fold = needs[0]["dots"], args["fold"]
    to_fitted = _kernel(problem, args).look_up(dots, problem.queries(fold), np.flatnonzero(problem.fold != fold))
    scores = [to_fitted @ coefficients for coefficients in _solve(problem, dots, fold, args["path"], args)]
    return {"path": np.array(args["path"], np.float64), "scores": np.stack(scores)}


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    pieces = []
    for fold, block in enumerate(blocks):
        queries = problem.queries(fold)
        pieces.append(
            (queries, Verdict.of_scores(block["scores"][on_path(block, params["alpha"])], problem.y[queries]))
        )
    return Verdict.assemble(len(problem.y), pieces)


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    return scores_on_path(problem, blocks, params["alpha"], rows)


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return len(problem.y) * (problem.x.width + problem.classes)


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    return {
        "coefficients": next(_solve(problem, blocks[0]["dots"], None, [params["alpha"]], params)),
        "vectors": problem.x.dense(problem.x.dtype),
        "origin": origin_of(problem.x, centred=True),
        "gamma": np.array(_kernel(problem, params).gamma),
    }


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    values = Kernel("rbf", float(state["gamma"])).against(x, state["vectors"], state["origin"])
    return np.concatenate([values(run) @ state["coefficients"] for run in runs(len(x), 1024)])


def _kernel(problem: Problem, params: Params) -> Kernel:
    return Kernel("rbf", gamma_of(params, problem.spread))


def _solve(
    problem: Problem, dots: np.ndarray, fold: int | None, path: Sequence[float], params: Params
) -> Iterator[np.ndarray]:
    """For each alpha, the (fitted rows, classes) coefficients of the fit without this fold."""
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    rows = np.flatnonzero(problem.fold != fold)
    values = _kernel(problem, params).look_up(dots, rows, rows)
    weights = problem.weights(fold, params["class_weight"])[rows]
    indicators = problem.y[rows, np.newaxis] == np.arange(problem.classes)
    for alpha in path:
        system: np.ndarray = values.T.astype(
            np.float32 if alpha / weights.max() >= SINGLE_FROM else np.float64, order="F"
        )
        system[np.diag_indices_from(system)] += alpha / weights
        try:
            factor = cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
        except LinAlgError:
            raise FitError(f"alpha={alpha:g} is too small for images so alike; try a larger one") from None
        yield cho_solve(factor, indicators.astype(system.dtype), check_finite=False).astype(np.float32)
