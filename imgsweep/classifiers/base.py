"""What a model family is given, and what it gives back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from imgsweep.matrix import Arrays, Matrix, Spread
from imgsweep.params import Param, Params

CLASS_WEIGHT = Param(default="none", words=("none", "balanced"))
UNSAVED = "unsaved"  # in the state of a model that can be tested but not saved: the reason, as bytes


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What is known of a problem without reading its matrix: enough to choose grids and to cut the work."""

    spread: Spread
    class_sizes: Sequence[int]
    fold_sizes: Sequence[int]
    sparse: bool = False
    final: bool = True  # a model may be fitted on all of these rows

    @classmethod
    def of(cls, y: np.ndarray, fold: np.ndarray, spread: Spread) -> "Outline":
        return cls(spread=spread, class_sizes=np.bincount(y).tolist(), fold_sizes=np.bincount(fold[fold >= 0]).tolist())

    @property
    def rows(self) -> int:
        return sum(self.class_sizes)

    @property
    def width(self) -> int:
        return self.spread.width


@dataclass(frozen=True)
class Problem:
    """A matrix, its labels and its (fit rows, query rows) pairs.

    Pair f queries the rows whose `fold` is f and fits on all others; a row of fold -1 is never queried.
    Labels run from 0, and every class has rows to fit on in every pair.
    """

    x: Matrix
    y: np.ndarray
    fold: np.ndarray
    spread: Spread
    sample_weight: np.ndarray | None = None  # only an estimator gives it

    @property
    def classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def queries(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)

    def weights(self, fold: int | None, class_weight: str) -> np.ndarray:
        """Each row's weight when fitting without `fold`: zero for that fold's own rows."""
        weights = (self.fold != fold) * (1.0 if self.sample_weight is None else self.sample_weight)
        if class_weight != "balanced":
            return weights
        sizes = np.bincount(self.y, weights)
        return weights * (sizes.mean() / sizes)[self.y]


@dataclass(frozen=True)
class Block:
    """A piece of work that combinations share. `prepare` gets its JSON arguments and the results of its needs."""

    step: str
    args: Params = field(default_factory=dict)
    needs: Sequence["Block"] = ()
    memory: int = 0  # bytes that it needs while it runs, roughly: for the order of work, and --dry-run
    disk: int = 0  # and bytes of its result


@dataclass(frozen=True)
class Verdict:
    """A model's class scores, reduced to what is used. A margin is a class's lead over its strongest rival."""

    predicted: np.ndarray
    margin: np.ndarray  # of the predicted class: confidence is calibrated on it
    label_margin: np.ndarray  # of the given label: the lowest ones point to wrong labels

    def __getitem__(self, rows: np.ndarray) -> "Verdict":
        return Verdict(self.predicted[rows], self.margin[rows], self.label_margin[rows])

    @classmethod
    def of_scores(cls, scores: np.ndarray, labels: np.ndarray | None = None) -> "Verdict":
        """From (rows, classes) scores. Of equal scores the lowest class wins."""
        rows, predicted = np.arange(len(scores)), scores.argmax(axis=1)
        top, rivals = scores[rows, predicted], scores.copy()
        rivals[rows, predicted] = -np.inf
        margin = top - rivals.max(axis=1)
        labels = predicted if labels is None else labels
        return cls(predicted, margin, np.where(labels == predicted, margin, scores[rows, labels] - top))

    @classmethod
    def assemble(cls, rows: int, pieces: Iterable[tuple[np.ndarray | slice, "Verdict"]]) -> "Verdict":
        """Rows that no piece covers get the class -1."""
        whole = cls(np.full(rows, -1, np.int32), np.zeros(rows, np.float32), np.zeros(rows, np.float32))
        for places, piece in pieces:
            for name, values in vars(piece).items():
                getattr(whole, name)[places] = values
        return whole


class Family(Protocol):
    """A model family's module. `params` always holds every declared key."""

    REVISION: int  # of its fitting: raise it when that gives other results, so that cached ones are not used
    PARAMS: Mapping[str, Param]
    SWEPT: str  # the key whose values share their work, or empty; a path is a sorted list of them

    def default_path(self, outline: Outline) -> Sequence[float]:
        """The swept key's values when the user gives none."""

    def default_settings(self, outline: Outline) -> Sequence[Params]:
        """The other keys to try when the user names no model, the most promising first."""

    def work(self, outline: Outline) -> float:
        """About how many seconds of one core it takes to cross-validate one setting along its default path."""

    def plan(self, outline: Outline, params: Params, path: Sequence[float], *, fit: bool) -> Sequence[Block]:
        """The blocks that `validate`, or else `fit`, needs for any value on the path. `params` lacks the swept key."""

    def prepare(self, problem: Problem, step: str, args: Params, needs: Sequence[Arrays]) -> Arrays:
        """Compute one block. A family that plans none can leave this out."""

    def validate(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Verdict:
        """One combination's verdict on each query row, from the pair that queries it."""

    def held_out_scores(
        self, problem: Problem, params: Params, blocks: Sequence[Arrays], rows: np.ndarray
    ) -> np.ndarray:
        """The `class_scores` behind the verdicts of `validate`, for some query rows. Only a winner is asked."""

    def size(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> int:
        """About how many numbers the fitted model would hold, from the blocks of `validate`."""

    def fit(self, problem: Problem, params: Params, blocks: Sequence[Arrays]) -> Arrays:
        """The model fitted on every row, as plain arrays."""

    def predict(self, state: Arrays, params: Params, x: Matrix) -> Verdict: ...

    def class_scores(self, state: Arrays, params: Params, x: Matrix) -> np.ndarray:
        """(rows, classes), finite. The first highest is the class of `predict`, and leads by its margin."""


def rounded(values: Iterable[float]) -> list[float]:
    """Two significant digits: a grid that is easy to read, and that one more image seldom changes."""
    return sorted({float(f"{value:.2g}") for value in values})


def on_path(block: Arrays, value: float) -> int:
    """Where a block that was computed for a whole path keeps this value's results."""
    return block["path"].tolist().index(value)


def scores_on_path(problem: Problem, blocks: Sequence[Arrays], value: float, rows: np.ndarray) -> np.ndarray:
    """From a block for each fold, whose `scores` are shaped (path, the fold's queries, classes)."""
    scores = np.empty((len(rows), problem.classes), np.float32)
    for fold, block in enumerate(blocks):
        own = problem.fold[rows] == fold
        scores[own] = block["scores"][on_path(block, value), np.searchsorted(problem.queries(fold), rows[own])]
    return scores
