"""Start-up, the first run and prediction, as whole processes: `python -m benchmarks.commands`."""

import os
import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.svm import SVC

from benchmarks.__main__ import inputs_from, options
from benchmarks.timing import from_nothing, median, timed
from tests.support import IMGSWEEP

PEER = """
import gzip, pickle, sys, numpy
images = numpy.frombuffer(gzip.open(sys.argv[2]).read(), numpy.uint8, offset=16).reshape(-1, 784)
print(*pickle.load(open(sys.argv[1], "rb")).predict(images), sep="\\n")
"""


def main(inputs, home):
    def seconds(*args, env=None, repeat=median):
        return repeat(lambda: from_nothing([IMGSWEEP, *args], home, env)).seconds

    print(f"--help: {seconds('--help'):.2f} s")
    uncompiled = {**os.environ, "NUMBA_CACHE_DIR": str(home / "compiled")}
    first, second = (seconds("run", "digits", env=uncompiled, repeat=lambda run: run()) for _ in range(2))
    print(f"run digits: {first:.1f} s with Numba's compilation, then {second:.1f} s")

    images, labels = inputs.arrays("mnist")
    Image.fromarray(images[-1]).save(home / "digit.png")
    for model in ("knn k=1", "gaussian c=3500", "svm kernel=poly degree=2 C=1"):
        name = model.split()[0]
        grid = ["--feature", "pixels", "--model", model, "--folds", 0]
        timed([IMGSWEEP, "run", inputs.path("mnist"), *grid, "--out", name], cwd=home)
        print(f"predict one image, MNIST's {name}: {seconds('predict', name, 'digit.png'):.2f} s")
    timed([IMGSWEEP, "run", inputs.path("corel1k"), "--out", "corel"], cwd=home)
    photo = next(inputs.path("corel1k").glob("*/*.jpg"))
    print(f"predict one photo, Corel's default winner: {seconds('predict', 'corel', photo):.2f} s", flush=True)

    fitted = SVC(kernel="poly", degree=2, cache_size=4000).fit(images[:60000].reshape(-1, 784), labels[:60000])
    (home / "svc.pickle").write_bytes(pickle.dumps(fitted))
    test = inputs.path("mnist") / "t10k-images-idx3-ubyte.gz"
    ours, theirs = (
        seconds("predict", "svm", test, "--out", "ours.csv"),
        timed([sys.executable, "-c", PEER, home / "svc.pickle", test]),
    )
    same = np.loadtxt(home / "ours.csv", int, delimiter=",", skiprows=1, usecols=1) == np.int64(theirs.output.split())
    print(f"predict MNIST's test set: {ours:.2f} s; SVC.predict {theirs.seconds:.1f} s = {theirs.seconds / ours:.0f}x")
    print(f"  the same label for {same.mean():.2%}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(inputs_from(options(__doc__).parse_args()), Path(scratch))
