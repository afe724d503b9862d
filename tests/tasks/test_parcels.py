"""Files that are read where they lie, and only within a worker's reach."""

import os
from contextlib import closing

import numpy as np
import pytest

from imgsweep.errors import InputError
from imgsweep.reading.sources import open_images
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.shards import find_shards
from imgsweep_tasks.parcels import InPlace
from imgsweep_tasks.reach import ANYWHERE, NOWHERE, OutOfReach, Reach
from imgsweep_tasks.shards import ChangedFile, cut_shards
from imgsweep_tasks.store import Store
from tests.inline import InlineRunner


class InPlaceRunner(InlineRunner):
    def reads_in_place(self, path):
        return True


def write_files(folder, count):
    folder.mkdir()
    rng = np.random.default_rng(0)
    for number in range(count):
        (folder / f"{number}.png").write_bytes(rng.bytes(rng.integers(1, 150_000)))
    return open_images([folder])


def shards_in_place(store, dataset):
    with closing(Progress("", quiet=True)) as progress:
        return find_shards(Scheduler(store, InPlaceRunner(store), progress), dataset)


def test_parcels_give_the_shards_that_reading_the_files_in_order_gives(tmp_path, monkeypatch):
    monkeypatch.setattr("imgsweep_orchestrator.plan.shards.PARCEL_SHARDS", 1)
    dataset, store = write_files(tmp_path / "data", 200), Store(tmp_path / "store")
    shards, expected = shards_in_place(store, dataset), list(cut_shards(dataset.images))
    assert [(shard.key, shard.rows) for shard in shards] == [(shard.key, shard.rows) for shard in expected]
    assert any(len(shard.stretches) > 1 for shard in shards)
    for shard, plain in zip(shards, expected, strict=True):
        in_place = InPlace(shard.key, shard.stretches)
        assert in_place.read(store, ANYWHERE, None) == list(shard.images) == list(plain.images)
        assert in_place.read(store, ANYWHERE, [len(shard.rows) - 1]) == list(plain.images)[-1:]
    with pytest.raises(OutOfReach, match="do not hold"):
        InPlace(shards[0].key, shards[1].stretches).read(store, ANYWHERE, None)
    with pytest.raises(OutOfReach, match="lies outside"):
        InPlace(shards[0].key, shards[0].stretches).read(store, NOWHERE, None)


def test_a_change_that_keeps_the_size_and_the_date_is_noticed(tmp_path):
    dataset, store, path = write_files(tmp_path / "data", 1), Store(tmp_path / "store"), tmp_path / "data" / "0.png"
    [shard], before = shards_in_place(store, dataset), path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ChangedFile, match=r"0\.png changed during the run"):
        InPlace(shard.key, shard.stretches).read(store, ANYWHERE, None)
    assert shards_in_place(store, dataset)[0].key != shard.key
    path.unlink()
    with pytest.raises(ChangedFile):
        shards_in_place(store, dataset)


def test_a_folder_reaches_no_further_than_itself(tmp_path):
    for name in ("data/cats", "data-private"):
        (tmp_path / name).mkdir(parents=True)
    reach = Reach.of([str(tmp_path / "data")])
    assert reach.covers(f"{tmp_path}/data/cats/../1.png")
    for outside in ("1.png", "data-private/1.png", "data/../data-private/1.png", "data/cats/../../1.png"):
        assert not reach.covers(f"{tmp_path}/{outside}")
    with pytest.raises(InputError, match="there is no folder"):
        Reach.of([str(tmp_path / "missing")])


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_followed_only_within_reach(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "mount").symlink_to("data")
    for link, target in {"same.png": "1.png", "other.png": "../private.png", "up": ".."}.items():
        (tmp_path / "data" / link).symlink_to(target)
    reach = Reach.of([str(tmp_path / "mount")])
    assert reach.covers(f"{tmp_path}/data/same.png") and reach.covers(f"{tmp_path}/mount/1.png")
    assert not reach.covers(f"{tmp_path}/data/other.png") and not reach.covers(f"{tmp_path}/data/up/private.png")


def test_a_prefix_reaches_no_further_than_itself():
    reach = Reach(("s3://bucket/photos",))
    assert reach.covers("s3://bucket/photos/cats/1.png")
    for outside in ("bucket/photos-private/1", "bucket-2/photos/1", "bucket/photos/../1", "bucket/photos/a\\..\\..\\1"):
        assert not reach.covers(f"s3://{outside}.png")
    assert not reach.covers("/bucket/photos/1.png")
