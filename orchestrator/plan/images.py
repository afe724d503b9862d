"""The units that survey images and extract their features."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from xxhash import xxh3_128_hexdigest

from imgsweep.data import duplicates, survey
from imgsweep.data.dataset import Dataset
from imgsweep.data.look import Look
from imgsweep.data.sources import open_dataset
from imgsweep.data.splits import duplicate_sets
from imgsweep.extraction import Extractor
from imgsweep.matrix import Arrays
from imgsweep.params import Params
from orchestrator.scheduler import Scheduler
from orchestrator.settings import Source
from tasks.shards import Shard, cut_shards
from tasks.steps.images import feature_key, join_surveys
from tasks.store import Store
from tasks.unit import Unit, key_of
from tasks.workspace import Workspace


def open_source(source: Source) -> Dataset:
    return open_dataset(**source.model_dump(include=set(Source.model_fields)))


def put_given(store: Store, result: Params, arrays: Arrays) -> str:
    """Store something that the orchestrator knows and units need, under a key made of its content."""
    digests = {name: [a.dtype.str, a.shape, xxh3_128_hexdigest(a.tobytes())] for name, a in arrays.items()}
    key = key_of("given", result, digests)
    if store.header(key) is None:
        store.put(key, result, arrays)
    return key


def shard_title(dataset: Dataset, shard: Shard) -> str:
    return f"images {shard.rows.start + 1}-{shard.rows.stop} of {len(dataset)}"


@dataclass(frozen=True)
class Images:
    """A surveyed data set. The rows of `dataset`, and of every matrix, are its readable images."""

    dataset: Dataset
    look: Look
    surveys: Sequence[Unit]  # one a shard
    unreadable: Sequence[list[int]]  # positions in each shard

    @classmethod
    def survey(cls, scheduler: Scheduler, dataset: Dataset) -> "Images":
        units = [
            Unit("survey", {"shard": shard.key, "version": survey.VERSION}, shard_title(dataset, shard), shards=[shard])
            for shard in cut_shards(dataset.images)
        ]
        outcomes = scheduler.require(units)
        readable, _, look = survey.summarise(dataset, *join_surveys(Workspace(scheduler.store), [u.key for u in units]))
        return cls(readable, look, units, [[position for position, _ in o.result["errors"]] for o in outcomes])

    @property
    def digest(self) -> str:
        """Of the images and all that is said about them."""
        facts = (self.dataset.labels, self.dataset.parts, self.dataset.groups)
        described = [None if array is None else xxh3_128_hexdigest(np.int64(array).tobytes()) for array in facts]
        return key_of([unit.args["shard"] for unit in self.surveys], self.dataset.classes, described)

    def describe(self, duplicates: np.ndarray, source: str, notes: Sequence[str]) -> Params:
        """The keys of results.json that are about the data."""
        dataset = self.dataset
        return {
            "classes": dataset.classes,
            "data": {
                "source": source,
                "digest": self.digest,
                "class_sizes": np.bincount(dataset.labels, minlength=len(dataset.classes)).tolist(),
                **asdict(self.look),
                "scale": list(self.look.scale),
                "notes": [*dataset.notes, *notes],
            },
            "skipped": [{"path": skipped.path, "reason": skipped.reason} for skipped in dataset.skipped],
            "duplicates": [
                {
                    "images": [dataset.names[row] for row in copies.rows],
                    "labels": [dataset.classes[dataset.labels[row]] for row in copies.rows],
                    "conflicting": copies.conflicting,
                }
                for copies in duplicate_sets(dataset, duplicates)
            ],
        }

    def duplicates_unit(self) -> Unit:
        return Unit("duplicates", {"surveys": [unit.key for unit in self.surveys], "version": duplicates.VERSION})

    def extract_units(self, extractors: Sequence[Extractor]) -> list[Unit]:
        features, scale = [asdict(extractor) for extractor in extractors], list(self.look.scale)
        return [
            Unit(
                "extract",
                {"shard": unit.args["shard"], "skip": skip, "scale": scale, "features": features},
                unit.title,
                shards=unit.shards,
                makes=[feature_key(unit.args["shard"], scale, feature) for feature in features],
            )
            for unit, skip in zip(self.surveys, self.unreadable, strict=True)
            if len(skip) < len(unit.shards[0].rows)
        ]

    def part(self, extractor: Extractor, weight: float = 1) -> Params:
        """A feature's columns, as `Workspace.matrix` reads them."""
        shards = [unit.makes[0] for unit in self.extract_units([extractor])]
        return {"shards": shards, "width": extractor.width, "weight": weight}
