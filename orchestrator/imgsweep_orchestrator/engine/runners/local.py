"""Runs units in a pool of processes on this machine."""

from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, wait

from imgsweep.s3 import is_url
from imgsweep_tasks.pool import Job, Pool
from imgsweep_tasks.reach import ANYWHERE
from imgsweep_tasks.spawning import MOST_AHEAD
from imgsweep_tasks.unit import Outcome, Unit
from imgsweep_tasks.workspace import at_hand


class LocalRunner:
    def __init__(self, *, store: str, jobs: int, time_limit: float) -> None:
        self.slots = jobs
        self.time_limit = time_limit
        self.running: dict[str, Job] = {}
        self.pool = Pool(store, ahead=min(jobs, MOST_AHEAD), cores=jobs, reach=ANYWHERE)

    def room(self) -> int:
        return self.slots - len(self.running)

    def reads_in_place(self, path: str) -> bool:
        """A disk is read faster by one thread, while the processes decode."""
        return is_url(path)

    def send(self, units: Sequence[Unit]) -> None:
        for unit in units:
            shards = at_hand(unit.shards)
            self.running[unit.key] = self.pool.start(unit.kind, unit.args, time_limit=self.time_limit, at_hand=shards)

    def wait(self) -> list[tuple[str, Outcome]]:
        wait([job.answer for job in self.running.values()], timeout=0.2, return_when=FIRST_COMPLETED)
        ended = [(key, outcome) for key, job in self.running.items() if (outcome := job.outcome())]
        for key, _ in ended:
            del self.running[key]
        return ended

    def aggregate(self, known: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
        return known

    def withdraw(self) -> None:
        while self.running:
            self.running.popitem()[1].process.kill()

    def close(self) -> None:
        self.pool.close()
