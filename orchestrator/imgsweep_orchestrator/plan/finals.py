"""The end of a sweep: each family's best is refitted and tested, and the winner is set beside its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from imgsweep_orchestrator.plan.bench import Attempt, Bench, ranked
from imgsweep_orchestrator.plan.decisions import Familiarity, stopwatch
from imgsweep_orchestrator.plan.experiment import Experiment
from imgsweep_orchestrator.plan.trials import Refit
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit


@dataclass(frozen=True)
class Findings:
    """Indices count the `attempts`."""

    attempts: Sequence[Attempt]
    refits: Mapping[int, Refit]
    best: int | None
    tied: set[int] = field(default_factory=set)
    corrected: float | None = None
    calibrations: Mapping[int, Unit] = field(default_factory=dict)  # of the best; with --normal, of each refit
    familiarity: Familiarity | None = None  # of the best
    stopwatches: Mapping[int, Unit] = field(default_factory=dict)  # of each refit's features


def hold_finals(
    bench: Bench, experiment: Experiment, *, winner_only: bool = False, meanwhile: Sequence[Unit] = ()
) -> Findings:
    """A combination whose refit or test fails gives way to the next best. Idle workers get the `meanwhile` units."""
    scheduler, attempts = bench.scheduler, list(bench.attempts.values())
    place = {attempt.combination.identity: index for index, attempt in enumerate(attempts)}
    while order := [place[attempt.combination.identity] for attempt in ranked(attempts)]:
        leaders = {attempts[index].combination.model.name: index for index in reversed(order)}
        finalists = order[:1] if winner_only else sorted(leaders.values())
        refits = {index: bench.planner.refit(attempts[index].combination, experiment.split.test) for index in finalists}
        work = {index: [refit.unit, *refit.tests] for index, refit in refits.items()}
        trials = [unit for index in order if (unit := attempts[index].unit)]
        comparison = _comparison(bench, experiment, trials) if trials else None
        familiarity = Familiarity.plan(bench.planner, refits[order[0]], sketched=experiment.settings.split == "stable")
        stopwatches = {index: stopwatch(bench.bank.images, one.columns) for index, one in refits.items() if one.tests}
        calibrated = finalists if bench.training.support else order[:1]  # with --normal, a test needs its threshold
        calibrations = {
            index: bench.planner.calibration(attempts[index].combination, comparison.key, needs=[comparison])
            for index in calibrated
            if comparison
        }
        work[order[0]] += familiarity.units
        for index, unit in (*calibrations.items(), *stopwatches.items()):
            work[index].append(unit)
        scheduler.run([*chain.from_iterable(work.values()), *meanwhile])
        compared = scheduler.require([comparison])[0].result if comparison else {}
        outcomes = [(index, scheduler.outcomes[unit.key]) for index, units in work.items() for unit in reversed(units)]
        failures = {index: outcome for index, outcome in outcomes if not outcome.ok}
        for index, outcome in failures.items():
            attempts[index] = replace(attempts[index], outcome=outcome)
        if not failures:
            is_tied = scheduler.store.arrays(comparison.key)["tied"] if comparison else np.zeros(0, bool)
            tied = {order[place] for place in np.flatnonzero(is_tied)}
            corrected = compared.get("corrected")
            return Findings(attempts, refits, order[0], tied, corrected, calibrations, familiarity, stopwatches)
    return Findings(attempts, {}, None)


def _comparison(bench: Bench, experiment: Experiment, best_first: Sequence[Unit]) -> Unit:
    training, settings = experiment.training, experiment.settings
    rows = {"y": training.y, "fold": training.fold, "groups": training.specimens}
    trials = put_given(bench.scheduler.store, {"keys": [unit.key for unit in best_first]}, rows)
    return Unit("compare", {"trials": trials, "metric": settings.metric, "seed": settings.seed})
