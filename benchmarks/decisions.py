"""Unknown images, probabilities, miss rates and ONNX, on real sets: `python -m benchmarks.decisions`."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, roc_auc_score

import imgsweep
from benchmarks.__main__ import inputs_from, options
from benchmarks.timing import median, timed
from imgsweep.classifiers import FAMILIES
from imgsweep.classifiers.direct import prepared, problem_of
from imgsweep.matrix import Matrix
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, extract
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.rows import Classifier
from imgsweep.reading.sources import open_dataset
from imgsweep.spec import Choice
from tests.support import IMGSWEEP

SETS = ("corel1k", "trashnet", "tile/by-tile.csv", "leaf/train.csv", "orl", "cifar/cifar-small.zip", "mnist", "fashion")
ONNX_USER = """
import json, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
print(json.dumps([session.run(["label"], {"image": image})[0][0] for image in numpy.load(sys.argv[2]).values()]))
"""


class Refitted(ClassifierMixin, BaseEstimator):
    """A model's classifier, for scikit-learn to fit and calibrate."""

    def __init__(self, stage=None):
        self.stage = stage

    def fit(self, x, y):
        code, params, problem = self.stage.code, self.stage.params, problem_of(Matrix.of(x), y)
        self.state_ = code.fit(problem, params, prepared(code, problem, params, [params[code.SWEPT]], fit=True))
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, x):
        scores = self.stage.code.class_scores(self.state_, self.stage.params, Matrix.of(x))
        return scores - scores.mean(axis=1, keepdims=True)

    def predict(self, x):
        return self.decision_function(x).argmax(axis=1)


def undecoded(dataset, rows):
    images = dataset.subset(rows).images
    return images if isinstance(images, np.ndarray) else [file.read() for file in images]


def picture(image):
    return (Image.open(io.BytesIO(image)) if isinstance(image, bytes) else Image.fromarray(image.squeeze())).convert(
        "RGB"
    )


