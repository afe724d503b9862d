"""report.html: one file that needs no network. docs/report.md describes it."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from imgsweep_orchestrator.output.evidence import Evidence
    from imgsweep_orchestrator.output.results import Results


def write_report(path: Path, results: "Results", evidence: "Evidence") -> None:
    """The report of a sweep or of an evaluation."""
    from imgsweep_orchestrator.output.report.sweep import (
        write_sweep_report,  # here, so that workers start before Jinja2 loads
    )

    write_sweep_report(path, results, evidence)
