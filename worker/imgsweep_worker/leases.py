"""Keeps this worker on the roster and its units' leases alive."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery.worker import state
from redis import RedisError

from imgsweep import __version__
from imgsweep.errors import ImgsweepError
from imgsweep_tasks.ledger import RENEW_SECONDS, Ledger, Roster, Worker
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import key_of

log = logging.getLogger(__name__)


class Heartbeat:
    """Runs in the main process: in a child, a long native call would starve it and the unit would run twice."""

    def __init__(self, redis: Any, store: Store, *, name: str, jobs: int, listen: Callable[[str], None]) -> None:
        self.redis, self.store, self.name, self.jobs, self.listen = redis, store, name, jobs, listen
        self.stopped = threading.Event()

    def start(self) -> None:
        for beat in (self._renew_leases, self._announce):  # apart, so that a slow store costs no lease
            threading.Thread(target=self._repeat, args=(beat,), daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        with suppress(RedisError):
            Roster(self.redis).withdraw(self.name)

    def _repeat(self, beat: Callable[[], None]) -> None:
        while not self.stopped.is_set():
            try:
                with suppress(RedisError):  # the consumer tells of that
                    beat()
            except ImgsweepError as error:
                log.error("%s", error)
                if isinstance(error.__cause__, PermissionError):  # a container regains its store by a restart
                    state.should_terminate = 1
            except Exception:  # as when Celery changes its set of requests under us; the next beat must still come
                log.exception("Missed a heartbeat")
            self.stopped.wait(RENEW_SECONDS)

    def _renew_leases(self) -> None:
        for request in list(state.active_requests):
            with suppress(ValueError, TypeError):  # not one of our messages; it fails by itself
                run, kind, args = request.args
                if time.time() - request.time_start > RENEW_SECONDS:  # else we might get ahead of its claim
                    Ledger(self.redis, run).renew(key_of(kind, args), request.id)

    def _announce(self) -> None:
        store_id = self.store.identity()  # a store that was deleted comes back under a new one
        worker = Worker(self.name, __version__, store_id, self.store.location, self.jobs, len(state.active_requests))
        self.listen(worker.queue)
        Roster(self.redis).announce(worker)
