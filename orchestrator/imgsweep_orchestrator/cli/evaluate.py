"""`imgsweep evaluate`: a saved model on new labelled images."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from imgsweep.dataset.splits import all_groups
from imgsweep.errors import InputError
from imgsweep.names import some
from imgsweep.params import Params
from imgsweep.pipeline.model import Answers
from imgsweep.pipeline.model_file import load
from imgsweep.reading.dataset import TEST, Dataset
from imgsweep.stats.metrics import baseline
from imgsweep_orchestrator.cli.predict import classify
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.folder import EVALUATION_FILES, check_folder, run_folder
from imgsweep_orchestrator.output.merge import Evidence, Scored, identification, test_scores, work_done
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.tables import write_tables
from imgsweep_orchestrator.plan.images import Images, open_source
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.settings import Resources, Source
from imgsweep_tasks.unit import key_of

METRIC = "balanced_accuracy"


def evaluate(model_path: Path, source: Source, out: Path | None, resources: Resources) -> Params:
    model = load(model_path)
    if out:
        check_folder(out, EVALUATION_FILES)
    dataset = _on_classes(_test_part(open_source(source)), list(model.classes))

    def plan(scheduler: Scheduler) -> Params:
        images, answers = Images.survey(scheduler, dataset), list[Answers]()
        shards = [unit.shards[0] for unit in images.surveys]
        classify(scheduler, model_path, dataset, shards, lambda _, own: answers.append(own))
        predicted = np.delete(np.concatenate([own.predicted for own in answers]), list(images.unreadable))
        if (predicted < 0).any():
            raise InputError(f"{images.dataset.names[predicted.argmin()]} cannot be decoded; remove it")
        readable, duplicates = images.dataset, find_relatives(scheduler, images).copy_of
        groups, classes = all_groups(readable, duplicates), len(readable.classes)
        test = test_scores(readable.labels, predicted, groups, classes, METRIC)
        results = {
            **identification("evaluation", key_of(images.digest, model.description, predicted.tolist())),
            **images.describe(duplicates, source.data, []),
            "images": {"train": 0, "test": len(readable)},
            "metric": METRIC,
            "baseline": {"cv": None, "test": baseline(readable.labels, readable.labels, classes)},
            "trials": [{**model.description, "status": "ok", "seconds": 0.0, "cv": None, "test": test}],
            "best": 0,
            **work_done(scheduler),
        }
        scored = Scored(np.arange(len(readable)), predicted)
        evidence = Evidence(readable, images.look, partial(images.miniatures, scheduler.store), test={0: scored})
        folder = out or Path("runs") / f"evaluation-{results['id'][:6]}"
        with run_folder(folder, results) as draft:
            write_tables(draft, results, evidence)
            write_report(draft / "report.html", results, evidence)
        return {**results, "folder": str(folder)}

    return run_plan(plan, resources, title="evaluate")


def _test_part(dataset: Dataset) -> Dataset:
    """Data that brings a split was most likely trained on: scoring its other parts would flatter the model."""
    if dataset.parts is None or len(np.unique(dataset.parts)) == 1:
        return dataset
    last = dataset.parts.max()
    note = f"The data brings a split, so only its {'test' if last == TEST else 'val'} part is scored."
    skipped = [replace(file, label=None) for file in dataset.skipped]  # no losses of this part's small classes
    return replace(dataset.subset(dataset.parts == last), skipped=skipped, notes=[*dataset.notes, note])


def _on_classes(dataset: Dataset, known: list[str]) -> Dataset:
    """Number the classes as the model does. Those that it never learnt come last, and are always wrong."""
    if (dataset.labels < 0).any():
        raise InputError("these images have no labels to score against; `imgsweep predict` takes unlabelled ones")
    present = [dataset.classes[label] for label in np.unique(dataset.labels)]
    new = [name for name in present if name not in known]
    if len(new) == len(present):
        raise InputError(f"the model knows none of these classes ({some(new)}); it was trained on {some(known)}")
    number = {name: index for index, name in enumerate([*known, *new])}
    labels = np.array([number.get(name, -1) for name in dataset.classes])[dataset.labels]
    notes = [f"The model never learnt these classes, so it is always wrong on them: {some(new, 10)}."] if new else []
    return replace(dataset, labels=labels, classes=list(number), notes=[*dataset.notes, *notes])
