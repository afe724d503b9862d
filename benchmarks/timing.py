"""Times a command as a whole process, and watches its memory."""

import shutil
import subprocess
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

import psutil

from tests.cluster.harness import Cluster


@dataclass(frozen=True)
class Timing:
    seconds: float
    resident: int  # the most that any one of its processes held, in bytes
    private: int  # the same without memory-mapped files and shared libraries
    stopped: bool  # it was still running when patience ran out
    output: str

    def __str__(self):
        seconds = f"{'over ' * self.stopped}{self.seconds:.2f} s"
        return f"{seconds}, {self.resident / 1e9:.2f} GB resident, {self.private / 1e9:.2f} GB private"


def timed(command, *, cwd=None, patience=None, env=None):
    peaks, ended, stopped = [0, 0], threading.Event(), threading.Event()

    def watch():
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                for one in (process, *process.children(recursive=True)):
                    memory = one.memory_info()
                    peaks[:] = max(peaks[0], memory.rss), max(peaks[1], memory.rss - getattr(memory, "shared", 0))

    def stop():
        stopped.set()
        for one in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                one.kill()

    with TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=log, stderr=subprocess.STDOUT)
        threading.Thread(target=watch, daemon=True).start()
        alarm = threading.Timer(patience or 1e6, stop)
        alarm.start()
        status = process.wait()
        seconds = time.perf_counter() - started
        alarm.cancel()
        ended.set()
        log.seek(0)
        output = log.read()
    if status and not stopped.is_set():
        raise RuntimeError(f"{command} failed:\n{output}")
    return Timing(seconds, *peaks, stopped.is_set(), output)


def on_celery(command, folder, workers, data=None):
    """The command on a fresh cluster, whose workers are already up, and may read `data` in place."""
    with closing(Cluster(folder)) as cluster:
        del cluster.env["PYTHONPATH"]  # the tests' faults
        cluster.env["IMGSWEEP_WORKER_DATA"] = str(data or "")
        cluster.start_redis()
        cluster.workers(workers)
        return timed([*command, "--broker", cluster.broker], cwd=cluster.folder)


def median(run):
    """A command that takes under four seconds is run five times."""
    timings = [run()]
    while len(timings) < 5 and timings[0].seconds < 4:
        timings.append(run())
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def from_nothing(command, home, env=None):
    """One timing, with an empty store and an empty folder `out`."""
    for folder in (".imgsweep", "out"):
        shutil.rmtree(home / folder, ignore_errors=True)
    (home / "out").mkdir()
    return timed(command, cwd=home, env=env)
