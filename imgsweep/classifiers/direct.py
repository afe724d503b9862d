"""Runs a family's blocks one after another in this process, for callers that have no scheduler."""

from collections.abc import Sequence

import numpy as np

from imgsweep.classifiers.base import Block, Family, Outline, Problem
from imgsweep.classifiers.plain import PlainFamily
from imgsweep.matrix import Arrays, Matrix, Spread
from imgsweep.params import Params


def problem_of(x: Matrix, y: np.ndarray, fold: np.ndarray | None = None) -> Problem:
    return Problem(x, y, np.full(len(y), -1) if fold is None else fold, Spread.of(x))


def prepared(family: Family, problem: Problem, params: Params, path: Sequence[float], *, fit: bool) -> list[Arrays]:
    done: dict[int, Arrays] = {}

    def compute(block: Block) -> Arrays:
        if id(block) not in done:
            done[id(block)] = family.prepare(problem, block.step, block.args, [compute(need) for need in block.needs])
        return done[id(block)]

    others = {key: value for key, value in params.items() if key != family.SWEPT}
    outline = Outline.of(problem.y, problem.fold, problem.spread)
    return [compute(block) for block in list(family.plan(outline, others, path, fit=fit))]


def fitted_state(family: Family, problem: Problem, params: Params) -> Arrays:
    path = [params[family.SWEPT]] if family.SWEPT else []
    return family.fit(problem, params, prepared(family, problem, params, path, fit=True))


def predicted_after_fit(family: Family, problem: Problem, params: Params, queries: Matrix) -> np.ndarray:
    """By a model that is not kept, and so need not be given a form to be saved in."""
    if isinstance(family, PlainFamily):
        return family.try_out(problem.x.dense(), problem.y, params, queries.dense())[0].argmax(axis=1)
    return family.predict(fitted_state(family, problem, params), params, queries).predicted
