"""The CSV files of a run folder."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from imgsweep.decisions.deciding import confidence_text
from imgsweep.spec import Choice
from imgsweep.stats.metrics import METRICS
from imgsweep_orchestrator.output.evidence import Evidence, suspects
from imgsweep_orchestrator.output.results import Results, Skipped
from imgsweep_orchestrator.text import write_table


def write_tables(folder: Path, results: Results, evidence: Evidence) -> None:
    trials, dataset = results.trials, evidence.dataset
    best = -1 if results.best is None else results.best
    keys = list(dict.fromkeys(key for trial in trials for key in trial.model if key != "name"))
    scores = [f"{part}_{metric}" for part in ("cv", "test") for metric in METRICS]
    header = ["trial", "feature", "model", *keys, "status", *scores, "tied", "size", "seconds", "error"]
    rows = (
        [
            index,
            str(Choice.from_json(trial.feature)),
            trial.model["name"],
            *(trial.model.get(key) for key in keys),
            trial.status,
            *(trial.cv and round(trial.cv[metric], 6) for metric in METRICS),
            *(trial.test and round(trial.test.score(metric), 6) for metric in METRICS),
            trial.tied,
            trial.size,
            round(trial.seconds, 3),
            trial.error,
        ]
        for index, trial in enumerate(trials)
    )
    write_table(folder / "results.csv", header, rows)
    header = ["image", "label", "split", "predicted", "confidence", "unknown"]
    write_table(folder / "predictions.csv", header, _predictions(evidence, best))
    write_skipped(folder, results.skipped)
    for name, sets in (("duplicates.csv", results.duplicates), ("relatives.csv", results.relatives)):
        members = (
            [number, image, label, one.conflicting]
            for number, one in enumerate(sets, start=1)
            for image, label in zip(one.images, one.labels, strict=True)
        )
        write_table(folder / name, ["set", "image", "label", "conflicting"], members)
    if (scored := evidence.train.get(best)) and scored.label_margin is not None:
        places = suspects(scored)
        doubts = (
            [dataset.names[row], dataset.classes[dataset.labels[row]], dataset.classes[predicted], round(margin, 4)]
            for row, predicted, margin in zip(
                scored.rows[places], scored.predicted[places], scored.label_margin[places].tolist(), strict=True
            )
        )
        write_table(folder / "suspects.csv", ["image", "label", "predicted", "margin"], doubts)


def write_skipped(folder: Path, skipped: list[Skipped]) -> None:
    write_table(folder / "skipped.csv", ["image", "reason"], ([s["path"], s["reason"]] for s in skipped))


def _predictions(evidence: Evidence, trial: int) -> Iterator[tuple[str, ...]]:
    """In the data set's order."""
    dataset, classes = evidence.dataset, np.array([*evidence.dataset.classes, ""], object)
    splits, predicted = np.full(len(dataset), "", object), np.full(len(dataset), -1)
    confidence = np.full(len(dataset), np.nan)
    unknown = np.full(len(dataset), "", object)
    for split, scored in (("train", evidence.train.get(trial)), ("test", evidence.test.get(trial))):
        if scored:
            splits[scored.rows], predicted[scored.rows] = split, scored.predicted
        if scored and scored.confidence is not None:
            confidence[scored.rows] = scored.confidence
        if scored and scored.unknown is not None:
            unknown[scored.rows] = scored.unknown
    columns = (column.tolist() for column in (classes[dataset.labels], splits, classes[predicted]))
    rows = zip(dataset.names, *columns, map(confidence_text, confidence.tolist()), unknown.tolist(), strict=True)
    return compress(rows, splits.tolist())
