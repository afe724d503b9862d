"""What the pool asks of one of its processes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from imgsweep.offline import is_offline, kept_offline
from imgsweep.own import take_over
from imgsweep.params import Params
from imgsweep.threads import CORES
from imgsweep_tasks.execute import execute
from imgsweep_tasks.reach import Reach
from imgsweep_tasks.store import open_store
from imgsweep_tasks.unit import Outcome
from imgsweep_tasks.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Request:
    """A unit, and the conditions to run it under."""

    kind: str
    args: Params
    store: str
    cores: int
    reach: Reach
    at_hand: Mapping[str, Any]
    guests: Mapping[str, Any] = field(default_factory=dict)  # a Python caller's own functions and estimators
    offline: bool = field(default_factory=is_offline)

    def answer(self) -> Outcome:
        take_over(self.guests)
        CORES.set(self.cores)
        with kept_offline(self.offline):
            return execute(Workspace(open_store(self.store), self.at_hand, self.reach), self.kind, self.args)
