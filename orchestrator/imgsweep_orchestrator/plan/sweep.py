"""A sweep, phase by phase: survey -> extract -> prepare and trial -> refit and test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.dataset.look import Look
from imgsweep.dataset.splits import Split, make_split
from imgsweep.matrix import Spread
from imgsweep.params import Params
from imgsweep.pca import Projection
from imgsweep.pipeline.model import Model
from imgsweep.reading.dataset import Dataset
from imgsweep.spec import model_params
from imgsweep.stats.calibration import calibration_curve
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.output.words import about_images, class_counts, data_problems
from imgsweep_orchestrator.plan.features import Extraction, Feature
from imgsweep_orchestrator.plan.grid import Combination, combinations, spelled_out, table_features
from imgsweep_orchestrator.plan.images import Images
from imgsweep_orchestrator.plan.relatives import find_relatives
from imgsweep_orchestrator.plan.trials import Refit, Training, Trials
from imgsweep_orchestrator.settings import Settings, portable
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Outcome, Unit


@dataclass(frozen=True)
class Experiment:
    """Everything that is settled before a model is fitted."""

    settings: Settings  # with the grid spelled out
    images: Images
    described: Params  # what results.json says of the data
    split: Split
    training: Training
    features: Mapping[str, Feature]
    grid: Sequence[Combination]
    broken: Mapping[str, Outcome]  # features that could not be extracted


@dataclass(frozen=True)
class Findings:
    experiment: Experiment
    trials: Sequence[Unit]  # none without cross-validation
    outcomes: Sequence[Outcome]  # one a combination
    refits: Mapping[int, Refit]  # each family's best
    best: int | None
    tied: set[int]
    corrected: float | None


def set_up(scheduler: Scheduler, dataset: Dataset, settings: Settings) -> Experiment:
    """Survey, split and extract."""
    images = Images.survey(scheduler, dataset, lambda look: _extraction(settings, look).distinct())
    extraction, broken = _extraction(settings, images.look), {}  # first, as it may refuse
    split, described = _split(scheduler, images, settings)
    if not all(outcome.ok for outcome in scheduler.run(images.extract_units(extraction.distinct()))):
        broken = _isolate_failures(scheduler, images, extraction)
    measures = extraction.measure_units(scheduler.store, images, split.train)
    usable = {name: unit for name, unit in measures.items() if name not in broken}
    measured = dict(zip(usable, scheduler.run(list(usable.values())), strict=True))
    return _experiment(settings, images, split, described, extraction, measured | broken)


def rehearse(scheduler: Scheduler, dataset: Dataset, settings: Settings) -> tuple[Experiment, list[Unit]]:
    """The same without extracting anything, for a dry run; and the units that this leaves undone."""
    images = Images.survey(scheduler, dataset)
    extraction = _extraction(settings, images.look)
    split, described = _split(scheduler, images, settings)
    measures = extraction.measure_units(scheduler.store, images, split.train)
    undone = scheduler.missing([*images.extract_units(extraction.distinct()), *measures.values()])
    cached = {name: outcome for name, unit in measures.items() if (outcome := scheduler.outcomes.get(unit.key))}
    return _experiment(settings, images, split, described, extraction, cached), undone


def _extraction(settings: Settings, look: Look) -> Extraction:
    return Extraction([choice for table in settings.grid for choice in table_features(table, look)], look)


def _split(scheduler: Scheduler, images: Images, settings: Settings) -> tuple[Split, Params]:
    duplicates = find_relatives(scheduler, images).copy_of
    options = settings.model_dump(include={"test_size", "folds", "seed", "stratify"})
    split = make_split(images.dataset, duplicates, **options)
    described = images.describe(duplicates, portable(settings)["data"], split.notes)
    parts = f"{len(split.train):,} to train on in {split.folds} folds, {len(split.test):,} to test on."
    for line in (about_images(described), class_counts(described), *data_problems(described), parts):
        scheduler.progress.note(line)
    return split, described


def _experiment(
    settings: Settings,
    images: Images,
    split: Split,
    described: Params,
    extraction: Extraction,
    measured: Mapping[str, Outcome],
) -> Experiment:
    """The spread of an extractor that was not measured is guessed, so that its grid can still be written out."""
    spreads = {name: Spread(e.width, 1, 1, e.width) for name, e in extraction.extractors.items()}
    spreads |= {name: Spread(**outcome.result) for name, outcome in measured.items() if outcome.ok}
    failed = {name: outcome for name, outcome in measured.items() if not outcome.ok}
    broken = {feature: failed[name] for feature, names in extraction.names.items() for name in names if name in failed}
    features = {str(choice): extraction.feature(images, choice, spreads) for choice in extraction.choices}
    training = Training.of(images.dataset.labels, split.train, split.fold)
    tables = spelled_out(settings.grid, images.look, lambda choice: training.outline(features[str(choice)]))
    settings = settings.model_copy(update={"grid": tables})
    return Experiment(settings, images, described, split, training, features, combinations(tables), broken)


def _isolate_failures(scheduler: Scheduler, images: Images, extraction: Extraction) -> dict[str, Outcome]:
    """Where extracting the features together failed, try each alone, so that only the culprit is lost."""
    alone = {name: images.extract_units([extractor]) for name, extractor in extraction.extractors.items()}
    return {name: outcome for name, units in alone.items() for outcome in scheduler.run(units) if not outcome.ok}


def search(scheduler: Scheduler, experiment: Experiment) -> Findings:
    """Rank by cross-validation, then refit each family's best and predict the test set with it."""
    settings, grid = experiment.settings, experiment.grid
    planner = Trials(scheduler.store, experiment.training, experiment.features, grid)
    trials = [planner.trial(combination, settings.metric) for combination in grid] if experiment.split.folds else []
    outcomes = [experiment.broken.get(str(combination.feature), Outcome("ok")) for combination in grid]
    usable = [index for index, outcome in enumerate(outcomes) if outcome.ok]
    if trials:
        for index, outcome in zip(usable, scheduler.run([trials[index] for index in usable]), strict=True):
            outcomes[index] = outcome

    while True:  # a combination whose refit fails gives way to the next best
        ranked = sorted((i for i in usable if outcomes[i].ok), key=lambda i: -outcomes[i].result.get("score", 0))
        leaders = {grid[index].model.name: index for index in reversed(ranked)}
        refits = {index: planner.refit(grid[index], experiment.split.test) for index in sorted(leaders.values())}
        comparisons = [_comparison(scheduler, experiment, [trials[i] for i in ranked])] if trials and ranked else []
        work = {index: [refit.unit, *refit.tests] for index, refit in refits.items()}
        scheduler.run([*comparisons, *(unit for units in work.values() for unit in units)])
        failed = {i: o for i, units in work.items() for unit in units if not (o := scheduler.outcomes[unit.key]).ok}
        if not failed:
            break
        outcomes = [failed.get(index, outcome) for index, outcome in enumerate(outcomes)]

    tied, corrected = set(), None
    for unit, outcome in zip(comparisons, scheduler.require(comparisons), strict=True):
        tied = {
            index for index, is_tied in zip(ranked, scheduler.store.arrays(unit.key)["tied"], strict=True) if is_tied
        }
        corrected = outcome.result["corrected"]
    return Findings(experiment, trials, outcomes, refits, ranked[0] if ranked else None, tied, corrected)


