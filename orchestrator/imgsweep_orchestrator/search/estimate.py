"""What a sweep's first round would take, for --dry-run."""

from collections.abc import Sequence
from dataclasses import dataclass

from imgsweep_orchestrator.engine.scheduler import with_needs
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.experiment import Experiment
from imgsweep_orchestrator.plan.features import distinct
from imgsweep_orchestrator.plan.grid import Table, combinations
from imgsweep_orchestrator.search.driver import first_features, first_round

PROCESS_BYTES = 300 << 20  # a worker's libraries and buffers


@dataclass(frozen=True)
class Estimate:
    combinations: int
    searched: bool  # more rounds would follow
    cached: int
    to_do: int
    refits: int
    memory: int
    disk: int


def estimate(bench: Bench, experiment: Experiment, tables: Sequence[Table]) -> Estimate:
    """Nothing is extracted or fitted."""
    scheduler, planner = bench.scheduler, bench.planner
    features = first_features(tables, experiment.images.look)
    extracting = bench.bank.rehearse(features)
    grid = combinations(first_round(bench, tables))
    trials = [planner.trial(one) for one in grid if experiment.split.folds]
    to_do = [*extracting, *scheduler.missing(trials)]
    leaders = {one.model.name: one for one in grid}.values()  # stand-ins for the families' best
    refits = [planner.refit(one, experiment.split.test) for one in leaders]
    refitting = with_needs(unit for refit in refits for unit in (refit.unit, *refit.tests))
    extractors = distinct(one for feature in features for one in bench.bank.extractors(feature))
    row_bytes = 4 * sum(extractor.width for extractor in extractors.values()) + 12 * len(trials)
    return Estimate(
        combinations=len(grid),
        searched=not all(table.features and table.models for table in tables),
        cached=len(scheduler.outcomes),
        to_do=len(to_do),
        refits=len(refitting.keys() - with_needs(trials)),
        memory=PROCESS_BYTES + planner.largest_block,
        disk=len(experiment.images.dataset) * row_bytes + planner.disk,
    )
