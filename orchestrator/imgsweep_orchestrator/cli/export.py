"""`imgsweep export`: save any combination of a finished run as a model."""

import json
from pathlib import Path

import numpy as np

from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep.pipeline.model_file import save
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.drafts import drafted
from imgsweep_orchestrator.output.merge import FORMAT
from imgsweep_orchestrator.plan.images import open_source
from imgsweep_orchestrator.plan.sweep import build_model, set_up
from imgsweep_orchestrator.plan.trials import Training, Trials
from imgsweep_orchestrator.settings import Resources, Settings, validated


def export(run: Path, trial: int | None, *, all_images: bool, out: Path | None, resources: Resources) -> Path:
    results = _read_results(run)
    index, trials = results["best"] if trial is None else trial, results["trials"]
    if index is None or not 0 <= index < len(trials):
        raise InputError(f"there is no trial {index}: results.csv numbers them from 0 to {len(trials) - 1}")
    if trials[index]["status"] != "ok":
        raise InputError(f"trial {index} did not succeed: {trials[index]['error']}")
    path = out or run / f"model-trial-{index}{'-all-images' if all_images else ''}.imgsweep"
    if path.exists():
        raise InputError(f"{path} exists; remove it, or name another file with --out")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent} to write the model in")
    settings = validated(Settings, results["settings"])
    dataset = open_source(settings)

    def plan(scheduler: Scheduler) -> None:
        experiment = set_up(scheduler, dataset, settings)
        if experiment.images.digest != results["data"]["digest"]:
            raise InputError(f"the images in {settings.data} have changed since this run; run the sweep again")
        combination, training, labels = experiment.grid[index], experiment.training, experiment.images.dataset.labels
        planner = Trials(scheduler.store, training, experiment.features, experiment.grid)
        validation = planner.trial(combination, settings.metric) if experiment.split.folds else None
        if all_images:
            training = Training.of(labels, np.arange(len(labels)), np.full(len(labels), -1))
            planner = Trials(scheduler.store, training, experiment.features, [combination])
        refit = planner.refit(combination, test=np.arange(0))
        scheduler.require([refit.unit, *filter(None, [validation])])
        with drafted(path) as draft:
            save(build_model(scheduler, experiment, combination, refit, validation, training.labels), draft)

    run_plan(plan, resources, title="export")
    return path


def _read_results(run: Path) -> Params:
    try:
        results = json.loads((run / "results.json").read_bytes())
        if results["format"] > FORMAT:
            raise InputError(f"{run} was written by a newer imgsweep ({results.get('imgsweep')})")
        if results["kind"] == "sweep":
            return results
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{run} is not the folder of a sweep: it has no results.json that `imgsweep run` wrote")
