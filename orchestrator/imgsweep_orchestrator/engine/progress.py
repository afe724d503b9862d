"""Tells the user, on stderr, how a run is going."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep_orchestrator.engine.notebook_bars import NotebookBars
from imgsweep_orchestrator.text import plain

if TYPE_CHECKING:
    from imgsweep_tasks.unit import Outcome, Unit

LINE_SECONDS = 15  # between progress lines, where there is no terminal to draw bars on

LISTING = "Listing files"
DIGESTING = "Digesting files"
READING = "Reading images"
FINALS = "Testing the best"
_KINDS_BY_STAGE = {
    LISTING: ("browse",),
    DIGESTING: ("digest",),
    READING: ("survey",),
    "Finding related images": ("match", "relate", "pair", "shortlist", "verify"),
    "Extracting features": ("extract", "measure"),
    "Running the network": ("embed",),
    "Trying combinations": ("decompose", "project", "prepare", "trial"),
    FINALS: ("refit", "test", "compare", "calibrate", "acquaint", "glance", "doubt", "remember", "stopwatch"),
    "Learning curve": ("learn",),
    "Predicting": ("predict",),
    "Finding palettes": ("quantize",),
    "Finding regions": ("segment",),
    "Finding components": ("eigen", "weigh"),
}
STAGES = {kind: stage for stage, kinds in _KINDS_BY_STAGE.items() for kind in kinds}


class Progress:
    """A bar for each stage of the work. When quiet, it shows only troubles."""

    def __init__(self, title: str, *, quiet: bool = False) -> None:
        self.title, self.quiet = title, quiet
        in_notebook = Console().is_jupyter  # which paints stderr red, and has no cursor to move
        where: Params = {"force_jupyter": False, "force_terminal": False} if in_notebook else {"stderr": True}
        self.console = Console(**where, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self.notebook = NotebookBars() if in_notebook and not quiet else None
        self.bars = bars.Progress(
            bars.TextColumn("{task.description:<22}"),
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
        self.stage_of: dict[str, str] = {}  # by key, for the units of this phase
        self.ended: set[str] = set()
        self.foreseen: Counter[str] = Counter()
        self.best: tuple[float, str] | None = None
        self.shown_troubles: set[str] = set()
        self.last_line = time.monotonic()

    def note(self, text: str) -> None:
        if not self.quiet:
            self.console.print(plain(text))

    def warn(self, text: str) -> None:
        self.console.print(plain(text), style="yellow")

    def troubles(self, current: set[str]) -> None:
        """Each is said when it begins, and again only if it returns."""
        for trouble in sorted(current - self.shown_troubles):
            self.warn(trouble)
        if self.shown_troubles and not current:
            self.console.print("The run goes on.")
        self.shown_troubles = current

    def expect(self, units: Sequence["Unit"]) -> None:
        """One phase. The blocks that a refit prepares count towards the refit, and not as more trying."""
        is_final = any(STAGES.get(unit.kind) == FINALS for unit in units)
        self.stage_of = {unit.key: FINALS if is_final else self._stage(unit.kind) for unit in units}
        for name, count in Counter(self.stage_of.values()).items():
            self.bars.start()
            if name not in self.stages:
                self.stages[name] = self.bars.add_task(name, total=0, ending="", start=False)
            self._set_left(name, count + self.foreseen[name])
        if self.notebook and units:
            self.notebook.draw(self.bars.tasks, at_once=True)

    def foresee(self, kind: str, count: int) -> None:
        """About so many units of this kind are still to come after the next phase."""
        name = self._stage(kind)
        self.foreseen[name] = count
        if name in self.stages:
            self._set_left(name, count)

    def advance(self, unit: "Unit", outcome: "Outcome") -> None:
        stage = self.bars.tasks[self.stages[self.stage_of[unit.key]]]
        self.bars.start_task(stage.id)
        self.bars.advance(stage.id)
        if "score" in outcome.result and (self.best is None or outcome.result["score"] > self.best[0]):
            self.best = (outcome.result["score"], unit.title)
        if stage.finished:
            self.bars.update(stage.id, ending="")
        is_news = stage.finished and stage.description not in self.ended  # a search adds to a stage in every round
        if self.notebook:
            self.notebook.draw(self.bars.tasks)
        elif self.bars.disable and (is_news or time.monotonic() - self.last_line > LINE_SECONDS):
            self.last_line = time.monotonic()
            left = f", about {stage.time_remaining:.0f} s left" if stage.time_remaining else ""
            self.note(f"{stage.description}: {stage.completed:.0f} of {counted(int(stage.total or 0), 'task')}{left}")
        if stage.finished:
            self.ended.add(stage.description)

    def summary(self) -> Params:
        """For `imgsweep status`."""
        stages = {stage.description: [stage.completed, stage.total] for stage in self.bars.tasks}
        return {"title": self.title, "stages": stages, "best": self.best}

    def close(self) -> None:
        if self.notebook:
            self.notebook.clear()
        if not self.bars.disable:
            self.bars.stop()

    def _stage(self, kind: str) -> str:
        """The first extraction surveys the images too."""
        return (
            READING
            if kind == "extract" and self.stages.keys() <= {LISTING, DIGESTING, READING}
            else STAGES.get(kind, kind)
        )

    def _set_left(self, name: str, count: int) -> None:
        stage = self.bars.tasks[self.stages[name]]
        self.bars.update(stage.id, total=stage.completed + count, ending="left" * bool(count))
