"""Finds a data set's shards: by reading its files here, or by having them digested where they lie."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from xxhash import xxh32_intdigest

from imgsweep.reading.dataset import Dataset
from imgsweep.reading.files import File
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_tasks.parcels import digests_key, kept_key, pack_list, stamped
from imgsweep_tasks.reach import ANYWHERE
from imgsweep_tasks.shards import Files, Shard, Stretch, cut_rows, cut_shards, shard_key
from imgsweep_tasks.steps.images import digest, parcel_key
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit
from imgsweep_tasks.workspace import Workspace

PARCEL_SHARDS = 4  # on average


def rows_title(dataset: Dataset, rows: range) -> str:
    return f"images {rows.start + 1}-{rows.stop} of {len(dataset)}"


def find_shards(scheduler: Scheduler, dataset: Dataset) -> Iterable[Shard]:
    """They are the same either way. Files that are read here are read only as the shards are asked for."""
    images = dataset.images
    if isinstance(images, np.ndarray) or not all(file.is_whole for file in images):
        return cut_shards(images)
    if not scheduler.runner.reads_in_place(images[0].path):
        if images[0].in_s3:
            scheduler.progress.note("This machine reads the images, as not every worker has their place as --data.")
        return cut_shards(images)
    files = [stamped(file) if file.length is None else file for file in images]
    parcels = _deal(scheduler.store, dataset, files)
    _digest(scheduler, [parcel.unit for parcel in parcels])
    return list(_cut(scheduler.store, files, parcels))


@dataclass(frozen=True)
class _Parcel:
    key: str
    rows: range
    unit: Unit


def _deal(store: Store, dataset: Dataset, files: Sequence[File]) -> list[_Parcel]:
    """S3's tags vouch for content, so an unchanged parcel is read once. A date on a disk does not: each run reads."""
    this_run = uuid.uuid4().hex

    def parcel(rows: range) -> _Parcel:
        own = files[rows.start : rows.stop]
        is_vouched = all(file.etag and file.in_s3 for file in own)
        args = {"files": put_given(store, {}, pack_list(own)), "reading": "" if is_vouched else this_run}
        key = parcel_key(**args)
        makes = [digests_key(key), kept_key(key)]
        return _Parcel(key, rows, Unit("digest", args, rows_title(dataset, rows), makes=makes))

    lots = (xxh32_intdigest(name.encode(errors="replace")) for name in dataset.names)
    return store.each(parcel, list(cut_rows(zip(lots, _lengths(files), strict=True), shards=PARCEL_SHARDS)))


def _digest(scheduler: Scheduler, units: Sequence[Unit]) -> None:
    """What a worker may not read or cannot, such as a link that leads elsewhere, is read here."""
    left = [(unit, outcome) for unit, outcome in zip(units, scheduler.run(units), strict=True) if not outcome.ok]
    for _, outcome in left[:1]:
        scheduler.progress.note(f"This machine reads some images itself: {outcome.error}")
    for unit, _ in left:
        digest(Workspace(scheduler.store, reach=ANYWHERE), **unit.args)


def _cut(store: Store, files: Sequence[File], parcels: Sequence[_Parcel]) -> Iterator[Shard]:
    entries = store.all_arrays([digests_key(parcel.key) for parcel in parcels])
    digests = np.concatenate([entry["digests"] for entry in entries])
    lots = digests.view(">u4")[:, 0].tolist()
    stops = np.array([parcel.rows.stop for parcel in parcels])
    for rows in cut_rows(zip(lots, _lengths(files), strict=True)):
        first, last = np.searchsorted(stops, [rows[0], rows[-1]], side="right")
        stretches = [_overlap(parcel, rows) for parcel in parcels[first : last + 1]]
        own = digests[rows.start : rows.stop].tobytes()
        yield Shard(shard_key(own), rows, Files(files[rows.start : rows.stop], own), stretches)


def _overlap(parcel: _Parcel, rows: range) -> Stretch:
    start = parcel.rows.start
    return parcel.key, max(rows.start - start, 0), min(rows.stop, parcel.rows.stop) - start


def _lengths(files: Sequence[File]) -> Iterator[int]:
    return map(attrgetter("length"), files)
