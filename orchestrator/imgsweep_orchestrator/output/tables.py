"""The CSV files of a run folder."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from imgsweep.params import Params
from imgsweep.spec import Choice
from imgsweep.stats.metrics import METRICS
from imgsweep_orchestrator.output.merge import Evidence, suspects
from imgsweep_orchestrator.text import write_table


def write_tables(folder: Path, results: Params, evidence: Evidence) -> None:
    trials, best, dataset = results["trials"], results["best"], evidence.dataset
    keys = list(dict.fromkeys(key for trial in trials for key in trial["model"] if key != "name"))
    scores = [(part, metric) for part in ("cv", "test") for metric in METRICS]
    header = ["trial", "feature", "model", *keys, "status", *(f"{part}_{metric}" for part, metric in scores)]
    rows = (
        [
            index,
            str(Choice.from_json(trial["feature"])),
            trial["model"]["name"],
            *(trial["model"].get(key) for key in keys),
            trial["status"],
            *(trial[part] and round(trial[part][metric], 6) for part, metric in scores),
            *(trial.get(key) for key in ("tied", "size")),
            round(trial["seconds"], 3),
            trial.get("error"),
        ]
        for index, trial in enumerate(trials)
    )
    write_table(folder / "results.csv", [*header, "tied", "size", "seconds", "error"], rows)
    write_table(folder / "predictions.csv", ["image", "label", "split", "predicted"], _predictions(evidence, best))
    write_skipped(folder, results)
    copies = (
        [number, image, label, copies["conflicting"]]
        for number, copies in enumerate(results["duplicates"], start=1)
        for image, label in zip(copies["images"], copies["labels"], strict=True)
    )
    write_table(folder / "duplicates.csv", ["set", "image", "label", "conflicting"], copies)
    if (scored := evidence.train.get(best)) and scored.label_margin is not None:
        places = suspects(scored)
        doubts = (
            [dataset.names[row], dataset.classes[dataset.labels[row]], dataset.classes[predicted], round(margin, 4)]
            for row, predicted, margin in zip(
                scored.rows[places], scored.predicted[places], scored.label_margin[places].tolist(), strict=True
            )
        )
        write_table(folder / "suspects.csv", ["image", "label", "predicted", "margin"], doubts)


def write_skipped(folder: Path, results: Params) -> None:
    write_table(folder / "skipped.csv", ["image", "reason"], ([s["path"], s["reason"]] for s in results["skipped"]))


def _predictions(evidence: Evidence, trial: int) -> Iterator[tuple[str, ...]]:
    """In the data set's order."""
    dataset, classes = evidence.dataset, np.array([*evidence.dataset.classes, ""], object)
    splits, predicted = np.full(len(dataset), "", object), np.full(len(dataset), -1)
    for split, scored in (("train", evidence.train.get(trial)), ("test", evidence.test.get(trial))):
        if scored:
            splits[scored.rows], predicted[scored.rows] = split, scored.predicted
    columns = (column.tolist() for column in (classes[dataset.labels], splits, classes[predicted]))
    return compress(zip(dataset.names, *columns, strict=True), splits.tolist())
