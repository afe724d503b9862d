"""status, cancel, clean and --dry-run, and the troubles that a run must name."""

import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from kombu.exceptions import OperationalError

import imgsweep
from imgsweep_orchestrator.engine.progress import FINALS, STAGES
from imgsweep_worker.app import make_app
from tests.cluster.harness import alive, sweep, until
from tests.support import read_results

PASSWORD = "open-sesame-4711"


def test_status_and_cancel_with_a_password_that_shows_nowhere(machine):
    machine.start_redis(password=PASSWORD)
    [worker] = machine.workers(1)
    run, busy = machine.held_run(env={"CELERY_BROKER_URL": "memory://", "CELERY_RESULT_BACKEND": "another-apps"})
    status = until(
        lambda: "combinations: 3 of 8" in (text := machine.imgsweep("status").ends()) and "1 of 1" in text and text
    )
    assert f"worker-{worker.pid}@" in status and "best so far: bernoulli threshold=" in status
    [name] = re.findall(r"(\w+): digits \(running\)", status)
    assert f"Run {name} on redis://***@127.0.0.1" in run.output
    assert f"under way: {name}" in machine.imgsweep("cancel", "nothing").ends(2)

    until(machine.queues)
    machine.imgsweep("cancel", name).ends()
    assert "was cancelled" in run.ends(130, seconds=5)
    until(lambda: not alive(busy), seconds=5)
    assert not machine.queues() and len(machine.starts()) == 4
    assert "Runs: 0" in machine.imgsweep("status").ends()

    machine.heal()
    machine.run(*sweep()).ends()
    wrong = {"IMGSWEEP_BROKER": machine.broker.replace("@", "x@")}
    for refused in (machine.worker(env=wrong), machine.run(*sweep(), env=wrong)):
        assert "refused the password" in refused.ends(2)
    assert "is not a Redis URL" in machine.imgsweep("status", "--broker", f":{PASSWORD}@localhost").ends(2)
    machine.kill_redis()
    worker.says("Waiting for Redis")
    assert not [path for path in machine.folder.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize("silent", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_redis_is_named_within_ten_seconds(machine, silent):
    with socket.create_server(("127.0.0.1", machine.port)) as server:
        if not silent:
            server.close()
        output = machine.run(*sweep()).ends(2, seconds=10)
    assert f"{machine.broker} cannot be reached" in output and "docker compose up" in output


def test_workers_of_another_store_or_version_are_named_and_given_no_work(cluster, undisturbed):
    older = shutil.copytree(Path(imgsweep.__file__).parent, cluster.folder / "older" / "imgsweep")
    (older / "__init__.py").write_text('__version__ = "0.0.1"')
    strangers = [cluster.worker("--store", "elsewhere"), cluster.worker(env={"PYTHONPATH": str(older.parent)})]
    until(lambda: all(map(cluster.is_listed, strangers)))
    started, run = time.monotonic(), cluster.run(*sweep())
    for text in ("uses another store", "give both the same --store", "runs imgsweep 0.0.1", "No worker can take"):
        run.says(text)
    assert time.monotonic() - started < 10
    cluster.worker(env={"CELERY_BROKER_URL": "memory://"})  # another app's setting
    assert run.findings() == undisturbed
    assert not any("received" in stranger.output for stranger in strangers)


def test_a_worker_that_waits_for_redis_can_be_stopped(machine):
    worker = machine.worker()
    worker.says("Waiting for Redis")
    worker.signal_group(signal.SIGINT)
    until(lambda: not worker.group(), seconds=10)
    assert "Traceback" not in worker.output


def test_dry_run_and_clean(machine):
    def counts():
        output = machine.imgsweep("run", *sweep(), "--dry-run").ends()
        assert "Combinations: 8" in output and "Memory: about" in output and "Disk: up to" in output
        return [int(number) for number in re.search(r"(\d+) cached, (\d+) to do", output).groups()]

    _, to_do = counts()
    assert not machine.starts() and not (machine.folder / "runs").exists()
    run = machine.run(*sweep(), "--jobs", 1)
    run.ends()
    stages = [span["stage"] for span in read_results(run.out)["timeline"]]
    assert to_do == sum(STAGES[stage] not in (FINALS, STAGES["learn"]) for stage in stages)
    assert counts()[1] == 0

    entries = machine.store / "entries"
    count = len(list(entries.iterdir()))
    (entries / "notes.txt").write_text("mine")
    assert f"holds {count} entries" in machine.imgsweep("clean", "--dry-run").ends()
    assert len(list(entries.iterdir())) == count + 1
    assert "Freed" in machine.imgsweep("clean").ends()
    assert [path.name for path in entries.iterdir()] == ["notes.txt"] and (run.out / "results.json").exists()


def test_a_sweep_over_tls_checks_the_certificate(machine, undisturbed):
    key, certificate, port = machine.folder / "key.pem", machine.folder / "certificate.pem", machine.other_ports[0]
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    machine.start_redis(
        "--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"
    )
    broker = f"rediss://127.0.0.1:{port}"
    trusting = {"IMGSWEEP_BROKER": broker, "SSL_CERT_FILE": str(certificate)}
    machine.workers(1, env=trusting)
    assert machine.run(*sweep(), env=trusting).findings() == undisturbed
    assert "certificate verify failed" in machine.run(*sweep(), "--broker", broker).ends(2)
    with pytest.raises(OperationalError, match="certificate verify failed"):
        make_app(broker).connection_for_write().ensure_connection(max_retries=0)
