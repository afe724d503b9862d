"""`sweep` and `ImageFeatures` beside the command, as whole processes: `python -m benchmarks.python`."""

import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import inputs_from, options
from benchmarks.timing import from_nothing
from tests.support import IMGSWEEP

FEATURES = {"corel1k": "color+lbp+hog", "small-files": "hog"}
MODEL = "bernoulli threshold=0.1"  # the least that a sweep can do with its features
LISTING = """
import glob, os, sys
paths = sorted(glob.glob(sys.argv[1] + "/*/*"))
labels = [os.path.basename(os.path.dirname(path)) for path in paths]
"""
SWEEP = f"import imgsweep; imgsweep.sweep((paths, labels), sys.argv[2], {MODEL!r}, out='out', quiet=True)"
TRANSFORM = "from imgsweep.estimators import ImageFeatures; ImageFeatures(sys.argv[2]).fit_transform(paths)"


def compare(folder, feature, home, repeats):
    """They take turns, so that a machine that slows down slows all alike."""
    commands = {
        "the command": [IMGSWEEP, "run", folder, "--feature", feature, "--model", MODEL, "--out", "out"],
        "sweep((paths, labels))": [sys.executable, "-c", LISTING + SWEEP, folder, feature],
        "ImageFeatures": [sys.executable, "-c", LISTING + TRANSFORM, folder, feature],
    }
    turns = [[from_nothing(command, home).seconds for command in commands.values()] for _ in range(repeats)]
    for title, seconds in zip(commands, zip(*turns, strict=True), strict=True):
        print(f"  {title}: {statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})", flush=True)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("inputs", nargs="*", default=list(FEATURES))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    inputs = inputs_from(args)
    with TemporaryDirectory() as scratch:
        for name in args.inputs:
            print(name)
            inputs.warm(name)
            compare(inputs.path(name), FEATURES[name], Path(scratch), args.repeats)
