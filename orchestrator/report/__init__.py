"""report.html."""

from html import escape
from pathlib import Path

from imgsweep.params import Params
from orchestrator.merge import Evidence
from orchestrator.words import conclusions


def write_report(path: Path, results: Params, evidence: Evidence) -> None:
    path.write_text("".join(f"<p>{escape(line)}</p>" for line in conclusions(results)), encoding="utf-8")
