"""From the features that were asked for to matrices in the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError, Unavailable
from imgsweep.matrix import Spread
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.rows import Join
from imgsweep.spec import Choice, feature_parts
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.images import Images
from imgsweep_orchestrator.plan.networks import embedding, fetch_weights
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Outcome, Unit, key_of

MAX_CELLS = 2_000_000_000  # features x images


@dataclass(frozen=True)
class Columns:
    """The matrix of one point of the feature grid."""

    choice: Choice
    extractors: Sequence[Extractor]
    join: Join
    parts: Sequence[Params]
    spread: Spread  # of the training rows, before any scaling or PCA
    failure: Outcome | None  # if it could not be extracted

    @property
    def components(self) -> int | None:
        return self.choice.given.get("pca")

    @property
    def standardize(self) -> bool:
        return self.choice.given.get("scale") == "standard"

    @property
    def transformed(self) -> bool:
        return bool(self.components or self.standardize)

    def to_json(self) -> Params:
        return matrix_of(self.parts, self.join)


def matrix_of(parts: Sequence[Params], join: Join | None = None) -> Params:
    """As `Workspace.matrix` reads it."""
    return {"parts": parts, "join": (join or Join.of([1.0])).to_json()}


def settle(choice: Choice, look: Look) -> list[Extractor]:
    extractors = [Extractor.settle(name, params, look) for name, params in feature_parts(choice)]
    width = sum(extractor.width for extractor in extractors)
    if width * look.count > MAX_CELLS:
        raise InputError(
            f"'{choice}' has {width:,} features for each of {look.count:,} images, and the limit is {MAX_CELLS:,} "
            "values in all: choose a smaller feature"
        )
    if choice.given.get("pca", 0) > width:
        raise InputError(f"'{choice}' asks for more components than its {width:,} features")
    return extractors


def distinct(extractors: Iterable[Extractor]) -> dict[str, Extractor]:
    """By key, in an order that does not depend on how they were asked for."""
    return dict(sorted({key_of(extractor.to_json()): extractor for extractor in extractors}.items()))


def cheap_extractors(choices: Iterable[Choice], look: Look) -> list[Extractor]:
    """Those that are extracted together, a whole shard at a time: all but networks."""
    return list(distinct(one for choice in choices for one in settle(choice, look) if not one.cost).values())


class FeatureBank:
    """Extracts features for the rows `in_use`, and measures them on `train`. Joined features share their parts."""

    def __init__(
        self, scheduler: Scheduler, images: Images, train: np.ndarray, in_use: np.ndarray, *, offline: bool
    ) -> None:
        self.scheduler = scheduler
        self.images = images
        self.train = train
        self.in_use = in_use
        self.offline = offline
        self._settled: dict[str, list[Extractor]] = {}
        self._parts: dict[str, Params] = {}  # by the extractor's key
        self._measured: dict[str, Outcome] = {}  # its spread, or why it has none

    def extractors(self, choice: Choice) -> list[Extractor]:
        if str(choice) not in self._settled:
            self._settled[str(choice)] = settle(choice, self.images.look)
        return self._settled[str(choice)]

    def extract(self, choices: Iterable[Choice]) -> None:
        """A feature that cannot be extracted spoils no other."""
        new = self._new(choices)
        for key, extractor in new.items():
            try:
                fetch_weights(self.scheduler.store, extractor, offline=self.offline)
            except Unavailable as error:
                self._measured[key] = Outcome("failed", error=str(error))
        new = {key: extractor for key, extractor in new.items() if key not in self._measured}
        if not all(outcome.ok for outcome in self.scheduler.run(self._extract_units(new))):
            for key, extractor in new.items():
                outcomes = self.scheduler.run(self._extract_units({key: extractor}))
                if failure := next((outcome for outcome in outcomes if not outcome.ok), None):
                    self._measured[key] = failure
        measures = {key: self._measure_unit(key, new[key]) for key in new if key not in self._measured}
        self._measured |= zip(measures, self.scheduler.run(list(measures.values())), strict=True)

    def rehearse(self, choices: Iterable[Choice]) -> list[Unit]:
        """The units that `extract` would have to compute. What the store has measured is taken note of."""
        new = self._new(choices)
        extracting = self._extract_units(new)
        measures = {key: self._measure_unit(key, new[key]) for key in new}
        undone = self.scheduler.missing([*extracting, *measures.values()])
        known = self.scheduler.outcomes
        self._measured |= {key: known[unit.key] for key, unit in measures.items() if unit.key in known}
        return undone

    def columns(self, choice: Choice) -> Columns:
        """The spread of an extractor that was not measured is guessed, so that a grid can still be written out."""
        extractors = self.extractors(choice)
        keys = [key_of(extractor.to_json()) for extractor in extractors]
        outcomes = [self._measured.get(key) for key in keys]
        spreads = [
            Spread(**outcome.result) if outcome and outcome.ok else Spread(extractor.width, 1, 1, extractor.width)
            for extractor, outcome in zip(extractors, outcomes, strict=True)
        ]
        join = Join.fit(spreads)
        parts = [self._parts.get(key, {}) for key in keys]
        failure = next((outcome for outcome in outcomes if outcome and not outcome.ok), None)
        return Columns(choice, extractors, join, parts, Spread.joined(spreads, join.params["weights"]), failure)

    def _new(self, choices: Iterable[Choice]) -> dict[str, Extractor]:
        extractors = distinct(one for choice in choices for one in self.extractors(choice))
        return {key: extractor for key, extractor in extractors.items() if key not in self._measured}

    def _extract_units(self, extractors: dict[str, Extractor]) -> list[Unit]:
        cheap = [extractor for extractor in extractors.values() if not extractor.cost]
        units = self.images.extract_units(cheap) if cheap else []
        for key, extractor in extractors.items():
            if extractor.cost:
                pieces, self._parts[key] = embedding(self.scheduler.store, self.images, extractor, self.in_use)
                units += pieces
            else:
                self._parts[key] = self.images.part(extractor)
        return units

    def _measure_unit(self, key: str, extractor: Extractor) -> Unit:
        matrix = put_given(self.scheduler.store, matrix_of([self._parts[key]]), {"rows": self.train})
        return Unit("measure", {"matrix": matrix}, extractor.name)
