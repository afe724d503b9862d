"""How good, and how honest, the default sweep is: `python -m benchmarks.quality`."""

import csv
import shutil
import time
from itertools import product, starmap
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import imgsweep
from benchmarks.__main__ import inputs_from, options
from benchmarks.relatives import one_change
from imgsweep.dataset.look import Look
from imgsweep.features.defaults import default_features, default_networks
from imgsweep.reading.sources import open_dataset
from imgsweep.spec import Choice, joined, one_feature

METRIC = "balanced_accuracy"
PHOTOS = ("corel1k", "trashnet", "leaf", "orl", "tile/by-tile.csv")


def winner(results):
    return results["trials"][results["best"]]


def work(results):
    return sum(span["seconds"] for span in results["timeline"])


class Quality:
    def __init__(self, inputs, home, store, photos):
        self.inputs = inputs
        self.home = home
        self.store = store
        self.sets = photos

    def run(self, name, data=None, *, keep=False, **flags):
        """From an empty store, unless one was given or is to be kept."""
        if not keep:
            shutil.rmtree(self.home / "store", ignore_errors=True)
        started = time.perf_counter()
        places = {"out": self.home / "out", "store": self.store or self.home / "store"}
        results = imgsweep.sweep(data or self.inputs.path(name), **flags, **places, quiet=True)
        best = winner(results)
        test = f", test {best['test'][METRIC]:.2%} (accuracy {best['test']['accuracy']:.2%})" if best["test"] else ""
        print(
            f"{name}: {best['cv'][METRIC]:.2%} cross-validated ({results['corrected']:.2%} corrected){test}; "
            f"{sum(trial['status'] == 'ok' for trial in results['trials'])} combinations, "
            f"{time.perf_counter() - started:.0f} s, {work(results):.0f} s of tasks; edges {results['edges']}; "
            f"{Choice.from_json(best['model'])} on {Choice.from_json(best['feature'])}",
            flush=True,
        )
        return results

    def relabelled(self, name, relabel):
        """A folder of links to a set's images, under the classes that `relabel` gives for their labels."""
        dataset, target = open_dataset(self.inputs.path(name)), self.home / "relabelled"
        shutil.rmtree(target, ignore_errors=True)
        for row, label in enumerate(relabel(dataset.labels)):
            (target / str(label)).mkdir(parents=True, exist_ok=True)
            (target / str(label) / f"{dataset.labels[row]}-{row}.jpg").symlink_to(dataset.images[row].path)
        return target

    def photos(self):
        for name in self.sets:
            self.run(name, test_size=0)

    def tested(self):
        for name in ("cifar/cifar-small.zip", "mnist", "fashion"):
            self.run(name)

    def full(self):
        """The search beside every default line on every feature that it might have opened."""
        for name in self.sets:
            searched = self.run(name, test_size=0)
            look = Look(**{key: searched["data"][key] for key in ("count", "width", "height", "same_size", "colour")})
            cheap = [one_feature(spec) for spec in default_features(look)]
            networks = [one_feature(spec) for spec in default_networks(look)]
            features = [str(one) for one in (*cheap, *networks, *starmap(joined, product(networks, cheap)))]
            config = (self.home / "out" / "sweep.toml").read_text().replace("dropped = true", "")
            lines = ["bernoulli", "gaussian", "knn weights=distance", "logistic class_weight=balanced"]
            opened = {str(Choice.from_json(trial["feature"])) for trial in searched["trials"]}
            for feature in (one for one in features if one not in opened):
                # A joined feature has a variance of 1, which gives its default values of gamma.
                kernels = ["svm class_weight=balanced gamma=0.25,0.5,1", "ridge class_weight=balanced gamma=0.062,0.25"]
                config += f"[[grid]]\nfeatures = {[feature]}\nmodels = {lines + kernels}\n"
            (self.home / "full.toml").write_text(config)
            rest = self.run("  the full grid", self.inputs.path(name), config=self.home / "full.toml", keep=True)
            share = work(searched) / (work(searched) + work(rest))
            gap = winner(rest)["cv"][METRIC] - winner(searched)["cv"][METRIC]
            print(f"  the search is {100 * gap:.2f} points behind, at {share:.0%} of the work")

    def shuffled(self):
        self.run("corel1k, labels shuffled", self.relabelled("corel1k", np.random.default_rng(0).permutation))

    def suspects(self):
        rng = np.random.default_rng(0)
        changed = np.isin(np.arange(1000), rng.choice(1000, 50, replace=False))
        data = self.relabelled("corel1k", lambda labels: (labels + changed * rng.integers(1, 10, 1000)) % 10)
        self.run("corel1k, 50 labels changed", data, test_size=0)
        with (self.home / "out" / "suspects.csv").open(encoding="utf-8") as file:
            found = sum(row["image"].split("/")[1][0] != row["label"] for row in list(csv.DictReader(file))[:50])
        print(f"  {found} of the 50 most suspect are changed ones")

    def copies(self):
        """300 Corel photos with three altered copies each, and the winner on the 700 that were left out."""
        dataset, rng = open_dataset(self.inputs.path("corel1k")), np.random.default_rng(0)
        chosen = np.arange(len(dataset)) % 10 < 3
        for row in np.flatnonzero(chosen):
            (folder := self.home / "copies" / dataset.classes[dataset.labels[row]]).mkdir(parents=True, exist_ok=True)
            photo = Image.open(dataset.images[row].path)
            for image in (photo, *(one_change(photo, rng) for _ in range(3))):
                image.save(folder / f"{rng.integers(10**12)}.jpg", quality=85)
        left = dataset.subset(~chosen)
        for title, flags in (("by default", {}), ("on color+lbp+hog", {"features": "color+lbp+hog"})):
            test = winner(self.run(f"corel1k with copies, {title}", self.home / "copies", keep=True, **flags))["test"]
            labels = imgsweep.load(self.home / "out").predict([file.path for file in left.images], always_answer=True)
            right = np.mean(np.array(labels) == np.array(left.classes)[left.labels])
            print(f"  its interval is {test['interval'][0]:.1%} to {test['interval'][1]:.1%}; left out: {right:.1%}")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("parts", nargs="+", choices=["photos", "tested", "full", "shuffled", "suspects", "copies"])
    parser.add_argument("--sets", nargs="+", default=PHOTOS, help="for `photos` and `full`")
    parser.add_argument("--store", help="a store to reuse, if the times do not matter")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for part in args.parts:
            getattr(Quality(inputs_from(args), Path(scratch), args.store, args.sets), part)()
