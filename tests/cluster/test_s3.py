"""A store in a real S3 server."""

import signal
import sys
import threading
import time
from contextlib import ExitStack, nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from imgsweep.errors import InputError
from imgsweep.s3 import client, objects, requests
from imgsweep_orchestrator.cli.manage import clean
from imgsweep_tasks.store import LostEntry, StoreError, open_store, remote
from imgsweep_tasks.unit import key_of
from tests.cluster.harness import S3_SECRET, free_ports, sweep, until
from tests.support import read_results
from tests.windows import windows  # noqa: F401


@pytest.fixture
def on_machine(logged_in, tmp_path, monkeypatch):
    """Opens one store as the machine of that name sees it."""

    def opened(name):
        monkeypatch.setenv("IMGSWEEP_CACHE", str(tmp_path / name))
        store = open_store(f"s3://sweeps/{tmp_path.name}")
        store.identity()  # as every command does; from then on it waits while SeaweedFS makes its volumes
        return store

    return opened


@pytest.mark.usefixtures("windows")
def test_entries_travel_between_machines(on_machine):
    here, there, key, absent = on_machine("here"), on_machine("there"), key_of(1), key_of(2)
    values, result = np.arange(100_000).reshape(1000, -1), {"long": "x" * 20_000}
    here.put(key, result, {"values": values})
    assert here.identity() == there.identity()
    assert [header and header["result"] for header in there.headers([key, absent])] == [result, None]
    assert np.array_equal(there.arrays(key)["values"], values) and there.result(key) == result
    with pytest.raises(LostEntry):
        there.arrays(absent)
    assert list(there.sizes()) == [key]
    there.clear()
    assert here.header(key) is None and not here.sizes()


@pytest.mark.parametrize("listed_a_key", [0, 5])
def test_many_headers_are_those_that_asking_for_each_gives(on_machine, monkeypatch, listed_a_key):
    monkeypatch.setattr(remote, "LISTED_A_KEY", listed_a_key)
    monkeypatch.setattr(objects, "PAGE_OBJECTS", 1)
    store, keys = on_machine("here"), [key_of(number) for number in range(remote.LISTED_FROM)]
    for key in keys[::10]:
        store.put(key, {"key": key}, {})
    assert store.headers(keys) == list(map(store.header, keys))


@pytest.mark.parametrize("keep", [0, -1])
def test_a_damaged_object_is_discarded(on_machine, keep):
    here, key = on_machine("here"), key_of(1)
    here.put(key, {}, {"values": np.arange(100)})
    damaged = (here.folder / "entries" / key).read_bytes()[:keep]
    objects.upload(damaged, f"{here.location}/entries/{key}")
    assert (here.header(key) is None) == (keep == 0)
    with pytest.raises(LostEntry):
        on_machine("there").arrays(key)
    assert not here.sizes()


@pytest.mark.usefixtures("windows")
def test_the_cache_keeps_what_was_used_last_within_its_bound(on_machine, monkeypatch):
    monkeypatch.setenv("IMGSWEEP_CACHE_GB", "0.001")
    here, there, keys = on_machine("here"), on_machine("there"), [key_of(number) for number in range(8)]
    for number, key in enumerate(keys):
        here.put(key, {}, {"values": np.full(300_000, number, np.uint8)})
        assert there.arrays(key)["values"][-1] == number and there.arrays(keys[0])["values"][-1] == 0
    assert {path.name for path in (there.folder / "entries").iterdir()} == {keys[0], *keys[-2:]}
    assert sum(path.stat().st_size for path in (here.folder / "entries").iterdir()) <= 1_000_000
    here.put(keys[1], {}, {"values": np.ones(2_000_000, np.uint8)})
    assert there.arrays(keys[1])["values"].sum() == 2_000_000  # larger than the whole cache


def test_a_sweep_with_no_shared_disk_outlasts_an_outage(s3, undisturbed):
    workers = s3.workers(2)
    run, _ = s3.held_run()
    s3.s3.signal_group(signal.SIGSTOP)
    s3.heal()
    try:
        run.says("does not answer, so the work waits")
    finally:
        s3.s3.signal_group(signal.SIGCONT)
    assert run.findings() == undisturbed
    until(lambda: all(any(worker.cache.rglob("entries/*")) for worker in workers))
    assert not (s3.folder / ".imgsweep").exists()

    again = s3.run(*sweep(), "--jobs", 1)
    assert again.findings() == undisturbed and read_results(again.out)["tasks"]["computed"] == 0
    assert not any(S3_SECRET in program.output for program in (run, *workers))


