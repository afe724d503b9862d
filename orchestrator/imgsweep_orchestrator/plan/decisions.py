"""The units that fit the stages after the classifier, for the combination that is to be saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from imgsweep.dataset.relatives import copies
from imgsweep.decisions import glance
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.frames import FrameCheck, levelled_vitals
from imgsweep.decisions.memory import MOST_PATTERNS, Memory
from imgsweep.decisions.novelty import VERSION
from imgsweep.decisions.threshold import Threshold
from imgsweep.params import Params
from imgsweep.pipeline.stage import Stage
from imgsweep.spec import one_feature
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.features import Columns
from imgsweep_orchestrator.plan.images import Images
from imgsweep_orchestrator.plan.trials import Refit, Training, Trials
from imgsweep_tasks.steps.decisions import fitted_check
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit


@dataclass(frozen=True)
class Watch:
    """One check for strangers."""

    fit: Unit
    doubts: Sequence[Unit]  # one for each of the refit's tests

    @classmethod
    def plan(cls, planner: Trials, step: str, args: Params, columns: Columns, tests: Sequence[Unit]) -> "Watch":
        store = planner.store
        specimens = put_given(store, {}, {"specimens": planner.training.specimens})
        given = {"problem": planner.problem(columns), "specimens": specimens, "version": VERSION}
        fit = Unit(step, args | given, str(columns.choice))
        matrices = [put_given(store, columns.to_json(), store.arrays(test.args["matrix"])) for test in tests]
        doubts = [
            Unit("doubt", {"check": fit.key, "matrix": matrix}, f"{columns.choice}, part {number}", [fit])
            for number, matrix in enumerate(matrices, start=1)
        ]
        return cls(fit, doubts)


@dataclass(frozen=True)
class Familiarity:
    """What a model keeps of its training images: enough to tell a stranger, and to know them again."""

    images: Images
    training: Training
    watches: Sequence[Watch]  # of the model's own features, and then any glance
    patterns: Unit | None

    @classmethod
    def plan(cls, planner: Trials, refit: Refit, *, sketched: bool) -> "Familiarity":
        store, images, training = planner.store, planner.bank.images, planner.training
        glances = glance.is_worth_a_glance(images.look, refit.columns.extractors)
        args = {"checks": 1 + glances, "watched": _watched(refit.columns)}
        watches = [Watch.plan(planner, "acquaint", args, refit.columns, refit.tests)]
        if glances:
            pixels = one_feature(glance.FEATURE)
            planner.bank.extract([pixels])
            columns = planner.columns(pixels)
            args = {"checks": 2, "feature": columns.extractors[0].to_json()}
            watches.append(Watch.plan(planner, "glance", args, columns, refit.tests))
        patterns = None
        if sketched and not images.look.ready and len(training.rows) <= MOST_PATTERNS:
            rows = put_given(store, {}, {"rows": training.rows})
            patterns = Unit("remember", {"sketches": images.sketches(planner.bank.scheduler), "rows": rows})
        return cls(images, training, watches, patterns)

    @property
    def units(self) -> list[Unit]:
        return [
            *(unit for watch in self.watches for unit in (watch.fit, *watch.doubts)),
            *filter(None, [self.patterns]),
        ]

    def stages(self, store: Store) -> list[Stage]:
        patterns = store.arrays(self.patterns.key) if self.patterns else {}
        return [
            *(fitted_check(store, watch.fit.key) for watch in self.watches),
            *self._frame_checks,
            Memory.of(self.images.survey.fingerprint[self.training.rows], patterns),
        ]

    def unknown(self, store: Store, test: np.ndarray) -> np.ndarray:
        """Which of the test rows the model will call unknown."""
        unknown = np.zeros(len(test), bool)
        for watch in self.watches:
            unknown |= np.concatenate([store.arrays(unit.key)["novelty"] for unit in watch.doubts]) > 1
        for check in self._frame_checks:
            unknown |= check.apply(levelled_vitals(self.images.survey, self.images.levels)[test])
        return unknown

    @cached_property
    def _frame_checks(self) -> list[FrameCheck]:
        """None for ready features, which are no frames."""
        if self.images.look.ready:
            return []
        return [FrameCheck.fit(levelled_vitals(self.images.survey, self.images.levels)[self.training.rows])]


def trained_on(scheduler: Scheduler, images: Images, memories: Sequence[Memory]) -> np.ndarray:
    """Which of these images a model remembers: by their pixels, or as copies of its patterns."""
    known = np.zeros(len(images.dataset), bool)
    for memory in memories:
        known |= memory.apply(images.survey.fingerprint)
        if memory.patterns and not known.all():
            count = len(memory.patterns["hash"])
            remembered = put_given(scheduler.store, {}, {**memory.patterns, "point_count": np.zeros(count, np.int64)})
            common = {"sketches": [remembered, *images.sketches(scheduler)]}
            matches = [
                Unit("match", common | {"tree": tree, "version": copies.VERSION}) for tree in range(copies.TREES)
            ]
            relating = Unit("relate", common | {"matches": [match.key for match in matches]}, needs=matches)
            scheduler.require([relating])
            known |= scheduler.store.arrays(relating.key)["relative_of"][count:] < count
    return known


def calibrator(store: Store, calibration: Unit) -> Calibration | Threshold:
    kind = Threshold if "support" in calibration.args["args"] else Calibration
    return kind.from_json(store.result(calibration.key), store.arrays(calibration.key))


def stopwatch(images: Images, columns: Columns) -> Unit:
    """Times the way from a file to these features, on the longest shard."""
    shard = max(images.shards, key=lambda shard: len(shard.rows))
    args = {"shard": shard.key, **images.stages, "features": [one.to_json() for one in columns.extractors]}
    return Unit("stopwatch", args, "+".join(one.name for one in columns.extractors), shards=[shard])


def _watched(columns: Columns) -> list[list[int]]:
    """The columns that novelty is measured on: a network's alone if there is one, as it tells strangers best."""
    ends = np.cumsum([0, *(extractor.width for extractor in columns.extractors)]).tolist()
    ranges = [[start, stop] for start, stop in pairwise(ends)]
    return [own for own, extractor in zip(ranges, columns.extractors, strict=True) if extractor.cost] or ranges
