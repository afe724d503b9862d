"""`imgsweep evaluate`: a saved model on new labelled images."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from imgsweep.dataset.specimens import Specimens
from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.model import UNKNOWN, UNKNOWN_LABEL, UNREADABLE, Answers
from imgsweep.pipeline.model_file import load
from imgsweep.reading.dataset import TEST, Dataset
from imgsweep.stats.metrics import baseline
from imgsweep_orchestrator.cli.predict import classify
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.description import describe
from imgsweep_orchestrator.output.evidence import Evidence, Scored
from imgsweep_orchestrator.output.folder import EVALUATION_FILES, check_folder, run_folder
from imgsweep_orchestrator.output.merge import identification, test_scores, work_done
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.results import Results, Trial
from imgsweep_orchestrator.output.tables import write_tables
from imgsweep_orchestrator.output.weakness import weakest_classes
from imgsweep_orchestrator.plan.images import Images, open_source, survey_images
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.settings import Resources, Source
from imgsweep_tasks.unit import key_of

METRIC = "balanced_accuracy"


def evaluate(model_path: Path, source: Source, out: Path | None, resources: Resources) -> tuple[Results, Path]:
    model = load(model_path)
    if out:
        check_folder(out, EVALUATION_FILES)
    dataset = _on_classes(_test_part(open_source(source)), list(model.classes))

    def plan(scheduler: Scheduler) -> tuple[Results, Path]:
        images = survey_images(scheduler, dataset, decoder=model.only(Decoder), sketch=True)
        images, predicted = _predicted(scheduler, model_path, dataset, images)
        readable, kinship = images.dataset, find_relatives(scheduler, images)
        classes = len(readable.classes)
        test = test_scores(readable.labels, predicted, Specimens.find(readable, kinship).of, classes, METRIC)
        evidence = Evidence.of(scheduler.store, images, {0: Scored(np.arange(len(readable)), predicted)}, {})
        results = Results(
            **identification("evaluation", key_of(images.digest, model.description, predicted.tolist())),
            **dict(describe(images, kinship, source.data, [])),
            images={"train": 0, "test": len(readable)},
            metric=METRIC,
            baseline={"cv": None, "test": baseline(readable.labels, readable.labels, classes)},
            trials=[Trial(**model.description, status="ok", seconds=0.0, cv=None, test=test)],
            best=0,
            weakest=weakest_classes(evidence, 0, tested=True),
            **work_done(scheduler),
        )
        folder = out or Path("runs") / f"evaluation-{results.id[:6]}"
        with run_folder(folder, results.to_json()) as draft:
            write_tables(draft, results, evidence)
            write_report(draft / "report.html", results, evidence, folder)
        return results, folder

    return run_plan(plan, resources, title="evaluate")


def _predicted(scheduler: Scheduler, model_path: Path, listed: Dataset, images: Images) -> tuple[Images, np.ndarray]:
    """Each readable image's class. If some get no answer, the images gain a class for that, which is always wrong."""
    answers: list[Answers] = []
    classify(scheduler, model_path, listed, images.shards, lambda _, own: answers.append(own))
    reasons = {
        shard.rows.start + position: reason
        for shard, own in zip(images.shards, answers, strict=True)
        for position, reason in (own.errors | own.misfits).items()
    }
    predicted = np.concatenate([own.predicted for own in answers])[images.listed]
    dataset = images.dataset
    for row in np.flatnonzero(predicted == UNREADABLE):
        raise InputError(f"the model cannot take {dataset.names[row]}: {reasons[images.listed[row]]}")
    if len(unknown := np.flatnonzero(predicted == UNKNOWN)):
        example = f"{dataset.names[unknown[0]]}: {reasons[images.listed[unknown[0]]]}"
        note = f"No answer, which counts as wrong, for {counted(len(unknown), 'image')} such as {example}."
        predicted[unknown] = len(dataset.classes)
        dataset = replace(dataset, classes=[*dataset.classes, UNKNOWN_LABEL], notes=[*dataset.notes, note])
    return replace(images, dataset=dataset), predicted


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
