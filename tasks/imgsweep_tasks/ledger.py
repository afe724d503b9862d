"""Who works on what, and what came of it, in Redis. Celery only carries the messages.

A run has a hash that says it is alive, a hash of results by key, a list that wakes its orchestrator, and a lease for
each unit at work. All of them expire unless renewed, so nothing stays behind.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from redis import AuthenticationError, Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from imgsweep import __version__
from imgsweep.errors import InputError
from imgsweep.params import Params
from imgsweep_tasks.unit import Outcome

LEASE_SECONDS = 6
RENEW_SECONDS = 1.5
RUN_SECONDS = 60  # a run whose orchestrator is silent for this long is gone
SOCKET_SECONDS = 4
RUNS, WORKERS = "imgsweep:runs", "imgsweep:workers"

# Each script takes the keys (run, results, lease, claims, wake) and the arguments (unit's key, holder, ...).
CLAIM = f"""
if redis.call('HGET', KEYS[1], 'state') ~= 'running' or redis.call('HEXISTS', KEYS[2], ARGV[1]) == 1 then return 0 end
if not redis.call('SET', KEYS[3], ARGV[2], 'NX', 'EX', {LEASE_SECONDS}) then return 0 end
redis.call('HINCRBY', KEYS[4], ARGV[1], 1)
redis.call('EXPIRE', KEYS[4], {RUN_SECONDS})
return 1
"""
RENEW = f"""
local holder = redis.call('GET', KEYS[3])
local wanted = redis.call('EXISTS', KEYS[1]) == 1 and redis.call('HEXISTS', KEYS[2], ARGV[1]) == 0
if wanted and (holder == ARGV[2] or not holder) then redis.call('SET', KEYS[3], ARGV[2], 'EX', {LEASE_SECONDS}) end
"""
COMMIT = f"""
if redis.call('GET', KEYS[3]) == ARGV[2] then redis.call('DEL', KEYS[3]) end
if redis.call('EXISTS', KEYS[1]) == 0 then return end
if ARGV[4] == 'ok' then
    if redis.call('HSETNX', KEYS[2], ARGV[1], ARGV[3]) == 0 then return end
    redis.call('EXPIRE', KEYS[2], {RUN_SECONDS})
end
redis.call('RPUSH', KEYS[5], ARGV[1] .. ' ' .. ARGV[2] .. ' ' .. ARGV[3])
redis.call('EXPIRE', KEYS[5], {RUN_SECONDS})
"""


def without_password(url: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1***@", url).split("?")[0]


def unreachable(broker: str, error: Exception) -> str:
    if isinstance(error, AuthenticationError):
        return f"Redis at {without_password(broker)} refused the password; give it as redis://:PASSWORD@host"
    return f"Redis at {without_password(broker)} cannot be reached ({error}); start it with `docker compose up`"


def connect(url: str) -> Any:
    """A client that fails at once rather than retrying: its callers know how long to wait, and say so."""
    timeouts = {"socket_timeout": SOCKET_SECONDS, "socket_connect_timeout": SOCKET_SECONDS}
    if url.startswith(("redis://", "rediss://")):
        with suppress(ValueError):
            return Redis.from_url(
                url, decode_responses=True, encoding_errors="replace", retry=Retry(NoBackoff(), 0), **timeouts
            )
    raise InputError(
        f"{without_password(url)} is not a Redis URL; write it as redis://localhost or redis://:PASSWORD@host:6379"
    )


def queue_name(store_id: str, version: str = __version__) -> str:
    """Only workers with the same code and the same store listen to a run's queue."""
    return f"imgsweep-{version}-{store_id}"


@dataclass(frozen=True)
class Worker:
    name: str
    version: str
    store_id: str
    store: str
    jobs: int
    busy: int
    plugins: list[str] | None = None
    places: list[str] | None = None  # where it may read images

    @property
    def queue(self) -> str:
        return queue_name(self.store_id, self.version)


