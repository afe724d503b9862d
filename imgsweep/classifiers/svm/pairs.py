"""One block of an SVM: some class pairs, solved for every fold and every C on a path."""

import math
from itertools import combinations, product

import numpy as np

from imgsweep.classifiers.base import Problem
from imgsweep.classifiers.kernel import Kernel, is_centred, origin_of
from imgsweep.classifiers.points import Points, kind_of_points
from imgsweep.classifiers.svm.pool import Pool
from imgsweep.classifiers.svm.solver import TOLERANCE, solve_path, with_known_kernel
from imgsweep.matrix import Arrays, Matrix
from imgsweep.params import Params
from imgsweep.threads import CORES

CLEAR = 0.01  # ten times the solver's tolerance
ROUNDING = 2e-6  # of a float32 kernel value, as a share of its magnitude
DRAW = 5e-8  # likewise: what rounding leaves of a decision that is zero


def solve_pairs(problem: Problem, kernel: Kernel, args: Params, dots: np.ndarray | None) -> Arrays:
    """Solve each class of args["first"] against each later class of args["second"].

    The result lists the (row, rival class) entries that are a support vector in some fit, with their multipliers as
    (C, fits, entries), and for each row `lead`: its lowest held-out decision in favour of its own class, or zero if
    one of them is not clear of rounding.
    """
    first, second = range(*args["first"]), range(*args["second"])
    pairs = np.array(list(combinations(first, 2) if first == second else product(first, second)))
    by_class = {label: np.flatnonzero(problem.y == label) for label in sorted({*first, *second})}
    rows = np.concatenate(list(by_class.values()))
    places = {label: np.flatnonzero(problem.y[rows] == label) for label in by_class}
    members = np.concatenate([places[label] for label in pairs.ravel().tolist()])
    sizes = np.bincount(problem.y)[pairs]
    bounds = np.cumsum([0, *sizes.sum(axis=1)])
    label = np.tile([1.0, -1.0], len(pairs)).repeat(sizes.ravel())

    if dots is not None:
        squares = dots.diagonal()[rows]
        kernel.check(squares)
        converge = with_known_kernel(kernel.look_up(dots, rows, rows), members, bounds)
    else:
        points = _points(problem.x[rows], origin_of(problem.x, centred=is_centred(kernel.name)))
        squares = points.squares
        kernel.check(squares)
        if args["pooled"]:
            threads = -(-CORES.get() // math.comb(problem.classes, 2))  # more pairs keep the cores busy as tasks
            converge = Pool(kernel, points, label, threads=threads)
        else:
            converge = with_known_kernel(kernel.between(points, points), members, bounds)

    fits = [*range(problem.folds), *([None] if args["final"] else [])]
    weights = np.stack([problem.weights(fold, args["class_weight"])[rows[members]] for fold in fits])
    own_fit = (problem.fold[rows[members]].clip(0), np.arange(len(members)))
    lead = np.full((len(args["path"]), len(rows)), np.inf)
    multipliers, biases, converged = [], [], []
    for step, solution in enumerate(solve_path(converge, label, bounds, weights, args["path"])):
        favour = label * solution.decisions[own_fit]
        pull = np.add.reduceat(np.abs(solution.beta), bounds[:-1], axis=1) * kernel.magnitude(squares)
        clear = favour > CLEAR + ROUNDING * pull.repeat(np.diff(bounds), axis=1)[own_fit]
        if args["pooled"]:  # there a fold's rounding depends on the others, and so must not decide its draws
            solution.bias[: problem.folds] -= np.minimum(DRAW * pull[: problem.folds], TOLERANCE)
        np.minimum.at(lead[step], members, favour * clear)
        multipliers.append(np.abs(solution.beta).astype(np.float32))
        biases.append(solution.bias)
        converged.append(solution.converged)
    support = np.any(multipliers, axis=(0, 1))
    return {
        "path": np.array(args["path"], np.float64),
        "converged": np.array(converged),
        "pairs": pairs,
        "bias": np.array(biases, np.float32),
        "support": rows[members[support]].astype(np.int32),
        "rival": pairs[:, ::-1].ravel().repeat(sizes.ravel())[support].astype(np.int32),
        "multipliers": np.stack([values[:, support] for values in multipliers]),
        "rows": rows,
        "lead": lead.astype(np.float32),
    }


def _points(x: Matrix, origin: np.ndarray) -> Points:
    """Columns that are zero throughout change no solution, and are dropped if that is worth a copy."""
    values = x.dense(x.dtype)
    used = values.max(axis=0).astype(bool) | values.min(axis=0).astype(bool)
    if used.mean() <= 0.95:
        values, origin = values.compress(used, axis=1), origin[used]
    return kind_of_points(math.inf, values, are_bytes=True).of(values, origin)
