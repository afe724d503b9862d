"""Where a trial goes wrong, on the images that its headline score comes from."""

from dataclasses import dataclass

import numpy as np

from imgsweep_orchestrator.output.evidence import Evidence
from imgsweep_orchestrator.output.results import ClassScore

MOST_WEAK = 3


@dataclass(frozen=True)
class Answers:
    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray


def scored_answers(evidence: Evidence, trial: int, *, tested: bool) -> Answers | None:
    """Those on the test set if the trial has a test score, or else those out of fold."""
    scored = (evidence.test if tested else evidence.train).get(trial)
    if scored is None:
        return None
    kept = (scored.predicted >= 0) & (True if scored.counted is None else scored.counted)
    rows = scored.rows[kept]
    return Answers(rows, evidence.dataset.labels[rows], scored.predicted[kept]) if len(rows) else None


def weakest_classes(evidence: Evidence, trial: int, *, tested: bool) -> list[ClassScore]:
    """The few with the lowest recall, if they have any mistake."""
    if not (answers := scored_answers(evidence, trial, tested=tested)):
        return []
    images = np.bincount(answers.truth)
    right = np.bincount(answers.truth[answers.truth == answers.predicted], minlength=len(images))
    flawed = sorted(np.flatnonzero(right < images), key=lambda label: (right[label] / images[label], -images[label]))
    names = evidence.dataset.classes
    return [ClassScore(name=names[c], right=int(right[c]), images=int(images[c])) for c in flawed[:MOST_WEAK]]
