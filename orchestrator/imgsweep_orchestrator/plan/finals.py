"""The end of a sweep: each family's best is refitted and tested, and the winner is set beside its rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from imgsweep_orchestrator.plan.bench import Attempt, Bench, ranked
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
    calibration: Unit | None  # of the best
    tied: set[int]
    corrected: float | None


def hold_finals(bench: Bench, experiment: Experiment, *, winner_only: bool = False) -> Findings:
    """A combination whose refit or test fails gives way to the next best."""
    scheduler, attempts = bench.scheduler, list(bench.attempts.values())
    place = {attempt.combination.identity: index for index, attempt in enumerate(attempts)}
    while order := [place[attempt.combination.identity] for attempt in ranked(attempts)]:
        leaders = {attempts[index].combination.model.name: index for index in reversed(order)}
        finalists = order[:1] if winner_only else sorted(leaders.values())
        refits = {index: bench.planner.refit(attempts[index].combination, experiment.split.test) for index in finalists}
        work = {index: [refit.unit, *refit.tests] for index, refit in refits.items()}
        trials = [unit for index in order if (unit := attempts[index].unit)]
        winner = attempts[order[0]].combination
        judging = [_comparison(bench, experiment, trials), bench.planner.calibration(winner)] if trials else []
        scheduler.run([*judging, *(unit for units in work.values() for unit in units)])
        outcomes = [(index, scheduler.outcomes[unit.key]) for index, units in work.items() for unit in units]
        failures = {index: outcome for index, outcome in outcomes if not outcome.ok}
        for index, outcome in failures.items():
            attempts[index] = replace(attempts[index], outcome=outcome)
        if failures:
            continue
        if not judging:
            return Findings(attempts, refits, order[0], None, set(), None)
        compared, _ = scheduler.require(judging)
        is_tied = scheduler.store.arrays(judging[0].key)["tied"]
        tied = {index for index, own in zip(order, is_tied, strict=True) if own}
        return Findings(attempts, refits, order[0], judging[1], tied, compared.result["corrected"])
    return Findings(attempts, {}, None, None, set(), None)


def _comparison(bench: Bench, experiment: Experiment, best_first: Sequence[Unit]) -> Unit:
    training, settings = experiment.training, experiment.settings
    rows = {"y": training.y, "fold": training.fold, "groups": training.specimens}
    trials = put_given(bench.scheduler.store, {"keys": [unit.key for unit in best_first]}, rows)
    return Unit("compare", {"trials": trials, "metric": settings.metric, "seed": settings.seed})
