"""Tells the user, on stderr, how a run is going."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

from imgsweep.params import Params
from imgsweep_orchestrator.text import plain

if TYPE_CHECKING:
    from imgsweep_tasks.unit import Outcome, Unit

LINE_SECONDS = 15  # between progress lines, where there is no terminal to draw bars on


class Progress:
    """A bar for each kind of unit. When quiet, it shows only troubles."""

    def __init__(self, title: str, *, quiet: bool = False) -> None:
        self.title, self.quiet = title, quiet
        self.console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self.bars = bars.Progress(
            bars.TextColumn("{task.description:<10}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            bars.TextColumn("{task.fields[ending]}"),
            console=self.console,
            disable=quiet or not self.console.is_terminal,
            refresh_per_second=5,
            speed_estimate_period=300,
            redirect_stdout=False,
        )
        self.stages: dict[str, bars.TaskID] = {}
        self.foreseen: Counter[str] = Counter()
        self.best: tuple[float, str] | None = None
        self.shown_troubles: set[str] = set()
        self.last_line = time.monotonic()

    def note(self, text: str) -> None:
        if not self.quiet:
            self.console.print(plain(text))

    def troubles(self, current: set[str]) -> None:
        """Each is said when it begins, and again only if it returns."""
        for trouble in sorted(current - self.shown_troubles):
            self.console.print(plain(trouble), style="yellow")
        if self.shown_troubles and not current:
            self.console.print("The run goes on.")
        self.shown_troubles = current

    def expect(self, units: Sequence["Unit"]) -> None:
        for kind, count in Counter(unit.kind for unit in units).items():
            self.bars.start()
            if kind not in self.stages:
                self.stages[kind] = self.bars.add_task(kind, total=0, ending="", start=False)
            stage = self.bars.tasks[self.stages[kind]]
            self.bars.update(stage.id, total=stage.completed + count + self.foreseen[kind], ending="left")

    def foresee(self, kind: str, count: int) -> None:
        """About so many units of this kind are still to come after the next phase."""
        self.foreseen[kind] = count
        if kind in self.stages:
            stage = self.bars.tasks[self.stages[kind]]
            self.bars.update(stage.id, total=stage.completed + count, ending="left" * bool(count))

    def advance(self, unit: "Unit", outcome: "Outcome") -> None:
        stage = self.bars.tasks[self.stages[unit.kind]]
        self.bars.start_task(stage.id)
        self.bars.advance(stage.id)
        if "score" in outcome.result and (self.best is None or outcome.result["score"] > self.best[0]):
            self.best = (outcome.result["score"], unit.title)
        if stage.finished:
            self.bars.update(stage.id, ending="")
        if self.bars.disable and (stage.finished or time.monotonic() - self.last_line > LINE_SECONDS):
            self.last_line = time.monotonic()
            left = f", about {stage.time_remaining:.0f} s left" if stage.time_remaining else ""
            self.note(f"{unit.kind}: {stage.completed:.0f} of {stage.total:.0f}{left}")

    def summary(self) -> Params:
        """For `imgsweep status`."""
        stages = {stage.description: [stage.completed, stage.total] for stage in self.bars.tasks}
        return {"title": self.title, "stages": stages, "best": self.best}

    def close(self) -> None:
        if not self.bars.disable:
            self.bars.stop()
