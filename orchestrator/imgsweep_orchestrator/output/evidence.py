"""The images and predictions behind the results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.dataset.look import Look
from imgsweep.decisions.deciding import Calibrator, decide
from imgsweep.decisions.threshold import Threshold, lean_of
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.reading.dataset import Dataset
from imgsweep_orchestrator.plan.decisions import calibrator
from imgsweep_orchestrator.plan.experiment import Experiment
from imgsweep_orchestrator.plan.finals import Findings
from imgsweep_orchestrator.plan.images import Images
from imgsweep_tasks.store import Store


@dataclass(frozen=True)
class Scored:
    """Predictions for rows of the data set, in its own class numbers; -1 for a row that was never held out."""

    rows: np.ndarray
    predicted: np.ndarray
    counted: np.ndarray | None = None  # which of them the scores count, if not all
    label_margin: np.ndarray | None = None  # how far each given label leads its strongest rival
    confidence: np.ndarray | None = None
    unknown: np.ndarray | None = None  # which of them the saved model calls unknown
    lean: np.ndarray | None = None  # with --normal, what the threshold is held against

    @property
    def unknown_count(self) -> int:
        return 0 if self.unknown is None else int(np.count_nonzero(self.unknown & self.counted))


@dataclass(frozen=True)
class Evidence:
    """`test` and `train` have an item for each family's best trial."""

    dataset: Dataset
    look: Look
    decoder: Decoder
    levels: Levels
    miniatures: Callable[[Sequence[int]], Mapping[int, bytes]]  # files to draw large images from, by row
    test: Mapping[int, Scored] = field(default_factory=dict)
    train: Mapping[int, Scored] = field(default_factory=dict)  # out of fold

    @classmethod
    def of(cls, store: Store, images: Images, test: Mapping[int, Scored], train: Mapping[int, Scored]) -> "Evidence":
        miniatures = partial(images.miniatures, store)
        return cls(images.dataset, images.look, images.decoder, images.levels, miniatures, test, train)


def gather_evidence(store: Store, experiment: Experiment, findings: Findings) -> Evidence:
    split, labels = experiment.split, experiment.training.labels
    test, train = {}, {}
    for index, refit in findings.refits.items():
        stage = calibrator(store, findings.calibrations[index]) if index in findings.calibrations else None
        if refit.tests:
            parts = store.all_arrays([unit.key for unit in refit.tests])
            verdict = Verdict(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
            unknown = np.zeros(len(split.test), bool)
            if index == findings.best and findings.familiarity:
                unknown = findings.familiarity.unknown(store, split.test)
            decided = decide(stage, verdict, unknown)
            scored = Scored(split.test, labels[decided.predicted], ~split.repeated)
            test[index] = replace(scored, confidence=decided.confidence, unknown=unknown)
        train[index] = Scored(split.train, np.full(len(split.train), -1), split.fold >= 0)
        if trial := findings.attempts[index].unit:
            train[index] = _held_out(experiment, Verdict(**store.arrays(trial.key)), stage)
    return Evidence.of(store, experiment.images, test, train)


def _held_out(experiment: Experiment, verdict: Verdict, stage: Calibrator | None) -> Scored:
    training = experiment.training
    queried = training.fold >= 0
    decided = decide(stage, verdict, np.zeros(len(queried), bool))
    # A label can win a vote while losing to one rival; it is then no suspect.
    margin = np.where(decided.predicted == training.y, verdict.label_margin.clip(0), verdict.label_margin)
    return Scored(
        training.rows,
        np.where(queried, training.labels[decided.predicted], -1),
        counted=queried,
        label_margin=margin,
        confidence=np.where(queried, decided.confidence, np.nan),
        lean=lean_of(verdict) if isinstance(stage, Threshold) else None,
    )


def suspects(scored: Scored) -> np.ndarray:
    """Places in `scored` where another class beat the given label out of fold, the clearest case first."""
    if scored.label_margin is None:
        return np.arange(0)
    order = np.argsort(scored.label_margin, kind="stable")
    return order[scored.label_margin[order] < 0]
