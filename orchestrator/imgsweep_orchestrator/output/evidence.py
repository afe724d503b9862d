"""The images and predictions behind the results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.dataset.look import Look
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.reading.dataset import Dataset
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
    split, labels = experiment.split, np.append(experiment.training.labels, -1)
    test, train = {}, {}
    for index, refit in findings.refits.items():
        if refit.tests:
            predicted = np.concatenate([store.arrays(unit.key)["predicted"] for unit in refit.tests])
            test[index] = Scored(split.test, labels[predicted], ~split.repeated)
        train[index] = Scored(split.train, np.full(len(split.train), -1), split.fold >= 0)
        if trial := findings.attempts[index].unit:
            verdict = Verdict(**store.arrays(trial.key))
            # A label can win a vote while losing to one rival; it is then no suspect.
            right = verdict.predicted == experiment.training.y
            margin = np.where(right, verdict.label_margin.clip(0), verdict.label_margin)
            train[index] = Scored(split.train, labels[verdict.predicted], split.fold >= 0, margin)
    return Evidence.of(store, experiment.images, test, train)


def suspects(scored: Scored) -> np.ndarray:
    """Places in `scored` where another class beat the given label out of fold, the clearest case first."""
    if scored.label_margin is None:
        return np.arange(0)
    order = np.argsort(scored.label_margin, kind="stable")
    return order[scored.label_margin[order] < 0]
