"""`imgsweep worker`: takes units from Redis until it is stopped."""

import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

from celery import signals
from celery.exceptions import TimeLimitExceeded, WorkerLostError
from redis import AuthenticationError, RedisError

from imgsweep.errors import ImgsweepError, InputError
from imgsweep.params import Params
from tasks.execute import STEPS, allow_many_open_files, execute
from tasks.ledger import Ledger, connect, queue_name, unreachable, without_password
from tasks.store import open_store
from tasks.unit import Outcome, key_of
from tasks.workspace import Workspace
from worker.app import RUN_UNIT, make_app
from worker.leases import Heartbeat

log = logging.getLogger(__name__)
T = TypeVar("T")


def serve(*, broker: str, store: str, jobs: int) -> int:
    redis, app, name = connect(broker), make_app(broker), f"worker-{os.getpid()}@{socket.gethostname()}"
    _check_password(redis, broker)
    queues = {queue_name(open_store(store).identity())}
    allow_many_open_files()
    for module in set(STEPS.values()):  # before the fork, so that the children share them
        import_module(module)

    @app.task(name=RUN_UNIT, bind=True)
    def run_unit(task: Any, run: str, kind: str, args: Params) -> str:
        ledger, key = Ledger(redis, run), key_of(kind, args)
        if not _patiently(lambda: ledger.claim(key, task.request.id)):
            return "not needed"
        outcome = execute(Workspace(open_store(store)), kind, args)
        _patiently(lambda: ledger.commit(key, task.request.id, outcome))
        if not outcome.ok:
            raise ImgsweepError(outcome.error)  # so that Flower shows it as failed
        return "done"

    @signals.task_failure.connect(weak=False)
    def report_death(task_id: str, exception: BaseException, args: Any, **_: Any) -> None:
        """The main process speaks for a child that cannot. If Redis is away, the lease runs out instead."""
        if isinstance(exception, TimeLimitExceeded | WorkerLostError):
            timed_out = isinstance(exception, TimeLimitExceeded)
            outcome = Outcome.timed_out(exception.args[0]) if timed_out else Outcome("crashed", error=str(exception))
            with suppress(RedisError):
                Ledger(redis, args[0]).commit(key_of(*args[1:]), task_id, outcome)

    def listen(queue: str) -> None:
        if queue not in queues:
            queues.add(queue)
            celery_worker.consumer.call_soon(celery_worker.consumer.add_task_queue, queue)

    heartbeat = Heartbeat(connect(broker), open_store(store), name=name, jobs=jobs, listen=listen)
    signals.worker_ready.connect(lambda **_: heartbeat.start(), weak=False)
    celery_worker = app.Worker(
        hostname=name,
        queues=list(queues),
        concurrency=jobs,
        pool_cls="prefork",
        without_mingle=True,
        without_gossip=True,
        loglevel="INFO",
        quiet=True,
    )
    try:
        celery_worker.start()
    finally:
        heartbeat.stop()
    return celery_worker.exitcode or 0


def _check_password(redis: Any, broker: str) -> None:
    """Celery would retry a wrong password for ever, as it rightly does a Redis that is not up yet."""
    try:
        redis.ping()
    except AuthenticationError as error:
        raise InputError(unreachable(broker, error)) from None
    except RedisError as error:
        log.warning("Waiting for Redis at %s: %s", without_password(broker), error)


def _patiently(call: Callable[[], T]) -> T:
    while True:
        try:
            return call()
        except RedisError as error:
            log.warning("Waiting for Redis: %s", error)
            time.sleep(1)
