"""Merges the units' results into what results.json holds. docs/outputs.md describes each key."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from imgsweep import __version__
from imgsweep.classifiers import family
from imgsweep.classifiers.base import Verdict
from imgsweep.dataset.look import Look
from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset
from imgsweep.stats.intervals import interval
from imgsweep.stats.metrics import baseline, confusion, scores
from imgsweep_orchestrator.engine.scheduler import Scheduler, with_needs
from imgsweep_orchestrator.plan.sweep import Findings
from imgsweep_orchestrator.settings import portable
from imgsweep_tasks.unit import Unit, key_of

FORMAT = 1
MOST_SPANS = 5000  # of a timeline: the longest are kept


@dataclass(frozen=True)
class Scored:
    """Predictions for rows of the data set, in its own class numbers; -1 for a row that was never held out."""

    rows: np.ndarray
    predicted: np.ndarray
    counted: np.ndarray | None = None  # which of them the scores count, if not all
    label_margin: np.ndarray | None = None  # how far each given label leads its strongest rival


@dataclass(frozen=True)
class Evidence:
    """The images and predictions behind the results, for each family's best trial."""

    dataset: Dataset
    look: Look
    miniatures: Callable[[Sequence[int]], Mapping[int, bytes]]  # files to draw large images from, by row
    test: Mapping[int, Scored] = field(default_factory=dict)
    train: Mapping[int, Scored] = field(default_factory=dict)  # out of fold


def merge(scheduler: Scheduler, findings: Findings) -> tuple[Params, Evidence]:
    experiment, evidence = findings.experiment, _evidence(scheduler, findings)
    dataset, split, settings = evidence.dataset, experiment.split, portable(experiment.settings)
    labels, classes = dataset.labels, len(dataset.classes)
    seconds = _shared_seconds(scheduler, findings.trials)
    trials = []
    for index, (combination, outcome) in enumerate(zip(experiment.grid, findings.outcomes, strict=True)):
        trial: Params = {
            "feature": combination.feature.to_json(),
            "model": combination.model.to_json(),
            "status": outcome.status,
            **({} if outcome.ok else {"error": outcome.error}),
            "seconds": sum(seconds[key] for key in with_needs(findings.trials[index : index + 1])),
            **{key: outcome.result.get(key) for key in ("cv", "folds", "size")},
            "tied": index in findings.tied,
            "test": None,
        }
        if index in findings.refits:
            trial |= _refitted(scheduler, findings, evidence, index, seconds)
            trial["seconds"] = trial["seconds"] or trial["refit"]["train_seconds"]
        trials.append(trial)

    scored = {"cv": split.train[split.fold >= 0], "test": split.test[~split.repeated]}
    results = {
        **identification("sweep", key_of(experiment.images.digest, settings | {"data": None})),
        "settings": settings,
        **experiment.described,
        "images": {"train": len(split.train), "test": len(split.test)},
        "metric": settings["metric"],
        "baseline": {
            part: baseline(labels[split.train], labels[rows], classes) if len(rows) else None
            for part, rows in scored.items()
        },
        "trials": trials,
        "best": findings.best,
        "corrected": findings.corrected,
        "smallest_tied": min(findings.tied, key=lambda i: (trials[i]["size"], -_score(findings, i), i), default=None),
        "edges": _edges(findings),
        **work_done(scheduler),
    }
    return results, evidence


def test_scores(truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int, metric: str) -> Params:
    table = confusion(truth, predicted, classes)
    return {
        **scores(table),
        "interval": list(interval(truth, predicted, groups, classes, metric)),
        "errors": int(table.sum() - table.trace()),
        "confusion": table.tolist(),
    }


def identification(kind: str, identity: str) -> Params:
    """The first keys of every results.json."""
    return {"format": FORMAT, "imgsweep": __version__, "kind": kind, "id": identity}


def work_done(scheduler: Scheduler) -> Params:
    return {"tasks": scheduler.counts(), "timeline": _timeline(scheduler)}


def _timeline(scheduler: Scheduler) -> list[Params]:
    longest = sorted(scheduler.computed.values(), key=lambda span: -span.seconds)[:MOST_SPANS]
    return [
        {
            "stage": s.unit.kind,
            "task": s.unit.name,
            "worker": s.worker,
            "start": round(s.start, 4),
            "seconds": round(s.seconds, 4),
        }
        for s in sorted(longest, key=lambda span: span.start)
    ]


