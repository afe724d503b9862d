"""Steps that look at images and turn them into features."""

import time
from dataclasses import asdict

from imgsweep import s3
from imgsweep.dataset import survey as surveying
from imgsweep.dataset.relatives import sketch as sketching
from imgsweep.errors import ImgsweepError, InputError
from imgsweep.matrix import Spread
from imgsweep.params import Params
from imgsweep.pipeline import extraction
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.ready import Unmapped
from imgsweep.reading.listing import check_count
from imgsweep_tasks.parcels import digest_files, digests_key, kept_key, pack_page, unpack_list
from imgsweep_tasks.reach import OutOfReach
from imgsweep_tasks.shards import ChangedFile
from imgsweep_tasks.steps import Saved, unreadable
from imgsweep_tasks.unit import key_of
from imgsweep_tasks.workspace import Workspace


def survey_key(shard: str, decoder: Params) -> str:
    return key_of("survey", shard, decoder, surveying.VERSION)


def sketch_key(shard: str, decoder: Params) -> str:
    return key_of("sketch", shard, decoder, sketching.VERSION)


def feature_key(shard: str, decoder: Params, levels: Params, feature: Params) -> str:
    """Each feature of a shard is an entry of its own, whichever others were extracted with it."""
    return key_of("feature", shard, decoder, levels, feature)


def browse(workspace: Workspace, *, folders: list[str], reading: str) -> Saved:
    """Lists folders in S3. Each `reading` lists them anew."""
    keys: list[str] = []
    sizes: list[int] = []
    etags: list[str | None] = []
    for folder in folders:
        if not (folder.startswith(s3.SCHEME) and workspace.reach.covers(f"{folder}/")):
            raise InputError(f"{folder} lies outside the --data that this worker was started with")
        for page in s3.list_objects(folder, patient=True):
            keys += page.keys
            sizes += page.sizes
            etags += page.etags
            check_count(len(keys), folder)
    return {}, pack_page(s3.Page(keys, sizes, etags))


def parcel_key(*, files: str, reading: str) -> str:
    return key_of("parcel", files, reading)


def digest(workspace: Workspace, *, files: str, reading: str) -> Saved:
    """Reads a parcel's files where they lie. Each `reading` reads them anew."""
    store, parcel = workspace.store, parcel_key(files=files, reading=reading)
    try:
        digests, kept = digest_files([workspace.reach.admit(file) for file in unpack_list(store.arrays(files))])
    except (OutOfReach, ChangedFile) as error:  # it does not stop the run, as the orchestrator may fare better
        raise InputError(str(error)) from None
    store.put(kept_key(parcel), {}, kept)
    store.put(digests_key(parcel), {"files": files}, digests)
    return {}, None


def survey(workspace: Workspace, *, shard: str, decoder: Params, sketch: bool) -> Saved:
    return extract(workspace, shard=shard, decoder=decoder, sketch=sketch, levels={}, features=[])


def extract(
    workspace: Workspace, *, shard: str, decoder: Params, sketch: bool, levels: Params, features: list[Params]
) -> Saved:
    """From one decoding, whichever the store lacks of a shard's survey, its sketch, and these features."""
    started, store = time.perf_counter(), workspace.store
    keyed = {feature_key(shard, decoder, levels, feature): feature for feature in features}
    missing = {key: workspace.extractor(feature) for key, feature in keyed.items() if store.header(key) is None}
    surveyed, sketched = survey_key(shard, decoder), sketch_key(shard, decoder)
    surveyor = None if store.header(surveyed) else surveying.Surveyor()
    sketcher = sketching.Sketcher() if sketch and not store.header(sketched) else None
    extracted = extraction.extract(
        workspace.images(shard),
        Decoder.from_json(decoder),
        _levels(levels) if missing else None,
        list(missing.values()),
        onlookers=[one.record for one in (surveyor, sketcher) if one],
    )
    if surveyor:
        store.put(surveyed, {**unreadable(extracted.errors), "notes": sorted(surveyor.notes - {""})}, surveyor.arrays())
    if dict(store.result(surveyed)["errors"]).keys() != extracted.errors.keys():  # a missing row would shift the labels
        raise ImgsweepError("two readings differ on which images can be decoded; run `imgsweep clean`, and try again")
    if sketcher:
        store.put(sketched, {}, sketcher.arrays())
    for reason in extracted.refusals.values():
        raise InputError(reason)
    for key, arrays in zip(missing, extracted.shards, strict=True):
        store.put(key, {}, arrays, (time.perf_counter() - started) / len(missing))
    return {}, None


def embed(
    workspace: Workspace, *, shard: str, positions: list[int], decoder: Params, levels: Params, feature: Params
) -> Saved:
    """A network's rows for a few of a shard's images."""
    images = workspace.images(shard, positions)
    stages = Decoder.from_json(decoder), _levels(levels), [workspace.extractor(feature)]
    extracted = extraction.extract(images, *stages)
    for reason in (extracted.errors | extracted.refusals).values():
        raise ImgsweepError(f"an image that was readable no longer is: {reason}")
    return {}, extracted.shards[0]


def measure(workspace: Workspace, *, matrix: str) -> Saved:
    return asdict(Spread.of(workspace.matrix(matrix))), {}


def _levels(fields: Params) -> Levels:
    return (Unmapped if fields["name"] == "unmapped" else Levels).from_json(fields)
