"""Keeps this worker on the roster, and listening to the queue of its store."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from celery.worker import state
from redis import RedisError

from imgsweep import __version__
from imgsweep.errors import ImgsweepError
from imgsweep.registry import installed_plugins
from imgsweep_tasks.ledger import RENEW_SECONDS, Roster, Worker
from imgsweep_tasks.store import Store

log = logging.getLogger(__name__)


class Heartbeat:
    def __init__(
        self,
        redis: Any,
        store: Store,
        *,
        name: str,
        jobs: int,
        places: Sequence[str],
        listen: Callable[[str], None],
        give_up: Callable[[], None],
    ) -> None:
        self.roster = Roster(redis)
        self.store = store
        self.name = name
        self.jobs = jobs
        self.places = list(places)
        self.listen = listen
        self.give_up = give_up
        self.stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._repeat, daemon=True).start()

    def close(self) -> None:
        self.stopped.set()
        with suppress(RedisError):
            self.roster.withdraw(self.name)

    def _repeat(self) -> None:
        while not self.stopped.is_set():
            try:
                with suppress(RedisError):  # the consumer tells of that
                    self._announce()
            except ImgsweepError as error:
                log.error("%s", error)
                if isinstance(error.__cause__, PermissionError | FileNotFoundError):
                    self.give_up()  # a container whose store was deleted regains it by a restart
            self.stopped.wait(RENEW_SECONDS)

    def _announce(self) -> None:
        store_id = self.store.identity()  # a store that was deleted comes back under a new one
        busy = len(state.active_requests)
        plugins = installed_plugins()
        worker = Worker(self.name, __version__, store_id, self.store.location, self.jobs, busy, plugins, self.places)
        self.listen(worker.queue)
        self.roster.announce(worker)
