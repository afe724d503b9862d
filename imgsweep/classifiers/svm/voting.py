"""Every pair of classes votes, and most votes win. A class's margin is its worst decision against any other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.matrix import CHUNK_CELLS, runs

MANY_CLASSES = 48  # from here on, looking for a class that beats all others is cheaper than counting every vote
CHALLENGES = 8
KERNEL_CELLS = 8_000_000  # at once: BLAS packs all support vectors anew for each product
LEAST_LEAD = 1e-30  # in the scores, of a winner that lost or drew one of its pairs

KernelValues = Callable[[slice], np.ndarray]  # for a run of the images


@dataclass(frozen=True)
class Machine:
    """`values` are always the kernel's, between some images and the support vectors."""

    multipliers: np.ndarray  # (support vectors, rival classes)
    bounds: np.ndarray  # where each class's support vectors start
    bias: np.ndarray  # (classes, classes)

    def vote(self, kernel_values: KernelValues, count: int, labels: np.ndarray | None) -> Verdict:
        pieces = [
            (run, self._decide(kernel_values(run), None if labels is None else labels[run]))
            for run in self._runs(count)
        ]
        return Verdict.assemble(count, pieces)

    def class_scores(self, kernel_values: KernelValues, count: int) -> np.ndarray:
        """Zero for the winner of the vote, and for each other class its decision against that winner."""
        scores = np.empty((count, len(self.bias)), np.float32)
        for run in self._runs(count):
            values = kernel_values(run)
            winners = self._decide(values, None).predicted
            scores[run] = -np.maximum(self._duels(values, winners), LEAST_LEAD)
            scores[np.arange(run.start, run.stop), winners] = 0
        return scores

    def _runs(self, count: int) -> list[slice]:
        return runs(count, max(KERNEL_CELLS // len(self.multipliers), 32))

    def _decide(self, values: np.ndarray, labels: np.ndarray | None) -> Verdict:
        return (self._challenge if len(self.bias) >= MANY_CLASSES else self._count_votes)(values, labels)

    def _count_votes(self, values: np.ndarray, labels: np.ndarray | None) -> Verdict:
        classes, pieces = len(self.bias), []
        for run in runs(len(values), max(CHUNK_CELLS // classes**2, 16)):
            pulls = np.stack([values[run, a:b] @ self.multipliers[a:b] for a, b in pairwise(self.bounds)], axis=1)
            decisions = pulls - pulls.transpose(0, 2, 1) + self.bias
            rows, diagonal = np.arange(len(pulls)), np.arange(classes)
            decisions[:, diagonal, diagonal] = np.inf
            wins = (decisions > 0) | ((decisions == 0) & np.tri(classes, dtype=bool))  # a draw goes to the later class
            predicted = np.count_nonzero(wins, axis=2).argmax(axis=1)
            given = predicted if labels is None else labels[run]
            pieces.append((run, Verdict(predicted, *(decisions[rows, own].min(axis=1) for own in (predicted, given)))))
        return Verdict.assemble(len(values), pieces)

    def _challenge(self, values: np.ndarray, labels: np.ndarray | None) -> Verdict:
        """A leader gives way to the class that beats it worst. Votes are counted only where none beats all others."""
        leaders = np.searchsorted(self.bounds, values.argmax(axis=1), side="right") - 1
        margins, open_rows = np.empty(len(values), np.float32), np.arange(len(values))
        for _ in range(CHALLENGES):
            decisions = self._duels(values[open_rows], leaders[open_rows])
            margins[open_rows] = decisions.min(axis=1)
            beaten = ~(margins[open_rows] > 0)
            open_rows = open_rows[beaten]
            leaders[open_rows] = decisions[beaten].argmin(axis=1)
        counted = self._count_votes(values[open_rows], None)
        leaders[open_rows], margins[open_rows] = counted.predicted, counted.margin
        return Verdict(leaders, margins, margins if labels is None else self._duels(values, labels).min(axis=1))

    def _duels(self, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(images, classes): the decisions in favour of each image's chosen class."""
        decisions = self.bias[chosen] - np.add.reduceat(values * self._by_rival[chosen], self.bounds[:-1], axis=1)
        for row, label in enumerate(chosen.tolist()):
            own = slice(self.bounds[label], self.bounds[label + 1])
            decisions[row] += values[row, own] @ self.multipliers[own]
            decisions[row, label] = np.inf
        return decisions

    @cached_property
    def _by_rival(self) -> np.ndarray:
        return self.multipliers.T.copy()
