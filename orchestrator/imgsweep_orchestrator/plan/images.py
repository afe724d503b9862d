"""A data set's images: their shards, their survey, and the units that extract their features."""

import math
from bisect import bisect
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from xxhash import xxh3_128_hexdigest

from imgsweep.dataset.look import Look
from imgsweep.dataset.survey import MINIATURE_FROM, Survey
from imgsweep.errors import InputError
from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.ready import Unmapped
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.readable import drop_unreadable
from imgsweep.reading.sources import open_dataset
from imgsweep.s3 import list_objects
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.waves import in_waves
from imgsweep_orchestrator.plan.listing import list_with_workers
from imgsweep_orchestrator.plan.shards import find_shards, rows_title
from imgsweep_orchestrator.settings import Source
from imgsweep_tasks.shards import Shard
from imgsweep_tasks.steps.images import feature_key, sketch_key, survey_key
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Unit, key_of

SAMPLE_IMAGES, SAMPLE_BYTES = 7, 2_000_000

ExtractorsFor = Callable[[Look], Sequence[Extractor]]


def open_source(source: Source, scheduler: Scheduler | None = None, *, offline: bool = False) -> Dataset:
    lister = partial(list_with_workers, scheduler) if scheduler else list_objects
    flags = source.model_dump(include=set(Source.model_fields), exclude_none=True)
    return open_dataset(**flags, offline=offline, lister=lister)


@dataclass(frozen=True, kw_only=True)
class Images:
    """The rows of `dataset`, of `survey` and of every matrix are the readable images."""

    dataset: Dataset
    survey: Survey
    shards: Sequence[Shard]
    unreadable: Collection[int]  # rows of the data set as it was listed
    sketched: bool  # the survey made sketches too
    decoder: Decoder
    look: Look
    levels: Levels

    def fitted_on(self, train: np.ndarray) -> "Images":
        """With all that features depend on taken from these rows alone."""
        if self.look.ready:
            return self
        training = self.survey[train]
        return replace(self, look=replace(training.look(), count=len(self.survey)), levels=Levels.fit(training))

    @property
    def digest(self) -> str:
        """Of the images and all that is said about them. Run folders record it, so it never changes."""
        facts = (self.dataset.labels, self.dataset.parts, self.dataset.groups)
        described = [None if array is None else xxh3_128_hexdigest(np.int64(array).tobytes()) for array in facts]
        return key_of([shard.key for shard in self.shards], self.dataset.classes, described)

    @cached_property
    def listed(self) -> np.ndarray:
        """Each readable image's row in the data set as it was listed, by which shards count."""
        return np.delete(np.arange(len(self.dataset) + len(self.unreadable)), list(self.unreadable))

    @cached_property
    def stages(self) -> Params:
        """The stages before the features, as units name them. Bytes need no fit, so their features outlive a split."""
        levels = Levels.of_bytes(self.look.bands) if (self.survey.dtype == b"uint8").all() else self.levels
        return {"decoder": self.decoder.to_json(), "levels": levels.to_json()}

    def sketches(self, scheduler: Scheduler) -> list[str]:
        """The key of each shard's sketch. Usually the survey made them."""
        keys = [sketch_key(shard.key, self.decoder.to_json()) for shard in self.shards]
        if not self.sketched:
            scheduler.require([_survey_unit(self.dataset, shard, self.decoder, sketch=True) for shard in self.shards])
        return keys

    def extract_units(self, extractors: Sequence[Extractor]) -> list[Unit]:
        """For the shards that have a readable image."""
        useful = [shard for shard in self.shards if not all(row in self.unreadable for row in shard.rows)]
        return [_extract_unit(self.dataset, shard, self.stages, extractors, sketch=self.sketched) for shard in useful]

    def part(self, extractor: Extractor) -> Params:
        """A feature's columns, as `Workspace.matrix` reads them."""
        shards = [unit.makes[0] for unit in self.extract_units([extractor])]
        return {"shards": shards, "width": extractor.width, "places": None}

    def miniatures(self, store: Store, rows: Sequence[int]) -> dict[int, bytes]:
        """The small files that the survey made of these images, if they are large."""
        if self.look.width * self.look.height < MINIATURE_FROM:
            return {}
        starts = [shard.rows.start for shard in self.shards]
        entry = cache(lambda index: store.arrays(survey_key(self.shards[index].key, self.decoder.to_json())))
        found = {}
        for row in rows:
            index = bisect(starts, self.listed[row]) - 1
            if (file := entry(index).get(str(self.listed[row] - starts[index]))) is not None:
                found[row] = file.tobytes()
        return found


