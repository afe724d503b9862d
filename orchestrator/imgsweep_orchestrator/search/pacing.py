"""Runs rounds of lines, as far as the allowance has room for them."""

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from imgsweep.classifiers import family
from imgsweep_orchestrator.engine.scheduler import OutOfTime
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.grid import Entry
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.standings import Standings

MOST_ROUNDS = 12


def work_of(bench: Bench, entry: Entry) -> float:
    return len(entry.lines()) * family(entry.models.name).work(bench.planner.outline(entry.feature))


class Pacer:
    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self.rounds = 0  # that were finished
        self.unafforded = 0.0  # the work of the largest line that there was no room for

    def run_first(self, bench: Bench, entries: Sequence[Entry]) -> None:
        """In full, unless a deadline comes first. It holds only once there is an answer."""
        works = [work_of(bench, entry) for entry in entries]
        self.allowance.spent += sum(work for work in works if work < math.inf)
        if self.allowance.by_clock and sum(works) > self.allowance.left / 2:
            self._race(bench, [line for entry in entries for line in entry.lines()])
        else:
            bench.run(entries)
        self.rounds = 1
        bench.scheduler.deadline = self.allowance.deadline

    def run(self, bench: Bench, proposed: Sequence[Entry], most: int | None = None) -> bool:
        """Runs the first lines that there is room for, and tells whether there were any."""
        if not proposed or self.rounds >= MOST_ROUNDS:
            return False
        if time.monotonic() > self.allowance.deadline:
            bench.dropped += proposed
            raise OutOfTime
        bench.bank.extract(line.feature for line in proposed)
        lines: list[Entry] = []
        room = self.allowance.left
        for line in proposed:
            if len(lines) == most:
                break
            if (work := work_of(bench, line)) <= room:
                lines.append(line)
                room -= work
                self.allowance.spent += work
            else:
                bench.dropped.append(line)
                self.unafforded = max(self.unafforded, work)
        bench.run(lines)
        self.rounds += bool(lines)
        return bool(lines)

    def climb(self, bench: Bench, propose: Callable[[Standings], list[Entry]]) -> None:
        """Round after round, until nothing more is proposed."""
        while bench.ranked() and self.run(bench, propose(Standings.of(bench))):
            pass

    def _race(self, bench: Bench, lines: list[Entry]) -> None:
        """The quickest go first, a few at a time, so that many are finished when the time is up."""
        lines.sort(key=lambda line: work_of(bench, line))
        try:
            while lines:
                works = np.cumsum([work_of(bench, line) for line in lines])
                count = max(int(np.searchsorted(works, self.allowance.left / 2)), 1)
                batch, lines = lines[:count], lines[count:]
                bench.run(batch)
                if bench.ranked():
                    bench.scheduler.deadline = self.allowance.deadline
        finally:
            bench.dropped += lines
