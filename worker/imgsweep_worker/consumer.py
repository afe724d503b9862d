"""How a worker takes messages, where Celery's own way would stall or stop it."""

import logging
import time
from collections.abc import Callable
from queue import Empty
from typing import Any, TypeVar

from celery.worker import consumer, state
from kombu.transport import redis as transport
from redis import RedisError

from imgsweep_tasks.ledger import connect
from imgsweep_worker.app import make_queue

log = logging.getLogger(__name__)
T = TypeVar("T")


def patiently(call: Callable[[], T]) -> T:
    """Waits for Redis for as long as it takes, or until the worker is told to stop."""
    said = False
    while True:
        try:
            return call()
        except RedisError as error:
            if not said:
                log.warning("Waiting for Redis: %s", error)
            said = True
        state.maybe_shutdown()
        time.sleep(0.5)


class Consumer(consumer.Consumer):
    def ensure_connected(self, connection: Any) -> Any:
        """Celery's pauses between attempts grow to half a minute."""
        with connect(self.app.conf.broker_url) as redis:
            patiently(redis.ping)
        return super().ensure_connected(connection)

    def listen_to(self, queue: str) -> None:
        """Take from this queue and no other. May be called from any thread."""
        if queue not in self.app.amqp.queues.consume_from:
            self.call_soon(self._switch_to, queue)

    def _switch_to(self, queue: str) -> None:
        queues = self.app.amqp.queues
        if self.task_consumer and queue not in queues.consume_from:
            for old in list(queues.consume_from):
                self.cancel_task_queue(old)
            queues.add(make_queue(queue))
            self.add_task_queue(queue)


class Channel(transport.Channel):
    def _brpop_read(self, **options: Any) -> Any:
        """One entry in the queue that is no message would end the worker."""
        try:
            return super()._brpop_read(**options)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("Dropped something that is not a message: %r", error)
            raise Empty from None


class Transport(transport.Transport):
    Channel = Channel
