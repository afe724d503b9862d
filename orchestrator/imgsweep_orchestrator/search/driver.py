"""Runs a grid: what the user named in full, and the rest in rounds."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from imgsweep.classifiers import FAMILIES, OPENERS, family
from imgsweep.dataset.look import Look
from imgsweep.dataset.sampling import draw_groups
from imgsweep.features.defaults import default_features
from imgsweep.spec import Choice, parse_features
from imgsweep_orchestrator.engine.scheduler import OutOfTime
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.grid import Entry, Table, entries_of
from imgsweep_orchestrator.search import rounds
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.network import NetworkUse, network_features
from imgsweep_orchestrator.search.standings import Standings

SAMPLE_ROWS = 4000  # a much larger training part is searched on a sample of about so many,
SAMPLE_A_CLASS = 20  # or so many a class
CLOSE = 0.5  # margins: a line so near the winner on a sample also runs on all training images
MOST_ROUNDS = 12
TRIFLE = 3  # seconds of one core that a family is worth even if it is unlikely to win


@dataclass
class Story:
    """How the search went."""

    rounds: int = 0
    stopped: Literal["budget", "interrupt"] | None = None
    network: NetworkUse | None = None
    unafforded: float = 0  # the work, in seconds of one core, that was promising but did not fit
    notes: list[str] = field(default_factory=list)


def table_features(table: Table, look: Look) -> list[Choice]:
    return list(table.features) or [parse_features(spec).choices()[0] for spec in default_features(look)]


def first_features(tables: Sequence[Table], look: Look) -> list[Choice]:
    return [feature for table in tables if not table.dropped for feature in table_features(table, look)]


def first_round(bench: Bench, tables: Sequence[Table]) -> list[Entry]:
    """For features that the bench's bank has measured. A set so large that it is sampled gets its quickest lines."""
    entries = []
    for table in (table for table in tables if not table.dropped):
        for place, feature in enumerate(table_features(table, bench.bank.images.look)):
            outline = bench.planner.outline(feature)
            if table.models:
                entries += [Entry.of(feature, spec, outline) for spec in table.models]
            elif _sample_share(bench) < 1:
                lines = sorted(rounds.opening(feature, outline, FAMILIES), key=lambda line: work_of(bench, line))
                entries += lines[:2] if table.features or not place else []
            else:
                entries += rounds.opening(feature, outline, FAMILIES if table.features else OPENERS)
    return entries


def work_of(bench: Bench, entry: Entry) -> float:
    return len(entry.lines()) * family(entry.models.name).work(bench.planner.outline(entry.feature))


