"""What the learning curve and the report add to a default sweep: `python -m benchmarks.report DATA [FEATURE...]`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import imgsweep
from imgsweep_orchestrator.cli import run

SECONDS = {}


def clocked(name):
    function = getattr(run, name)

    def call(*args):
        started = time.perf_counter()
        result = function(*args)
        SECONDS[name] = time.perf_counter() - started
        return result

    return patch.object(run, name, call)


if __name__ == "__main__":
    data, *features = sys.argv[1:]
    with TemporaryDirectory() as folder, clocked("learning_curve"), clocked("write_report"):
        started = time.perf_counter()
        out = Path(folder, "out")
        imgsweep.sweep(data, features or None, out=out, store=Path(folder, "store"), quiet=True)
        whole = time.perf_counter() - started
        curve = SECONDS["learning_curve"]
        print(
            f"{data}: {whole:.1f} s in all; the curve adds {curve:.2f} s ({curve / (whole - curve):.1%}); the report "
            f"takes {SECONDS['write_report']:.2f} s and {(out / 'report.html').stat().st_size / 1e6:.1f} MB"
        )
