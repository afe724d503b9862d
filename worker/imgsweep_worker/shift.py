"""What a worker does with a message: it leases the unit, has the pool run it, and commits the outcome."""

import math
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any

from celery.exceptions import Ignore
from celery.worker import state
from redis import RedisError

from imgsweep.errors import ImgsweepError
from imgsweep.params import Params
from imgsweep_tasks.ledger import RENEW_SECONDS, Ledger
from imgsweep_tasks.parcels import InPlace
from imgsweep_tasks.pool import Job, Pool
from imgsweep_tasks.unit import Outcome, key_of
from imgsweep_worker.consumer import patiently

GRACE_SECONDS = 5  # for running units, once the worker is told to stop
GLANCE_SECONDS = 0.2


class TaskFailed(ImgsweepError):
    """Tells Flower why."""


class Shift:
    """A worker's time at work. Each of Celery's threads minds one unit, so no native call can starve its lease."""

    def __init__(self, redis: Any, pool: Pool) -> None:
        self.redis = redis
        self.pool = pool
        self.end = math.inf

    def wind_down(self) -> None:
        self.end = min(self.end, time.monotonic() + GRACE_SECONDS)

    def run_unit(
        self, task: Any, run: str, kind: str, args: Params, time_limit: float, in_place: Params
    ) -> float | str:
        """Returns what Flower shows: the unit's score, if it has one."""
        ledger = Ledger(self.redis, run)
        key = key_of(kind, args)
        message = task.request.id
        time_limit = float(time_limit)
        if not patiently(lambda: ledger.claim(key, message)):
            return "not needed"
        at_hand = {shard: InPlace(shard, stretches) for shard, stretches in in_place.items()}
        job = self.pool.start(kind, args, time_limit=time_limit, at_hand=at_hand)
        outcome = self._mind(job, message, renew=lambda: ledger.renew(key, message))
        if outcome is None:
            job.process.kill()
            with suppress(Exception):  # Redis may be gone, and only Flower would care
                task.send_event("task-revoked", terminated=True, retry=False)
            raise Ignore
        patiently(lambda: ledger.commit(key, message, outcome))
        if not outcome.ok:
            failure = TaskFailed(outcome.error)
            failure.add_note(outcome.traceback)
            raise failure
        return round(outcome.result["score"], 4) if "score" in outcome.result else "done"

    def _mind(self, job: Job, message: str, *, renew: Callable[[], None]) -> Outcome | None:
        """None if its run withdrew it, or the shift ended first."""
        renewed = time.monotonic()
        while message not in state.revoked and time.monotonic() < self.end:
            wait([job.answer], GLANCE_SECONDS)
            if outcome := job.outcome():
                return outcome
            if time.monotonic() - renewed > RENEW_SECONDS:
                renewed = time.monotonic()
                with suppress(RedisError):  # the consumer tells of that
                    renew()
        return None
