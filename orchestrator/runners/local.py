"""Runs units in processes on this machine. Each has its own executor, so one that dies or is killed harms no other."""

import os
import signal
import threading
import time
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from imgsweep.params import Params
from imgsweep.threads import ONE_THREAD
from tasks.execute import allow_many_open_files, execute
from tasks.store import open_store
from tasks.unit import Outcome, Unit
from tasks.workspace import Workspace


@dataclass(frozen=True)
class Job:
    key: str
    executor: ProcessPoolExecutor
    deadline: float


class LocalRunner:
    def __init__(self, *, store: str, jobs: int, time_limit: float) -> None:
        self.store, self.jobs, self.time_limit = store, jobs, time_limit
        self.running: dict[Future[Outcome], Job] = {}
        self.idle = [_start_process() for _ in range(min(jobs, 4))]  # these start while the images are listed

    def room(self) -> int:
        return self.jobs - len(self.running)

    def send(self, unit: Unit) -> None:
        executor, started = self.idle.pop() if self.idle else _start_process()
        at_hand = {shard.key: shard.images for shard in unit.shards}
        try:
            future = executor.submit(_run, self.store, at_hand, unit.kind, unit.args)
        except BrokenProcessPool:  # it died while idle
            return self.send(unit)
        allowance = 0 if started.done() else STARTUP_SECONDS
        self.running[future] = Job(unit.key, executor, time.monotonic() + self.time_limit + allowance)

    def wait(self) -> list[tuple[str, Outcome]]:
        wait(self.running, timeout=0.2, return_when=FIRST_COMPLETED)
        ended = []
        for future, job in list(self.running.items()):
            if future.done() and not future.exception():
                outcome = future.result()
                self.idle.append((job.executor, future))
            elif future.done():
                outcome = Outcome("crashed", error=_how_it_died(future.exception()))
                job.executor.shutdown(kill_workers=True)
            elif time.monotonic() > job.deadline:
                outcome = Outcome.timed_out(self.time_limit)
                job.executor.shutdown(kill_workers=True)
            else:
                continue
            del self.running[future]
            ended.append((job.key, outcome))
        return ended

    def aggregate(self, known: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
        return known

    def withdraw(self) -> None:
        while self.running:
            self.running.popitem()[1].executor.shutdown(kill_workers=True)

    def close(self) -> None:
        self.withdraw()
        while self.idle:
            self.idle.pop()[0].shutdown(kill_workers=True)


STARTUP_SECONDS = 2  # a new process's imports are not its first unit's fault


def _start_process() -> tuple[ProcessPoolExecutor, Future]:
    environment = {**ONE_THREAD, "PYTHONSAFEPATH": "1"}  # the user's own modules must not shadow any of ours
    executor = ProcessPoolExecutor(max_workers=1, env=environment)
    return executor, executor.submit(_set_up, os.getpid())


def _set_up(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the orchestrator's to handle
    process_executor._USE_PSUTIL = False  # loky would take memory-mapped features for a leak, and restart us
    process_executor._MEMORY_LEAK_CHECK_DELAY = 60
    allow_many_open_files()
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
