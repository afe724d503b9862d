"""`imgsweep export`: save any combination of a finished run as a model."""

import csv
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from imgsweep.decisions.calibration import Calibration
from imgsweep.errors import InputError
from imgsweep.export.whole import check_images, to_onnx
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.model_file import save
from imgsweep.reading.dataset import TEST, TRAIN, VAL
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.drafts import output_file
from imgsweep_orchestrator.output.results import FORMAT, Results
from imgsweep_orchestrator.output.words import figure, metric_name
from imgsweep_orchestrator.plan.bench import Attempt, Bench
from imgsweep_orchestrator.plan.decisions import Familiarity
from imgsweep_orchestrator.plan.experiment import Experiment, set_up
from imgsweep_orchestrator.plan.grid import Combination, combinations, entries_of, parse_grid
from imgsweep_orchestrator.plan.images import Images, open_source
from imgsweep_orchestrator.plan.saving import build_model
from imgsweep_orchestrator.plan.trials import Training, Trials
from imgsweep_orchestrator.search.exportable import best_stand_in, obstacle
from imgsweep_orchestrator.settings import Resources, Settings, validated
from imgsweep_orchestrator.text import cell, plain
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Outcome


def export(run: Path, trial: int | None, *, all_images: bool, out: Path | None, resources: Resources) -> Path:
    """Says on stderr which combination it saved."""
    results = _read_results(run)
    settings = validated(Settings, results.settings or {})
    listed = combinations(entries_of(parse_grid(settings)))
    asked = _checked_index(results, trial)
    as_onnx = out is not None and out.suffix.lower() == ".onnx"
    index = _exportable_index(results, listed, asked, named=trial is not None) if as_onnx else asked
    path = out or run / f"model-trial-{index}{'-all-images' if all_images else ''}.imgsweep"

    def plan(scheduler: Scheduler) -> tuple[Model, Attempt]:
        recorded = partial(_recorded_parts, run, results, settings)
        first = [] if index is None else [listed[index].feature]
        experiment = set_up(scheduler, dataset, settings, lambda look: first, recorded=recorded)
        if as_onnx:
            check_images(experiment.images.levels)
        bench = Bench.of(scheduler, experiment, offline=False)
        if all_images:
            bench.bank.in_use = np.arange(len(experiment.images.dataset))
        attempt = best_stand_in(bench) if index is None else _repeated(bench, listed[index])
        return _fitted(bench, experiment, attempt, results.corrected, all_images=all_images), attempt

    with output_file(path) as draft:
        dataset = open_source(settings)
        model, attempt = run_plan(plan, resources, title="export")
        if as_onnx:
            draft.write_bytes(to_onnx(model).SerializeToString())
        else:
            save(model, draft)
    combination = attempt.combination
    which = "a combination outside the sweep" if index is None else f"trial {index}"
    lines = [f"Saved {which}: {combination.model} on {combination.feature}{', fitted on all images' * all_images}."]
    if index != asked:
        lines.append(_cost(results, listed[asked], attempt.score))
    print(*map(plain, lines), sep="\n", file=sys.stderr)
    return path


def _checked_index(results: Results, trial: int | None) -> int:
    index = results.best if trial is None else trial
    if index is None or not 0 <= index < len(results.trials):
        raise InputError(f"there is no trial {index}: results.csv numbers them from 0 to {len(results.trials) - 1}")
    if results.trials[index].error:
        raise InputError(f"trial {index} did not succeed: {results.trials[index].error}")
    return index


def _exportable_index(results: Results, listed: Sequence[Combination], asked: int, *, named: bool) -> int | None:
    """None if the sweep tried nothing that ONNX can hold."""
    if not results.trials[results.best or 0].cv:
        raise InputError("an ONNX model gives probabilities, which need cross-validation; run again without --folds 0")
    if not (reason := obstacle(listed[asked])):
        return asked
    if named:
        raise InputError(f"trial {asked} cannot be exported, as {reason}; without --trial, the best that can is taken")
    scores = {i: one.cv[results.metric] for i, one in enumerate(results.trials) if one.status == "ok" and one.cv}
    return max((index for index in scores if not obstacle(listed[index])), key=scores.__getitem__, default=None)


def _repeated(bench: Bench, combination: Combination) -> Attempt:
    bench.bank.extract([combination.feature])
    if failure := bench.planner.columns(combination.feature).failure:
        raise InputError(f"cannot extract '{combination.feature}': {failure.error}")
    if bench.training.fold.max() < 0:
        return Attempt(combination, None, Outcome("ok"))
    unit = bench.planner.trial(combination)
    return Attempt(combination, unit, *bench.scheduler.require([unit]))


def _fitted(
    bench: Bench, experiment: Experiment, attempt: Attempt, corrected: float | None, *, all_images: bool
) -> Model:
    planner, combination = bench.planner, attempt.combination
    comparison = put_given(planner.store, {"corrected": corrected}, {})
    calibration = planner.calibration(combination, comparison) if attempt.unit else None
    if all_images:
        rows = bench.bank.in_use
        everything = Training.of(
            rows, experiment.images.dataset.labels, np.full(len(rows), -1), experiment.split.specimens
        )
        planner = Trials(bench.bank, everything, planner.metric)
    refit = planner.refit(combination, test=np.arange(0))
    familiarity = Familiarity.plan(planner, refit, sketched=experiment.settings.split == "stable")
    bench.scheduler.require([refit.unit, *familiarity.units, *filter(None, [calibration])])
    model = build_model(bench.scheduler.store, combination, refit, calibration, familiarity)
    places = np.searchsorted(planner.training.labels, bench.training.labels)  # a class may have only test images
    stages = [one.widened(places, len(model.classes)) if isinstance(one, Calibration) else one for one in model.stages]
    return replace(model, stages=stages)


def _cost(results: Results, winner: Combination, score: float) -> str:
    best = (results.trials[results.best or 0].cv or {})[results.metric]
    ours, theirs = (figure(value, results.metric) for value in (score, best))
    return (
        f"The winner, {winner.model} on {winner.feature}, cannot be exported, as {obstacle(winner)}. "
        f"Cross-validated {metric_name(results.metric)}: {ours} in place of {theirs}."
    )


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
