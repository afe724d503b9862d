"""What the learning curve and the report add to a default sweep: `python -m benchmarks.report DATA [FEATURE...]`."""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import imgsweep
from imgsweep_orchestrator.cli import run
from imgsweep_orchestrator.output.report import write_report


def clocked_report(*args):
    started = time.process_time()
    write_report(*args)
    print(f"The report takes {time.process_time() - started:.2f} s of CPU")


if __name__ == "__main__":
    data, *features = sys.argv[1:]
    with TemporaryDirectory() as folder, patch.object(run, "write_report", clocked_report):
        out = Path(folder, "out")
        imgsweep.sweep(data, features or None, out=out, store=Path(folder, "store"), quiet=True)
        print(f"It has {(out / 'report.html').stat().st_size / 1e6:.1f} MB")
        timeline = json.loads((out / "results.json").read_text())["timeline"]
    whole = sum(span["seconds"] for span in timeline)
    curve = sum(span["seconds"] for span in timeline if span["stage"] == "learn")
    print(f"The tasks take {whole:.1f} s, and those of the learning curve {curve:.2f} s ({curve / whole:.1%})")
