"""Runs units on Celery workers, and sends again whatever a dead worker or a restarted Redis let fall."""

import re
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kombu import Producer
from kombu.exceptions import OperationalError
from redis import RedisError, ResponseError

from imgsweep import __version__
from imgsweep.errors import InputError
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_tasks.ledger import (
    LEASE_SECONDS,
    RUN_SECONDS,
    Ledger,
    Roster,
    Standing,
    Worker,
    connect,
    queue_name,
    unreachable,
    without_password,
)
from imgsweep_tasks.reach import Reach
from imgsweep_tasks.shards import Shard, Stretch
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Outcome, Unit
from imgsweep_worker.app import RUN_UNIT, make_app, make_queue

OUTAGES = (RedisError, OperationalError)
CHECK_SECONDS = 1
CLAIM_SECONDS = 3  # for a worker that took a message off the queue to claim it
MOST_CLAIMS = 10  # a unit that this many workers vanished with is taken for the cause
MOST_DROPS = 5  # of one unit's messages in a row: workers take them, and cannot start them
WORD_JOINER = "\u2060"  # takes no room


@dataclass
class Sent:
    unit: Unit
    in_place: dict[str, Sequence[Stretch]]  # by key, its shards that were not uploaded
    message: str = ""  # the id of its latest message
    missing_since: float | None = None
    claims: int = 0  # that it had when that message was sent
    drops: int = 0


