"""A unit of work is data, and so is what came of it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from imgsweep.params import Params
from imgsweep_tasks.shards import Shard

VERSION = 1  # of the steps and of the store's files: raise it when either changes what a key stands for


def key_of(*content: Any) -> str:
    text = json.dumps([VERSION, *content], sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Unit:
    """`args` name every input by its key, so the unit's own key covers all that its result depends on."""

    kind: str
    args: Params
    title: str = ""  # for people: "knn k=3"
    needs: Sequence["Unit"] = ()  # to be done first
    shards: Sequence[Shard] = ()  # images that the runner must bring
    makes: Sequence[str] = ()  # keys that it writes in place of its own
    memory: int = 0  # bytes, roughly, where it is known

    @cached_property
    def key(self) -> str:
        return key_of(self.kind, self.args)

    @property
    def name(self) -> str:
        return f"{self.kind} {self.title}".strip()


Status = Literal[
    "ok",
    "failed",
    "timeout",
    "crashed",  # its process died: the scheduler tries again
    "lost",  # an input is missing from the store or damaged: the run is planned again
    "fatal",  # nothing else could succeed either, as on a full disk
]


@dataclass(frozen=True)
class Outcome:
    status: Status
    result: Params = field(default_factory=dict)
    error: str = ""
    traceback: str = ""  # of an error that no message was written for
    seconds: float = 0.0
    worker: str = ""  # empty when the result was found in the store

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @classmethod
    def timed_out(cls, seconds: float) -> "Outcome":
        return cls("timeout", error=f"stopped at the time limit of {seconds:g} s; raise it with --time-limit")

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Outcome":
        return cls(**json.loads(text))
