"""How good the default sweep's models, confidences and suspects are: `python -m benchmarks.quality`."""

import csv
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import imgsweep
from benchmarks.__main__ import inputs_from, options
from imgsweep import sweep
from imgsweep.reading.sources import open_dataset
from imgsweep_orchestrator.output.words import trial_name

WIDE_FEATURES = [
    *("color", "lbp invariant=false,true", "hog deskew=false,true", "pixels", "pixels scale=standard pca=16"),
    *("color+hog", "hog+pixels"),
    *(f"{name} lbp.invariant=false,true" for name in ("color+lbp", "lbp+hog", "color+lbp+hog")),
]
WIDE_MODELS = [
    "bernoulli",
    "knn k=1,2,3,5,9,15 weights=uniform,distance",
    "gaussian c=1e-5,3e-5,1e-4,3e-4,1e-3,3e-3,0.01,0.03,0.1,0.3,1,10,100,1000",
    "logistic class_weight=none,balanced",
    "svm C=0.1,0.3,1,3,10,30,100,1000 gamma=scale,0.03,0.1,0.3,1,2,4,8 class_weight=none,balanced",
    "svm C=0.1,1,10,100 kernel=poly degree=2,3",
]


class Bench:
    def __init__(self, inputs, home):
        self.inputs, self.home = inputs, home

    def run(self, name, data=None, **options):
        """The winner of a sweep from an empty store."""
        shutil.rmtree(self.home / "store", ignore_errors=True)
        started, places = time.perf_counter(), {"out": self.home / "out", "store": self.home / "store"}
        results = sweep(data or self.inputs.path(name), **options, **places, quiet=True)
        seconds = time.perf_counter() - started
        best = results["trials"][results["best"]]
        test = f", test accuracy {best['test']['accuracy']:.2%}" if best["test"] else ""
        print(
            f"{name}: {best['cv']['balanced_accuracy']:.2%} cross-validated ({results['corrected']:.2%} corrected)"
            f"{test}; {len(results['trials'])} combinations, {seconds:.0f} s; {trial_name(best)}",
            flush=True,
        )

    def table(self, name):
        with (self.home / "out" / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def calibration(self, name):
        """Expected calibration error of the last run's model on its test set, in ten bins."""
        self.run(name)
        dataset, rows = open_dataset(self.inputs.path(name)), self.table("predictions.csv")
        test = dataset.subset(np.array([row["split"] == "test" for row in rows]))
        images = test.images if isinstance(test.images, np.ndarray) else [file.path for file in test.images]
        labels, confidence = imgsweep.load(self.home / "out").predict_with_confidence(images)
        assert labels == [row["predicted"] for row in rows if row["split"] == "test"]
        gaps = confidence - (np.array(labels) == np.array(test.classes)[test.labels])
        print(f"  calibration error {np.abs(np.bincount((confidence * 10).astype(int), gaps)).sum() / len(gaps):.4f}")

    def derived(self, name, pick, convert=None):
        """A folder of the images for which pick(label, place in its class) gives a class's name."""
        dataset, target = open_dataset(self.inputs.path(name)), self.home / "derived"
        shutil.rmtree(target, ignore_errors=True)
        for row, (file, label) in enumerate(zip(dataset.images, dataset.labels, strict=True)):
            if (folder := pick(label, int((dataset.labels[:row] == label).sum()))) is not None:
                path = target / str(folder) / f"{label}-{row}.jpg"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.open(file.path).convert(convert).save(path, quality=95) if convert else path.symlink_to(file.path)
        return target

    def photos(self):
        for name in ("corel1k", "trashnet", "leaf", "orl"):
            self.run(name, test_size=0)
        self.calibration("trashnet")

    def mnist(self):
        self.calibration("mnist")

    def fashion(self):
        self.calibration("fashion")

    def embedding(self):
        for name in ("corel1k", "trashnet"):
            self.run(name, features="embedding", test_size=0)

    def suspects(self):
        rng = np.random.default_rng(0)
        changed = set(rng.choice(1000, 50, replace=False))
        data = self.derived(
            "corel1k", lambda label, place: (label + rng.integers(1, 10) * (100 * label + place in changed)) % 10
        )
        self.run("corel1k, 50 labels changed", data, test_size=0)
        found = sum(row["image"].split("/")[1][0] != row["label"] for row in self.table("suspects.csv")[:50])
        print(f"  {found} of the 50 most suspect are changed ones")

    def variants(self):
        for title, *recipe in (
            ("grey corel1k", "corel1k", lambda label, place: label, "L"),
            (
                "trashnet, one class ten times the rest",
                "trashnet",
                lambda c, place: c if place < (400 if c == 3 else 40) else None,
            ),
            ("corel1k, 20 a class", "corel1k", lambda label, place: label if place < 20 else None),
            ("trashnet, glass or plastic", "trashnet", lambda label, place: label if label in (1, 4) else None),
        ):
            data = self.derived(*recipe)
            self.run(title, data, test_size=0)
            self.run("  a much wider grid", data, features=WIDE_FEATURES, models=WIDE_MODELS, test_size=0)


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("parts", nargs="+", choices=["photos", "mnist", "fashion", "embedding", "suspects", "variants"])
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for part in args.parts:
            getattr(Bench(inputs_from(args), Path(scratch)), part)()
