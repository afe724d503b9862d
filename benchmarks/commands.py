"""Start-up, the first run, prediction and ONNX: `python -m benchmarks.commands`."""

import os
import pickle
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from PIL import Image
from skl2onnx import to_onnx
from sklearn.svm import SVC
from sklearnex.svm import SVC as IntelSVC

from benchmarks.__main__ import inputs_from, options
from benchmarks.timing import from_nothing, median, timed
from tests.support import IMGSWEEP

SVM = "svm kernel=poly degree=2 C=1"
PEER = """
import gzip, pickle, sys, numpy
images = numpy.frombuffer(gzip.open(sys.argv[2]).read(), numpy.uint8, offset=16).reshape(-1, 784)
print(*pickle.load(open(sys.argv[1], "rb")).predict(images.astype("float32")), sep="\\n")
"""


def seconds(home, *args):
    return median(lambda: from_nothing([IMGSWEEP, *args], home)).seconds


def start_up(inputs, home):
    print(f"--help: {seconds(home, '--help'):.2f} s")
    uncompiled = {**os.environ, "NUMBA_CACHE_DIR": str(home / "compiled")}
    first, second = (from_nothing([IMGSWEEP, "run", "digits"], home, uncompiled).seconds for _ in range(2))
    print(f"run digits: {first:.1f} s with Numba's compilation, then {second:.1f} s", flush=True)


def predictions(inputs, home):
    images, labels = inputs.arrays("mnist")
    Image.fromarray(images[-1]).save(home / "digit.png")
    for model in ("knn k=1", "gaussian c=3500", SVM):
        name = model.split()[0]
        timed([IMGSWEEP, "run", inputs.path("mnist"), "--feature", "pixels", "--model", model, "--out", name], cwd=home)
        print(f"predict one image, MNIST's {name}: {seconds(home, 'predict', name, 'digit.png'):.2f} s")

    fitted = IntelSVC(kernel="poly", degree=2).fit(np.float32(images[:60000].reshape(-1, 784)), labels[:60000])
    (home / "svc.pickle").write_bytes(pickle.dumps(fitted))
    test = inputs.path("mnist") / "t10k-images-idx3-ubyte.gz"
    theirs = median(lambda: timed([sys.executable, "-c", PEER, home / "svc.pickle", test])).seconds
    for flags in ([], ["--probabilities"]):
        ours = seconds(home, "predict", "svm", test, *flags, "--out", "out/labels.csv")
        print(
            "predict MNIST's test set",
            *flags,
            f": {ours:.2f} s; intelex's labels {theirs:.2f} s = {theirs / ours:.1f}x",
        )


def onnx(inputs, home):
    """An SVM of 8,000 digits in ONNX Runtime, on one image at a time: ours from pixels, skl2onnx's from a ready row."""
    images, labels = (array[:11_000] for array in inputs.arrays("mnist"))
    rows = np.float32(images.reshape(-1, 784))
    np.savez(home / "digits.npz", images=images[:10_000], labels=labels[:10_000])
    timed([IMGSWEEP, "run", "digits.npz", "--feature", "pixels", "--model", SVM, "--out", "small"], cwd=home)
    print(f"export to ONNX: {timed([IMGSWEEP, 'export', 'small', '--out', 'ours.onnx'], cwd=home).seconds:.2f} s")
    peer = to_onnx(SVC(kernel="poly", degree=2).fit(rows[:8000], labels[:8000]), rows[:1]).SerializeToString()
    for name, graph, feeds in (
        ("ours", home / "ours.onnx", [{"image": np.dstack([image] * 3)} for image in images[10_000:]]),
        ("skl2onnx's", peer, [{"X": row[np.newaxis]} for row in rows[10_000:]]),
    ):
        session, started = onnxruntime.InferenceSession(graph), time.perf_counter()
        for feed in feeds:
            session.run(None, feed)
        print(f"  {name}: {1000 * (time.perf_counter() - started) / len(feeds):.2f} ms an image")


if __name__ == "__main__":
    inputs = inputs_from(options(__doc__).parse_args())
    with TemporaryDirectory() as scratch:
        for part in (start_up, predictions, onnx):
            part(inputs, Path(scratch))
