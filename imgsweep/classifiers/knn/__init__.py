"""k nearest neighbours. One exact search, which skips each row's own fold, serves every k and every fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imgsweep.classifiers.base import Block, Outline, Problem, Verdict
from imgsweep.classifiers.knn.index import build_index
from imgsweep.classifiers.knn.searching import search
from imgsweep.errors import FitError
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.params import Param, Params

REVISION = 4
SWEPT = "k"
PARAMS = {
    "k": Param(kind=int, low=1, high=4096),
    "weights": Param(default="uniform", words=("uniform", "distance")),
}

BLOCK_PAIRS = 2e8  # (query, reference) pairs in a block


def default_path(outline: Outline) -> list[float]:
    fitted = outline.rows - max(outline.fold_sizes, default=0)
    return [k for k in (1, 3, 5, 7, 9, 15, 21, 31) if k == 1 or k <= fitted / len(outline.class_sizes)]


def default_settings(outline: Outline) -> list[Params]:
    return [{"weights": "distance"}]


def work(outline: Outline) -> float:
    return 0.1 + outline.rows**2 * (outline.width + 100) / 3e11


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    index = Block("index", memory=4 * outline.rows * outline.width, disk=4 * outline.rows * outline.width)
    if fit:
        return [index] if outline.fold_sizes else []  # with no search to share it, storing it would be a waste
    depth = max(_least_depth(outline.width), 1 << (int(path[-1]) - 1).bit_length())
    return [
        Block("search", {"fold": fold, "queries": [queries.start, queries.stop], "depth": depth}, [index])
        for fold, count in enumerate(outline.fold_sizes)
        for queries in runs(count, max(int(BLOCK_PAIRS / outline.rows), 1024))
    ]


def prepare(problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
    if step == "index":
        return build_index(problem.x)
    [index], fitted = needs, problem.fold != args["fold"]
    rows = index["rows"][~fitted[index["rows"]]][slice(*args["queries"])]  # in the index's order, so they are alike
    neighbours, distances = search(index, problem.x[rows], min(args["depth"], int(fitted.sum())), among=fitted)
    return {"rows": rows, "labels": problem.y[neighbours].astype(np.int32), "distances": distances}


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    pieces = []
    for block in blocks:
        _require(params["k"], block["labels"].shape[1])
        votes = _votes(block["labels"], block["distances"], problem.classes, params)
        labels = problem.y[block["rows"]]
        verdict = Verdict.of_scores(votes, labels)
        # A few votes cannot rank the doubtful labels; the further neighbours can.
        further = block["labels"][:, : _least_depth(problem.x.width)]
        dissent = (further != labels[:, None]).mean(axis=1) * (verdict.label_margin < 0)
        pieces.append((block["rows"], replace(verdict, label_margin=verdict.label_margin - dissent)))
    return Verdict.assemble(len(problem.y), pieces)


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    order = np.argsort(np.concatenate([block["rows"] for block in blocks]))
    places = order[np.searchsorted(np.flatnonzero(problem.fold >= 0), rows)]
    labels, distances = (
        np.concatenate([block[name][:, : params["k"]] for block in blocks])[places] for name in ("labels", "distances")
    )
    return _votes(labels, distances, problem.classes, params)


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return len(problem.x) * problem.x.width


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    _require(params["k"], len(problem.y))
    index = blocks[0] if blocks else build_index(problem.x)
    return {**index, "labels": problem.y}


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    _require(params["k"], len(state["labels"]))
    neighbours, distances = search(state, x, params["k"])
    return _votes(state["labels"][neighbours], distances, int(state["labels"].max()) + 1, params)


def _least_depth(width: int) -> int:
    """Always find this many, so that a k added later needs no new search; fewer where each costs much to measure."""
    return 32 if width <= 16_384 else 8


def _require(k: int, available: int) -> None:
    if k > available:
        raise FitError(f"k={k} is more than the {available} images there are to fit on")


def _votes(labels: np.ndarray, squared_distances: np.ndarray, classes: int, params: Params) -> np.ndarray:
    """(queries, classes): each class's share of the k nearest neighbours' weight."""
    labels, squared = labels[:, : params["k"]], squared_distances[:, : params["k"]]
    weights = np.ones(labels.shape)
    if params["weights"] == "distance":  # identical images, where there are any, decide alone
        weights = np.where(squared[:, :1] == 0, squared == 0, 1 / np.sqrt(np.maximum(squared, 1e-300)))
    cells = labels + classes * np.arange(len(labels))[:, None]
    votes = np.bincount(cells.ravel(), weights.ravel(), len(labels) * classes).reshape(-1, classes)
    return votes / votes.sum(axis=1, keepdims=True)
