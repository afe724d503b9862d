"""Support vector machines, one class against another, with the votes counted as libsvm does."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from imgsweep.classifiers.base import CLASS_WEIGHT, Block, Outline, Problem, Verdict, on_path
from imgsweep.classifiers.kernel import (
    GAMMA,
    Kernel,
    default_gammas,
    dot_products,
    gamma_of,
    is_centred,
    origin_of,
)
from imgsweep.classifiers.svm.voting import KernelValues, Machine
from imgsweep.errors import FitError
from imgsweep.matrix import Arrays, Matrix
from imgsweep.params import Param, Params

REVISION = 5
SWEPT = "C"
PARAMS = {
    "C": Param(kind=float, low=1e-20),
    "kernel": Param(default="rbf", words=("rbf", "poly", "linear")),
    "degree": Param(default=3, kind=int, low=1, high=20),
    "gamma": GAMMA,
    "class_weight": CLASS_WEIGHT,
}

GRAM_ROWS = 4096  # up to here, all dot products are computed at once
GROUP_ROWS = 1024  # small classes are solved in groups of about this many rows


def default_path(outline: Outline) -> list[float]:
    return [1, 3, 10] if outline.rows > 10_000 else [0.3, 1, 3, 10, 30, 100]


def default_settings(outline: Outline) -> list[Params]:
    return [{"gamma": gamma, "class_weight": "balanced"} for gamma in default_gammas(outline.spread, (1, 2, 0.5))]


def work(outline: Outline) -> float:
    pairs = len(outline.class_sizes) ** 2 / 2
    return 0.1 + pairs / 3000 + outline.rows**2 * (outline.width + 1000) / (5e10 if outline.rows <= GRAM_ROWS else 2e11)


def plan(outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> list[Block]:
    """The final model is solved beside the folds, from the same kernel values, so fitting needs the same blocks."""
    sizes, gram, blocks = outline.class_sizes, [], []
    if outline.rows <= GRAM_ROWS:
        memory, disk = 4 * outline.rows * (outline.width + outline.rows), 4 * outline.rows**2
        gram = [Block("gram", {"centred": is_centred(params["kernel"])}, memory=memory, disk=disk)]
    for first, second in combinations_with_replacement(_class_groups(sizes), 2):
        if first != second or first[1] - first[0] > 1:
            rows = sum(sum(sizes[slice(*group)]) for group in {first, second})
            single = first[1] - first[0] == second[1] - second[0] == 1
            args = {"first": first, "second": second, "pooled": single and rows > GRAM_ROWS, "final": outline.final}
            memory, disk = 8 * rows * outline.width + min(8 * rows**2, 900 << 20), 16 * rows * len(path)
            blocks.append(Block("pairs", {**args, "path": list(path), **params}, gram, memory, disk))
    return [*gram, *blocks]


def _class_groups(sizes: Sequence[int]) -> list[tuple[int, int]]:
    """Runs of classes. Beside a class so large that its pairs need the pool solver, every class stands alone."""
    limit = GROUP_ROWS if max(sizes) + GROUP_ROWS <= GRAM_ROWS else 0
    groups, start = [], 0
    for stop in range(1, len(sizes) + 1):
        if stop == len(sizes) or sum(sizes[start : stop + 1]) > limit:
            groups.append((start, stop))
            start = stop
    return groups


def prepare(problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
    if step == "gram":
        return {"dots": dot_products(problem.x, centred=args["centred"])}
    from imgsweep.classifiers.svm.pairs import solve_pairs

    return solve_pairs(problem, _kernel(problem, args), args, needs[0]["dots"] if needs else None)


def validate(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
    """Each held-out row is put to the vote of its fold's machine, which never sees its label."""
    lead = _proven_leads(problem, params, blocks)
    proven = np.flatnonzero((problem.fold >= 0) & (lead > 0))
    pieces = [(proven, Verdict(problem.y[proven], lead[proven], lead[proven]))]
    for fold in range(problem.folds):
        contested = np.flatnonzero((problem.fold == fold) & (lead <= 0))
        if len(contested):
            machine, values = _fold_machine(problem, params, blocks, fold, contested)
            pieces.append((contested, machine.vote(values, len(contested), problem.y[contested])))
    return Verdict.assemble(len(problem.y), pieces)


