"""The report of a sweep or an evaluation."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imgsweep.matrix import rows_by_label
from imgsweep.params import Params
from imgsweep_orchestrator.output import advice, naming
from imgsweep_orchestrator.output.evidence import Evidence, suspects
from imgsweep_orchestrator.output.methods import methods_paragraph
from imgsweep_orchestrator.output.report import mistakes, sets, thumbnails, trials
from imgsweep_orchestrator.output.report.album import Album
from imgsweep_orchestrator.output.report.page import write_page
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.output.shell import command_line
from imgsweep_orchestrator.settings import Settings, to_toml

SCRIPTS = ("images", "ranking", "curves", "outlook", "matrix", "mistakes", "galleries")
MOST_DATA_BYTES = 4_500_000  # for the scripts; pictures get what the rest leaves
MOST_SAMPLES = 8  # of a class,
FEW_CLASSES = 12  # and half as many if there are more classes than this
MOST_PORTRAITS = 250  # classes that get one picture before anything else gets any
MOST_SUSPECTS = 48


@dataclass(frozen=True)
class Exhibits:
    """The rows of the data set that the report would show, given room."""

    matrices: Sequence[mistakes.Mistakes]
    samples: list[list[int]]  # of each class
    suspects: dict[int, int]  # the class predicted for each
    duplicates: Sequence[sets.ShownSet]
    relatives: Sequence[sets.ShownSet]

    def foremost(self) -> list[int]:
        """The winner's mistakes and suspects, which get the largest pictures."""
        wrong = (row for one in self.matrices[:1] for rows in one.rows(right=False) for row in rows)
        return [*wrong, *self.suspects]

    def to_judge(self) -> set[int]:
        """All that someone has to look at closely."""
        wrong = (rows for one in self.matrices for rows in one.rows(right=False))
        related = (one.rows for one in (*self.duplicates, *self.relatives))
        return {row for rows in (*wrong, *related, self.suspects) for row in rows}

    def by_importance(self) -> list[int]:
        portraits = [row for rows in self.samples[:MOST_PORTRAITS] for row in rows[:1]]
        first = thumbnails.by_turns(
            self.samples,
            [[row] for row in self.suspects],
            [[row] for one in self.duplicates if len(one.tally) > 1 for row in one.rows],
            *(one.rows(right=False) for one in self.matrices[:1]),
        )
        others = thumbnails.by_turns(
            *([[row] for one in kind for row in one.rows] for kind in (self.duplicates, self.relatives)),
            *(one.rows(right=right) for one in self.matrices for right in (False, True)),
        )
        return list(dict.fromkeys([*portraits, *first, *others]))


def write_sweep_report(path: Path, results: Results, evidence: Evidence, folder: Path) -> None:
    dataset = evidence.dataset
    folder = folder.resolve()  # a reader's shell may be anywhere
    members = rows_by_label(dataset.labels, len(dataset.classes))
    relatives = sets.more_than_copies(results)
    row_of = {name: row for row, name in enumerate(dataset.names)} if results.duplicates or relatives else {}
    exhibits = Exhibits(
        matrices=mistakes.all_mistakes(results, evidence),
        samples=_samples(evidence, members),
        suspects=_suspects(results, evidence),
        duplicates=sets.shown_sets(results.duplicates, row_of, dataset.classes),
        relatives=sets.shown_sets(relatives, row_of, dataset.classes),
    )
    means, averaged = ([], 0) if results.data.columns else thumbnails.class_means(evidence, members)
    data = {"means": means, **trials.to_json(results, folder)}
    write_page(
        path,
        "sweep.html",
        results,
        scripts=SCRIPTS,
        data=data | _images(results, evidence, exhibits, room=MOST_DATA_BYTES - len(json.dumps(data))),
        naming=naming,
        name=Path(results.data.source).name or "images",
        headline=trials.headline(results),
        leaders=[one.trial for one in exhibits.matrices if results.kind == "sweep"],
        steps=advice.next_steps(results, folder),
        learning=advice.learning(results),
        relatives=relatives,
        averaged=averaged,
        methods=methods_paragraph(results, brings_split=dataset.parts is not None),
        again=command_line("run", "--config", folder / "sweep.toml"),
        config=to_toml(Settings(**results.settings)) if results.settings else None,
    )


def _images(results: Results, evidence: Evidence, exhibits: Exhibits, *, room: int) -> Params:
    """What the scripts need to show the exhibits, in about `room` bytes."""
    album = Album.of(evidence.dataset, exhibits.by_importance())
    data = {
        "classes": evidence.dataset.classes,
        "pictured": not results.data.columns,  # rows of ready features have nothing to look at
        "sizes": results.data.class_sizes,
        "matrices": [mistakes.to_json(one, results, album) for one in exhibits.matrices],
        "suspects": [[row, exhibits.suspects[row]] for row in album.among(exhibits.suspects)],
        "duplicates": [{"rows": album.among(one.rows), "tally": one.tally} for one in exhibits.duplicates],
        "relatives": [{"rows": album.among(one.rows), "tally": one.tally} for one in exhibits.relatives],
    }
    room -= len(json.dumps([data, album.to_json({})]))
    pictures = {} if results.data.columns else _pictures(evidence, exhibits, album, room=room)
    samples = [[row for row in rows if row in pictures] for rows in exhibits.samples]
    return {**data, "samples": samples, "images": album.to_json(pictures)}


def _pictures(evidence: Evidence, exhibits: Exhibits, album: Album, *, room: int) -> dict[int, str]:
    close = dict.fromkeys(exhibits.to_judge(), thumbnails.CLOSE_SIDE)
    foremost = exhibits.foremost()
    side = thumbnails.largest_side(evidence, foremost, others=len(close) - len(foremost), room=room * 4 // 5)
    close |= dict.fromkeys(foremost, side)
    return thumbnails.thumbnails(evidence, {row: close.get(row, thumbnails.SIDE) for row in album.entries}, room=room)


def _samples(evidence: Evidence, members: list[np.ndarray]) -> list[list[int]]:
    """A class's first test images, whatever became of them: the confusion matrices need their thumbnails anyway."""
    untested = np.ones(len(evidence.dataset), bool)
    for scored in evidence.test.values():
        untested[scored.rows] = False
    most = MOST_SAMPLES if len(members) <= FEW_CLASSES else MOST_SAMPLES // 2
    return [rows[np.argsort(untested[rows], kind="stable")[:most]].tolist() for rows in members]


def _suspects(results: Results, evidence: Evidence) -> dict[int, int]:
    """The clearest cases first."""
    if results.best is None or results.best not in evidence.train:
        return {}
    scored = evidence.train[results.best]
    return {int(scored.rows[place]): int(scored.predicted[place]) for place in suspects(scored)[:MOST_SUSPECTS]}
