"""Runners carry units to processes and bring their outcomes back. The scheduler makes every other decision."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from imgsweep_tasks.unit import Outcome, Unit


class Runner(Protocol):
    slots: int  # how many units can run at once

    def room(self) -> int:
        """How many more units it would take now."""

    def reads_in_place(self, path: str) -> bool:
        """Whether its processes should read and digest the files at this path or URL."""

    def send(self, units: Sequence[Unit]) -> None: ...

    def wait(self) -> list[tuple[str, Outcome]]:
        """The keys and outcomes of units that have ended, each once. Returns within a second, perhaps with none."""

    def aggregate(self, known: Mapping[str, Outcome]) -> Mapping[str, Outcome]:
        """The results that a phase hands on."""

    def withdraw(self) -> None:
        """Stop and forget all that was sent. The runner can be used again."""

    def close(self) -> None: ...
