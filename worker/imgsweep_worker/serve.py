"""`imgsweep worker`: takes units from Redis until it is stopped."""

import os
import socket
from contextlib import suppress
from importlib import import_module
from typing import Any

from celery import signals
from celery.exceptions import TimeLimitExceeded, WorkerLostError
from redis import AuthenticationError, RedisError

from imgsweep.compiled import start_numba
from imgsweep.errors import ImgsweepError, InputError
from imgsweep.params import Params
from imgsweep_tasks.execute import STEPS, execute
from imgsweep_tasks.ledger import Ledger, connect, queue_name, unreachable
from imgsweep_tasks.process import allow_many_open_files
from imgsweep_tasks.store import open_store
from imgsweep_tasks.unit import Outcome, key_of
from imgsweep_tasks.workspace import Workspace
from imgsweep_worker.app import RUN_UNIT, make_app, make_queue
from imgsweep_worker.consumer import Consumer, patiently
from imgsweep_worker.leases import Heartbeat


def serve(*, broker: str, store: str, jobs: int) -> int:
    for variable in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        os.environ.pop(f"CELERY_{variable}", None)  # meant for another app, they would win over --broker
    redis, app, name = connect(broker), make_app(broker), f"worker-{os.getpid()}@{socket.gethostname()}"
    _check_password(redis, broker)
    app.conf.update(
        task_queues=[make_queue(queue_name(open_store(store).identity()))],
        broker_transport="imgsweep_worker.consumer:Transport",
    )
    allow_many_open_files()
    for module in set(STEPS.values()):  # before the fork, so that the children share them
        import_module(module)
    start_numba()

    @app.task(name=RUN_UNIT, bind=True, throws=(ImgsweepError,))
    def run_unit(task: Any, run: str, kind: str, args: Params) -> str:
        ledger, key = Ledger(redis, run), key_of(kind, args)
        if not patiently(lambda: ledger.claim(key, task.request.id)):
            return "not needed"
        outcome = execute(Workspace(open_store(store)), kind, args)
        patiently(lambda: ledger.commit(key, task.request.id, outcome))
        if not outcome.ok:
            raise ImgsweepError(outcome.error)  # so that Flower shows it as failed
        return "done"

    for builtin in app.tasks.keys() - {RUN_UNIT}:
        del app.tasks[builtin]

    @signals.task_failure.connect(weak=False)
    def report_death(task_id: str, exception: BaseException, args: Any, **_: Any) -> None:
        """The main process speaks for a child that cannot. If Redis is away, the lease runs out instead."""
        if isinstance(exception, TimeLimitExceeded | WorkerLostError):
            timed_out = isinstance(exception, TimeLimitExceeded)
            outcome = Outcome.timed_out(exception.args[0]) if timed_out else Outcome("crashed", error=str(exception))
            with suppress(RedisError):
                Ledger(redis, args[0]).commit(key_of(*args[1:]), task_id, outcome)

    celery_worker = app.Worker(
        hostname=name,
        concurrency=jobs,
        pool_cls="prefork",
        consumer_cls=Consumer,
        without_mingle=True,
        without_gossip=True,
        loglevel="INFO",
        quiet=True,
    )
    listen = celery_worker.consumer.listen_to
    heartbeat = Heartbeat(connect(broker), open_store(store), name=name, jobs=jobs, listen=listen)
    signals.worker_ready.connect(lambda **_: heartbeat.start(), weak=False)
    try:
        celery_worker.start()
    finally:
        heartbeat.stop()
    return celery_worker.exitcode or 0


def _check_password(redis: Any, broker: str) -> None:
    """A Redis that is not up yet is worth waiting for; a wrong password is not."""
    with suppress(RedisError):
        try:
            redis.ping()
        except AuthenticationError as error:
            raise InputError(unreachable(broker, error)) from None
