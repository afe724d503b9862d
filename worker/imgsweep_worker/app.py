"""The Celery app, as both its workers and its orchestrators configure it."""

from celery import Celery
from kombu import Queue

from imgsweep_tasks.ledger import SOCKET_SECONDS

RUN_UNIT = "imgsweep.run_unit"  # the only task: (run, kind, args, time limit, the stretches of each shard in place)


def make_queue(name: str) -> Queue:
    """A plain list in Redis. Declaring it would leave a binding there for every store ever used."""
    return Queue(name, no_declare=True)


def make_app(broker: str) -> Celery:
    if broker.startswith("rediss://") and "ssl_cert_reqs=" not in broker:
        broker += f"{'&' if '?' in broker else '?'}ssl_cert_reqs=required"  # or kombu checks nothing, or drops TLS
    app = Celery("imgsweep", broker=broker, set_as_current=False, fixups=[])
    app.backend_cls = "disabled"  # as a setting, it would yield to another app's CELERY_RESULT_BACKEND
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,  # results go through the ledger
        task_acks_late=True,
        task_send_sent_event=False,  # arriving late, that event would replace the readable name in Flower
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,  # or, having reconnected, a busy worker takes a message that it cannot start
        worker_enable_prefetch_count_reduction=False,
        worker_send_task_events=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "ack_emulation": False,  # leases do its job; it would keep a dead worker's messages for an hour
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "socket_keepalive": True,
            "max_retries": 0,
        },
    )
    return app
