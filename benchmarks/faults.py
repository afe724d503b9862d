"""The faults that `benchmarks.chaos` injects. None passes a stated limit, such as three deaths of one task."""

import shutil
import signal
import time
from contextlib import suppress

import psutil

from tests.waiting import until

PERSISTENCE = ("--appendonly", "yes", "--appendfsync", "always")
LEASES = "imgsweep:runs:*:lease:*"
DECK = []


def fault(cards):
    """So many cards of the deck are this fault. It returns False if it found nothing to strike."""

    def deal(method):
        DECK.extend([method] * cards)
        return method

    return deal


class Havoc:
    def __init__(self, cluster, sweep, rng):
        self.cluster = cluster
        self.sweep = sweep
        self.rng = rng
        self.workers = cluster.workers(2)
        self.runs = []
        self.deck = []
        self.struck_units = set()
        self.struck_entries = set()

    def strike(self):
        """The name of the fault, if it struck."""
        self.deck = self.deck or self.rng.sample(DECK, len(DECK))
        method = self.deck.pop()
        return method(self) is not False and method.__name__

    def start_run(self):
        self.runs.append(self.cluster.run(*self.sweep))
        self.runs[-1].says("Run ")  # a run that finds no Redis at its start refuses, as it should

    def has_ended(self):
        return any(run.poll() is not None for run in self.runs)

    def await_progress(self, seconds):
        def tasks_done():
            return sum(worker.output.count("succeeded") for worker in self.workers)

        before = tasks_done()
        until(lambda: tasks_done() > before + 3 or self.has_ended(), seconds)

    @fault(cards=2)
    def kill_process(self):
        at_work = set(self.cluster.redis.keys(LEASES))
        children = psutil.Process(self.rng.choice(self.workers).pid).children()
        if at_work & self.struck_units or not children:
            return False
        self.struck_units |= at_work
        with suppress(psutil.NoSuchProcess):
            self.rng.choice(children).kill()

    @fault(cards=1)
    def replace_worker(self):
        """Killed alone or with its processes, or told to stop. Two in a row leave none."""
        worker = self.workers.pop(0)
        self.rng.choice([worker.kill, worker.signal_group, worker.terminate])()
        self.workers.append(self.cluster.worker())

    @fault(cards=3)
    def freeze_worker(self):
        self._freeze(self.rng.choice(self.workers))

    @fault(cards=2)
    def freeze_orchestrator(self):
        self._freeze(self.rng.choice(self.runs))

    @fault(cards=2)
    def freeze_redis(self):
        self._freeze(self.cluster.server)

    @fault(cards=2)
    def freeze_s3(self):
        if not self.cluster.s3:
            return False
        for worker in self.workers:  # a command that finds no store at its start refuses, as it should
            worker.says("Connected to")
        self._freeze(self.cluster.s3)

    @fault(cards=2)
    def restart_redis_empty(self):
        self.cluster.kill_redis()
        shutil.rmtree(self.cluster.folder / "appendonlydir")
        self._start_redis()

    @fault(cards=2)
    def restart_redis_from_disk(self):
        self.cluster.kill_redis()
        self._start_redis()

    @fault(cards=2)
    def cut_connections(self):
        return self.cluster.redis.client_kill_filter(_type=self.rng.choice(["normal", "pubsub"])) > 0

    @fault(cards=1)
    def replace_orchestrator(self):
        """Killed and started again, or joined by a second one."""
        if len(self.runs) > 1 or self.rng.random() < 0.8:
            self.runs.pop(0).kill()
        self.start_run()

    @fault(cards=3)
    def deliver_twice(self):
        redis = self.cluster.redis
        copies = [(queue, message) for queue in self.cluster.queues() for message in redis.lrange(queue, 0, 9)]
        for queue, message in copies:
            redis.rpush(queue, message)
        return bool(copies)

    @fault(cards=2)
    def lose_message(self):
        return any(self.cluster.redis.rpop(queue) for queue in self.cluster.queues())

    @fault(cards=2)
    def lose_leases(self):
        leases = self.cluster.redis.keys(LEASES)
        return bool(leases and self.cluster.redis.delete(*leases))

    @fault(cards=3)
    def spoil_entry(self):
        """Deleted, or replaced by a copy that is cut short or has a bit flipped."""
        entries = self.cluster.entries()
        names = {one["path"] for one in entries.list().collect() if ".part" not in one["path"]} - self.struck_entries
        if not names:
            return False
        self.struck_entries.add(path := self.rng.choice(sorted(names)))
        content = bytes(entries.get(path).bytes())
        entries.delete(path)
        if spoilt := self.rng.choice([None, content[: len(content) // 2], content[:-1] + bytes([content[-1] ^ 1])]):
            entries.put(path, spoilt)

    def _freeze(self, program):
        program.signal_group(signal.SIGSTOP)
        time.sleep(self.rng.choices([0.3, 2, 10], [16, 3, 1])[0])  # the last outlasts every lease and time-out
        program.signal_group(signal.SIGCONT)

    def _start_redis(self):
        time.sleep(self.rng.uniform(0, 1))
        self.cluster.start_redis(*PERSISTENCE)
