"""Runs units in processes on this machine. Each has its own executor, so one that dies or is killed harms no other."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from imgsweep.params import Params
from imgsweep.threads import ONE_THREAD
from imgsweep_tasks.execute import execute
from imgsweep_tasks.process import allow_many_open_files, reuse_freed_memory
from imgsweep_tasks.store import open_store
from imgsweep_tasks.unit import Outcome, Unit
from imgsweep_tasks.workspace import Workspace


@dataclass
class Job:
    key: str
    process: "Process"
    began: float | None = None  # once its process is up: the imports are not the first unit's fault


class Process:
    def __init__(self) -> None:
        environment = {**ONE_THREAD, "PYTHONSAFEPATH": "1"}  # the user's own modules must not shadow any of ours
        self.executor = ProcessPoolExecutor(1, initializer=_set_up, initargs=(os.getpid(),), env=environment)
        with _deaf_children():
            self.up = self.executor.submit(int)
        self.calls = self.executor._call_queue

    def kill(self) -> None:
        self.executor.shutdown(kill_workers=True)
        if self.calls._thread:  # it frees semaphores as it ends; if we exit meanwhile, loky warns of a leak
            self.calls._thread.join(1)


class LocalRunner:
    def __init__(self, *, store: str, jobs: int, time_limit: float) -> None:
        self.store, self.jobs, self.time_limit = store, jobs, time_limit
        self.running: dict[Future[Outcome], Job] = {}
        self.idle = [Process() for _ in range(min(jobs, 4))]  # these start while the images are listed

    def room(self) -> int:
        return self.jobs - len(self.running)

    def send(self, units: Sequence[Unit]) -> None:
        for unit in units:
            self._start(unit)

    def _start(self, unit: Unit) -> None:
        self.idle = self.idle or [Process()]
        process, at_hand = self.idle[-1], {shard.key: shard.images for shard in unit.shards}
        try:
            future = process.executor.submit(_run, self.store, at_hand, unit.kind, unit.args)
        except BrokenProcessPool:  # it died while idle
            self.idle.pop().kill()
            return self._start(unit)
        self.running[future] = Job(unit.key, process)
        self.idle.pop()  # only now, so that `close` finds it wherever Ctrl-C strikes

    def wait(self) -> list[tuple[str, Outcome]]:
        wait(self.running, timeout=0.2, return_when=FIRST_COMPLETED)
        ended, now = [], time.monotonic()
        for future, job in list(self.running.items()):
            if job.began is None and job.process.up.done():
                job.began = now
            if future.done() and not future.exception():
                outcome = future.result()
                self.idle.append(job.process)
            elif future.done():
                outcome = Outcome("crashed", error=_how_it_died(future.exception()))
                job.process.kill()
            elif job.began is not None and now - job.began > self.time_limit:
                outcome = Outcome.timed_out(self.time_limit)
                job.process.kill()
            else:
                continue
            del self.running[future]
            ended.append((job.key, outcome))
        return ended

    def aggregate(self, known: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
        return known

    def withdraw(self) -> None:
        while self.running:
            self.running.popitem()[1].process.kill()

    def close(self) -> None:
        self.withdraw()
        while self.idle:
            self.idle.pop().kill()


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C is the orchestrator's to handle. A process inherits this mask, so it is deaf even while it starts."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # loky would start it, which lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    process_executor._USE_PSUTIL = False  # loky would take memory-mapped features for a leak, and restart us
    process_executor._MEMORY_LEAK_CHECK_DELAY = 60
    allow_many_open_files()
    reuse_freed_memory()
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run(store: str, at_hand: dict, kind: str, args: Params) -> Outcome:
    return execute(Workspace(open_store(store), at_hand), kind, args)


def _how_it_died(error: BaseException | None) -> str:
    """loky's message holds the exit code in braces, among much advice."""
    return str(error).partition("{")[2].partition("}")[0] or repr(error)
