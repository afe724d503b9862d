"""Multinomial logistic regression: minimise sum weight x cross-entropy + |W|^2 / 2C, along a path of C.

The penalty does not change under rotation, so the fit runs on principal components: there are no more of them than
images, and their variances tell L-BFGS the curvature in each direction from its first step. With far more
features than images, the folds start from one such rotation of all images. It drops nothing, so no fold's fit changes.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from imgsweep.classifiers.base import CLASS_WEIGHT, Block, Outline, Problem, Verdict, on_path, rounded, scores_on_path
from imgsweep.errors import FitError
from imgsweep.matrix import Arrays, Matrix, runs
from imgsweep.params import Param, Params
from imgsweep.pca import EXACT_SIDE, fit_projection, is_small, scatter_axes

REVISION = 2
SWEPT = "C"
PARAMS = {"C": Param(kind=float, low=1e-20), "class_weight": CLASS_WEIGHT}

Scale = Callable[[np.ndarray], np.ndarray]

MAX_STEPS = 3000
SMALL_PRODUCT = 800_000  # multiplications
# Stop once the gradient is this small beside the penalty's part of it. That part counts for less the more rows there
# are, so the share grows with them: by one step for each 2,000.
TOLERANCE = 1e-3


def default_path(outline: Outline) -> list[float]:
    steps = (0.1, 1, 10, 100) if outline.rows > 10_000 else (0.3, 3, 30, 300, 3000)
    return rounded(step / (outline.spread.total_variance or 1) for step in steps)


def default_settings(outline: Outline) -> list[Params]:
    return [{"class_weight": "balanced"}]


def work(outline: Outline) -> float:
    rank = min(outline.rows, outline.width)
    steps = 300 * outline.rows * (rank + 50) * (len(outline.class_sizes) + 8)
    return 0.1 + len(outline.fold_sizes) * (outline.rows * rank * (outline.width + 2 * rank) + steps) / 3e10


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    memory, span = 4 * outline.rows * outline.width, []
    if outline.rows <= min(EXACT_SIDE, outline.width / 2):
        span = [Block("span", memory=memory + 24 * outline.rows**2, disk=8 * outline.rows**2)]
        memory = 32 * outline.rows**2
    if fit:
        return span
    disk = 4 * len(path) * len(outline.class_sizes) * max(outline.fold_sizes, default=0)
    folds = range(len(outline.fold_sizes))
    return [Block("path", {"fold": fold, "path": list(path), **params}, span, memory, disk) for fold in folds]


def prepare(problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
    if step == "span":
        return _span(problem.x)
    problem = _rotated(problem, needs)
    queries = problem.x[problem.queries(args["fold"])]
    fits = list(_fit_path(problem, args["fold"], args["path"], args["class_weight"]))
    return {
        "path": np.array(args["path"], np.float64),
        "scores": np.stack([_scores(state, queries) for state, _ in fits]),
        "converged": np.array([converged for _, converged in fits]),
    }


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    pieces = []
    for fold, block in enumerate(blocks):
        index, queries = on_path(block, params["C"]), problem.queries(fold)
        _require(block["converged"][index])
        pieces.append((queries, Verdict.of_scores(block["scores"][index], problem.y[queries])))
    return Verdict.assemble(len(problem.y), pieces)


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    return scores_on_path(problem, blocks, params["C"], rows)


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    return problem.classes * (problem.x.width + 1)


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    state, converged = next(_fit_path(_rotated(problem, blocks), None, [params["C"]], params["class_weight"]))
    _require(converged)
    for span in blocks:  # back to the features' own axes
        shares = state["weights"] @ span["mixes"]
        weights = np.zeros((problem.classes, problem.x.width), np.float32)
        for rows, chunk in problem.x.chunks():
            weights += shares[:, rows] @ (chunk - span["mean"])
        state = {"mean": span["mean"], "weights": weights, "bias": state["bias"] - state["weights"] @ state["mean"]}
    return state


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    return Verdict.of_scores(class_scores(state, params, x))


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    return _scores(state, x)


def _span(x: Matrix) -> Arrays:
    """The rows' coordinates in the space that they span, whose axes are `mixes` of the centred rows."""
    values, gram = x.dense(), np.zeros((len(x), len(x)))
    values -= (mean := values.mean(axis=0))
    for columns in runs(x.width, 2048):
        gram += (strip := values[:, columns].astype(np.float64)) @ strip.T
    squares, axes = scatter_axes(gram) if gram.any() else (np.ones(1), gram[:1])
    lengths = np.sqrt(squares)[:, None]
    coordinates, mixes = (axes * lengths).T.astype(np.float32), (axes / lengths).astype(np.float32)
    return {"mean": mean, "coordinates": coordinates, "mixes": mixes}


def _rotated(problem: Problem, span: Sequence[Arrays]) -> Problem:
    return replace(problem, x=Matrix.of(span[0]["coordinates"])) if span else problem


def _require(converged: bool) -> None:
    if not converged:
        raise FitError(f"did not converge in {MAX_STEPS} steps; try a smaller C")


def _scores(state: Arrays, x: Matrix) -> np.ndarray:
    return np.concatenate([(chunk - state["mean"]) @ state["weights"].T for _, chunk in x.chunks()]) + state["bias"]


