"""Which images each family's best model got right and wrong."""

from dataclasses import dataclass

import numpy as np

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.stats.metrics import per_class
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.evidence import Evidence, Scored
from imgsweep_orchestrator.output.results import Results

MOST_CELLS = 6000  # of one matrix: the fullest
MOST_WRONG = 48  # images of a cell
MOST_RIGHT = 8


@dataclass(frozen=True)
class Cell:
    truth: int
    predicted: int
    count: int
    rows: list[int]  # the first few


@dataclass(frozen=True)
class Mistakes:
    trial: int
    basis: str  # which images were predicted
    cells: list[Cell]  # those that are not empty, fullest first
    left_out: int  # cells
    by_class: dict[str, np.ndarray]

    def rows(self, *, right: bool) -> list[list[int]]:
        return [cell.rows for cell in self.cells if (cell.truth == cell.predicted) == right]


def all_mistakes(results: Results, evidence: Evidence) -> list[Mistakes]:
    """The winner's come first. They are those on the test set, or else out of fold."""
    found = []
    for trial in words.ranking(results):
        for scored, noun in ((evidence.test.get(trial), "test image"), (evidence.train.get(trial), "held-out image")):
            if scored and (kept := _counted(scored)).any():
                found.append(_mistakes(trial, noun, scored.rows[kept], scored.predicted[kept], evidence))
                break
    return sorted(found, key=lambda one: one.trial != results.best)


def to_json(mistakes: Mistakes, results: Results, drawn: dict[int, str]) -> Params:
    """A cell lists only those of its images that have a thumbnail."""
    trial = results.trials[mistakes.trial]
    return {
        "family": trial.model["name"],
        "name": words.trial_name(trial),
        "basis": mistakes.basis,
        "cells": [[c.truth, c.predicted, c.count, *(row for row in c.rows if row in drawn)] for c in mistakes.cells],
        "leftOut": mistakes.left_out,
        **{name: values.round(3).tolist() for name, values in mistakes.by_class.items()},
    }


def _counted(scored: Scored) -> np.ndarray:
    return (scored.predicted >= 0) & (True if scored.counted is None else scored.counted)


def _mistakes(trial: int, noun: str, rows: np.ndarray, predicted: np.ndarray, evidence: Evidence) -> Mistakes:
    truth, classes = evidence.dataset.labels[rows], len(evidence.dataset.classes)
    place = truth.astype(np.int64) * classes + predicted
    order = np.lexsort((rows, place))
    places, starts, counts = np.unique(place[order], return_index=True, return_counts=True)
    rows, cells = rows[order], []
    for fullest in np.argsort(-counts, kind="stable")[:MOST_CELLS]:
        (given, answer), start, count = divmod(int(places[fullest]), classes), starts[fullest], int(counts[fullest])
        shown = min(count, MOST_RIGHT if given == answer else MOST_WRONG)
        cells.append(Cell(given, answer, count, rows[start : start + shown].tolist()))
    basis = f"{counted(int((truth != predicted).sum()), 'error')} among {counted(len(rows), noun)}"
    return Mistakes(trial, basis, cells, len(places) - len(cells), per_class(truth, predicted, classes))