class Roster:
    """The workers and the runs that have been heard from lately."""

    def __init__(self, redis: Any) -> None:
        self.redis = redis

    def announce(self, worker: Worker) -> None:
        pipe = self.redis.pipeline().set(f"{WORKERS}:{worker.name}", json.dumps(vars(worker)), ex=LEASE_SECONDS)
        pipe.sadd(WORKERS, worker.name).expire(WORKERS, RUN_SECONDS).execute()

    def withdraw(self, name: str) -> None:
        self.redis.pipeline().delete(f"{WORKERS}:{name}").srem(WORKERS, name).execute()

    def workers(self) -> list[Worker]:
        """Another version may say more or less of itself, and must still be named."""
        records = map(json.loads, self._living(WORKERS, "get").values())
        return [Worker(*(record.get(field.name) for field in fields(Worker))) for record in records]

    def runs(self) -> dict[str, Params]:
        """Each run's progress, its state, and for how many seconds it has been silent, by Redis's own clock."""
        return {
            run: json.loads(record["progress"])
            | {"state": record["state"], "silent": RUN_SECONDS - self.redis.ttl(f"{RUNS}:{run}")}
            for run, record in self._living(RUNS, "hgetall").items()
        }

    def _living(self, index: str, read: str) -> dict[str, Any]:
        names, pipe = sorted(self.redis.smembers(index)), self.redis.pipeline(transaction=False)
        for name in names:
            getattr(pipe, read)(f"{index}:{name}")
        records = dict(zip(names, pipe.execute(), strict=True))
        if gone := [name for name in names if not records[name]]:
            self.redis.srem(index, *gone)
        return {name: record for name, record in records.items() if record}


@dataclass(frozen=True)
class Standing:
    """Where a unit that was sent stands."""

    outcome: Outcome | None
    leased: bool
    claims: int


class Ledger:
    """One run's records."""

    def __init__(self, redis: Any, run: str) -> None:
        self.redis, self.run = redis, run
        self.alive = f"{RUNS}:{run}"
        self.results, self.claims, self.wake = (f"{self.alive}:{name}" for name in ("results", "claims", "wake"))

    # The worker's side.

    def claim(self, key: str, holder: str) -> bool:
        """Take the unit's lease, unless it is done, someone else holds it, or the run is over."""
        return bool(self._script(CLAIM, key, holder))

    def renew(self, key: str, holder: str) -> None:
        """Extend the lease, or take it back if Redis forgot it."""
        self._script(RENEW, key, holder)

    def commit(self, key: str, holder: str, outcome: Outcome) -> None:
        """Only the first result is kept. A failure is only passed on: the orchestrator may try again."""
        self._script(COMMIT, key, holder, outcome.to_json(), outcome.status)

    # The orchestrator's side.

    def keep_alive(self, progress: Params) -> bool:
        """False once the run has been cancelled."""
        pipe = self.redis.pipeline().hsetnx(self.alive, "state", "running")
        pipe.hset(self.alive, "progress", json.dumps(progress)).sadd(RUNS, self.run)
        for name in (RUNS, self.alive, self.results, self.claims, self.wake):
            pipe.expire(name, RUN_SECONDS)
        return pipe.hget(self.alive, "state").execute()[-1] == "running"

    def wait(self, seconds: float) -> list[tuple[str, str, Outcome]]:
        """The key, holder and outcome of each unit that has ended since the last call."""
        first, rest = self.redis.pipeline(transaction=False).blpop(self.wake, seconds).lpop(self.wake, 256).execute()
        entries = (entry.split(" ", 2) for entry in [*(first or ())[1:], *(rest or ())])
        return [(key, holder, Outcome.from_json(text)) for key, holder, text in entries]

    def standings(self, keys: Sequence[str]) -> list[Standing]:
        pipe = self.redis.pipeline().hmget(self.results, keys).mget(map(self._lease, keys)).hmget(self.claims, keys)
        return [
            Standing(Outcome.from_json(text) if text else None, bool(holder), int(claims or 0))
            for text, holder, claims in zip(*pipe.execute(), strict=True)
        ]

    def aggregate(self, known: Mapping[str, Outcome]) -> dict[str, Outcome]:
        """These units' results as Redis has them, once those it lacks (cached, failed or forgotten) are added."""
        texts = dict(zip(known, self.redis.hmget(self.results, list(known)), strict=True))
        if missing := {key: known[key].to_json() for key, text in texts.items() if text is None}:
            self.redis.pipeline().hset(self.results, mapping=missing).expire(self.results, RUN_SECONDS).execute()
        return {key: Outcome.from_json(text) if text else known[key] for key, text in texts.items()}

    def cancel(self) -> None:
        self.redis.eval(
            "if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HSET', KEYS[1], 'state', 'cancelled') end",
            1,
            self.alive,
        )

    def forget(self, unfinished: Iterable[str]) -> None:
        self.redis.delete(self.results, self.claims, self.wake, *map(self._lease, unfinished))

    def end(self) -> None:
        """From now on no unit of this run is claimed, renewed or committed."""
        self.redis.pipeline().delete(self.alive).srem(RUNS, self.run).execute()

    def _lease(self, key: str) -> str:
        return f"{self.alive}:lease:{key}"

    def _script(self, script: str, key: str, *args: str) -> Any:
        keys = (self.alive, self.results, self._lease(key), self.claims, self.wake)
        return self.redis.eval(script, len(keys), *keys, key, *args)
