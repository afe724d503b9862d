"""DATA in S3 or on a shared disk, which workers read where it lies."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from imgsweep.errors import InputError
from imgsweep.reading.sources import open_dataset, open_images
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.images import open_source
from imgsweep_orchestrator.settings import Source
from imgsweep_tasks.reach import Reach
from imgsweep_tasks.shards import ChangedFile, cut_shards
from imgsweep_tasks.store import open_store
from tests.cluster.harness import S3_SECRET, Cluster, until
from tests.inline import InlineRunner, run  # noqa: F401
from tests.support import findings, read_results, write_class_folders

GRID = {"features": "pixels size=8", "models": "gaussian"}
FLAGS = ["--feature", GRID["features"], "--model", GRID["models"]]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Some are small enough to be kept in the store, and some are not."""
    folder = write_class_folders(tmp_path_factory.mktemp("data") / "photos", each=10)
    large = write_class_folders(folder.with_name("large"), each=2, side=110, seed=1)
    for path in large.glob("*/*"):
        path.rename(folder / path.parent.name / f"large é #{path.name}")
    (folder / "cat" / "broken.png").write_bytes(b"no picture")
    (folder / "cat" / "empty.png").touch()
    (folder / "cat" / ".hidden.png").write_bytes(b"clutter")
    return folder


def copy_to(s3, folder, prefix):
    bucket = s3.bucket(prefix)
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        bucket.put(path.relative_to(folder).as_posix(), path)
    return f"s3://sweeps/{prefix}"


@pytest.fixture(scope="module")
def url(s3, photos):
    return copy_to(s3, photos, "photos")


@pytest.fixture
def expected(run, photos, tmp_path):  # noqa: F811
    run(photos, **GRID, out=tmp_path / "expected", store=tmp_path / "own-store")
    return outcome(tmp_path / "expected")


def outcome(folder):
    results = read_results(folder)
    return findings(folder), results["id"], results["data"] | {"source": None}, results["skipped"]


def uploaded(store, folder):
    """Which of the folder's shards the orchestrator has put into the store."""
    return [shard.key in store.sizes() for shard in cut_shards(open_dataset(folder).images)]


def test_a_prefix_is_swept_as_its_folder_is(run, logged_in, url, expected, tmp_path):  # noqa: F811
    run(url, **GRID)
    assert outcome(tmp_path / "out") == expected
    assert "data:image/" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    run(config=tmp_path / "out" / "sweep.toml", out=tmp_path / "again")
    assert read_results(tmp_path / "again")["tasks"]["computed"] == 0


@pytest.mark.parametrize("may_list", [True, False])
def test_a_large_prefix_is_listed_by_workers_that_may(logged_in, url, tmp_path, monkeypatch, may_list):
    monkeypatch.setattr("imgsweep.s3.objects.PAGE_OBJECTS", 1)
    monkeypatch.setattr("tests.inline.ANYWHERE", Reach((url if may_list else f"{url}/cat",)))
    store = open_store(str(tmp_path))
    scheduler = Scheduler(store, InlineRunner(store), Progress("", quiet=True))
    found, expected = open_source(Source(data=url), scheduler), open_dataset(url)
    assert (found.names, found.images, found.skipped) == (expected.names, expected.images, expected.skipped)
    assert [outcome.ok for outcome in scheduler.outcomes.values()] == [True, may_list, may_list]
    assert not store.sizes()


def test_workers_read_a_prefix_for_every_command(s3, logged_in, photos, url, expected):
    worker = s3.worker("--data", photos, "--data", url)
    until(lambda: s3.is_listed(worker))
    sweep = s3.run(url, *FLAGS)
    assert "Digesting files" in sweep.ends() and "This machine" not in sweep.output
    assert outcome(sweep.out) == expected
    others = [
        s3.imgsweep("evaluate", sweep.out, url),
        s3.imgsweep("export", sweep.out),
        s3.imgsweep("predict", sweep.out, f"{url}/owl", f"{url}/cat/0.png", "--always-answer"),
    ]
    *_, predicted = [command.ends() for command in others]
    assert f"{url}/owl/9.png,owl" in predicted and f"{url}/cat/0.png,cat" in predicted
    assert not any(uploaded(open_store(s3.store), photos))


def test_tables_and_arrays_are_read_in_s3(s3, logged_in, photos, tmp_path):
    shutil.copytree(photos / "dog", tmp_path / "table" / "images")
    (tmp_path / "table" / "labels.csv").write_text("image,label\nimages/1.png,odd\n2,even\nabsent.png,odd\n3.png,odd\n")
    (tmp_path / "arrays").mkdir()
    np.savez(tmp_path / "arrays" / "set.npz", images=np.arange(100, dtype=np.uint8).reshape(4, 5, 5), labels=[0, 1] * 2)
    url = copy_to(s3, tmp_path, "forms")
    for form in ("table", "table/labels.csv", "arrays", "arrays/set.npz"):
        remote, local = open_dataset(f"{url}/{form}"), open_dataset(tmp_path / form)
        assert (remote.names, remote.classes, remote.skipped) == (local.names, local.classes, local.skipped)
        assert np.array_equal(remote.labels, local.labels)
        assert next(cut_shards(remote.images)).key == next(cut_shards(local.images)).key


def test_what_cannot_be_read_in_s3_is_named(s3, logged_in):
    s3.bucket().put("zipped/photos.zip", b"PK")
    cases = {
        "s3://sweeps/absent": "There is nothing in s3://sweeps/absent",
        "s3://no-such-bucket/photos": "that its bucket exists",
        "s3://sweeps/zipped": "unpack it into the bucket",
        "s3://sweeps/zipped/photos.zip": "unpack it into the bucket",
        "s3://sweeps/zipped/../photos": "takes a path or s3://",
        "gs://sweeps/photos": "takes a path or s3://",
        f"s3://tester:{S3_SECRET}@sweeps/photos": "credentials go in",
    }
    for url, remedy in cases.items():
        with pytest.raises(InputError, match=remedy) as refusal:
            open_dataset(url)
        assert S3_SECRET not in str(refusal.value)


@pytest.mark.parametrize("vanishes", [False, True])
def test_an_object_that_changes_after_the_listing_stops_the_run(s3, logged_in, vanishes):
    bucket = s3.bucket("changing")
    bucket.put("1.png", b"first")
    dataset = open_images(["s3://sweeps/changing"])
    bucket.delete("1.png") if vanishes else bucket.put("1.png", b"other")
    with pytest.raises(ChangedFile, match=r"changing/1\.png changed during the run"):
        list(cut_shards(dataset.images))


def test_workers_read_a_shared_folder_and_are_sent_what_lies_outside_it(photos, expected, tmp_path):
    shared = shutil.copytree(photos, tmp_path / "shared" / "photos")
    linked = shutil.copytree(photos, tmp_path / "shared" / "linked")
    (linked / "dog" / "5.png").unlink()
    (linked / "dog" / "5.png").symlink_to(photos / "dog" / "5.png")
    with closing(Cluster(tmp_path / "cluster")) as cluster:
        cluster.start_redis()
        cluster.workers(1, env={"IMGSWEEP_WORKER_DATA": str(tmp_path / "shared")})
        store = open_store(str(cluster.store))
        for folder, is_sent in {shared: False, linked: True, photos: True}.items():
            store.clear()
            sweep = cluster.run(folder, *FLAGS)
            assert ("5.png lies outside the --data" in sweep.ends()) == (folder == linked)
            assert outcome(sweep.out) == expected
            assert any(uploaded(store, photos)) == is_sent