class ClusterRunner:
    def __init__(
        self, *, broker: str, store: Store, time_limit: float, progress: Progress, plugins: Sequence[str] = ()
    ) -> None:
        self.plugins = plugins
        self.broker, self.store, self.time_limit, self.progress = broker, store, time_limit, progress
        self.redis, self.app = connect(broker), make_app(broker)
        self.app.control.mailbox.producer_pool = None  # it would follow another app's CELERY_BROKER_URL
        self.producer = self._connect()
        self.sent: dict[str, Sent] = {}
        self.queue = ""
        self.reaches: list[Reach] = []  # of the workers
        self.ledger = Ledger(self.redis, uuid.uuid4().hex[:8])
        self.slots, self.next_check, self.calm_from = 0, 0.0, 0.0
        try:
            self._check_in()
        except OUTAGES as error:
            raise InputError(unreachable(broker, error)) from None
        progress.note(f"Run {self.ledger.run} on {without_password(broker)}")
        self.closed = threading.Event()
        self.pulse = threading.Thread(target=self._stay_alive, daemon=True)
        self.pulse.start()

    def room(self) -> int:
        """Little more than the workers can hold: the queue stays short, so runs that share it take turns."""
        return (self.slots and self.slots + 2 + self.slots // 2) - len(self.sent)

    def reads_in_place(self, path: str) -> bool:
        with suppress(*OUTAGES):
            self._check_in()
        return bool(self.reaches) and all(reach.covers(path) for reach in self.reaches)

    def send(self, units: Sequence[Unit]) -> None:
        self._send(units, upload_all=False)

    def wait(self) -> list[tuple[str, Outcome]]:
        try:
            ended = []
            if time.monotonic() >= self.next_check:
                self._check_in()
                ended = self._watch()
            ended = ended or self._news()
        except OUTAGES as error:
            self._outage(error)
            time.sleep(0.5)
            return []
        settled = []
        for key, outcome in ended:
            sent = self.sent.pop(key, None)
            if sent and sent.in_place and outcome.status == "fatal":  # perhaps only that worker cannot read its files
                self._send([sent.unit], upload_all=True)
            elif sent:
                settled.append((key, outcome))
        return settled

    def aggregate(self, known: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
        while True:
            try:
                return self.ledger.aggregate(known)
            except OUTAGES:
                self.wait()

    def withdraw(self) -> None:
        sent, self.sent = self.sent, {}
        with suppress(*OUTAGES):  # then the records expire, and what still runs does no harm
            for message in self._queued().values():
                self.redis.lrem(self.queue, 0, message)
            if sent:
                ids, connection = [one.message for one in sent.values()], self.producer.connection
                self.app.control.revoke(ids, connection=connection)
            self.ledger.forget(sent)

    def close(self) -> None:
        self.closed.set()
        self.pulse.join(1)
        with suppress(*OUTAGES):
            self.ledger.end()
            self.withdraw()
        self.producer.connection.collect()
        self.redis.close()

    def _connect(self) -> Producer:
        return self.app.amqp.Producer(self.app.connection_for_write(self.app.conf["broker_url"]))

    def _send(self, units: Sequence[Unit], *, upload_all: bool) -> None:
        uploads = {shard.key: shard for unit in units for shard in unit.shards if upload_all or not shard.stretches}
        self.store.each(self._upload, list(uploads.values()))
        for unit in units:
            in_place = {shard.key: shard.stretches for shard in unit.shards if shard.key not in uploads}
            self.sent[unit.key] = Sent(unit, in_place)
            if time.monotonic() >= self.calm_from:  # else `_watch` sends it, once Redis is back
                try:
                    self._publish(self.sent[unit.key])
                except OUTAGES as error:
                    self._outage(error)

    def _upload(self, shard: Shard) -> None:
        if self.store.header(shard.key) is None:
            self.store.put(shard.key, {}, shard.pack())

    def _queued(self) -> dict[str, str]:
        """This run's messages, by id. The queue is shared, and others' messages are not ours to parse."""
        own = re.compile(rf'"id": "({self.ledger.run}-\w+)"')
        return {found[1]: message for message in self.redis.lrange(self.queue, 0, -1) if (found := own.search(message))}

    def _publish(self, sent: Sent) -> None:
        unit = sent.unit
        sent.message, sent.missing_since = f"{self.ledger.run}-{uuid.uuid4().hex[:12]}", None
        self.app.send_task(
            RUN_UNIT,
            args=(self.ledger.run, unit.kind, unit.args, self.time_limit, sent.in_place),
            task_id=sent.message,
            queue=make_queue(self.queue),
            producer=self.producer,
            shadow=searchable(unit.name),
            argsrepr=f"{self.progress.title}, run {self.ledger.run}",
            kwargsrepr="",
            ignore_result=True,
        )

    def _check_in(self) -> None:
        """Say that the run is alive, and count the workers that can serve it."""
        self.next_check = time.monotonic() + CHECK_SECONDS
        workers = Roster(self.redis).workers()
        if {worker.queue for worker in workers} != {self.queue}:  # a store that is deleted comes back as another
            self.queue = queue_name(self.store.identity())
        if not self.ledger.keep_alive(self.progress.summary()):
            self.progress.troubles({f"Run {self.ledger.run} was cancelled."})
            raise KeyboardInterrupt
        self.redis.expire(self.queue, RUN_SECONDS)  # or a killed run's messages could stay for ever
        self._require_plugins([worker for worker in workers if worker.queue == self.queue])
        self.slots = sum(worker.jobs for worker in workers if worker.queue == self.queue)
        self.reaches = [Reach(tuple(worker.places or ())) for worker in workers if worker.queue == self.queue]
        troubles = {self._mismatch(worker) for worker in workers if worker.queue != self.queue}
        if not self.slots:
            remedy = "start one with `docker compose up` or `imgsweep worker --broker URL`"
            troubles.add(f"No worker can take this run, so it waits; {remedy}")
        self.progress.troubles(troubles)

    def _require_plugins(self, workers: Sequence[Worker]) -> None:
        """Of every worker, as any of them may take any unit."""
        for worker in workers:
            if missing := [name for name in self.plugins if name not in (worker.plugins or ())]:
                raise InputError(
                    f"{worker.name} lacks the plug-in {' and '.join(missing)}; install that release there, and restart "
                    f"the worker. It has {', '.join(worker.plugins or ['none'])}"
                )

    def _stay_alive(self) -> None:
        """Between phases nobody waits on Redis, yet the run must not expire."""
        while not self.closed.wait(LEASE_SECONDS):
            with suppress(*OUTAGES):
                self.ledger.keep_alive(self.progress.summary())

    def _mismatch(self, worker: Worker) -> str:
        if worker.version != __version__:
            return f"{worker.name} runs imgsweep {worker.version}, not {__version__}; install the same version on both"
        return (
            f"{worker.name} uses another store ({worker.store}) than this run ({self.store.location}); "
            "give both the same --store, or restart the worker if its store was moved"
        )

    def _news(self) -> list[tuple[str, Outcome]]:
        """A failure counts only from a unit's latest message: an earlier one was given up or withdrawn."""
        return [
            (key, outcome)
            for key, holder, outcome in self.ledger.wait(0.3)
            if key in self.sent and (outcome.ok or holder == self.sent[key].message)
        ]

    def _watch(self) -> list[tuple[str, Outcome]]:
        """Send again each unit that is neither queued, leased nor done."""
        if not self.sent:
            return []
        queued = self._queued()
        standings = zip(self.sent.values(), self.ledger.standings(list(self.sent)), strict=True)
        outcomes = {sent.unit.key: self._follow(sent, standing, sent.message in queued) for sent, standing in standings}
        return [(key, outcome) for key, outcome in outcomes.items() if outcome]

    def _follow(self, sent: Sent, standing: Standing, queued: bool) -> Outcome | None:
        now = time.monotonic()
        if standing.outcome or standing.leased or queued:
            sent.missing_since = None
            return standing.outcome
        sent.missing_since = sent.missing_since or now
        if sent.message and (now - sent.missing_since < CLAIM_SECONDS or now < self.calm_from):
            return None
        if standing.claims >= MOST_CLAIMS:
            return Outcome("failed", error=f"{standing.claims} workers in a row vanished while running it")
        sent.drops = sent.drops + 1 if sent.message and standing.claims == sent.claims else 0
        sent.claims = standing.claims
        if sent.drops >= MOST_DROPS:
            reason = f"workers took '{sent.unit.name}' {sent.drops} times and could not start it; their logs say why"
            return Outcome("fatal", error=reason)
        self._publish(sent)
        return None

    def _outage(self, error: Exception) -> None:
        self.calm_from = time.monotonic() + LEASE_SECONDS  # workers need that long to take their leases back
        self.next_check = 0.0
        for sent in self.sent.values():
            sent.drops = 0
        self.producer.connection.collect()
        self.producer = self._connect()
        trouble = f"refuses ({error})" if isinstance(error, ResponseError) else "does not answer"
        self.progress.troubles({f"Redis at {without_password(self.broker)} {trouble}, so the run waits for it"})


def searchable(name: str) -> str:
    """A click on a name in Flower searches for it. That refuses brackets, quotes, short words and a leading minus."""
    words = name.translate(str.maketrans('()"\\', "[]'/")).split()
    return " ".join(word if re.fullmatch(r"(?!-|AND|NOT).{3,}", word) else WORD_JOINER * 2 + word for word in words)
