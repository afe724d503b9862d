"""Progress in a Jupyter notebook: one output that is redrawn in place. It needs no widgets."""

import time
from collections.abc import Sequence
from typing import Any

from rich.progress import Task

REDRAW_SECONDS = 0.25


class NotebookBars:
    def __init__(self) -> None:
        self.output: Any = None
        self.drawn = 0.0

    def draw(self, stages: Sequence[Task], *, at_once: bool = False) -> None:
        if at_once or time.monotonic() - self.drawn > REDRAW_SECONDS:
            self.drawn = time.monotonic()
            self._show(f"<table>{''.join(map(_row, stages))}</table>")

    def clear(self) -> None:
        if self.output:
            self._show("")

    def _show(self, html: str) -> None:
        from IPython.display import display

        if self.output:
            self.output.update({"text/html": html, "text/plain": ""}, raw=True)
        else:
            self.output = display({"text/html": html, "text/plain": ""}, raw=True, display_id=True)


def _row(stage: Task) -> str:
    bar = f'<progress value="{stage.completed:.0f}" max="{stage.total:.0f}"></progress>'
    left = f"about {stage.time_remaining:.0f} s left" if stage.time_remaining else ""
    cells = (stage.description, bar, f"{stage.completed:.0f} of {stage.total:.0f}", left)
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
