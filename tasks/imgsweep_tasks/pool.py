"""The processes that run units, on the user's machine and in a worker alike. Each can be killed alone.

The usual pools will not do: multiprocessing runs the user's script again in every process, and it, loky and Celery's
give up or stall all their work when one process is killed.
"""

import pickle
import signal
import socket
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakSet

from imgsweep.own import hosted
from imgsweep.params import Params
from imgsweep_tasks.process import READY
from imgsweep_tasks.reach import NOWHERE, Reach
from imgsweep_tasks.request import Request
from imgsweep_tasks.spawning import spawn
from imgsweep_tasks.unit import Outcome


class Process:
    """A fresh Python, and a thread that talks to it."""

    def __init__(self, *, preload: bool) -> None:
        self.courier = ThreadPoolExecutor(1)
        self.child = self.courier.submit(spawn, preload=preload)
        self.ready = self.courier.submit(self._await_imports)
        self.guests = hosted()  # they go with the first request

    def ask(self, request: Request) -> Future[Outcome]:
        guests, self.guests = self.guests, {}
        return self.courier.submit(self._exchange, replace(request, guests=guests))

    def is_dead(self) -> bool:
        return self.ready.done() and (bool(self.child.exception()) or self.child.result().poll() is not None)

    def kill(self) -> None:
        with suppress(OSError), self.child.result() as child:  # leaving it closes the pipes and waits
            child.kill()
            self.courier.shutdown()

    def _await_imports(self) -> float:
        """When they ended. What they printed is skipped."""
        any(line.endswith(READY) for line in self.child.result().stdout)
        return time.monotonic()

    def _exchange(self, request: Request) -> Outcome:
        if error := self.child.exception():
            return Outcome("crashed", error=f"it could not be started: {error}")
        child = self.child.result()
        try:
            pickle.dump(request, child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return Outcome("crashed", error=_how_it_ended(child.wait()))


class Job:
    """A unit at work in a process of the pool."""

    def __init__(self, pool: "Pool", process: Process, answer: Future[Outcome], time_limit: float) -> None:
        self.pool = pool
        self.process = process
        self.answer = answer
        self.time_limit = time_limit
        self.sent = time.monotonic()

    def outcome(self) -> Outcome | None:
        """None while it runs. Once it has ended, or is stopped here for passing its time limit, do not ask again."""
        if self.answer.done():
            self.pool.idle.append(self.process)
            return self.answer.result()
        if not self.process.ready.done():  # a process's imports are not its first unit's fault
            return None
        seconds = time.monotonic() - max(self.sent, self.process.ready.result())
        if seconds <= self.time_limit:
            return None
        self.process.kill()
        worker = f"{socket.gethostname()}:{self.process.child.result().pid}"
        return replace(Outcome.timed_out(self.time_limit), seconds=seconds, worker=worker)


class Pool:
    """Keeps idle processes, and starts another whenever it has none. Threads may share it."""

    def __init__(
        self, store: str, *, ahead: int, cores: int = 1, preload: bool = False, reach: Reach = NOWHERE
    ) -> None:
        """`ahead` processes start now. With `preload`, each imports every step before it takes a unit."""
        self.store = store
        self.cores = cores
        self.preload = preload
        self.reach = reach
        self.processes: WeakSet[Process] = WeakSet()  # so that `close` finds each, wherever Ctrl-C strikes
        self.idle = [self._new() for _ in range(ahead)]

    def start(self, kind: str, args: Params, *, time_limit: float, at_hand: Mapping[str, Any]) -> Job:
        process = self._take()
        request = Request(kind=kind, args=args, store=self.store, cores=self.cores, reach=self.reach, at_hand=at_hand)
        return Job(self, process, process.ask(request), time_limit)

    def close(self) -> None:
        for process in list(self.processes):
            process.kill()

    def _new(self) -> Process:
        process = Process(preload=self.preload)
        self.processes.add(process)
        return process

    def _take(self) -> Process:
        with suppress(IndexError):
            while (process := self.idle.pop()).is_dead():
                process.kill()
            return process
        return self._new()


def _how_it_ended(status: int) -> str:
    with suppress(ValueError):
        return f"killed by {signal.Signals(-status).name}"
    return f"exit status {status}"
