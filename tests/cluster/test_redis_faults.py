"""Redis dies, repeats itself, or holds what it should not."""

import json
import signal

import pytest

from imgsweep.pipeline.decoding import Decoder
from imgsweep_tasks.unit import key_of
from imgsweep_worker.app import RUN_UNIT, make_app, make_queue
from tests.cluster.harness import sweep, until
from tests.support import read_results


@pytest.mark.parametrize("options", [(), ("--appendonly", "yes", "--appendfsync", "always")], ids=["amnesia", "aof"])
def test_redis_killed_and_restarted(machine, undisturbed, options):
    machine.start_redis(*options)
    machine.fault("hold-4")
    machine.workers(1, jobs=2)
    run, _ = machine.held_run()
    until(lambda: machine.starts(4) and machine.queues())
    machine.kill_redis()
    run.says("does not answer, so the run waits", seconds=10)
    (machine.faults / "hold-4").unlink()  # one trial ends during the outage, and one outlasts it
    machine.start_redis(*options)
    until(lambda: len(machine.starts()) >= 8)
    machine.heal()
    assert run.findings() == undisturbed
    assert len(machine.starts()) == 8


def test_messages_delivered_twice(cluster, undisturbed):
    cluster.workers(1)
    run, _ = cluster.held_run()
    [queue] = until(cluster.queues)
    for message in cluster.redis.lrange(queue, 0, -1):
        cluster.redis.rpush(queue, message)
    cluster.heal()
    assert run.findings() == undisturbed
    assert len(cluster.starts()) == 8
    assert "not needed" in cluster.programs[1].output


def test_foreign_and_malformed_messages_harm_nothing(cluster, undisturbed):
    [worker] = cluster.workers(1)
    run, _ = cluster.held_run()
    [queue], [name] = until(cluster.queues), cluster.redis.smembers("imgsweep:runs")
    outside = cluster.folder / "outside"
    outside.write_text("mine")
    refused = [
        ("system", {"command": "touch ran"}),
        ("survey", {"shard": "../../outside", "decoder": Decoder.of().to_json(), "sketch": False}),
        ("measure", {"matrix": str(outside)}),
    ]
    cluster.redis.lpush(queue, "not JSON", b"\xff\xfe", "[]", json.dumps({"body": "no properties"}))
    with make_app(cluster.broker) as app:
        options = {"queue": make_queue(queue)}
        app.send_task("another.app.task", **options)
        app.send_task("celery.accumulate", args=(1,), **options)
        app.send_task(RUN_UNIT, args=("too few",), **options)
        app.send_task(RUN_UNIT, args=(name, "survey", {}, 60, {}), serializer="pickle", **options)
        for kind, args in refused:
            app.send_task(RUN_UNIT, args=(name, kind, args, 60, {}), **options)
    cluster.heal()

    assert run.findings() == undisturbed
    assert worker.poll() is None
    assert "there is no step 'system'" in worker.output
    assert worker.output.count("is not a key of the store") == 2
    assert "Refusing to deserialize untrusted content" in worker.output
    assert "unregistered task of type 'celery.accumulate'" in worker.output
    assert outside.read_text() == "mine" and not (cluster.folder / "ran").exists()
    assert not any((cluster.store / "entries" / key_of(*unit)).exists() for unit in refused)


def test_redis_keeps_nothing_of_a_run_a_deleted_store_or_a_dead_worker(cluster):
    def lasting_keys():
        return {key for key in cluster.redis.scan_iter() if not key.startswith("imgsweep:workers")}

    [worker] = cluster.workers(1)
    before = lasting_keys()
    cluster.run(*sweep([1])).ends()
    assert lasting_keys() == before

    cluster.store.rename(cluster.folder / "deleted")
    run, _ = cluster.held_run()
    until(cluster.queues)
    worker.signal_group()
    until(lambda: all(cluster.redis.ttl(queue) > 0 for queue in cluster.queues()))
    run.signal_group(signal.SIGKILL)
    assert all(cluster.redis.ttl(key) != -1 for key in lasting_keys() - before)


def test_the_store_deleted_under_a_run(cluster, undisturbed):
    cluster.workers(1)
    run, _ = cluster.held_run()
    cluster.store.rename(cluster.folder / "deleted")
    cluster.heal()
    assert run.findings() == undisturbed
    assert "Computing again" in run.output
    assert read_results(run.out)["tasks"]["reused"] == 0
