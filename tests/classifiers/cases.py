"""Seeded data of awkward shapes, and both ways to cross-validate a family on it."""

from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers import family
from imgsweep.classifiers.direct import prepared, problem_of
from imgsweep.matrix import Matrix
from imgsweep.params import checked


@dataclass
class Case:
    x: np.ndarray
    y: np.ndarray
    fold: np.ndarray
    unseen: np.ndarray


def blobs(sizes, width, *, seed=0, apart=2.5, rank=None, dtype=np.float32, folds=3):
    """Overlapping classes, shuffled, with a constant column."""
    rng = np.random.default_rng(seed)
    rank = rank or width
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    labels = np.concatenate([y, rng.integers(0, len(sizes), 300)])
    centres = rng.normal(0, apart / np.sqrt(2 * rank), (len(sizes), rank))
    x = centres[labels] + rng.normal(0, 1, (len(labels), rank)) * rng.uniform(0.6, 1.2, (len(sizes), rank))[labels]
    if rank < width:
        x = x @ rng.normal(0, rank**-0.5, (rank, width)) + rng.normal(0, 0.1, (len(labels), width))
    x[:, 0] = 0.5
    x = (x * 30 + 120).clip(0, 255).astype(dtype) if dtype is np.uint8 else x.astype(dtype)
    fold = np.empty(len(y), int)
    fold[np.argsort(y, kind="stable")] = np.arange(len(y)) % folds
    return Case(x[: len(y)], y, fold, x[len(y) :])


CASES = {
    "two classes": blobs([200, 200], 10),
    "many classes": blobs([15] * 30, 12, apart=5),
    "uneven classes": blobs([300, 40, 9, 90], 8),
    "more features than images": blobs([25, 30, 20], 400, apart=8),
    "bytes": blobs([120] * 4, 36, dtype=np.uint8),
}


def fast(name, case, path, matrix=None, **keys):
    """For each value on the path: the out-of-fold verdict, and the final model's predictions for unseen rows."""
    module = family(name)
    problem = problem_of(matrix or Matrix.of(case.x), case.y, case.fold)
    grid = [checked(module.PARAMS, {**keys, module.SWEPT: value}) for value in path]
    blocks, for_fit = (prepared(module, problem, grid[0], path, fit=fit) for fit in (False, True))
    for params in grid:
        state = module.fit(problem, params, for_fit)
        yield module.validate(problem, params, blocks), module.predict(state, params, Matrix.of(case.unseen)).predicted


def slow(answer, case):
    """answer(fit rows, their labels, queries), fold by fold and then for the unseen rows, end to end."""
    x, folds = case.x.astype(np.float64), []
    for fold in range(case.fold.max() + 1):
        own = case.fold == fold
        folds.append((own, answer(x[~own], case.y[~own], x[own])))
    out_of_fold = np.zeros((len(x), *folds[0][1].shape[1:]), folds[0][1].dtype)
    for own, answers in folds:
        out_of_fold[own] = answers
    return np.concatenate([out_of_fold[case.fold >= 0], answer(x, case.y, case.unseen.astype(np.float64))])


def joined(case, verdict, unseen):
    return np.concatenate([verdict.predicted[case.fold >= 0], unseen])


def assert_same_where_clear(predicted, scores, *, gap):
    """Where the reference's two best classes are within `gap`, rounding decides and either is right."""
    ordered = np.sort(scores, axis=1)
    clear = ordered[:, -1] - ordered[:, -2] > gap
    assert clear.mean() > 0.9
    np.testing.assert_array_equal(predicted[clear], scores.argmax(axis=1)[clear])
