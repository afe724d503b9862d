"""imgsweep beside its peers, as whole processes on the same cores, with an empty store: `python -m benchmarks`."""

import argparse
import json
import os
import shutil
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import tomli_w

from benchmarks.inputs import Inputs
from benchmarks.timing import IMGSWEEP, median, timed

ROOT = Path(__file__).parents[1]


def example(name):
    return tomllib.loads((ROOT / "examples" / f"{name}.toml").read_text())["grid"][0]["models"]


@dataclass(frozen=True)
class Case:
    data: str
    models: list[str]
    peers: tuple[str, ...] = ("intelex",)
    features: list[str] = field(default_factory=lambda: ["pixels"])
    settings: dict = field(default_factory=dict)


KNN, GAUSSIAN, SVM = example("mnist-sweep")
BERNOULLI, LOGISTIC = "bernoulli threshold=10,60,127", "logistic C=1e-7,1e-6"
ONCE, STOCK, BOTH = {"folds": 0}, ("sklearn",), ("intelex", "sklearn")
CASES = {
    "mnist": Case("mnist", [KNN, GAUSSIAN, SVM]),
    "fashion": Case("fashion", [KNN, GAUSSIAN, "svm C=0.3,1,3,10"]),
    "corel": Case("corel1k", example("corel-sweep"), STOCK, ["histogram"], {"test_size": 0.3}),
    "corel-default": Case("corel1k", [], STOCK, []),
    "one-svm": Case("mnist", ["svm kernel=poly degree=2 C=1"], settings=ONCE),
    "one-svm-fashion": Case("fashion", ["svm C=10"], settings=ONCE),
    "one-knn": Case("mnist", ["knn k=1"], BOTH, settings=ONCE),
    "knn": Case("mnist", [KNN], ("expert",)),
    "knn-fashion": Case("fashion", [KNN], ("expert",)),
    "bernoulli-fashion": Case("fashion", [BERNOULLI], STOCK),
    "logistic-fashion": Case("fashion", [LOGISTIC]),
    "large-photos": Case("large-photos", ["knn k=1"], STOCK, settings=ONCE),
    "large-photos-features": Case("large-photos", ["knn k=1"], STOCK, ["color+lbp+hog"], ONCE),
    "small-files": Case("small-files", ["bernoulli threshold=60"], STOCK, settings=ONCE),
    **{
        f"{name}-fashion": Case("fashion", ["bernoulli threshold=0.05"], STOCK, [name], ONCE)
        for name in ("color", "lbp", "hog")
    },
    "two-classes-svm": Case("two-classes.npz", ["svm C=10"], settings=ONCE),
    "two-classes-knn": Case("two-classes.npz", ["knn k=5"], settings=ONCE),
    **{
        f"{name}-{spec.split()[0]}": Case(data, [spec], STOCK if spec in (GAUSSIAN, BERNOULLI) else BOTH)
        for name, data in (("many-classes", "many-classes.npz"), ("noisy", "noisy-labels.npz"))
        for spec in (KNN, GAUSSIAN, BERNOULLI, LOGISTIC, "svm C=1,10")
    },
    **{
        f"wide-{spec.split()[0]}": Case("corel1k", [spec], BOTH, ["histogram"])
        for spec in ("knn k=1,3,5", "svm C=1,10", "logistic C=0.01,0.1")
    },
    **{f"x{n}-gaussian": Case(f"mnist-x{n}.npz", [GAUSSIAN], (), settings={"test_size": 0}) for n in (1, 10)},
    "x10-knn": Case("mnist-x10.npz", [KNN], (), settings={"test_size": 0}),
}


def write_config(case, inputs, folder):
    grid = [{"features": case.features, "models": case.models}]
    (folder / "case.toml").write_text(
        tomli_w.dumps({"data": str(inputs.path(case.data)), **case.settings, "grid": grid})
    )
    return folder / "case.toml"


def compare(name, inputs, patience):
    case = CASES[name]
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        command = [IMGSWEEP, "run", "--config", write_config(case, inputs, home), "--out", "out"]

        def from_nothing():
            for folder in (".imgsweep", "out"):
                shutil.rmtree(home / folder, ignore_errors=True)
            return timed(command, cwd=home)

        inputs.warm(case.data)
        ours = median(from_nothing)
        results, stages = json.loads((home / "out" / "results.json").read_text()), {}
        for span in results["timeline"]:
            stages[span["stage"]] = stages.get(span["stage"], 0) + span["seconds"]
        errors = [f"{t['model']['name']} {t['test']['errors']}" for t in results["trials"] if t["test"]]
        cached = timed(command, cwd=home).seconds
        print(f"{name}\n  imgsweep: {ours}; cached {cached:.2f} s; test errors: {', '.join(errors)}")
        print("    task seconds:", ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items()), flush=True)
        limit = patience * ours.seconds
        for engine in case.peers if patience else ():
            peer = [sys.executable, "-m", "benchmarks.peer", engine, home / "out" / "sweep.toml"]  # the grid that ran
            inputs.warm(case.data)
            theirs = median(lambda peer=peer, limit=limit: timed(peer, cwd=ROOT, patience=limit))
            limit = min(limit, theirs.seconds)  # only the fastest peer counts
            print(f"  {engine}: {theirs} = {'over ' * theirs.stopped}{theirs.seconds / ours.seconds:.1f}x")
            print(*(f"    {line}" for line in theirs.output.splitlines() if " errors, " in line), sep="\n", flush=True)


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mnist/ and corel1k/")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--made", type=Path, default=Path(gettempdir()) / "imgsweep-benchmarks", help="for made inputs")
    return parser


def inputs_from(args):
    if os.environ.get("OPENBLAS_CORETYPE"):
        sys.exit("Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE: they slow NumPy down, and not every peer.")
    return Inputs(args.data.resolve(), args.fashion.resolve(), args.made.resolve())


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("cases", nargs="*", default=["corel", "mnist"], help=f"'all', or some of: {', '.join(CASES)}")
    parser.add_argument("--patience", type=float, default=100, help="stop a peer at this many times our time")
    args = parser.parse_args()
    inputs = inputs_from(args)
    with TemporaryDirectory() as warm_up:  # Numba compiles once after installing; `benchmarks.commands` times that
        timed([IMGSWEEP, "run", "digits", "--feature", "pixels", "--feature", "hog"], cwd=warm_up)
    for name in CASES if args.cases == ["all"] else args.cases:
        compare(name, inputs, args.patience)
