"""The orchestrator's CPU time a task, start-up and report included, in a sweep of 5,000 combinations of `digits`.

python -m benchmarks.task_cost
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from tests.cluster.harness import Cluster, alive, sweep, until
from tests.support import read_results

GRID = sweep(number / 320 for number in range(5000))


def measure(name, run):
    began = time.monotonic()
    until(lambda: not alive(run.pid), seconds=900)  # it has ended but is not yet reaped, so its times can be read
    seconds = sum(psutil.Process(run.pid).cpu_times()[:2])
    run.ends()
    tasks = read_results(run.out)["tasks"]["computed"]
    print(f"{name}: {tasks:,} tasks in {time.monotonic() - began:.0f} s, {1000 * seconds / tasks:.2f} ms of CPU each")


def main():
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        del cluster.env["PYTHONPATH"]  # no faults
        measure("Local pool", cluster.run(*GRID, "--jobs", 2, "--store", "local"))
        cluster.start_redis()
        cluster.workers(2)
        measure("Celery", cluster.run(*GRID))


if __name__ == "__main__":
    main()
