"""`imgsweep run`."""

import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from imgsweep.dataset.splits import check_splittable
from imgsweep.decisions.threshold import check_normal
from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.pipeline.model_file import save
from imgsweep.reading.dataset import Dataset
from imgsweep.registry import plugins_among
from imgsweep.spec import guests
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.description import describe
from imgsweep_orchestrator.output.evidence import gather_evidence
from imgsweep_orchestrator.output.folder import SWEEP_FILES, check_folder, run_folder
from imgsweep_orchestrator.output.merge import merge
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.results import Description, Results
from imgsweep_orchestrator.output.story import search_facts
from imgsweep_orchestrator.output.tables import write_tables
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.experiment import Experiment, set_up
from imgsweep_orchestrator.plan.finals import Findings, hold_finals
from imgsweep_orchestrator.plan.grid import Table, parse_grid
from imgsweep_orchestrator.plan.images import open_source
from imgsweep_orchestrator.plan.learning import LearningCurve, Point
from imgsweep_orchestrator.plan.saving import build_model, foreseen_unsaved
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.driver import first_features, search
from imgsweep_orchestrator.search.estimate import Estimate, estimate
from imgsweep_orchestrator.settings import Resources, Settings, Source, portable, sweep_options, to_toml
from imgsweep_tasks.store import Store


@dataclass(frozen=True)
class Request:
    """A sweep that has passed every check that needs no image."""

    open_data: Callable[[Scheduler | None], Dataset]  # left to be called while the processes start
    settings: Settings
    tables: Sequence[Table]
    resources: Resources
    out: Path | None
    warnings: Sequence[str]

    @classmethod
    def of(
        cls, flags: Params, config: str | os.PathLike[str] | None, in_memory: Callable[[Source], Dataset] | None = None
    ) -> "Request":
        settings, resources, out = sweep_options(flags, config)
        tables = parse_grid(settings)
        if out:
            check_folder(out, SWEEP_FILES)

        @cache
        def open_data(scheduler: Scheduler | None) -> Dataset:
            dataset = in_memory(settings) if in_memory else open_source(settings, scheduler, offline=resources.offline)
            check_splittable(dataset)
            if settings.normal is not None:
                check_normal(dataset, settings.normal)
            return dataset

        warnings = foreseen_unsaved(spec for table in tables for spec in table.models)
        return cls(open_data, settings, tables, resources, out, warnings)

    @property
    def plugins(self) -> list[str]:
        return [name for table in self.tables for name in plugins_among(guests(table.features, table.models))]

    @property
    def title(self) -> str:
        return re.sub(r"[^\w-]+", "-", Path(self.settings.data).resolve().stem)[:40] or "images"


@dataclass(frozen=True)
class Finished:
    results: Results
    folder: Path
    written: Params  # results.json, as it stands in the folder

    @property
    def interrupted(self) -> bool:
        return bool(self.results.search and self.results.search.stopped == "interrupt")


def run_sweep(request: Request, *, began: float | None = None) -> Finished:
    """A budget counts from `began`, on the monotonic clock."""
    resources, began = request.resources, began or time.monotonic()

    def plan(scheduler: Scheduler) -> Finished:
        for warning in request.warnings:
            scheduler.progress.warn(warning)
        experiment = set_up(
            scheduler, request.open_data(scheduler), request.settings, partial(first_features, request.tables)
        )
        described = _introduce(scheduler, experiment)
        bench = Bench.of(scheduler, experiment, offline=resources.offline)
        allowance = Allowance.of(resources.budget, began, lambda: scheduler.runner.slots)
        story = search(bench, request.tables, allowance)
        findings, curve = _conclude(bench, experiment, allowance, stopped=bool(story.stopped))
        evidence = gather_evidence(scheduler.store, experiment, findings)
        results = merge(
            experiment, described, bench, findings, evidence, search_facts(story, request.settings, allowance), curve
        )
        folder, written = request.out or Path("runs") / f"{request.title}-{results.id[:6]}", results.to_json()
        with run_folder(folder, written) as draft, ThreadPoolExecutor(1) as meanwhile:
            saving = meanwhile.submit(_save_winner, scheduler.store, findings, results, draft)
            toml = to_toml(Settings(**written["settings"]))
            (draft / "sweep.toml").write_text(toml, encoding="utf-8", errors="backslashreplace")
            write_tables(draft, results, evidence)
            write_report(draft / "report.html", results, evidence, folder)
            saving.result()
        return Finished(results, folder, written)

    return run_plan(plan, resources, title=request.title, first=request.open_data, plugins=request.plugins)


def _conclude(
    bench: Bench, experiment: Experiment, allowance: Allowance, *, stopped: bool
) -> tuple[Findings, list[Point]]:
    """The finals, and the winner's learning curve. Under a budget, that gets only the time which they leave."""
    curve, leaders = LearningCurve(bench), bench.ranked()
    is_wanted = not stopped and experiment.settings.normal is None
    meanwhile = curve.units(leaders[0]) if is_wanted and leaders and not allowance.by_clock else []
    findings = hold_finals(bench, experiment, winner_only=stopped, meanwhile=meanwhile)
    if is_wanted and findings.best is not None and time.monotonic() < allowance.deadline:
        return findings, curve.points(findings.attempts[findings.best])
    return findings, []


def _save_winner(store: Store, findings: Findings, results: Results, folder: Path) -> None:
    if (best := findings.best) is not None and findings.familiarity and results.has_model:
        fitted = findings.attempts[best].combination, findings.refits[best], findings.calibrations.get(best)
        save(build_model(store, *fitted, findings.familiarity), folder / "model.imgsweep")


def estimate_sweep(request: Request) -> Estimate:
    """Survey and split the images, on this machine, and count the rest."""

    def plan(scheduler: Scheduler) -> Estimate:
        experiment = set_up(scheduler, request.open_data(scheduler), request.settings, lambda look: [])
        _introduce(scheduler, experiment)
        return estimate(Bench.of(scheduler, experiment, offline=True), experiment, request.tables)

    here = request.resources.model_copy(update={"broker": None})
    return run_plan(plan, here, title=request.title, first=request.open_data)


def _introduce(scheduler: Scheduler, experiment: Experiment) -> Description:
    split = experiment.split
    described = describe(experiment.images, experiment.kinship, portable(experiment.settings)["data"], experiment.notes)
    parts = f"{len(split.train):,} to train on in {counted(split.folds, 'fold')}, {len(split.test):,} to test on."
    for line in (words.about_images(described), words.class_counts(described), *words.data_problems(described), parts):
        scheduler.progress.note(line)
    return described
