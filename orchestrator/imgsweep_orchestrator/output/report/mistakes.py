"""Which images each family's best model got right and wrong."""

from dataclasses import dataclass

import numpy as np

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.stats.metrics import per_class
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.evidence import Evidence
from imgsweep_orchestrator.output.report.album import Album
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.output.weakness import Answers, scored_answers

MOST_CELLS = 6000  # of one matrix: the fullest
MOST_WRONG = 2000  # images of a cell
MOST_RIGHT = 8


@dataclass(frozen=True)
class Cell:
    truth: int
    predicted: int
    count: int
    rows: list[int]  # the first of its images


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
    """The winner's come first."""
    found = []
    for trial in words.ranking(results):
        tested = results.trials[trial].test is not None
        if answers := scored_answers(evidence, trial, tested=tested):
            noun = "test image" if tested else "held-out training image"
            found.append(_mistakes(trial, noun, answers, len(evidence.dataset.classes)))
    return sorted(found, key=lambda one: one.trial != results.best)


def to_json(mistakes: Mistakes, results: Results, album: Album) -> Params:
    trial = results.trials[mistakes.trial]
    return {
        "family": trial.model["name"],
        "name": words.trial_name(trial),
        "basis": mistakes.basis,
        "cells": [[cell.truth, cell.predicted, cell.count, *album.among(cell.rows)] for cell in mistakes.cells],
        "leftOut": mistakes.left_out,
        **{name: values.round(3).tolist() for name, values in mistakes.by_class.items()},
    }


def _mistakes(trial: int, noun: str, answers: Answers, classes: int) -> Mistakes:
    place = answers.truth.astype(np.int64) * classes + answers.predicted
    order = np.lexsort((answers.rows, place))
    places, starts, counts = np.unique(place[order], return_index=True, return_counts=True)
    members = np.split(answers.rows[order], starts[1:])
    cells = []
    for fullest in np.argsort(-counts, kind="stable")[:MOST_CELLS]:
        truth, predicted = divmod(int(places[fullest]), classes)
        rows = members[fullest][: MOST_RIGHT if truth == predicted else MOST_WRONG]
        cells.append(Cell(truth, predicted, int(counts[fullest]), rows.tolist()))
    errors = int((answers.truth != answers.predicted).sum())
    basis = f"{counted(errors, 'error')} among {counted(len(answers.rows), noun)}"
    return Mistakes(trial, basis, cells, len(places) - len(cells), per_class(answers.truth, answers.predicted, classes))
