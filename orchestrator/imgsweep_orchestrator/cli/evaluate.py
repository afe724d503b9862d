"""`imgsweep evaluate`: a saved model on new labelled images."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from imgsweep.dataset.specimens import Specimens
from imgsweep.decisions.memory import Memory
from imgsweep.decisions.threshold import NORMAL, Threshold, against_the_rest
from imgsweep.errors import InputError
from imgsweep.names import counted, printable, some
from imgsweep.params import Params
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.model import UNKNOWN_LABEL, Answers, Model
from imgsweep.pipeline.model_file import load, locate
from imgsweep.reading.dataset import TEST, Dataset
from imgsweep.stats.metrics import baseline
from imgsweep_orchestrator.cli.predict import classify
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.decision import decision_of
from imgsweep_orchestrator.output.description import describe
from imgsweep_orchestrator.output.evidence import Evidence, Scored
from imgsweep_orchestrator.output.folder import EVALUATION_FILES, check_folder, run_folder
from imgsweep_orchestrator.output.merge import identification, test_scores, work_done
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.results import Evaluated, Results, TestScores, Trial
from imgsweep_orchestrator.output.tables import write_tables
from imgsweep_orchestrator.output.weakness import weakest_classes
from imgsweep_orchestrator.plan.decisions import trained_on
from imgsweep_orchestrator.plan.images import Images, open_source, survey_images
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.settings import Resources, Source
from imgsweep_tasks.unit import key_of

METRIC = "balanced_accuracy"


def evaluate(model_path: Path, source: Source, out: Path | None, resources: Resources) -> tuple[Results, Path]:
    model = load(model_path)
    if out:
        check_folder(out, EVALUATION_FILES)
    dataset = _on_classes(_test_part(open_source(source)), model)

    def plan(scheduler: Scheduler) -> tuple[Results, Path]:
        surveyed = survey_images(scheduler, dataset, decoder=model.only(Decoder), sketch=True)
        kinship = find_relatives(scheduler, surveyed)
        specimens = Specimens.find(surveyed.dataset, kinship).of
        repeated = np.isin(specimens, specimens[trained_on(scheduler, surveyed, model.every(Memory))])
        images, scored = _scored(scheduler, model, model_path, dataset, surveyed)
        scored = replace(scored, counted=~repeated)
        evidence = Evidence.of(scheduler.store, images, {0: scored}, {})
        new = images.dataset.labels[~repeated]
        decided: Params = {}
        for threshold in model.every(Threshold):
            decided["decision"] = decision_of(threshold, model.classes[NORMAL], surveyed.dataset, specimens, scored)
        left_out = int(repeated.sum()) if model.every(Memory) else None
        results = Results(
            **identification("evaluation", key_of(images.digest, model.description, scored.predicted.tolist())),
            **dict(describe(images, kinship, source.data, _about_memory(model, repeated))),
            model=Evaluated(path=printable(str(locate(model_path))), trained_on=left_out),
            images={"train": 0, "test": len(repeated)},
            metric=METRIC,
            baseline={"cv": None, "test": baseline(new, new, len(images.dataset.classes)) if len(new) else None},
            trials=[_trial(model, images.dataset, scored.predicted, specimens, repeated)],
            best=0,
            weakest=weakest_classes(evidence, 0, tested=True),
            unknown=scored.unknown_count,
            **decided,
            **work_done(scheduler),
        )
        folder = out or Path("runs") / f"evaluation-{results.id[:6]}"
        with run_folder(folder, results.to_json()) as draft:
            write_tables(draft, results, evidence)
            write_report(draft / "report.html", results, evidence, folder)
        return results, folder

    return run_plan(plan, resources, title="evaluate")


def _trial(model: Model, dataset: Dataset, predicted: np.ndarray, specimens: np.ndarray, repeated: np.ndarray) -> Trial:
    def score(kept: np.ndarray | slice) -> TestScores:
        return test_scores(dataset.labels[kept], predicted[kept], specimens[kept], len(dataset.classes), METRIC)

    fields = {key: model.description[key] for key in ("feature", "model")}
    fields["test"] = None if repeated.all() else score(~repeated)
    if repeated.any():
        fields["test_as_given"] = score(slice(None))
    return Trial(**fields, status="ok", seconds=0.0, cv=None)


def _scored(
    scheduler: Scheduler, model: Model, model_path: Path, listed: Dataset, images: Images
) -> tuple[Images, Scored]:
    """An unknown image is scored by its class, as in a sweep, unless its values rule out any answer.

    If some do, the images gain a class for that, which is always wrong.
    """
    answers: list[Answers] = []
    classify(scheduler, model_path, listed, images.shards, lambda _, own: answers.append(own))
    errors: dict[int, str] = {}
    misfits: dict[int, str] = {}
    for shard, own in zip(images.shards, answers, strict=True):
        errors |= {shard.rows.start + position: reason for position, reason in own.errors.items()}
        misfits |= {shard.rows.start + position: reason for position, reason in own.misfits.items()}
    for row in images.listed[np.isin(images.listed, list(errors))]:
        raise InputError(f"the model cannot take {listed.names[row]}: {errors[row]}")
    predicted, confidence, unknown = (
        np.concatenate([getattr(own, name) for own in answers])[images.listed]
        for name in ("predicted", "confidence", "unknown")
    )
    dataset = images.dataset
    if model.every(Threshold):
        dataset = against_the_rest(dataset, model.classes[NORMAL])
    elif misfits:
        first = min(misfits)
        example = f"{listed.names[first]}: {misfits[first]}"
        note = f"No answer, which counts as wrong, for {counted(len(misfits), 'image')} such as {example}."
        unanswered = np.isin(images.listed, list(misfits))
        predicted[unanswered] = len(dataset.classes)
        confidence[unanswered] = 0
        dataset = replace(dataset, classes=[*dataset.classes, UNKNOWN_LABEL], notes=[*dataset.notes, note])
    scored = Scored(np.arange(len(dataset)), predicted, confidence=confidence, unknown=unknown)
    return replace(images, dataset=dataset), scored


def _about_memory(model: Model, repeated: np.ndarray) -> list[str]:
    if not model.every(Memory):
        return ["This model does not remember its training images, so the score is too high if any are among these."]
    if not repeated.any():
        return []
    memory = model.only(Memory)
    share = "All" if repeated.all() else f"{repeated.sum():,}"
    return [
        f"{share} of these images are training images of the model, or related to one, and are left out of the score.",
        *["Only identical copies of them could be looked for."] * (not memory.patterns),
        *["The model remembers only some of its training images, so others remain."] * (not memory.params["whole"]),
    ]


def _test_part(dataset: Dataset) -> Dataset:
    """Data that brings a split was most likely trained on: scoring its other parts would flatter the model."""
    if dataset.parts is None or len(np.unique(dataset.parts)) == 1:
        return dataset
    last = dataset.parts.max()
    note = f"The data brings a split, so only its {'test' if last == TEST else 'val'} part is scored."
    skipped = [replace(file, label=None) for file in dataset.skipped]  # no losses of this part's small classes
    return replace(dataset.subset(dataset.parts == last), skipped=skipped, notes=[*dataset.notes, note])


def _on_classes(dataset: Dataset, model: Model) -> Dataset:
    """Number the classes as the model does. Those that it never learnt come last, and are always wrong."""
    if (dataset.labels < 0).any():
        raise InputError("these images have no labels to score against; `imgsweep predict` takes unlabelled ones")
    known = list(model.classes)
    present = [dataset.classes[label] for label in np.unique(dataset.labels)]
    if model.every(Threshold):  # every class but one is `other`, whatever its name
        notes = [f"No image is of the class {known[NORMAL]!r}, so all count as others."] * (
            known[NORMAL] not in present
        )
        return replace(dataset, notes=[*dataset.notes, *notes])
    new = [name for name in present if name not in known]
    if len(new) == len(present):
        raise InputError(f"the model knows none of these classes ({some(new)}); it was trained on {some(known)}")
    number = {name: index for index, name in enumerate([*known, *new])}
    labels = np.array([number.get(name, -1) for name in dataset.classes])[dataset.labels]
    notes = [f"The model never learnt these classes, so it is always wrong on them: {some(new, 10)}."] if new else []
    return replace(dataset, labels=labels, classes=list(number), notes=[*dataset.notes, *notes])
