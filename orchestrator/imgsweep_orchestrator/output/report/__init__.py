"""report.html: one file that needs no network. docs/report.md describes it."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from imgsweep_orchestrator.output.evidence import Evidence
    from imgsweep_orchestrator.output.results import Results


def write_report(path: Path, results: "Results", evidence: "Evidence", folder: Path) -> None:
    """The report of a sweep or of an evaluation. `folder` is where it will lie, for the commands that it gives."""
    # Imported here, so that workers start before Jinja2 loads.
    from imgsweep_orchestrator.output.report.sweep import write_sweep_report

    write_sweep_report(path, results, evidence, folder)
