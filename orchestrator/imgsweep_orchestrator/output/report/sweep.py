"""The report of a sweep or an evaluation."""

from pathlib import Path

import numpy as np

from imgsweep.matrix import rows_by_label
from imgsweep_orchestrator.output.evidence import Evidence, suspects
from imgsweep_orchestrator.output.report import mistakes, thumbnails, trials
from imgsweep_orchestrator.output.report.page import write_page
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.settings import Settings, to_toml

MOST_SAMPLES = 8  # of a class,
FEW_CLASSES = 12  # and half as many if there are more classes than this
MOST_PORTRAITS = 250  # classes that get one picture before anything else gets any
MOST_SUSPECTS = 24
MOST_SETS = 24  # of duplicates
MOST_COPIES = 4  # of a set


def write_sweep_report(path: Path, results: Results, evidence: Evidence) -> None:
    dataset, is_sweep = evidence.dataset, results.kind == "sweep"
    matrices = mistakes.all_mistakes(results, evidence)
    members = rows_by_label(dataset.labels, len(dataset.classes))
    samples, copies = _samples(evidence, members), _copies(results, evidence)
    doubts, doubted = _suspects(results, evidence)
    in_turn = thumbnails.by_turns(
        samples,
        [[row] for row, _ in doubts],
        [[row] for rows in copies for row in rows],
        *(one.rows(right=right) for one in matrices for right in (False, True)),
    )
    portraits = [row for rows in samples[:MOST_PORTRAITS] for row in rows[:1]]
    drawn = thumbnails.thumbnails(evidence, list(dict.fromkeys([*portraits, *in_turn])))
    means, averaged = thumbnails.class_means(evidence, members)
    named = {*drawn, *(row for row, _ in doubts), *(row for rows in copies for row in rows)}
    data = {
        "metric": results.metric,
        "classes": dataset.classes,
        "sizes": results.data.class_sizes,
        "images": {row: [dataset.names[row], int(dataset.labels[row]), drawn.get(row)] for row in sorted(named)},
        "matrices": [mistakes.to_json(one, results, drawn) for one in matrices],
        "samples": [[row for row in rows if row in drawn] for rows in samples],
        "means": means,
        "suspects": doubts,
        "copies": copies,
        "ranking": trials.ranking(results) if is_sweep else None,
        "curves": trials.curves(results) if is_sweep else [],
    }
    write_page(
        path,
        "sweep.html",
        results,
        scripts=("ranking", "curves", "confusion", "galleries"),
        data=data,
        name=Path(results.data.source).name or "images",
        headline=trials.headline(results),
        settings=trials.best_settings(results),
        leaders=[results.trials[one.trial] for one in matrices if is_sweep],
        has_mistakes=bool(matrices),
        has_curves=bool(data["curves"]),
        averaged=averaged,
        doubted=doubted,
        config=to_toml(Settings(**results.settings)) if results.settings else None,
    )


def _samples(evidence: Evidence, members: list[np.ndarray]) -> list[list[int]]:
    """A class's first test images, whatever became of them: the confusion matrices need their thumbnails anyway."""
    untested = np.ones(len(evidence.dataset), bool)
    for scored in evidence.test.values():
        untested[scored.rows] = False
    most = MOST_SAMPLES if len(members) <= FEW_CLASSES else MOST_SAMPLES // 2
    return [rows[np.argsort(untested[rows], kind="stable")[:most]].tolist() for rows in members]


def _suspects(results: Results, evidence: Evidence) -> tuple[list[tuple[int, int]], int | None]:
    """The clearest cases with their predicted classes, and how many there are if that can be known."""
    scored = None if results.best is None else evidence.train.get(results.best)
    if scored is None or scored.label_margin is None:
        return [], None
    places = suspects(scored)
    return [(int(scored.rows[place]), int(scored.predicted[place])) for place in places[:MOST_SUSPECTS]], len(places)


def _copies(results: Results, evidence: Evidence) -> list[list[int]]:
    """Sets with conflicting labels come first, and show each label before any twice."""
    sets = sorted(results.duplicates, key=lambda one: not one.conflicting)[:MOST_SETS]
    row_of = {name: row for row, name in enumerate(evidence.dataset.names)} if sets else {}
    shown = []
    for one in sets:
        of_label = dict(zip(one.labels[::-1], one.images[::-1], strict=True))
        names = list(dict.fromkeys([*reversed(of_label.values()), *one.images]))[:MOST_COPIES]
        shown.append(sorted(row_of[name] for name in names))
    return shown