def suspects(scored: Scored) -> np.ndarray:
    """Places in `scored` where another class beat the given label out of fold, the clearest case first."""
    if scored.label_margin is None:
        return np.arange(0)
    order = np.argsort(scored.label_margin, kind="stable")
    return order[scored.label_margin[order] < 0]


def _evidence(scheduler: Scheduler, findings: Findings) -> Evidence:
    experiment, store = findings.experiment, scheduler.store
    split, labels = experiment.split, np.append(experiment.training.labels, -1)
    test, train = {}, {}
    for index, refit in findings.refits.items():
        if refit.tests:
            predicted = np.concatenate([store.arrays(unit.key)["predicted"] for unit in refit.tests])
            test[index] = Scored(split.test, labels[predicted], ~split.repeated)
        train[index] = Scored(split.train, np.full(len(split.train), -1), split.fold >= 0)
        if findings.trials:
            verdict = Verdict(**store.arrays(findings.trials[index].key))
            # A label can win a vote while losing to one rival; it is then no suspect.
            right = verdict.predicted == experiment.training.y
            margin = np.where(right, verdict.label_margin.clip(0), verdict.label_margin)
            train[index] = Scored(split.train, labels[verdict.predicted], split.fold >= 0, margin)
    images = experiment.images
    return Evidence(images.dataset, images.look, partial(images.miniatures, store), test, train)


def _refitted(
    scheduler: Scheduler, findings: Findings, evidence: Evidence, index: int, seconds: Mapping[str, float]
) -> Params:
    refit, experiment = findings.refits[index], findings.experiment
    split, settings, dataset = experiment.split, experiment.settings, evidence.dataset
    testing = sum(scheduler.outcomes[unit.key].result["seconds"] for unit in refit.tests)
    training = sum(seconds.get(key, _seconds(scheduler, key)) for key in with_needs([refit.unit]))
    facts: Params = {
        "refit": {
            "train_seconds": training,
            "predict_seconds_per_image": testing / len(split.test) if refit.tests else None,
            "bytes": scheduler.outcomes[refit.unit.key].result["bytes"],
        }
    }

    def score(kept: np.ndarray | slice) -> Params:
        rows, predicted = split.test[kept], evidence.test[index].predicted[kept]
        return test_scores(dataset.labels[rows], predicted, split.groups[rows], len(dataset.classes), settings.metric)

    if not split.repeated.all():
        facts["test"] = score(~split.repeated)
    if split.repeated.any():
        facts["test_as_given"] = score(slice(None))
    return facts


def _shared_seconds(scheduler: Scheduler, trials: Sequence[Unit]) -> dict[str, float]:
    """Each unit's time, divided among the trials that used it."""
    users = Counter(key for trial in trials for key in with_needs([trial]))
    return {key: _seconds(scheduler, key) / count for key, count in users.items()}


def _seconds(scheduler: Scheduler, key: str) -> float:
    return scheduler.outcomes[key].seconds if key in scheduler.outcomes else 0.0


def _score(findings: Findings, index: int) -> float:
    return findings.outcomes[index].result["score"]


def _edges(findings: Findings) -> list[Params]:
    """The winner's numeric keys whose best value is the last one tried in a direction that is still open."""
    if findings.best is None or not findings.trials:
        return []
    grid, edges = findings.experiment.grid, []
    best = grid[findings.best]
    rivals = [i for i, one in enumerate(grid) if (one.feature, one.model.name) == (best.feature, best.model.name)]
    for key, value in best.model.given.items():
        line = {
            grid[i].model.given[key]: _score(findings, i)
            for i in rivals
            if findings.outcomes[i].ok
            and type(grid[i].model.given.get(key)) in (int, float)
            and grid[i].model.given | {key: value} == best.model.given
        }
        values = sorted(line)
        if len(values) > 1 and value not in (0, family(best.model.name).PARAMS[key].low):
            for side, last, neighbour in (("lowest", values[0], values[1]), ("highest", values[-1], values[-2])):
                if value == last and line[last] > line[neighbour]:
                    edges.append({"key": key, "value": value, "side": side})
    return edges
