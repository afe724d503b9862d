"""Runs each unit that the store lacks, once the units it needs are done."""

import heapq
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from imgsweep.errors import ImgsweepError
from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.runners import Runner
from imgsweep_tasks.store import LostEntry, Store
from imgsweep_tasks.unit import Outcome, Unit

MOST_CRASHES = 3


class OutOfTime(Exception):
    """The scheduler's deadline has passed."""


@dataclass(frozen=True)
class Span:
    """When and where a unit was computed, in seconds of the orchestrator's clock since the run began."""

    unit: Unit
    worker: str
    start: float
    seconds: float


def with_needs(units: Iterable[Unit]) -> dict[str, Unit]:
    """The units and all that they need, by key, each after its needs."""
    found: dict[str, Unit] = {}

    def visit(unit: Unit) -> None:
        if unit.key not in found:
            for need in unit.needs:
                visit(need)
            found[unit.key] = unit

    for unit in units:
        visit(unit)
    return found


def _turns(units: Sequence[Unit], followers: Mapping[str, Sequence[Unit]]) -> dict[str, tuple[int, int, int]]:
    """First go the units with the longest chain of others waiting on them, and of those the largest.

    So nothing long is left for the end, when most workers would be idle. A turn ends with the unit's index.
    """
    turns: dict[str, tuple[int, int, int]] = {}
    for index, unit in reversed(list(enumerate(units))):
        chain = min((turns[follower.key][0] for follower in followers.get(unit.key, ())), default=0) - 1
        turns[unit.key] = (chain, -unit.memory, index)
    return turns


class Scheduler:
    def __init__(self, store: Store, runner: Runner, progress: Progress) -> None:
        self.store, self.runner, self.progress = store, runner, progress
        self.outcomes: dict[str, Outcome] = {}
        self.computed: dict[str, Span] = {}
        self.began = time.monotonic()
        self.deadline = math.inf  # on the same clock

    def run(self, units: Sequence[Unit]) -> list[Outcome]:
        """One phase. A unit whose need failed fails with it; all others finish."""
        self._compute(self.missing(units))
        known = {key: self.outcomes[key] for key in with_needs(units) if key in self.outcomes}
        results: Mapping[str, Outcome] = self.runner.aggregate(known) if known else {}
        return [results[unit.key] for unit in units]

    def require(self, units: Sequence[Unit]) -> list[Outcome]:
        """A phase that the run cannot do without."""
        outcomes = self.run(units)
        for unit, outcome in zip(units, outcomes, strict=True):
            if not outcome.ok:
                error = ImgsweepError(f"{unit.name}: {outcome.error}")
                if outcome.traceback:
                    error.add_note(outcome.traceback)
                raise error
        return outcomes

    def missing(self, units: Sequence[Unit]) -> list[Unit]:
        """What has to be computed to have these units, needs first. What the store has is noted as done."""
        everything = with_needs(units)
        unknown = [unit for key, unit in everything.items() if key not in self.outcomes]
        keys = [key for unit in unknown for key in unit.makes or [unit.key]]
        headers = dict(zip(keys, self.store.headers(keys), strict=True))
        for unit in unknown:
            own = [header for key in unit.makes or [unit.key] if (header := headers[key])]
            if len(own) == max(len(unit.makes), 1):
                self.outcomes[unit.key] = Outcome("ok", own[0]["result"], seconds=sum(h["seconds"] for h in own))
        wanted = {unit.key for unit in units} - self.outcomes.keys()
        for key, unit in reversed(everything.items()):
            if key in wanted:
                wanted.update(need.key for need in unit.needs if need.key not in self.outcomes)
        return [unit for key, unit in everything.items() if key in wanted]

    def start_over(self) -> None:
        """Forget what was thought to be in the store."""
        self.runner.withdraw()
        self.outcomes.clear()

    def counts(self) -> dict[str, int]:
        return {"computed": len(self.computed), "reused": len(self.outcomes.keys() - self.computed.keys())}

    def _compute(self, units: Sequence[Unit]) -> None:
        pending = {unit.key: unit for unit in units}
        unmet = {unit.key: {need.key for need in unit.needs if need.key in pending} for unit in units}
        followers = defaultdict(list)
        for key, needs in unmet.items():
            for need in needs:
                followers[need].append(pending[key])
        turns = _turns(units, followers)
        ready = sorted(turns[key] for key, needs in unmet.items() if not needs)  # a heap
        crashes: Counter[str] = Counter()

        def settle(unit: Unit, outcome: Outcome) -> None:
            self.outcomes[unit.key] = outcome
            del pending[unit.key]
            self.progress.advance(unit, outcome)
            for follower in followers[unit.key]:
                unmet[follower.key].remove(unit.key)
                if not unmet[follower.key]:
                    heapq.heappush(ready, turns[follower.key])

        self.progress.expect(units)
        while pending:
            if time.monotonic() > self.deadline:
                raise OutOfTime
            starting: list[Unit] = []
            while ready and self.runner.room() > len(starting):
                unit = units[heapq.heappop(ready)[-1]]
                if failure := next((o for need in unit.needs if not (o := self.outcomes[need.key]).ok), None):
                    settle(unit, replace(failure, worker=""))
                else:
                    starting.append(unit)
            self.runner.send(starting)
            for key, outcome in self.runner.wait() if pending else ():
                unit = pending[key]
                if outcome.status in ("lost", "fatal"):
                    raise (LostEntry if outcome.status == "lost" else ImgsweepError)(outcome.error)
                if outcome.status == "crashed":
                    crashes[key] += 1
                    if crashes[key] < MOST_CRASHES:
                        heapq.heappush(ready, turns[key])
                        continue
                    reason = f"its process died {MOST_CRASHES} times, perhaps for lack of memory ({outcome.error})"
                    outcome = Outcome("failed", error=reason)
                start = max(time.monotonic() - self.began - outcome.seconds, 0)
                self.computed[key] = Span(unit, outcome.worker, start, outcome.seconds)
                settle(unit, outcome)
