"""The sweeps that are timed, and the peers to put beside each."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

import tomli_w

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Case:
    data: str
    models: list[str]
    peers: tuple[str, ...] = ("intelex",)
    features: list[str] = field(default_factory=lambda: ["pixels"])
    settings: dict = field(default_factory=dict)

    def write_config(self, inputs, folder):
        grid = [{key: value for key, value in (("features", self.features), ("models", self.models)) if value}]
        config = folder / "case.toml"
        config.write_text(tomli_w.dumps({"data": str(inputs.path(self.data)), **self.settings, "grid": grid}))
        return config


def example(name):
    return tomllib.loads((ROOT / "examples" / f"{name}.toml").read_text())["grid"][0]["models"]


KNN, GAUSSIAN, SVM = example("mnist-sweep")
BERNOULLI, LOGISTIC = "bernoulli threshold=10,60,127", "logistic C=1e-7,1e-6"
SWEEPS = (KNN, GAUSSIAN, BERNOULLI, LOGISTIC, "svm C=1,10")
ONE_FIT = ("knn k=5", "gaussian c=1000", "bernoulli threshold=60", "logistic C=1e-6", "svm C=10")
WIDE = ("knn k=1,3,5", "gaussian c=0.001,0.01", "bernoulli threshold=0.02,0.1", "logistic C=0.01,0.1", "svm C=1,10")
FORMS = ("many-bands", "scans", "small-files.zip", "small-files.tar.gz", "fashion.parquet", "pixels.csv", "labels.csv")
ONCE, STOCK = {"folds": 0}, ("sklearn",)


def every_model(name, data, specs, **keys):
    """intelex has no naive Bayes or QDA, and is not always the faster where it has an estimator."""
    peers = {"knn": ("intelex", "sklearn"), "logistic": ("intelex", "sklearn"), "svm": ("intelex", "sklearn")}
    families = {spec.split()[0]: spec for spec in specs}
    return {f"{name}-{family}": Case(data, [s], peers.get(family, STOCK), **keys) for family, s in families.items()}


def every_feature(data, features):
    """Each with the cheapest fit there is, so that the time is the feature's."""
    thresholds = {feature: 60 if feature == "pixels" else 0.05 for feature in features}
    return {f"{data}-{f}": Case(data, [f"bernoulli threshold={t}"], STOCK, [f], ONCE) for f, t in thresholds.items()}


CASES = {
    "mnist": Case("mnist", [KNN, GAUSSIAN, SVM]),
    "fashion": Case("fashion", [KNN, GAUSSIAN, "svm C=0.3,1,3,10"]),
    "corel": Case("corel1k", example("corel-sweep"), STOCK, ["histogram"], {"test_size": 0.3, "split": "sklearn"}),
    "corel-relatives": Case("corel1k", example("corel-sweep"), STOCK, ["histogram"], {"test_size": 0.3}),
    "one-svm": Case("mnist", ["svm kernel=poly degree=2 C=1"], settings=ONCE),
    "one-knn": Case("mnist", ["knn k=1"], ("intelex", "sklearn"), settings=ONCE),
    "knn": Case("mnist", [KNN], ("expert",)),
    "knn-fashion": Case("fashion", [KNN], ("expert",)),
    **every_model("fashion", "fashion", ONE_FIT, settings=ONCE),
    **every_model("two-classes", "two-classes.npz", ONE_FIT, settings=ONCE),
    "two-classes-sweep": Case("two-classes.npz", ["svm C=1,10"]),
    **every_model("noisy", "noisy-labels.npz", SWEEPS),
    **every_model("many-classes", "many-classes.npz", SWEEPS),
    **every_model("wide", "corel1k", WIDE, features=["histogram"]),
    **every_model("small-files", "small-files", ONE_FIT, settings=ONCE),
    **every_model("large-photos", "large-photos", ONE_FIT, settings=ONCE),
    **every_feature("fashion", ("color", "lbp", "hog")),
    **every_feature("small-files", ("pixels", "color", "lbp", "hog")),
    **every_feature("large-photos", ("pixels", "histogram", "color", "lbp", "hog")),
    **{f"read-{data}": Case(data, ["bernoulli threshold=60"], STOCK, ["pixels"], ONCE) for data in FORMS},
    "forest": Case("noisy-labels.npz", ["sklearn.RandomForestClassifier n_estimators=30 max_depth=8,16"], STOCK),
    "lda": Case("noisy-labels.npz", ["sklearn.LinearDiscriminantAnalysis solver=lsqr shrinkage=0.1,0.5"], STOCK),
    "trashnet": Case("trashnet", [], (), []),
    "dino": Case("mosaics", [], (), ["dino"]),
    **{f"x{n}-gaussian": Case(f"mnist-x{n}.npz", [GAUSSIAN], (), settings={"test_size": 0}) for n in (1, 10)},
    "x10-knn": Case("mnist-x10.npz", [KNN], (), settings={"test_size": 0}),
}
CASES["two-classes-svm"] = replace(CASES["two-classes-svm"], peers=("intelex",))  # libsvm has one thread
CASES["wide-gaussian"] = replace(CASES["wide-gaussian"], peers=())  # QDA would need a 65,536-square matrix a class
