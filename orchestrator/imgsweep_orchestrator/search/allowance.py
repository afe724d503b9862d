"""How much more work a search may plan, in seconds of one core."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

DEFAULT_WORK = 1200  # ten minutes of two cores
SLACK = 1.25  # workers are not busy all the time, and estimates are rough


@dataclass
class Allowance:
    """Without a deadline it counts the estimates of the work planned, so that no choice depends on the clock."""

    deadline: float  # on the monotonic clock
    slots: Callable[[], int]
    spent: float = 0

    @classmethod
    def of(cls, budget: float | None, began: float, slots: Callable[[], int]) -> "Allowance":
        """Part of a budget is kept for refitting, testing and the report."""
        return cls(math.inf if budget is None else began + 0.88 * budget - 1.5, slots)

    @property
    def by_clock(self) -> bool:
        return self.deadline < math.inf

    @property
    def left(self) -> float:
        if self.by_clock:
            return (self.deadline - time.monotonic()) * max(self.slots(), 1) / SLACK
        return DEFAULT_WORK - self.spent

    def budget_for(self, more: float) -> str:
        """A --budget that has room for so much more work, with the workers that there are."""
        minutes = math.ceil(2 * SLACK * (self.spent + more) / max(self.slots(), 1) / 60) + 1
        return f"{minutes}m" if minutes < 120 else f"{math.ceil(minutes / 60)}h"
