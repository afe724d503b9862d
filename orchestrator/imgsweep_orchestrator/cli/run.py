"""`imgsweep run`."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from imgsweep.dataset.splits import check_splittable
from imgsweep.params import Params
from imgsweep.pipeline.model_file import save
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.sources import from_arrays
from imgsweep_orchestrator.engine.scheduler import Scheduler, with_needs
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.folder import SWEEP_FILES, check_folder, run_folder
from imgsweep_orchestrator.output.merge import merge
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.tables import write_tables
from imgsweep_orchestrator.plan.grid import check_grid
from imgsweep_orchestrator.plan.images import open_source
from imgsweep_orchestrator.plan.sweep import build_model, rehearse, search, set_up
from imgsweep_orchestrator.plan.trials import Trials
from imgsweep_orchestrator.settings import Resources, Settings, sweep_options, to_toml

PROCESS_BYTES = 300 << 20  # a worker's libraries and buffers


def run_sweep(flags: Params, config: str | os.PathLike[str] | None) -> Params:
    dataset, settings, resources, out = _checked(flags, config)

    def plan(scheduler: Scheduler) -> Params:
        findings = search(scheduler, set_up(scheduler, dataset(), settings))
        experiment, best = findings.experiment, findings.best
        results, evidence = merge(scheduler, findings)
        folder = out or Path("runs") / f"{_short_name(settings.data)}-{results['id'][:6]}"
        with run_folder(folder, results) as draft:
            (draft / "sweep.toml").write_text(to_toml(experiment.settings), encoding="utf-8", errors="backslashreplace")
            write_tables(draft, results, evidence)
            if best is not None:
                trial, labels = findings.trials[best] if findings.trials else None, experiment.training.labels
                model = build_model(scheduler, experiment, experiment.grid[best], findings.refits[best], trial, labels)
                save(model, draft / "model.imgsweep")
            write_report(draft / "report.html", results, evidence)
        return {**results, "folder": str(folder)}

    return run_plan(plan, resources, title=_short_name(settings.data), first=dataset)


def estimate_sweep(flags: Params, config: str | os.PathLike[str] | None) -> Params:
    """Survey the images, and count the rest."""
    dataset, settings, resources, _ = _checked(flags, config)

    def plan(scheduler: Scheduler) -> Params:
        experiment, undone = rehearse(scheduler, dataset(), settings)
        planner = Trials(scheduler.store, experiment.training, experiment.features, experiment.grid)
        trials = [planner.trial(one, settings.metric) for one in experiment.grid if experiment.split.folds]
        leaders = {one.model.name: one for one in experiment.grid}.values()  # stand-ins for the families' best
        refits = [planner.refit(one, experiment.split.test) for one in leaders]
        to_do = [*undone, *scheduler.missing(trials)]
        refitting = with_needs(unit for refit in refits for unit in (refit.unit, *refit.tests)).keys() - with_needs(
            trials
        )
        widths = {repr(e): e.width for feature in experiment.features.values() for e in feature.extractors}
        images = len(experiment.images.dataset)
        return {
            "combinations": len(experiment.grid),
            "cached": len(scheduler.outcomes),
            "to_do": len(to_do),
            "refits": len(refitting),
            "memory": PROCESS_BYTES + planner.largest_block,
            "disk": images * (4 * sum(widths.values()) + 12 * len(trials)) + planner.disk,
        }

    return run_plan(
        plan, resources.model_copy(update={"broker": None}), title=_short_name(settings.data), first=dataset
    )


def _checked(
    flags: Params, config: str | os.PathLike[str] | None
) -> tuple[Callable[[], Dataset], Settings, Resources, Path | None]:
    """The data set is left to be opened while the processes start."""
    arrays = flags["data"] if isinstance(flags.get("data"), tuple) else None
    settings, resources, out = sweep_options({**flags, "data": "arrays"} if arrays else flags, config)
    check_grid(settings)
    if out:
        check_folder(out, SWEEP_FILES)

    @cache
    def dataset() -> Dataset:
        opened = from_arrays(*arrays) if arrays else open_source(settings)
        check_splittable(opened, settings.test_size, settings.folds, settings.seed)
        return opened

    return dataset, settings, resources, out


def _short_name(data: str) -> str:
    return re.sub(r"[^\w-]+", "-", Path(data).resolve().stem)[:40] or "images"
