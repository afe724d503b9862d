"""How reading grows with ten times the data: `python -m benchmarks.growth`.

Each form is listed and decoded in a fresh process. Time is CPU time, the best of three; memory is the peak above
what the process held after reading a tiny set of that form, so that neither counts the imports.
With `--commands`, whole sweeps of a very thin image and of 5,000 classes are measured instead.
"""

import argparse
import gc
import json
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import forms
from benchmarks.timing import timed
from imgsweep.reading.decode import read_shard
from imgsweep.reading.sources import open_dataset
from tests.making import encode, write
from tests.support import IMGSWEEP

MOST_GROWTH = 12
NOISE_BYTES = 2_000_000  # of the allocator
USUAL = {  # each form's maker, and its usual number of images
    "table": (forms.plain_table, 5000),
    "ids": (forms.ids, 5000),
    "one-hot": (forms.one_hot, 5000),
    "label-studio": (forms.label_studio, 5000),
    "jsonl": (forms.json_lines, 5000),
    "list": (forms.path_list, 5000),
    "workbook": (forms.workbook, 5000),
    "pixel-columns": (forms.pixel_columns, 4000),
    "pixel-cells": (forms.pixel_cells, 4000),
    "parquet": (forms.parquet, 5000),
    "tar": (forms.tar, 5000),
    "tar.gz": (partial(forms.tar, name="set.tar.gz"), 5000),
    "tiff": (forms.tiff_files, 500),
    "dicom": (forms.dicom_files, 500),
}


def read(folder):
    images = open_dataset(folder).images
    for start in range(0, len(images), 64):
        shard = images[start : start + 64]
        errors = {}
        list(read_shard(shard if isinstance(shard, np.ndarray) else [file.read() for file in shard], errors))
        assert not errors


def peak_bytes():
    """Linux's count for this program alone; `getrusage` would start from the parent's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def measure(tiny, folder):
    gc.set_threshold(100_000)  # as the command does
    read(tiny)
    before = peak_bytes()
    seconds = []
    for turn in range(3):
        began = time.process_time()
        read(folder)
        seconds.append(time.process_time() - began)
        if not turn:
            memory = peak_bytes() - before
    print(json.dumps([min(seconds), memory]))


def grows_gently(name):
    make, usual = USUAL[name]
    figures = []
    with TemporaryDirectory() as home:
        for count in (6, usual, 10 * usual):
            folder = Path(home, str(count))
            folder.mkdir()
            make(folder, count)
        for count in (usual, 10 * usual):
            command = [sys.executable, "-m", "benchmarks.growth", "--measure", f"{home}/6", f"{home}/{count}"]
            figures.append(json.loads(subprocess.check_output(command)))
    (seconds, memory), (more_seconds, more_memory) = figures
    growths = more_seconds / seconds, more_memory / max(memory, NOISE_BYTES)
    print(
        f"{name}: {usual:,} images in {seconds:.2f} s and {memory / 1e6:.0f} MB; ten times as many in "
        f"{more_seconds:.2f} s ({growths[0]:.1f}x) and {more_memory / 1e6:.0f} MB ({growths[1]:.1f}x)",
        flush=True,
    )
    return max(growths) <= MOST_GROWTH


def thin_images(folder):
    """One past the limit, which is named, and one at it each way."""
    for row, image in enumerate(forms.noise(30, 32, 32)):
        write(folder, f"{row % 3}/{row}.png", content=encode(image))
    for name, shape in {"0/too-long": (1, 8_000_000), "1/wide": (1, 1_000_000), "2/tall": (1_000_000, 1)}.items():
        write(folder, f"{name}.png", content=encode(np.zeros(shape, np.uint8)))
    return []


def many_classes(folder):
    np.savez(folder / "set.npz", images=forms.noise(25_000, 8, 8), labels=np.arange(25_000) // 5)
    return ["--feature", "pixels", "--model", "knn k=1"]


def stays_small(make):
    with TemporaryDirectory() as home:
        data = Path(home, "data")
        data.mkdir()
        timing = timed([IMGSWEEP, "run", data, *make(data), "--jobs", 1, "--out", "out"], cwd=home)
        size = Path(home, "out/results.json").stat().st_size
    print(f"{make.__name__}: {timing}; results.json has {size / 1e6:.1f} MB", flush=True)
    return timing.resident < 1e9 and size < 20e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=USUAL, default=list(USUAL))
    parser.add_argument("--commands", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure)
    elif options.commands:
        sys.exit(not all([stays_small(thin_images), stays_small(many_classes)]))
    else:
        sys.exit(not all(list(map(grows_gently, options.only))))


if __name__ == "__main__":
    main()
