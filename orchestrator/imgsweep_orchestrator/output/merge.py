"""Merges the units' results into the records of results.json."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from imgsweep import __version__
from imgsweep.dataset.split_notes import too_few_left
from imgsweep.decisions.threshold import Threshold
from imgsweep.params import Params
from imgsweep.spec import guests
from imgsweep.stats.intervals import interval
from imgsweep.stats.metrics import baseline, confusion, scores
from imgsweep_orchestrator.engine.scheduler import Scheduler, with_needs
from imgsweep_orchestrator.output.cautions import cautions, shortcuts
from imgsweep_orchestrator.output.decision import decision_of
from imgsweep_orchestrator.output.evidence import Evidence, suspects
from imgsweep_orchestrator.output.results import (
    FORMAT,
    Description,
    Edge,
    LearningPoint,
    Outsider,
    RefitFacts,
    Results,
    SearchFacts,
    Span,
    TestScores,
    Trial,
)
from imgsweep_orchestrator.output.weakness import weakest_classes
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.decisions import calibrator
from imgsweep_orchestrator.plan.experiment import Experiment
from imgsweep_orchestrator.plan.finals import Findings
from imgsweep_orchestrator.plan.grid import Combination, combinations, spelled_out
from imgsweep_orchestrator.plan.learning import Point
from imgsweep_orchestrator.search.edges import rising_edges
from imgsweep_orchestrator.settings import portable
from imgsweep_tasks.unit import Unit, key_of

MOST_SPANS = 5000  # of a timeline: the longest are kept
MOST_TABLE_CLASSES = 500  # with more, a confusion table is written as its cells that are not empty


def merge(
    experiment: Experiment,
    described: Description,
    bench: Bench,
    findings: Findings,
    evidence: Evidence,
    search: SearchFacts,
    learning: Sequence[Point],
) -> Results:
    split, labels, attempts = experiment.split, evidence.dataset.labels, findings.attempts
    grid = [*spelled_out(bench.entries, dropped=False), *spelled_out(bench.dropped, dropped=True)]
    settings = portable(experiment.settings.model_copy(update={"grid": grid}))
    seconds = _shared_seconds(bench.scheduler, [attempt.unit for attempt in attempts if attempt.unit])
    trials = [_trial(bench.scheduler, experiment, findings, evidence, index, seconds) for index in range(len(attempts))]
    trials += [_dropped(one) for one in combinations(bench.dropped) if one.identity not in bench.attempts]
    guesses = {
        part: baseline(labels[split.train], labels[rows], len(described.classes)) if len(rows) else None
        for part, rows in {"cv": split.train[split.fold >= 0], "test": split.test[~split.repeated]}.items()
    }
    judged: Params = {"edges": [], "shortcuts": [], "cautions": []}
    if (best := findings.best) is not None:
        edges = rising_edges(attempts[best], attempts)
        judged = {
            "edges": [Edge(key=edge.key, value=edge.value, side=edge.side) for edge in edges],
            "weakest": weakest_classes(evidence, best, tested=trials[best].test is not None),
            "suspects": len(suspects(evidence.train[best])),
            "shortcuts": shortcuts(experiment, trials[best]),
            "cautions": cautions(experiment, trials[best], evidence.train[best].predicted, findings.corrected, guesses),
        }
        judged |= _decisions(bench.scheduler, experiment, findings, evidence, best)
        if (refit := trials[best].refit) and refit.unsaved:
            judged["cautions"].append(
                f"The winner has no saved model, as {refit.unsaved}. Sweep without it to get one."
            )
    tried = [attempt.combination for attempt in attempts]
    outside = guests((one.feature for one in tried), (one.model for one in tried))
    origins = [guest.origin for guest in outside.values()]
    return Results(
        **identification("sweep", key_of(experiment.images.digest, settings | {"data": None}, *origins)),
        **dict(described),
        settings=settings,
        images={"train": len(split.train), "test": len(split.test)},
        metric=settings["metric"],
        baseline=guesses,
        trials=trials,
        best=best,
        corrected=findings.corrected,
        smallest_tied=min(findings.tied, key=lambda i: (trials[i].size, -attempts[i].score, i), default=None),
        learning_curve=[LearningPoint(images=point.images, score=point.score) for point in learning],
        outside={name: Outsider(kind=guest.kind, origin=guest.origin) for name, guest in outside.items()},
        search=search,
        **judged,
        **work_done(bench.scheduler),
    )


def _decisions(
    scheduler: Scheduler, experiment: Experiment, findings: Findings, evidence: Evidence, best: int
) -> Params:
    test, normal = evidence.test.get(best), experiment.settings.normal
    fields: Params = {"unknown": test.unknown_count if test else None}
    stage = calibrator(scheduler.store, findings.calibrations[best]) if normal is not None else None
    if normal is not None and isinstance(stage, Threshold):
        specimens = experiment.split.specimens
        fields["decision"] = decision_of(stage, normal, experiment.given, specimens, test, evidence.train[best])
    return fields


def test_scores(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int, metric: str) -> TestScores:
    if classes <= MOST_TABLE_CLASSES:
        table: Params = {"confusion": confusion(truth, predicted, classes).tolist()}
    else:
        pairs, counts = np.unique(np.stack([truth, predicted], axis=1), axis=0, return_counts=True)
        table = {"confusion": None, "cells": np.column_stack([pairs, counts]).tolist()}
    table |= scores(truth, predicted, classes)
    return TestScores(
        interval=list(interval(truth, predicted, groups, classes, metric)),
        errors=int(np.count_nonzero(truth != predicted)),
        **table,
    )


def identification(kind: str, identity: str) -> Params:
    """The first keys of every results.json."""
    return {"format": FORMAT, "imgsweep": __version__, "kind": kind, "id": identity}


def work_done(scheduler: Scheduler) -> Params:
    longest = sorted(scheduler.computed.values(), key=lambda span: -span.seconds)[:MOST_SPANS]
    timeline = [
        Span(stage=s.unit.kind, task=s.unit.name, worker=s.worker, start=round(s.start, 4), seconds=round(s.seconds, 4))
        for s in sorted(longest, key=lambda span: span.start)
    ]
    return {"tasks": scheduler.counts(), "timeline": timeline}


def _trial(
    scheduler: Scheduler,
    experiment: Experiment,
    findings: Findings,
    evidence: Evidence,
    index: int,
    seconds: Mapping[str, float],
) -> Trial:
    attempt = findings.attempts[index]
    outcome = attempt.outcome
    fields = {
        **_named(attempt.combination),
        "status": outcome.status,
        "seconds": sum(seconds[key] for key in with_needs(filter(None, [attempt.unit]))),
        **{key: outcome.result.get(key) for key in ("cv", "folds", "size")},
        "tied": index in findings.tied,
        "test": None,
    }
    if not outcome.ok:
        fields["error"] = outcome.error
    if outcome.traceback:
        fields["traceback"] = outcome.traceback
    if refit := findings.refits.get(index):
        facts = scheduler.outcomes[refit.unit.key].result
        to_predict = None
        if refit.tests and "unsaved" not in facts:  # or its test began by fitting it again
            testing = sum(scheduler.outcomes[unit.key].result["seconds"] for unit in refit.tests)
            to_features = scheduler.outcomes[findings.stopwatches[index].key].result["seconds"]
            to_predict = to_features + testing / len(experiment.split.test)
        fields["refit"] = RefitFacts(
            train_seconds=sum(seconds.get(key, _seconds(scheduler, key)) for key in with_needs([refit.unit])),
            predict_seconds_per_image=to_predict,
            **facts,
        )
        fields["seconds"] = fields["seconds"] or fields["refit"].train_seconds
        if refit.tests:
            fields |= _tested(experiment, evidence.test[index].predicted)
    return Trial(**fields)


def _tested(experiment: Experiment, predicted: np.ndarray) -> dict[str, TestScores]:
    split, dataset = experiment.split, experiment.images.dataset

    def score(kept: np.ndarray | slice) -> TestScores:
        rows, metric = split.test[kept], experiment.settings.metric
        return test_scores(dataset.labels[rows], predicted[kept], split.specimens[rows], len(dataset.classes), metric)

    tested = {} if too_few_left(split) else {"test": score(~split.repeated)}
    return tested | ({"test_as_given": score(slice(None))} if split.repeated.any() else {})


def _dropped(combination: Combination) -> Trial:
    return Trial(
        **_named(combination), status="dropped", seconds=0, cv=None, folds=None, size=None, tied=False, test=None
    )


def _named(combination: Combination) -> Params:
    return {"feature": combination.feature.to_json(), "model": combination.model.to_json()}


def _shared_seconds(scheduler: Scheduler, trials: Sequence[Unit]) -> dict[str, float]:
    """Each unit's time, divided among the trials that used it."""
    users = Counter(key for trial in trials for key in with_needs([trial]))
    return {key: _seconds(scheduler, key) / count for key, count in users.items()}


def _seconds(scheduler: Scheduler, key: str) -> float:
    return scheduler.outcomes[key].seconds if key in scheduler.outcomes else 0.0