class Search:
    def __init__(self, bench: Bench, tables: Sequence[Table], allowance: Allowance) -> None:
        self.bench = bench
        self.tables = tables
        self.allowance = allowance
        self.story = Story()

    def run(self) -> Story:
        """Once there is an answer, the deadline or Ctrl-C ends the search and not the run."""
        scheduler = self.bench.scheduler
        try:
            self._first_round()
            for table in (table for table in self.tables if not table.dropped):
                if self.bench.ranked() and not (table.features and table.models):
                    self._search(table)
        except OutOfTime:
            self.story.stopped = "budget"
        except KeyboardInterrupt:
            if not self.story.rounds or not self.bench.ranked():
                raise
            self.story.stopped = "interrupt"
            scheduler.progress.note("Stopping the search, and saving the best so far. Press Ctrl-C again to leave now.")
        if self.story.stopped:
            scheduler.runner.withdraw()
        scheduler.deadline = math.inf
        self.bench.dropped += entries_of(table for table in self.tables if table.dropped)
        return self.story

    def _first_round(self) -> None:
        bench = self.bench
        bench.bank.extract(first_features(self.tables, bench.bank.images.look))
        entries = first_round(bench, self.tables)
        self.allowance.spent += sum(work_of(bench, entry) for entry in entries)
        if self.allowance.by_clock and sum(work_of(bench, entry) for entry in entries) > self.allowance.left / 2:
            self._race([line for entry in entries for line in entry.lines()])
        else:
            bench.run(entries)
        self.story.rounds = 1
        bench.scheduler.deadline = self.allowance.deadline

    def _race(self, lines: list[Entry]) -> None:
        """The quickest go first, a few at a time, so that many are finished when the time is up."""
        lines.sort(key=lambda line: work_of(self.bench, line))
        try:
            while lines:
                works = np.cumsum([work_of(self.bench, line) for line in lines])
                count = max(int(np.searchsorted(works, self.allowance.left / 2)), 1)
                batch, lines = lines[:count], lines[count:]
                self.bench.run(batch)
                if self.bench.ranked():
                    self.bench.scheduler.deadline = self.allowance.deadline
        finally:
            self.bench.dropped += lines

    def _search(self, table: Table) -> None:
        features = table_features(table, self.bench.bank.images.look)
        scout = self.bench if table.models else self._scout()
        if scout is not self.bench:
            self._open(scout, features, table)
        if not table.features:
            self.story.network, networks = network_features(self.bench, Standings.of(scout), self.allowance)
            self._open(scout, networks, table)
        if table.models:
            return
        trifle = max(TRIFLE, self.allowance.spent / 10)
        try:
            self._climb(
                scout,
                lambda standings: (
                    self._possible(scout, rounds.widening(standings, trifle)) or rounds.extending(standings)
                ),
            )
            if scout is not self.bench:
                self._promote(scout)
                self._climb(self.bench, partial(rounds.extending, most=1))
        finally:
            self._drop_the_rest(scout)

    def _climb(self, bench: Bench, propose: Callable[[Standings], list[Entry]]) -> None:
        while bench.ranked() and self._round(bench, propose(Standings.of(bench))):
            pass

    def _promote(self, scout: Bench) -> None:
        """The sample's winner, and the runner-up if it came close; or else the best line that fits."""
        standings = Standings.of(scout)
        lines = rounds.untried(rounds.promoting(standings), Standings.of(self.bench))
        self._round(self.bench, lines, most=min(len(standings.contenders(CLOSE)), 2))

    def _scout(self) -> Bench:
        """The bench to search on."""
        if (share := _sample_share(self.bench)) == 1:
            return self.bench
        training = self.bench.training
        fingerprints = self.bench.bank.images.survey.fingerprint[training.rows]
        kept = draw_groups(training.y, np.arange(len(training.y)), fingerprints, share=share, fewest=1, seed=1)
        sample = self.bench.on_sample(kept)
        if sample.training.fold.max() < 0:
            return self.bench
        self.story.notes.append(
            f"Lines were screened on {kept.sum():,} of the training images before the best ran on all."
        )
        return sample

    def _open(self, bench: Bench, features: Sequence[Choice], table: Table) -> None:
        bench.bank.extract(features)
        lines = []
        for feature in features:
            outline = bench.planner.outline(feature)
            lines += [Entry.of(feature, spec, outline) for spec in table.models] or rounds.opening(feature, outline)
        self._round(bench, lines)

    def _round(self, bench: Bench, proposed: Sequence[Entry], most: int | None = None) -> bool:
        """Runs those of the lines that the allowance has room for, and tells whether there were any."""
        proposed = self._possible(bench, proposed)
        if not proposed or self.story.rounds >= MOST_ROUNDS:
            return False
        if time.monotonic() > self.allowance.deadline:
            bench.dropped += proposed
            raise OutOfTime
        bench.bank.extract(line.feature for line in proposed)
        lines: list[Entry] = []
        room = self.allowance.left
        for line in proposed:
            if len(lines) == most:
                break
            if (work := work_of(bench, line)) <= room:
                lines.append(line)
                room -= work
                self.allowance.spent += work
            else:
                bench.dropped.append(line)
                self.story.unafforded = max(self.story.unafforded, work)
        self.story.rounds += bool(lines)
        bench.run(lines)
        return bool(lines)

    def _possible(self, bench: Bench, lines: Sequence[Entry]) -> list[Entry]:
        """Those whose family can take all the training images. A sample need not try the others."""
        outlines = (self.bench.training.outline(bench.bank.columns(line.feature)) for line in lines)
        return [
            line for line, one in zip(lines, outlines, strict=True) if family(line.models.name).work(one) < math.inf
        ]

    def _drop_the_rest(self, scout: Bench) -> None:
        """Lists the default lines, and those tried only on a sample, that never ran on all training images."""
        standings = Standings.of(scout)
        features = {str(attempt.combination.feature): attempt.combination.feature for attempt in standings.ranked}
        lines = [line for name, one in features.items() for line in rounds.default_lines(one, standings.outlines[name])]
        if scout is not self.bench:
            lines += scout.entries
        self.bench.dropped = rounds.untried([*self.bench.dropped, *lines], Standings.of(self.bench))


def _sample_share(bench: Bench) -> float:
    training = bench.training
    share = max(SAMPLE_ROWS, SAMPLE_A_CLASS * len(training.labels)) / len(training.rows)
    return share if share < 2 / 3 else 1