class Decisions:
    def __init__(self, args):
        self.inputs = inputs_from(args)
        self.args = args
        self.rng = np.random.default_rng(0)

    def run(self, name, folder=None, **flags):
        """A run folder that is there already is used as it is."""
        out = self.args.runs / (folder or name.partition("/")[0])
        if not out.exists():
            imgsweep.sweep(self.inputs.path(name), **flags, out=out, store=self.args.store, quiet=True)
        return out, json.loads((out / "results.json").read_text())

    def sample(self, name, count):
        dataset = open_dataset(self.inputs.path(name))
        return list(undecoded(dataset, self.rng.permutation(len(dataset))[:count]))

    def unknown(self):
        """The share of dead frames and of each other set that the default model calls unknown."""
        for name in self.args.sets:
            out, results = self.run(name)
            model, data = imgsweep.load(out), results["data"]
            shape = (10, data["height"], data["width"], 3 if data["colour"] else 1)
            frames = [self.rng.normal(level, noise, shape) for level in (0, 255) for noise in (0, 2)]
            frames += [self.rng.uniform(0, 256, shape), self.rng.normal(128, 20, shape)]
            strangers = {"dead frames": np.concatenate(frames).clip(0, 255).astype(np.uint8)}
            strangers |= {
                other.partition("/")[0]: self.sample(other, self.args.count) for other in SETS if other != name
            }
            found = (f"{kind} {(model.unknown_scores(own) > 1).mean():.0%}" for kind, own in strangers.items())
            own = f"{results['unknown']} of {results['images']['test']} test images"
            print(f"{name}, {model!r}: {own}; {', '.join(found)}", flush=True)

    def left_out(self):
        """With the winner's combination, and each class of corel1k left out in turn."""
        winner = imgsweep.load(self.run("corel1k")[0]).description
        specs = {f"{key}s": str(Choice.from_json(winner[key])) for key in ("feature", "model")}
        photos, areas = self.inputs.path("corel1k"), []
        for label in range(10):
            out, _ = self.run("corel1k", f"without-{label}", exclude=f"{label}/*", **specs)
            known = [photos / row["image"] for row in self.predictions(out) if row["split"] == "test"]
            scores = imgsweep.load(out).unknown_scores([*known, photos / str(label)])
            areas.append(roc_auc_score(np.arange(len(scores)) >= len(known), scores.clip(0, 1e9)))
        print(f"AUROC for a class left out: mean {np.mean(areas):.3f}, lowest {min(areas):.3f}")

    def calibration(self):
        for name in (name for name in ("trashnet", "fashion") if name in self.args.sets):
            out, _ = self.run(name)
            model, dataset = imgsweep.load(out), open_dataset(self.inputs.path(name))
            shard = undecoded(dataset, np.arange(len(dataset)))
            features = extract(shard, model.only(Decoder), model.only(Levels), model.every(Extractor)).shards
            x, y = model.joined(features, len(dataset)), dataset.labels
            is_test = np.array([row["split"] == "test" for row in self.predictions(out)])
            ours = model.decide(x[is_test], np.zeros(is_test.sum(), bool), probabilities=True)
            gaps = ours.confidence - (ours.predicted == y[is_test])
            error = np.abs(np.bincount((ours.confidence * 10).astype(int), gaps)).sum() / len(gaps)
            print(
                f"{name}, {model!r}: ECE {error:.4f}, log loss {log_loss(y[is_test], ours.probabilities):.4f}",
                flush=True,
            )
            rows = model.projected(x).dense()
            peer = CalibratedClassifierCV(Refitted(model.only(Classifier))).fit(rows[~is_test], y[~is_test])
            print(
                f"  CalibratedClassifierCV: {log_loss(y[is_test], peer.predict_proba(rows[is_test])):.4f}", flush=True
            )

    def little_data(self):
        """Default sweeps of 70 noisy digits, each scored on all the others."""
        digits, gaps = load_digits(), []
        chosen = np.isin(digits.target, (3, 8, 9))
        for seed in range(self.args.count // 10):
            rng = np.random.default_rng(seed)
            order = rng.permutation(np.flatnonzero(chosen))
            noise = rng.normal(0, (10, 50, 90)[seed % 3], (len(order), 8, 8))
            images, labels = (15 * digits.images[order] + noise).clip(0, 255).astype(np.uint8), digits.target[order]
            out = self.args.runs / "little"
            imgsweep.sweep((images[:70], labels[:70]), out=out, store=self.args.store, jobs=1, quiet=True)
            predicted, confidence = imgsweep.load(out).predict_with_confidence(images[70:], always_answer=True)
            gaps.append(100 * (confidence.mean() - np.mean(np.array(predicted) == labels[70:].astype(str))))
        print(f"Confidence less accuracy, in points: mean {np.mean(gaps):+.1f}, each {np.round(gaps, 1).tolist()}")

    def miss_rates(self):
        for name, normal, target in (("tile/by-tile.csv", "free", 0.02), ("trashnet", "glass", 0.02)):
            decision = self.run(name, f"normal-{normal}", normal=normal, max_miss=target)[1]["decision"]
            print(name, {key: value for key, value in decision.items() if key != "curve"}, flush=True)

    def onnx(self):
        """Each family's ONNX file beside its model, on tiles and photos of many sizes."""
        for feature, name in (("pixels", "corel1k"), ("dino", "tile/by-tile.csv")):
            out, results = self.run(name, f"onnx-{feature}-{name[:4]}", features=feature, models=list(FAMILIES))
            files = self.sample(name, 2 * self.args.count)
            sides = self.rng.integers(20, 500, (len(files), 2)).tolist()
            resized = [picture(file).resize(size) for file, size in zip(files[::2], sides, strict=False)]
            images = [np.asarray(one) for one in (*map(picture, files[1::2]), *resized)]
            np.savez(out / "images.npz", *images)
            for index in (index for index, trial in enumerate(results["trials"]) if trial.get("refit")):
                paths = [out / f"trial-{index}.{suffix}" for suffix in ("imgsweep", "onnx")]
                for path in (path for path in paths if not path.exists()):
                    command = [
                        IMGSWEEP,
                        "export",
                        out,
                        "--trial",
                        str(index),
                        "--out",
                        path,
                        "--store",
                        self.args.store,
                    ]
                    subprocess.run(command, check=True, capture_output=True)
                model = imgsweep.load(paths[0])
                expected = model.predict(images)
                paths[1].with_suffix(".json").write_text(json.dumps(expected))
                found = subprocess.check_output([self.args.python, "-c", ONNX_USER, paths[1], out / "images.npz"])
                same = np.equal(expected, json.loads(found)).sum()
                print(
                    f"{name}, {model!r}: {same} of {len(images)} alike, {expected.count('(unknown)')} unknown",
                    flush=True,
                )

    def one_image(self):
        photo = next(self.inputs.path("corel1k").glob("0/*"))
        for name in self.args.sets:
            command = [IMGSWEEP, "predict", self.run(name)[0], photo]
            print(f"{imgsweep.load(command[2])!r}: {median(lambda command=command: timed(command, cwd=Path.cwd()))}")

    @staticmethod
    def predictions(out):
        with (out / "predictions.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))


if __name__ == "__main__":
    PARTS = ["unknown", "left_out", "calibration", "little_data", "miss_rates", "onnx", "one_image"]
    parser = options(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of: {', '.join(PARTS)}")
    parser.add_argument("--runs", type=Path, default=Path("runs/decisions"), help="where run folders are kept")
    parser.add_argument("--store", default=".imgsweep")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--count", type=int, default=200, help="images of each other set")
    parser.add_argument("--python", default=sys.executable, help="one with NumPy and ONNX Runtime, to run ONNX files")
    arguments = parser.parse_args()
    for part in arguments.parts:
        getattr(Decisions(arguments), part)()
