"""The units that survey images and extract their features."""

import math
from bisect import bisect
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
from xxhash import xxh3_128_hexdigest

from imgsweep.dataset import survey
from imgsweep.dataset.look import Look
from imgsweep.dataset.splits import duplicate_sets
from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.levels import BYTE_SCALE, Scale
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.sources import open_dataset
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.waves import in_waves
from imgsweep_orchestrator.settings import Source
from imgsweep_tasks.shards import Shard, cut_shards
from imgsweep_tasks.steps.images import feature_key, read_surveys, survey_args
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Unit, key_of

SAMPLE_IMAGES, SAMPLE_BYTES = 7, 2_000_000

ExtractorsFor = Callable[[Look], Sequence[Extractor]]


def open_source(source: Source) -> Dataset:
    return open_dataset(**source.model_dump(include=set(Source.model_fields)))


def shard_title(dataset: Dataset, shard: Shard) -> str:
    return f"images {shard.rows.start + 1}-{shard.rows.stop} of {len(dataset)}"


@dataclass(frozen=True)
class Images:
    """A surveyed data set. The rows of `dataset`, and of every matrix, are its readable images."""

    dataset: Dataset
    look: Look
    surveys: Sequence[Unit]  # one a shard
    unreadable: Collection[int]  # rows of the data set as it was listed

    @classmethod
    def survey(cls, scheduler: Scheduler, dataset: Dataset, wanted: ExtractorsFor | None = None) -> "Images":
        """Features depend on how all the images look, but a few of them usually tell.

        So the features that would be `wanted` on that guess are extracted along with the survey, and when the guess is
        right each image is decoded only once. A wrong guess costs time and changes no result.
        """
        guessed, units = _guess(dataset, wanted) if wanted else [], list[Unit]()
        with closing(in_waves(cut_shards(dataset.images))) as waves:
            for shards in filter(None, waves):
                left = [_survey_unit(dataset, shard) for shard in shards]
                units += left
                to_come = math.ceil(len(units) * (len(dataset) / shards[-1].rows.stop - 1))
                scheduler.progress.foresee("extract" if guessed else "survey", to_come)
                left.sort(key=lambda unit: -len(unit.shards[0].rows))  # so that no long one is left for the end
                if guessed:
                    outcomes = scheduler.run(_extract_units(left, guessed, BYTE_SCALE))
                    left = [unit for unit, outcome in zip(left, outcomes, strict=True) if not outcome.ok]
                scheduler.require(left)
        arrays, errors = survey.join(read_surveys(scheduler.store, [unit.key for unit in units]))
        return cls(*survey.summarise(dataset, arrays, errors), units, errors.keys())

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
            "skipped": [skipped.to_json() for skipped in dataset.skipped],
            "duplicates": [
                {
                    "images": [dataset.names[row] for row in copies.rows],
                    "labels": [dataset.classes[dataset.labels[row]] for row in copies.rows],
                    "conflicting": copies.conflicting,
                }
                for copies in duplicate_sets(dataset, duplicates)
            ],
        }

    def miniatures(self, store: Store, rows: Sequence[int]) -> dict[int, bytes]:
        """The small files that the survey made of these images, if they are large."""
        if self.look.width * self.look.height < survey.MINIATURE_FROM:
            return {}
        starts = [unit.shards[0].rows.start for unit in self.surveys]
        listed = np.delete(np.arange(len(self.dataset) + len(self.unreadable)), list(self.unreadable))

        entry, found = cache(lambda shard: store.arrays(self.surveys[shard].key)), {}
        for row in rows:
            shard = bisect(starts, listed[row]) - 1
            if (file := entry(shard).get(str(listed[row] - starts[shard]))) is not None:
                found[row] = file.tobytes()
        return found

    def extract_units(self, extractors: Sequence[Extractor]) -> list[Unit]:
        """For the shards that have a readable image."""
        useful = [unit for unit in self.surveys if not all(row in self.unreadable for row in unit.shards[0].rows)]
        return _extract_units(useful, extractors, self.look.scale)

    def part(self, extractor: Extractor, weight: float = 1) -> Params:
        """A feature's columns, as `Workspace.matrix` reads them."""
        shards = [unit.makes[0] for unit in self.extract_units([extractor])]
        return {"shards": shards, "width": extractor.width, "weight": weight}


def _survey_unit(dataset: Dataset, shard: Shard) -> Unit:
    return Unit("survey", survey_args(shard.key, survey.VERSION), shard_title(dataset, shard), shards=[shard])


def _extract_units(surveys: Sequence[Unit], extractors: Sequence[Extractor], scale: Scale) -> list[Unit]:
    features = [asdict(extractor) for extractor in extractors]
    return [
        Unit(
            "extract",
            {"shard": unit.args["shard"], "scale": list(scale), "features": features, "survey_version": survey.VERSION},
            unit.title,
            shards=unit.shards,
            makes=[*(feature_key(unit.args["shard"], list(scale), feature) for feature in features), unit.key],
        )
        for unit in surveys
    ]


def _guess(dataset: Dataset, wanted: ExtractorsFor) -> Sequence[Extractor]:
    """Nothing if the sample is not enough to go by: the scale of deep images depends on every one of them."""
    count = SAMPLE_IMAGES
    if not isinstance(dataset.images, np.ndarray):
        count = min(SAMPLE_BYTES // (len(dataset.images[0].read()) + 1) + 1, count)
    sample = dataset.subset(np.unique(np.linspace(0, len(dataset) - 1, count, dtype=int)))
    shard = sample.images if isinstance(sample.images, np.ndarray) else [file.read() for file in sample.images]
    try:
        look = survey.summarise(replace(sample, skipped=[]), *survey.join([survey.survey_shard(shard)]))[1]
        return wanted(replace(look, count=len(dataset))) if look.scale == BYTE_SCALE else []
    except InputError:  # if it holds for all the images, it is raised again after the survey
        return []