def held_out_scores(problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray) -> np.ndarray:
    scores = np.empty((len(rows), problem.classes), np.float32)
    for fold in np.unique(problem.fold[rows]).tolist():
        own = np.flatnonzero(problem.fold[rows] == fold)
        machine, values = _fold_machine(problem, params, blocks, fold, rows[own])
        scores[own] = machine.class_scores(values, len(own))
    return scores


def _fold_machine(
    problem: Problem, params: Params, blocks: Sequence[Arrays], fold: int, queries: np.ndarray
) -> tuple[Machine, KernelValues]:
    kernel = _kernel(problem, params)
    support, machine = _machine(problem, params, blocks, fold)
    if "dots" in blocks[0]:
        return machine, partial(_look_up, kernel, blocks[0]["dots"], queries, support)
    origin = origin_of(problem.x, centred=is_centred(kernel.name))
    vectors = problem.x[support].dense(problem.x.dtype)
    return machine, kernel.against(problem.x[queries], vectors, origin, all_rows=len(problem.y))


def _proven_leads(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> np.ndarray:
    """Where a row's vote is known without being taken, the winner's least lead over another class; else zero.

    Solving a pair yields its decisions for the held-out rows of its two classes. A class that beats every other by
    far more than rounding could account for has won the vote, whichever way it is computed. On a large set this spares
    two thirds of the kernel values. On a small one they are at hand, and every vote is taken.
    """
    if "dots" in blocks[0]:
        return np.zeros(len(problem.y), np.float32)
    lead = np.full(len(problem.y), np.inf, np.float32)
    for block, step in _solved(blocks, params):
        lead[block["rows"]] = np.minimum(lead[block["rows"]], block["lead"][step])
    return lead


def size(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
    support = [block["support"][block["multipliers"][step, -1] > 0] for block, step in _solved(blocks, params)]
    return len(np.unique(np.concatenate(support))) * (problem.x.width + problem.classes)


def fit(problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
    support, machine = _machine(problem, params, blocks, -1)
    return {
        **vars(machine),
        "vectors": problem.x[support].dense(problem.x.dtype),
        "origin": origin_of(problem.x, centred=is_centred(params["kernel"])),
        "gamma": np.array(_kernel(problem, params).gamma),
    }


def predict(state: Arrays, params: Params, x: Matrix) -> Verdict:
    machine, values = _fitted_machine(state, params, x)
    return machine.vote(values, len(x), None)


def class_scores(state: Arrays, params: Params, x: Matrix) -> np.ndarray:
    machine, values = _fitted_machine(state, params, x)
    return machine.class_scores(values, len(x))


def _fitted_machine(state: Arrays, params: Params, x: Matrix) -> tuple[Machine, KernelValues]:
    kernel = Kernel(params["kernel"], float(state["gamma"]), params["degree"])
    machine = Machine(state["multipliers"], state["bounds"], state["bias"])
    return machine, kernel.against(x, state["vectors"], state["origin"])


def _kernel(problem: Problem, params: Params) -> Kernel:
    return Kernel(params["kernel"], gamma_of(params, problem.spread), params["degree"])


def _look_up(kernel: Kernel, dots: np.ndarray, queries: np.ndarray, support: np.ndarray, run: slice) -> np.ndarray:
    return kernel.look_up(dots, queries[run], support)


def _solved(blocks: Sequence[Arrays], params: Params) -> list[tuple[Arrays, int]]:
    """The blocks of pairs, each with the place of this C on its path."""
    solved = [(block, on_path(block, params["C"])) for block in blocks if "pairs" in block]
    if not all(block["converged"][step] for block, step in solved):
        raise FitError("the solver did not converge; try a smaller C or gamma, or scale=standard")
    return solved


def _machine(problem: Problem, params: Params, blocks: Sequence[Arrays], fit: int) -> tuple[np.ndarray, Machine]:
    """One fit's support rows, by class, with their multipliers against each rival class and the pairs' biases."""
    multipliers = np.zeros((len(problem.y), problem.classes), np.float32)
    bias = np.zeros((problem.classes, problem.classes), np.float32)
    for block, step in _solved(blocks, params):
        multipliers[block["support"], block["rival"]] = block["multipliers"][step, fit]
        bias[block["pairs"][:, 0], block["pairs"][:, 1]] = block["bias"][step, fit]
    support = np.flatnonzero(multipliers.any(axis=1))
    support = support[np.argsort(problem.y[support], kind="stable")]
    bounds = np.searchsorted(problem.y[support], np.arange(problem.classes + 1))
    return support, Machine(multipliers[support], bounds, bias - bias.T)