def _fit_path(problem: Problem, fold: int | None, path: Sequence[float], balance: str) -> Iterator[tuple[Arrays, bool]]:
    rows = np.flatnonzero(problem.fold != fold)
    x, weight = problem.x[rows], problem.weights(fold, balance)[rows].astype(np.float32)
    projection = fit_projection(x, standardize=False, components=x.width if is_small(x) else None)
    design, unit = projection.apply(x, spare_columns=1), np.float32(np.sqrt(projection.total_variance / x.width) or 1)
    design[:, -1] = unit  # the intercept's column, as large as the others
    coef = np.zeros((problem.classes, design.shape[1]), np.float32)
    for C in path:
        # scikit-learn gives two classes one weight vector: the difference of our two, with twice their penalty.
        penalty = np.full(design.shape[1], (2 if problem.classes == 2 else 1) / C, np.float32)
        penalty[-1] = 0
        converged = _minimise(design, problem.y[rows], weight, penalty, coef)
        weights = coef[:, :-1].copy() if projection.axes is None else coef[:, :-1] @ projection.axes
        yield {"mean": projection.mean.astype(np.float32), "weights": weights, "bias": coef[:, -1] * unit}, converged


def _softmax(logits: np.ndarray) -> np.ndarray:
    shares = np.exp(np.maximum(logits - logits.max(axis=0), -40))  # smaller shares would be slow subnormal numbers
    return shares / shares.sum(axis=0)


def _minimise(design: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: np.ndarray, coef: np.ndarray) -> bool:
    """L-BFGS on `coef`, in place. A step costs two products with the data, as the line search moves only the logits.

    SciPy's takes over twice as long: see `benchmarks.lbfgs`.
    """
    truth, squares = (y, np.arange(len(y))), np.einsum("ij,ij->j", design, design)
    # With few classes, OpenBLAS spends half its time repacking the data, which it skips for small products.
    strips = runs(len(y), max(SMALL_PRODUCT // coef.size, 16) if len(coef) <= 24 else len(y))

    def logits_of(coef: np.ndarray) -> np.ndarray:
        columns = coef.T.copy()
        return np.concatenate([design[rows] @ columns for rows in strips]).T.copy()

    def gradient_at(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = _softmax(logits)
        errors = shares * weight
        errors[truth] = 0
        errors[truth] = -errors.sum(axis=0)  # share - 1, without losing its digits
        return errors, shares

    logits = logits_of(coef)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=8)
    last, tolerance = None, TOLERANCE * np.clip(len(y) / 2000, 1, 25)
    for step in range(MAX_STEPS):
        errors, shares = gradient_at(logits)
        gradient = penalty * coef
        for rows in strips:
            gradient += errors[:, rows] @ design[rows]
        # The second term is what float32 can resolve; it ends fits in which the weights stay near zero.
        noise = 1e-6 * np.abs(errors).sum() * np.sqrt(squares.mean() / len(y))
        if np.linalg.norm(gradient) <= tolerance * np.linalg.norm(penalty * coef) + noise:
            return True
        if last and (bend := float(np.vdot(last[0], gradient - last[1]))) > 0:
            history.append((last[0], gradient - last[1], bend))
        if step % 8 == 0:
            scale = _preconditioner(shares, weight, squares, penalty)
        direction = -_apply_inverse(gradient, history, scale)
        change = logits_of(direction)

        # Newton's method on the step length, kept within the lengths known to be too short and too long.
        length, short, long, start = 1.0, 0.0, np.inf, float(np.vdot(gradient, direction))
        pull = penalty * direction
        for _ in range(30):
            errors, shares = gradient_at(logits + length * change)
            slope = float(np.vdot(errors, change) + np.vdot(pull, coef + length * direction))
            if abs(slope) <= 0.3 * abs(start):
                break
            short, long = (length, long) if slope < 0 else (short, length)
            spread = (shares * np.square(change - (shares * change).sum(axis=0))).sum(axis=0)
            length -= slope / (float(spread @ weight + np.vdot(pull, direction)) + 1e-30)
            if not short < length < min(long, 10 * short or long):
                length = min((short + long) / 2, 10 * short or long)
        coef += length * direction
        logits += length * change
        last = (length * direction, gradient)
    return False


def _preconditioner(shares: np.ndarray, weight: np.ndarray, squares: np.ndarray, penalty: np.ndarray) -> Scale:
    """Divides by a Hessian taken to be (how much classes are confused) x (how much each column varies)."""
    weighted = shares.astype(np.float64) * (weight / len(weight))
    confusion = weighted @ shares.T
    bends, mixes = np.linalg.eigh(np.diag(confusion.sum(axis=1)) - confusion + weight.mean())
    # Shifting all classes together changes no probability: the mean weight made that mix the last, to leave out.
    mixes, diagonal = mixes[:, :-1].astype(np.float32), np.float32(bends[:-1, None].clip(1e-12) * squares + penalty)
    return lambda gradient: mixes @ (mixes.T @ gradient / diagonal)


def _apply_inverse(
    gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray, float]], scale: Scale
) -> np.ndarray:
    """The two-loop recursion: the gradient times the inverse Hessian that the recent steps imply."""
    result, amounts = gradient.copy(), []
    for step, change, bend in reversed(history):
        amounts.append(np.vdot(step, result) / bend)
        result -= amounts[-1] * change
    result = scale(result)
    if history:
        _, change, bend = history[-1]
        result *= bend / np.vdot(change, scale(change))
    for (step, change, bend), amount in zip(history, reversed(amounts), strict=True):
        result += (amount - np.vdot(change, result) / bend) * step
    return result
