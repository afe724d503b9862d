"""Sweeps small images that lie in S3, one object each, through Celery. It needs SeaweedFS's `weed` on the path.

python -m benchmarks.million [--count 1000000] [--folder DIR]

With --folder, the server's files stay there, and the next run does not upload the images again.
"""

import argparse
import itertools
import re
import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np
import psutil

from tests.cluster.harness import Cluster, alive
from tests.support import read_results

SIDE, COARSE_SIDE, CLASSES = 28, 7, 10
ROUND_IMAGES = 10_000
WORKERS = 2
GRID = ["--feature", "pixels", "--model", "gaussian"]
TEMPLATES = np.random.default_rng(0).normal(0, 36, (CLASSES, COARSE_SIDE, COARSE_SIDE))


def picture(number):
    """A PNG of light blobs on black, which lean towards those of its class. Like a digit, it has no points."""
    blobs = np.random.default_rng(number + 1).normal(TEMPLATES[number % CLASSES], 120)
    pixels = cv2.resize(blobs - 30, (SIDE, SIDE)).clip(0, 255).astype(np.uint8)
    return cv2.imencode(".png", pixels)[1].tobytes()


def upload(cluster, prefix, count):
    """It goes on from where it was stopped."""
    bucket, record = cluster.bucket(prefix), cluster.folder / f"{prefix}.uploaded"
    with ThreadPoolExecutor(16) as pool:
        for start in range(int(record.read_text()) if record.exists() else 0, count, ROUND_IMAGES):
            numbers = range(start, min(start + ROUND_IMAGES, count))
            names = [f"class-{number % CLASSES}/{number}.png" for number in numbers]
            list(pool.map(bucket.put, names, list(map(picture, numbers))))
            record.write_text(str(numbers.stop))


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def peak_bytes(process):
    """Linux's own record, which counts the mapped pages of the store's files too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def watch(run, programs):
    """The orchestrator's CPU time when its run folder appeared, and by role the CPU time and the largest process."""
    orchestrator, before_outputs = psutil.Process(run.pid), None
    before = {pid: cpu_seconds(psutil.Process(pid)) for program in programs for pid in program.group()}
    seconds, peaks, families = defaultdict(dict), defaultdict(int), {}
    for glance in itertools.count():
        has_ended = not alive(run.pid)  # it is not yet reaped, so its times can be read
        if before_outputs is None and (run.out.exists() or has_ended):
            before_outputs = cpu_seconds(orchestrator)
        for program, role in {run: "orchestrator", **programs}.items():
            if glance % 50 == 0:  # finding them is slow
                families[program] = [leader := psutil.Process(program.pid), *leader.children()]
            for process in families[program]:
                with suppress(psutil.NoSuchProcess, OSError):
                    seconds[role][process.pid] = cpu_seconds(process) - before.get(process.pid, 0)
                    peaks[role] = max(peaks[role], peak_bytes(process))
        if has_ended:
            return before_outputs, {role: (sum(own.values()), peaks[role]) for role, own in seconds.items()}
        time.sleep(0.2)


def sweep(cluster, url):
    cluster.start_redis()
    workers = cluster.workers(WORKERS, env={"IMGSWEEP_WORKER_DATA": url})
    began, run = time.monotonic(), cluster.run(url, *GRID)
    programs = {**dict.fromkeys(workers, "workers"), cluster.server: "Redis", cluster.s3: "SeaweedFS"}
    before_outputs, costs = watch(run, programs)
    print(run.ends())
    results, sizes = read_results(run.out), [one["size"] for one in cluster.entries().list().collect()]
    print(f"{sum(results['images'].values()):,} images in {time.monotonic() - began:.0f} s, on {WORKERS} workers")
    print(f"{results['tasks']['computed']:,} tasks; the store has {len(sizes):,} entries, {sum(sizes) / 1e9:.2f} GB")
    print(f"The orchestrator's CPU time before the outputs: {before_outputs:.1f} s")
    for role, (seconds, peak) in costs.items():
        print(f"{role}: {seconds:.1f} s of CPU in all, {peak / 1e9:.2f} GB in the largest process")


def empty_store(cluster):
    entries = cluster.entries()
    for entry in entries.list().collect():
        entries.delete(entry["path"])
    for leftover in [*cluster.folder.glob("cache-*"), *cluster.folder.glob("out-*")]:
        shutil.rmtree(leftover)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000)
    parser.add_argument("--folder")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Cluster(Path(options.folder or scratch).absolute())) as cluster,
    ):
        del cluster.env["PYTHONPATH"]  # no faults
        cluster.start_s3()
        prefix = f"images-{options.count}"
        upload(cluster, prefix, options.count)
        empty_store(cluster)
        sweep(cluster, f"s3://sweeps/{prefix}")


if __name__ == "__main__":
    main()
