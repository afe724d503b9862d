"""Runs a grid: what the user named in full, and the rest in rounds."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from imgsweep.classifiers import FAMILIES, OPENERS, family
from imgsweep.dataset.look import Look
from imgsweep.dataset.sampling import draw_groups
from imgsweep.features.defaults import default_features
from imgsweep.spec import Choice, Spec, one_feature
from imgsweep_orchestrator.engine.scheduler import OutOfTime
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.grid import Entry, Table, entries_of
from imgsweep_orchestrator.search import rounds
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.network import NetworkUse, network_features
from imgsweep_orchestrator.search.pacing import Pacer, work_of
from imgsweep_orchestrator.search.standings import Standings

SAMPLE_ROWS = 4000  # a much larger training part is searched on a sample of about so many,
SAMPLE_A_CLASS = 20  # or so many a class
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
    return list(table.features) or [one_feature(spec) for spec in default_features(look)]


def first_features(tables: Sequence[Table], look: Look) -> list[Choice]:
    return [feature for table in tables if not table.dropped for feature in table_features(table, look)]


def first_round(bench: Bench, tables: Sequence[Table]) -> list[Entry]:
    """For features that the bench's bank has measured."""
    return [entry for table in tables if not table.dropped for entry in _first_lines(bench, table)]


def _first_lines(bench: Bench, table: Table) -> list[Entry]:
    features = table_features(table, bench.bank.images.look)
    if table.models:
        return _named(bench, features, table.models)
    if _sample_share(bench) < 1:  # a quick answer on all images, before the search turns to a sample
        by_work = (
            sorted(_openings(bench, [one], FAMILIES), key=partial(work_of, bench))
            for one in table.features or features[:1]
        )
        return [line for lines in by_work for line in lines[:2]]
    return _openings(bench, features, FAMILIES if table.features else [_judge(bench, features[0], FAMILIES)])


def _named(bench: Bench, features: Sequence[Choice], models: Sequence[Spec]) -> list[Entry]:
    return [Entry.of(feature, spec, bench.planner.outline(feature)) for feature in features for spec in models]


def _openings(bench: Bench, features: Sequence[Choice], families: Collection[str]) -> list[Entry]:
    return [line for one in features for line in rounds.opening(one, bench.planner.outline(one), families)]


def _judge(bench: Bench, feature: Choice, families: Collection[str]) -> str:
    """The one family by which features are compared: the first opener that takes no time, or else the quicker.

    With thousands of classes neither is quick, and it is the quickest of all.
    """
    works = {name: family(name).work(bench.planner.outline(feature)) for name in families}
    openers = [name for name in OPENERS if works.get(name, math.inf) <= rounds.OPENER_TRIFLES * TRIFLE]
    instant = (name for name in openers if works[name] <= TRIFLE / 3)
    return next(instant, min(openers or works, key=works.__getitem__))


def search(bench: Bench, tables: Sequence[Table], allowance: Allowance) -> Story:
    """Once there is an answer, the deadline or Ctrl-C ends the search and not the run."""
    scheduler, pacer, story = bench.scheduler, Pacer(allowance), Story()
    try:
        bench.bank.extract(first_features(tables, bench.bank.images.look))
        pacer.run_first(bench, first_round(bench, tables))
        for table in tables:
            if bench.ranked() and not (table.features and table.models):
                _later_rounds(bench, table, pacer, story)
    except OutOfTime:
        story.stopped = "budget"
    except KeyboardInterrupt:
        if not pacer.rounds or not bench.ranked():
            raise
        story.stopped = "interrupt"
        scheduler.progress.note("Stopping the search, and saving the best so far. Press Ctrl-C again to leave now.")
    if story.stopped:
        scheduler.runner.withdraw()
    scheduler.deadline = math.inf
    bench.dropped += entries_of(table for table in tables if table.dropped)
    return replace(story, rounds=max(pacer.rounds, 1), unafforded=pacer.unafforded)


def _later_rounds(bench: Bench, table: Table, pacer: Pacer, story: Story) -> None:
    features = table_features(table, bench.bank.images.look)
    families = [name for name in FAMILIES if family(name).work(bench.planner.outline(features[0])) < math.inf]
    screen = bench if table.models else _screen(bench)

    def try_out(tried: Sequence[Choice]) -> None:
        screen.bank.extract([*features, *tried])
        judge = _judge(screen, features[0], families)
        pacer.run(screen, _named(screen, tried, table.models) or _openings(screen, tried, [judge]))

    if screen is not bench:
        count = len(screen.training.rows)
        story.notes.append(f"Lines were screened on {count:,} of the training images before the best ran on all.")
        try_out(features)
    if screen.ranked() and not table.features:
        story.network, networks = network_features(bench, screen.ranked()[0], pacer.allowance)
        try_out(networks)
    if table.models:
        return
    trifle = max(TRIFLE, pacer.allowance.spent / 20)
    try:
        pacer.climb(screen, lambda so_far: rounds.widening(so_far, families, trifle) or rounds.extending(so_far))
        if screen is not bench:
            screened = Standings.of(screen)
            lines = rounds.untried(rounds.promoting(screened, _sample_share(bench)), Standings.of(bench))
            pacer.run(bench, lines, most=min(len(screened.contenders(rounds.CLOSE)), 2))
            pacer.climb(bench, partial(rounds.extending, most=1))
    finally:
        passed_over = [*bench.dropped, *rounds.all_default_lines(Standings.of(screen), families), *screen.entries]
        bench.dropped = rounds.untried(passed_over, Standings.of(bench))


def _screen(bench: Bench) -> Bench:
    """The bench to search on: a sample of a large training part, or else the whole."""
    if (share := _sample_share(bench)) == 1:
        return bench
    training = bench.training
    fingerprints = bench.bank.images.survey.fingerprint[training.rows]
    kept = draw_groups(training.y, np.arange(len(training.y)), fingerprints, share=share, fewest=1, seed=1)
    sample = bench.on_sample(kept)
    return sample if sample.training.fold.max() >= 0 else bench


def _sample_share(bench: Bench) -> float:
    training = bench.training
    share = max(SAMPLE_ROWS, SAMPLE_A_CLASS * len(training.labels)) / len(training.rows)
    return share if share < 2 / 3 else 1
