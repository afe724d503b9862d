"""The short way to a family: say how to learn and how to score, and each fold is fitted on its own."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from imgsweep.classifiers.base import Block, Outline, Problem, Verdict, scores_on_path
from imgsweep.matrix import Arrays, Matrix
from imgsweep.params import Param, Params


class PlainFamily(ABC):
    REVISION = 1
    SWEPT = ""
    PARAMS: Mapping[str, Param] = {}

    @abstractmethod
    def learn(self, x: np.ndarray, y: np.ndarray, params: Params) -> Arrays:
        """The model as plain arrays, from float32 rows and labels that run from 0."""

    @abstractmethod
    def score(self, state: Arrays, params: Params, x: np.ndarray) -> np.ndarray:
        """(rows, classes), finite. The first highest wins."""

    def try_out(self, x: np.ndarray, y: np.ndarray, params: Params, queries: np.ndarray) -> tuple[np.ndarray, int]:
        """The queries' scores from a model that is not kept, and how many numbers it held."""
        state = self.learn(x, y, params)
        return self.score(state, params, queries), sum(array.size for array in state.values())

    def default_path(self, outline: Outline) -> Sequence[float]:
        return []

    def default_settings(self, outline: Outline) -> Sequence[Params]:
        return [{}]

    def work(self, outline: Outline) -> float:
        """A guess: about what a forest takes."""
        return 0.5 + len(outline.fold_sizes) * outline.rows * outline.width**0.5 / 3e4

    def plan(self, outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> Sequence[Block]:
        folds = () if fit else range(len(outline.fold_sizes))
        memory = 12 * outline.rows * outline.width
        disk = 4 * len(outline.class_sizes) * max(outline.fold_sizes, default=0)
        return [Block("fold", {"fold": fold, "params": params}, memory=memory, disk=disk) for fold in folds]

    def prepare(self, problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
        fitted = problem.fold != args["fold"]
        queries = problem.x[~fitted].dense()
        scores, size = self.try_out(problem.x[fitted].dense(), problem.y[fitted], args["params"], queries)
        return {"path": np.zeros(1), "scores": np.array([scores], np.float32), "size": np.array(size)}

    def held_out_scores(
        self, problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray
    ) -> np.ndarray:
        return scores_on_path(problem, blocks, 0, rows)

    def validate(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
        rows = np.flatnonzero(problem.fold >= 0)
        verdict = Verdict.of_scores(self.held_out_scores(problem, params, blocks, rows), problem.y[rows])
        return Verdict.assemble(len(problem.y), [(rows, verdict)])

    def size(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
        return max(int(block["size"]) for block in blocks)

    def fit(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
        return self.learn(problem.x.dense(), problem.y, params)

    def class_scores(self, state: Arrays, params: Params, x: Matrix) -> np.ndarray:
        return np.concatenate([self.score(state, params, chunk) for _, chunk in x.chunks()], dtype=np.float32)

    def predict(self, state: Arrays, params: Params, x: Matrix) -> Verdict:
        return Verdict.of_scores(self.class_scores(state, params, x))
