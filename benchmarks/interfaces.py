"""The other commands, locally and on Celery, and the Python entry points: `python -m benchmarks.interfaces`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearnex.neighbors import KNeighborsClassifier
from sklearnex.svm import SVC

from benchmarks.__main__ import inputs_from, options
from benchmarks.cases import CASES
from benchmarks.timing import from_nothing, median, on_celery, timed
from imgsweep.estimators import GaussianClassifier, KNNClassifier, SVMClassifier
from tests.support import IMGSWEEP

PCA = """
import sys
from benchmarks.peer_reading import Path, load
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
PCA(64).fit_transform(scale(load(Path(sys.argv[1]))[0].reshape(-1, 784).astype("float32")))
"""


def typical_seconds(command, home):
    return median(lambda: from_nothing(command, home)).seconds


def commands(inputs, home):
    fashion, files, photos = map(inputs.path, ("fashion", "small-files", "large-photos"))
    run, photo = home / "run", min(photos.glob("*/*"))
    timed([IMGSWEEP, "run", fashion, "--feature", "hog", "--model", "gaussian", "--out", run], cwd=home)
    inputs.warm("small-files")
    for number, args in enumerate(
        [
            ["predict", run, files, "--out", "out/labels.csv"],
            ["evaluate", run, files, "--out", "out"],
            ["export", run, "--all-images", "--out", "model.imgsweep"],
            ["quantize", photo, "--out", "out"],
            ["quantize", inputs.path("corel1k"), "-k", 16, "--out", "out"],
            ["segment", photo, "--out", "out"],
            ["segment", inputs.path("bsds") / "images", "--out", "out"],
            ["eigen", inputs.path("orl"), "--out", "out"],
            ["eigen", fashion, "--out", "out"],
        ]
    ):
        local = typical_seconds([IMGSWEEP, *(f"out/{arg}" if arg == "model.imgsweep" else arg for arg in args)], home)
        celery = on_celery([IMGSWEEP, *args], home / f"cluster-{number}", 2).seconds
        title = " ".join(str(getattr(arg, "name", arg)) for arg in args[:-2])
        print(f"{title}: {local:.2f} s; on Celery {celery:.2f} s", flush=True)
    print(f"  scikit-learn's PCA: {median(lambda: timed([sys.executable, '-c', PCA, fashion])).seconds:.2f} s")


def functions(inputs, home):
    for case in ("corel", "fashion-knn"):
        config = CASES[case].write_config(inputs, home)
        function = typical_seconds([sys.executable, "-c", f"import imgsweep; imgsweep.sweep(config='{config}')"], home)
        command = typical_seconds([IMGSWEEP, "run", "--config", config], home)
        print(f"sweep() on {case}: {function:.2f} s; the command {command:.2f} s")
    predict = f"import imgsweep; imgsweep.load('run').predict('{inputs.path('small-files')}')"
    print(f"load().predict() on small-files: {typical_seconds([sys.executable, '-c', predict], home):.2f} s")


def estimators(inputs):
    """Fitting on Fashion-MNIST's first images and predicting its last 10,000, with the code already loaded."""
    images, y = inputs.arrays("fashion")
    x = images.reshape(len(images), -1).astype(np.float32)

    def seconds(model, count, tested=10_000):
        started = time.perf_counter()
        model.fit(x[:count], y[:count]).predict(x[-tested:])
        return time.perf_counter() - started

    for ours, theirs in (
        (KNNClassifier(5), KNeighborsClassifier(5)),
        (GaussianClassifier(1000), QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.15)),
        (SVMClassifier(10), SVC(C=10)),
    ):
        seconds(ours, 1000, 1000), seconds(theirs, 1000, 1000)
        for count in (2000, 60_000):
            own, other = seconds(ours, count), seconds(theirs, count)
            print(f"{ours} on {count:,}: {own:.2f} s; {type(theirs).__name__} {other:.2f} s = {other / own:.1f}x")


if __name__ == "__main__":
    inputs = inputs_from(options(__doc__).parse_args())
    with TemporaryDirectory() as scratch:
        commands(inputs, Path(scratch))
        functions(inputs, Path(scratch))
    estimators(inputs)
