"""`imgsweep export`: save any combination of a finished run as a model."""

import csv
import json
from functools import partial
from pathlib import Path

import numpy as np

from imgsweep.errors import InputError
from imgsweep.pipeline.model_file import save
from imgsweep.reading.dataset import TEST, TRAIN, VAL
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.drafts import drafted
from imgsweep_orchestrator.output.results import FORMAT, Results
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.experiment import set_up
from imgsweep_orchestrator.plan.grid import combinations, entries_of, parse_grid
from imgsweep_orchestrator.plan.images import Images, open_source
from imgsweep_orchestrator.plan.saving import build_model
from imgsweep_orchestrator.plan.trials import Training, Trials
from imgsweep_orchestrator.settings import Resources, Settings, validated
from imgsweep_orchestrator.text import cell


def export(run: Path, trial: int | None, *, all_images: bool, out: Path | None, resources: Resources) -> Path:
    results = _read_results(run)
    index = results.best if trial is None else trial
    if index is None or not 0 <= index < len(results.trials):
        raise InputError(f"there is no trial {index}: results.csv numbers them from 0 to {len(results.trials) - 1}")
    if results.trials[index].error:
        raise InputError(f"trial {index} did not succeed: {results.trials[index].error}")
    path = out or run / f"model-trial-{index}{'-all-images' if all_images else ''}.imgsweep"
    if path.exists():
        raise InputError(f"{path} exists; remove it, or name another file with --out")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write the model in")
    settings = validated(Settings, results.settings or {})
    combination = combinations(entries_of(parse_grid(settings)))[index]
    dataset = open_source(settings)

    def plan(scheduler: Scheduler) -> None:
        recorded = partial(_recorded_parts, run, results, settings)
        experiment = set_up(scheduler, dataset, settings, lambda look: [combination.feature], recorded=recorded)
        bench = Bench.of(scheduler, experiment, offline=False)
        if all_images:
            bench.bank.in_use = np.arange(len(experiment.images.dataset))
        bench.bank.extract([combination.feature])
        if failure := bench.planner.columns(combination.feature).failure:
            raise InputError(f"cannot extract '{combination.feature}': {failure.error}")
        calibration = bench.planner.calibration(combination) if experiment.split.folds else None
        planner = bench.planner
        if all_images:
            rows = bench.bank.in_use
            labels, specimens = experiment.images.dataset.labels, experiment.split.specimens
            planner = Trials(bench.bank, Training.of(rows, labels, np.full(len(rows), -1), specimens), settings.metric)
        refit = planner.refit(combination, test=np.arange(0))
        scheduler.require([refit.unit, *filter(None, [calibration])])
        model = build_model(
            scheduler.store, experiment.images, combination, refit, calibration, planner.training.labels
        )
        with drafted(path) as draft:
            save(model, draft)

    run_plan(plan, resources, title="export")
    return path


def _recorded_parts(run: Path, results: Results, settings: Settings, images: Images) -> np.ndarray:
    """The split that the run made. Making it again could give another: releases differ in what they tie."""
    if images.digest != results.data.digest:
        raise InputError(f"the images in {settings.data} have changed since this run; run the sweep again")
    try:
        with (run / "predictions.csv").open(encoding="utf-8-sig", newline="") as file:
            trained = {row.get("image") for row in csv.DictReader(file) if row.get("split") == "train"}
    except (OSError, ValueError, csv.Error):
        trained = set()
    dataset = images.dataset
    is_trained = np.array([cell(name.encode(errors="backslashreplace").decode()) in trained for name in dataset.names])
    if is_trained.sum() != results.images["train"]:
        raise InputError(f"{run / 'predictions.csv'} records the split, and is missing or changed; run the sweep again")
    is_val = dataset.parts == VAL if dataset.parts is not None and not settings.resplit else False
    return np.where(is_trained, np.where(is_val, VAL, TRAIN), TEST)


def _read_results(run: Path) -> Results:
    try:
        fields = json.loads((run / "results.json").read_bytes())
        if fields["format"] > FORMAT:
            raise InputError(f"{run} was written by a newer imgsweep ({fields.get('imgsweep')})")
        if fields["kind"] == "sweep":
            return Results.model_validate(fields)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{run} is not the folder of a sweep: it has no results.json that `imgsweep run` wrote")