def survey_images(
    scheduler: Scheduler,
    dataset: Dataset,
    wanted: ExtractorsFor | None = None,
    *,
    decoder: Decoder | None = None,
    sketch: bool = False,
) -> Images:
    """Features depend on how all the images look, but a few of them usually tell.

    So the features that would be `wanted` on that guess are extracted along with the survey, and when the guess is
    right each image is decoded only once. A wrong guess costs time and changes no result.
    """
    decoder = decoder or Decoder.of()
    look = _guess(dataset, decoder) if wanted else None
    guessed = _unless_refused(wanted, look) if wanted and look else []
    stages = {"decoder": decoder.to_json(), "levels": Levels.of_bytes(look.bands if look else None).to_json()}
    shards: list[Shard] = []
    with closing(in_waves(find_shards(scheduler, dataset))) as waves:
        for wave in filter(None, waves):
            shards += wave
            to_come = math.ceil(len(shards) * (len(dataset) / wave[-1].rows.stop - 1))
            scheduler.progress.foresee("extract" if guessed else "survey", to_come)
            left = sorted(wave, key=lambda shard: -len(shard.rows))  # so that no long one is left for the end
            if guessed:
                units = [_extract_unit(dataset, shard, stages, guessed, sketch=sketch) for shard in left]
                left = [shard for shard, outcome in zip(left, scheduler.run(units), strict=True) if not outcome.ok]
            scheduler.require([_survey_unit(dataset, shard, decoder, sketch=sketch) for shard in left])
    return _gathered(scheduler.store, dataset, shards, decoder, sketched=sketch)


def _gathered(store: Store, dataset: Dataset, shards: Sequence[Shard], decoder: Decoder, *, sketched: bool) -> Images:
    keys = [survey_key(shard.key, decoder.to_json()) for shard in shards]
    entries = store.all_arrays(keys)  # first, as the results are then at hand too
    results = [store.result(key) for key in keys]
    errors = {
        shard.rows.start + position: reason
        for shard, result in zip(shards, results, strict=True)
        for position, reason in result["errors"]
    }
    notes = sorted({note for result in results for note in result["notes"]})
    readable = drop_unreadable(replace(dataset, notes=[*dataset.notes, *notes]), errors)
    survey = Survey.joined(entries)
    _check_bands(readable, survey)
    return Images(
        dataset=readable,
        survey=survey,
        shards=shards,
        unreadable=errors.keys(),
        sketched=sketched,
        decoder=decoder,
        look=replace(survey.look(), ready=bool(dataset.columns)),
        levels=Unmapped.of(len(dataset.columns)) if dataset.columns else Levels.fit(survey),
    )


def _check_bands(dataset: Dataset, survey: Survey) -> None:
    counts, firsts = np.unique(survey.bands, return_index=True)
    if len(counts) > 1 and not set(counts) <= {1, 3}:
        examples = ", ".join(f"{dataset.names[row]} has {counted(survey.bands[row], 'band')}" for row in firsts[:3])
        shared = ",".join(map(str, range(1, counts[0] + 1)))
        raise InputError(
            f"The images differ in their bands: {examples}. Choose bands that all have, as in --channels {shared}, "
            "or leave some images out with --exclude."
        )


def _survey_unit(dataset: Dataset, shard: Shard, decoder: Decoder, *, sketch: bool) -> Unit:
    args: Params = {"shard": shard.key, "decoder": decoder.to_json(), "sketch": sketch}
    return Unit("survey", args, rows_title(dataset, shard.rows), shards=[shard], makes=_surveyed(args))


def _extract_unit(
    dataset: Dataset, shard: Shard, stages: Params, extractors: Sequence[Extractor], *, sketch: bool
) -> Unit:
    features = [extractor.to_json() for extractor in extractors]
    args = {"shard": shard.key, **stages, "sketch": sketch, "features": features}
    makes = [*(feature_key(shard.key, feature=feature, **stages) for feature in features), *_surveyed(args)]
    return Unit("extract", args, rows_title(dataset, shard.rows), shards=[shard], makes=makes)


def _surveyed(args: Params) -> list[str]:
    keys = (survey_key, sketch_key) if args["sketch"] else (survey_key,)
    return [key(args["shard"], args["decoder"]) for key in keys]


def _guess(dataset: Dataset, decoder: Decoder) -> Look | None:
    """None if a sample is not enough to go by: the levels of deep images depend on the split."""
    count = SAMPLE_IMAGES
    if not isinstance(dataset.images, np.ndarray):
        count = min(SAMPLE_BYTES // (len(dataset.images[0].read()) + 1) + 1, count)
    sample = dataset.subset(np.unique(np.linspace(0, len(dataset) - 1, count, dtype=int))).images
    batches = list(decoder.apply(sample if isinstance(sample, np.ndarray) else [file.read() for file in sample], {}))
    if not batches or any(batch.pixels.dtype != np.uint8 for batch in batches):
        return None
    return replace(Survey.joined([vars(Survey.of(batch)) for batch in batches]).look(), count=len(dataset))


def _unless_refused(wanted: ExtractorsFor, look: Look) -> Sequence[Extractor]:
    try:
        return wanted(look)
    except InputError:  # if it holds for all the images, it is raised again after the survey
        return []
