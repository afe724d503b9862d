"""Injects seeded faults into real sweeps, and checks that no result is lost, doubled or changed.

python -m benchmarks.chaos [--faults 100] [--seed 0]
"""

import argparse
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from imgsweep_tasks.ledger import Roster
from tests.cluster.harness import Cluster, sweep, until
from tests.support import read_results

GRID = [*sweep(range(64)), "--feature", "pixels pca=16", "--model", "knn", "--model", "gaussian", "--model", "svm"]
PERSISTENCE = ("--appendonly", "yes", "--appendfsync", "always")


class Chaos:
    """Each fault is a method. It returns False if it found nothing to strike."""

    def __init__(self, cluster, rng):
        self.cluster, self.rng = cluster, rng
        self.workers, self.runs = cluster.workers(3), []

    def kill_child(self):
        children = psutil.Process(self.rng.choice(self.workers).pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        return bool(children)

    def kill_worker(self):
        self.workers.pop(self.rng.randrange(len(self.workers))).kill()
        self.workers.append(self.cluster.worker())

    def kill_all_workers(self):
        for worker in self.workers:
            worker.signal_group()
        time.sleep(self.rng.uniform(0, 3))
        self.workers = [self.cluster.worker() for _ in self.workers]

    def freeze_worker(self):
        worker = self.rng.choice(self.workers)
        worker.signal_group(signal.SIGSTOP)
        time.sleep(self.rng.choice([1, 2, 12]))  # within its lease, or past it
        worker.signal_group(signal.SIGCONT)

    def add_or_remove_worker(self):
        if len(self.workers) > 2:
            self.workers.pop(0).terminate()
        else:
            self.workers.append(self.cluster.worker(jobs=2))

    def restart_redis_empty(self):
        self._restart_redis(forget=True)

    def restart_redis_from_disk(self):
        self._restart_redis(forget=False)

    def kill_orchestrator(self):
        self.runs.pop(0).kill()
        self.start_run()

    def second_orchestrator(self):
        if len(self.runs) > 1:
            return False
        self.start_run()

    def deliver_twice(self):
        redis = self.cluster.redis
        copies = [(queue, message) for queue in self.cluster.queues() for message in redis.lrange(queue, 0, -1)]
        for queue, message in copies:
            redis.rpush(queue, message)
        return bool(copies)

    def start_run(self):
        self.runs.append(self.cluster.run(*GRID))
        self.runs[-1].says("Run ")  # a run that finds no Redis at its start refuses, as it should

    def _restart_redis(self, *, forget):
        self.cluster.kill_redis()
        if forget:
            shutil.rmtree(self.cluster.folder / "appendonlydir")
        time.sleep(self.rng.uniform(0, 3))
        self.cluster.start_redis(*PERSISTENCE)


FAULTS = [fault for name, fault in vars(Chaos).items() if not name.startswith("_") and name != "start_run"]


def has_ended(chaos):
    return any(run.poll() is not None for run in chaos.runs)


def wait_for_work(chaos):
    before = len(chaos.cluster.starts())
    until(lambda: len(chaos.cluster.starts()) > before or has_ended(chaos))


def check(run, expected):
    assert run.findings() == expected, f"the results in {run.out} differ"
    trials = Counter(span["task"] for span in read_results(run.out)["timeline"] if span["stage"] == "trial")
    assert set(trials.values()) <= {1}, f"a trial in {run.out} was counted twice"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options, folder, began = parser.parse_args(), Path(tempfile.mkdtemp(prefix="chaos-")), time.monotonic()
    print(f"Logs are in {folder}, and stay there if a check fails")
    injected, checked, order = Counter(), 0, random.Random(options.seed)
    with closing(Cluster(folder)) as cluster:
        expected = cluster.run(*GRID, "--jobs", 1, "--store", "undisturbed").findings()
        cluster.fault("slow")
        cluster.start_redis(*PERSISTENCE)
        chaos, deck = Chaos(cluster, random.Random(options.seed)), []
        while injected.total() < options.faults:
            cluster.imgsweep("clean").ends()
            chaos.start_run()
            while injected.total() < options.faults:
                if chaos.rng.random() < 0.7:  # the others strike a cluster that is still recovering
                    wait_for_work(chaos)
                time.sleep(chaos.rng.uniform(0, 0.5))
                if has_ended(chaos):
                    break
                deck = deck or order.sample(FAULTS, len(FAULTS))
                if (fault := deck.pop())(chaos) is not False:
                    injected[fault.__name__] += 1
                    print(f"{time.monotonic() - began:5.0f} s  {injected.total():3}  {fault.__name__}", flush=True)
            while chaos.runs:
                check(chaos.runs.pop(), expected)
                checked += 1
            until(lambda: all(map(cluster.is_listed, chaos.workers)))
        until(lambda: not any(worker.busy for worker in Roster(cluster.redis).workers()))
    shutil.rmtree(folder)
    print(*(f"{count:4} {name}" for name, count in sorted(injected.items())), sep="\n")
    print(f"{injected.total()} faults; {checked} sweeps of {len(expected[0])} combinations equal the undisturbed one")


if __name__ == "__main__":
    main()
