"""Keeps this worker on the roster and its units' leases alive."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery.worker import state
from redis import RedisError

from imgsweep import __version__
from imgsweep.errors import ImgsweepError
from tasks.ledger import RENEW_SECONDS, Ledger, Roster, Worker
from tasks.store import Store
from tasks.unit import key_of

log = logging.getLogger(__name__)


class Heartbeat(threading.Thread):
    """Runs in the main process: in a child, a long native call would starve it and the unit would run twice."""

    def __init__(self, redis: Any, store: Store, *, name: str, jobs: int, listen: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self.redis, self.store, self.worker_name, self.jobs, self.listen = redis, store, name, jobs, listen
        self.stopped = threading.Event()

    def run(self) -> None:
        while not self.stopped.is_set():
            try:
                self.beat()
            except (RedisError, OSError, ImgsweepError) as error:
                log.warning("Cannot renew leases: %s", error)
            self.stopped.wait(RENEW_SECONDS)

    def beat(self) -> None:
        active = list(state.active_requests)
        for request in active:
            with suppress(ValueError, TypeError):  # not one of our messages; it fails by itself
                run, kind, args = request.args
                Ledger(self.redis, run).renew(key_of(kind, args), request.id)
        store_id = self.store.identity()  # a store that was deleted comes back under a new one
        worker = Worker(self.worker_name, __version__, store_id, self.store.location, self.jobs, len(active))
        self.listen(worker.queue)
        Roster(self.redis).announce(worker)

    def stop(self) -> None:
        self.stopped.set()
        with suppress(RedisError):
            Roster(self.redis).withdraw(self.worker_name)
