"""What the learning curve and the report add to a default sweep: `python -m benchmarks.report DATA [FEATURE...]`.

It gives the time on the clock, and the CPU time of all processes, which a busy machine changes less.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil

import imgsweep
from imgsweep_orchestrator.cli import run

ENDED, TOOK = {}, {}


def now():
    this = psutil.Process()
    return np.array([time.perf_counter(), sum(sum(one.cpu_times()[:4]) for one in [this, *this.children(True)])])


def clocked(name):
    function = getattr(run, name)

    def call(*args):
        started = now()
        result = function(*args)
        ENDED[name] = now()
        TOOK[name] = ENDED[name] - started
        return result

    return patch.object(run, name, call)


if __name__ == "__main__":
    data, *features = sys.argv[1:]
    with TemporaryDirectory() as folder, clocked("learning_curve"), clocked("write_report"):
        began = now()
        imgsweep.sweep(data, features or None, out=Path(folder, "out"), store=Path(folder, "store"), quiet=True)
        size = Path(folder, "out", "report.html").stat().st_size
    times = zip(ENDED["write_report"] - began, TOOK["learning_curve"], TOOK["write_report"], strict=True)
    for clock, (whole, curve, report) in zip(("clock", "CPU"), times, strict=True):
        added = curve / (whole - curve)
        print(f"{data}, {clock}: {whole:.1f} s in all, curve {curve:.2f} s ({added:.1%}), report {report:.2f} s")
    print(f"The report has {size / 1e6:.1f} MB")