def _comparison(scheduler: Scheduler, experiment: Experiment, ranked: Sequence[Unit]) -> Unit:
    training, settings = experiment.training, experiment.settings
    rows = {"y": training.y, "fold": training.fold, "groups": experiment.split.groups[training.rows]}
    trials = put_given(scheduler.store, {"keys": [unit.key for unit in ranked]}, rows)
    return Unit("compare", {"trials": trials, "metric": settings.metric, "seed": settings.seed})


def build_model(
    scheduler: Scheduler,
    experiment: Experiment,
    combination: Combination,
    refit: Refit,
    trial: Unit | None,
    labels: np.ndarray,
) -> Model:
    """`labels` are the data set's classes that the refit learnt; the trial's out-of-fold answers calibrate it."""
    store, feature, calibration = scheduler.store, experiment.features[str(combination.feature)], None
    if trial:
        queried = experiment.training.fold >= 0
        verdict = Verdict(**store.arrays(trial.key))[queried]
        calibration = calibration_curve(verdict.margin, verdict.predicted == experiment.training.y[queried])
    return Model(
        description={"feature": combination.feature.to_json(), "model": combination.model.to_json()},
        classes=[experiment.images.dataset.classes[label] for label in labels],
        scale=experiment.images.look.scale,
        extractors=feature.extractors,
        weights=feature.weights,
        projection=Projection(**store.arrays(refit.projection)).first(feature.components) if refit.projection else None,
        family=combination.model.name,
        params=model_params(combination.model),
        state=store.arrays(refit.unit.key),
        calibration=calibration,
    )