def test_a_store_that_cannot_be_used_is_named(s3):
    cases = {
        "that its bucket exists": {"IMGSWEEP_STORE": "s3://no-such-bucket"},
        "AWS_SECRET_ACCESS_KEY": {"AWS_SECRET_ACCESS_KEY": f"{S3_SECRET}-wrong"},
        "AWS_ENDPOINT_URL": {"AWS_ENDPOINT_URL": "http://127.0.0.1:{}".format(*free_ports(1))},
        "credentials go in": {"IMGSWEEP_STORE": f"s3://tester:{S3_SECRET}@sweeps"},
    }
    for remedy, env in cases.items():
        output = s3.run(*sweep(), env=env).ends(2, seconds=10)
        assert remedy in output and S3_SECRET not in output


def test_a_missing_obstore_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(InputError, match=r"\.\[s3\]"):
        open_store("s3://sweeps")


@pytest.fixture
def served_by(tmp_path, monkeypatch):
    """Opens a store whose S3 is a handler of the test's own, for answers that SeaweedFS does not give."""
    pytest.importorskip("obstore")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "IMGSWEEP_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    client.forget_login()

    with ExitStack() as stack:

        def opened(handler):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(client.forget_login)
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
            return open_store("s3://bucket/store")

        yield opened


MODIFIED = "<LastModified>2026-01-01T00:00:00Z</LastModified>"


class Answering(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"tag"')
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.mark.parametrize(("status", "passes"), [(429, True), (503, True), (507, False)])
def test_throttling_is_waited_out_and_a_full_bucket_is_not(served_by, status, passes):
    answers = iter([status, 404])

    class Throttled(Answering):
        def do_GET(self):
            self.answer(next(answers))

    with nullcontext() if passes else pytest.raises(StoreError, match="has room"):
        assert served_by(Throttled).header(key_of(1)) is None and next(answers, None) is None


def test_an_upload_that_outlasts_the_time_for_an_answer_is_given_longer(served_by, monkeypatch):
    monkeypatch.setattr(requests, "ANSWER_SECONDS", 0.1)
    attempts = []

    class Slow(Answering):
        def do_PUT(self):
            attempts.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(1.2)  # as if the bytes were still on their way
            with suppress(ConnectionError):
                self.answer(200 if len(attempts) < 4 else 403)

    served_by(Slow).put(key_of(1), {}, {"values": np.zeros(objects.LARGE_BYTES, np.uint8)})
    assert len(attempts) == 2


def test_a_listing_goes_on_after_an_outage(served_by, monkeypatch):
    monkeypatch.setattr(objects, "PAGE_OBJECTS", 1)

    class Flaky(Answering):
        def do_GET(self):
            if "continuation-token" in self.path:
                return self.answer(503)
            is_resumed = "start-after=store%2F1" in self.path
            more = "" if is_resumed else "<NextContinuationToken>more</NextContinuationToken>"
            listing = f"<Contents><Key>store/{1 + is_resumed}</Key><Size>9</Size>{MODIFIED}</Contents>"
            self.answer(200, f"<ListBucketResult>{listing}{more}</ListBucketResult>")

    pages = objects.list_objects(served_by(Flaky).location)
    assert [key for page in pages for key in page.keys] == ["store/1", "store/2"]


def test_clean_tells_of_deletions_that_are_refused(served_by):
    class Refusing(Answering):
        def do_GET(self):
            name = "id/0123456789ab" if "id" in self.path.partition("prefix=")[2] else f"entries/{key_of(1)}"
            listing = f"<Contents><Key>store/{name}</Key><Size>9</Size>{MODIFIED}</Contents>"
            self.answer(200, f"<ListBucketResult>{listing}</ListBucketResult>")

        def do_DELETE(self):
            self.answer(403, "<Error><Code>AccessDenied</Code></Error>")

    with pytest.raises(StoreError, match="could not delete 1 of"):
        clean(served_by(Refusing).location, dry=False)
