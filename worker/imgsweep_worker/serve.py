"""`imgsweep worker`: takes units from Redis until it is stopped."""

import os
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

from celery import Celery
from celery.worker import state
from redis import AuthenticationError, RedisError

from imgsweep.errors import InputError
from imgsweep_tasks.ledger import connect, queue_name, unreachable
from imgsweep_tasks.pool import Pool
from imgsweep_tasks.reach import Reach
from imgsweep_tasks.store import open_store
from imgsweep_worker.app import RUN_UNIT, make_app, make_queue
from imgsweep_worker.consumer import Consumer
from imgsweep_worker.heartbeat import Heartbeat
from imgsweep_worker.shift import GRACE_SECONDS, Shift, TaskFailed

LAST_SECONDS = GRACE_SECONDS + 2  # within Docker's 10


def serve(*, broker: str, store: str, jobs: int, places: Sequence[str] = ()) -> int:
    reach = Reach.of(places)
    for variable in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        os.environ.pop(f"CELERY_{variable}", None)  # meant for another app, they would win over --broker
    redis = connect(broker)
    _check_password(redis, broker)
    opened = open_store(store)
    queue = queue_name(opened.identity())
    name = f"worker-{os.getpid()}@{socket.gethostname()}"

    with closing(Pool(opened.location, ahead=jobs, cores=jobs, preload=True, reach=reach)) as pool:
        shift = Shift(redis, pool)
        celery = _worker_app(broker, queue, shift).WorkController(
            hostname=name,
            concurrency=jobs,
            pool_cls="threads",
            consumer_cls=Consumer,
            without_mingle=True,
            without_gossip=True,
        )
        listen = celery.consumer.listen_to
        heartbeat = Heartbeat(
            redis,
            opened,
            name=name,
            jobs=jobs,
            places=reach.places or (),
            listen=listen,
            give_up=lambda: _stop(shift, 1),
        )
        celery.consumer.init_callback = lambda _: heartbeat.start()  # once it takes messages
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: _stop(shift, 0))
        with closing(heartbeat):
            celery.start()
    return celery.exitcode or 0


def _worker_app(broker: str, queue: str, shift: Shift) -> Celery:
    app = make_app(broker)
    app.conf.update(task_queues=[make_queue(queue)], broker_transport="imgsweep_worker.consumer:Transport")
    app.log.setup("INFO")

    @app.task(name=RUN_UNIT, bind=True, throws=(TaskFailed,))
    def run_unit(task: Any, *args: Any) -> float | str:
        return shift.run_unit(task, *args)

    for builtin in app.tasks.keys() - {RUN_UNIT}:
        del app.tasks[builtin]
    return app


def _stop(shift: Shift, status: int) -> None:
    """Celery says goodbye through Redis, and would wait for ever for one that is gone."""
    state.should_stop = status
    shift.wind_down()
    last_resort = threading.Timer(LAST_SECONDS, os._exit, [status])
    last_resort.daemon = True
    last_resort.start()


def _check_password(redis: Any, broker: str) -> None:
    """A Redis that is not up yet is worth waiting for; a wrong password is not."""
    with suppress(RedisError):
        try:
            redis.ping()
        except AuthenticationError as error:
            raise InputError(unreachable(broker, error)) from None
