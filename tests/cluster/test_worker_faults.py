"""Workers die, freeze, come and go in the middle of a trial. The findings stay those of an undisturbed run."""

import os
import signal
import time

import pytest

from imgsweep_tasks.ledger import LEASE_SECONDS
from tests.cluster.harness import alive, sweep, until
from tests.support import read_results


def owner(workers, pid):
    return next(worker for worker in workers if pid in worker.group())


def test_a_killed_child_and_then_a_killed_worker(cluster, undisturbed):
    workers = cluster.workers(2)
    run, child = cluster.held_run()
    os.kill(child, signal.SIGKILL)
    [child] = until(lambda: cluster.starts(3)[1:])

    owner(workers, child).kill()
    until(lambda: cluster.starts(3)[2:], seconds=15)
    assert not alive(child)
    cluster.heal()
    assert run.findings() == undisturbed
    assert len(cluster.starts()) == 8 + 2


def test_all_workers_killed_and_new_ones_later(cluster, undisturbed):
    workers = cluster.workers(2)
    run, _ = cluster.held_run()
    for worker in workers:
        worker.signal_group()
    run.says("No worker can take this run", seconds=10)
    cluster.heal()
    cluster.worker()
    assert run.findings() == undisturbed
    assert "The run goes on" in run.output


def test_a_trial_that_workers_keep_vanishing_with_fails_alone(cluster):
    [worker] = cluster.workers(1)
    run, _ = cluster.held_run()
    [lease] = cluster.redis.keys("imgsweep:runs:*:lease:*")
    name, key = lease.split(":lease:")
    cluster.redis.hset(f"{name}:claims", key, 10)  # as if nine had vanished before this one
    worker.signal_group()
    cluster.worker()
    trials = run.findings()[0]
    assert [trial["status"] == "ok" for trial in trials] == [threshold != 3 for threshold in range(8)]
    assert "10 workers in a row vanished" in trials[3]["error"]


def test_a_frozen_workers_trial_is_computed_twice_and_counted_once(cluster, undisturbed):
    workers = cluster.workers(2)
    run, child = cluster.held_run()
    frozen = owner(workers, child)
    frozen.signal_group(signal.SIGSTOP)
    until(lambda: cluster.starts(3)[1:], seconds=15)
    frozen.signal_group(signal.SIGCONT)
    cluster.heal()
    assert run.findings() == undisturbed
    assert [span["stage"] for span in read_results(run.out)["timeline"]].count("trial") == 8
    until(lambda: cluster.is_listed(frozen))


def test_workers_added_and_removed(cluster, undisturbed):
    [first] = cluster.workers(1)
    run, _ = cluster.held_run()
    cluster.worker()
    until(lambda: len(cluster.starts()) == 8)
    first.terminate()
    first.wait(10)  # as long as Docker waits
    until(lambda: not first.group(), seconds=5)
    cluster.heal()
    assert run.findings() == undisturbed


def test_a_long_trial_runs_once_and_holds_up_no_other_sweep(cluster, undisturbed):
    cluster.workers(1, jobs=2)
    run, _ = cluster.held_run()
    until_then = time.monotonic() + 3.5 * LEASE_SECONDS
    cluster.fault("slow")
    big = cluster.run(*sweep(range(100, 1100)))
    until(lambda: len(cluster.starts()) > 12)
    cluster.run(*sweep([20, 21])).ends()
    assert big.poll() is None and len(cluster.starts()) < 500
    time.sleep(max(until_then - time.monotonic(), 0))
    cluster.heal()
    assert run.findings() == undisturbed
    assert len(cluster.starts(3)) == 1


def test_four_workers_agree_with_one_and_two_jobs_and_nothing_is_computed_again(cluster):
    grid = ["digits", "--feature", "pixels", "--feature", "pixels pca=12", "--model", "knn k=1,3"]
    grid += ["--model", "gaussian c=1,10", "--model", "svm C=1,10", "--model", "logistic C=0.01"]
    cluster.workers(4)
    on_workers = cluster.run(*grid)
    local = [cluster.run(*grid, "--jobs", jobs, "--store", f"store-{jobs}") for jobs in (1, 2)]
    assert on_workers.findings() == local[0].findings() == local[1].findings()
    assert len({span["worker"] for span in read_results(on_workers.out)["timeline"]}) == 4

    again = cluster.run(*grid)
    assert again.findings() == on_workers.findings()
    assert read_results(again.out)["tasks"]["computed"] == 0


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
def test_a_worker_that_is_stopped_along_with_redis_ends_in_time(cluster, busy):
    [worker] = cluster.workers(1)
    if busy:
        cluster.held_run()
    else:
        cluster.run(*sweep([1])).ends()
    cluster.server.terminate()
    worker.terminate()
    worker.ends(seconds=9)  # Docker waits for 10
    until(lambda: not worker.group(), seconds=2)


def test_a_task_that_workers_cannot_start_ends_the_run_with_a_message(cluster):
    cluster.fault("refuse")
    cluster.workers(1)
    assert "5 times and could not start it; their logs say why" in cluster.run(*sweep()).ends(1)
