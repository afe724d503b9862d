"""A sweep.toml as a capable user would write it without imgsweep: `python -m benchmarks.peer ENGINE sweep.toml`.

Engines: `sklearn` is GridSearchCV on every core; `intelex` is the same with scikit-learn-intelex's estimators, which
bring their own threads; `expert` searches neighbours once a fold, with intelex. Features are extracted once.
"""

import sys
import time
import tomllib
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from benchmarks.peer_reading import decode, load


def parse(spec):
    def value(word):
        for kind in (int, float):
            try:
                return kind(word)
            except ValueError:
                pass
        return {"true": True, "false": False}.get(word, word)

    name, *keys = spec.split()
    return name, {key: [value(word) for word in words.split(",")] for key, words in (key.split("=") for key in keys)}


def describe(image, parts):
    import cv2

    image = decode(image)

    def at_most(picture, side):
        return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA) if len(picture) > side else picture

    def shares(counts):
        return np.sqrt(counts.ravel() / counts.sum())

    def one(name, invariant):
        if name == "pixels":
            return at_most(image, 32).ravel()
        colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        if name == "histogram":
            square = cv2.resize(colour, (256, 256), interpolation=cv2.INTER_CUBIC)
            return cv2.calcHist([square], [0, 1], None, [256, 256], [0, 256, 0, 256]).ravel() / 255
        if name == "color":
            hsv = cv2.cvtColor(at_most(colour, 128), cv2.COLOR_BGR2HSV_FULL)
            return shares(
                cv2.calcHist([hsv], [0, 1, 2], None, [16, 6, 6] if image.ndim == 3 else [1, 1, 32], [0, 256] * 3)
            )
        from skimage.feature import hog, local_binary_pattern

        grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
        if name == "hog":
            small = at_most(grey, 128)
            return hog(small, 12, (max(len(small) // 5, 4),) * 2, (1, 1))
        method, bins = ("uniform", 10) if invariant else ("nri_uniform", 59)
        patterns = (local_binary_pattern(at_most(grey, 256), 8, radius, method) for radius in (1, 2, 4))
        return np.concatenate([shares(np.bincount(codes.astype(int).ravel(), minlength=bins)) for codes in patterns])

    return [np.asarray(one(*part), np.float32) for part in parts]


def parts_of(spec):
    name, keys = parse(spec)
    return [(part, part == "lbp" and any("invariant" in key for key in keys)) for part in name.split("+")]


def extract(images, parts):
    if isinstance(images, np.ndarray) and parts == [("pixels", False)]:
        return {parts[0]: images.reshape(len(images), -1).astype(np.float32)}
    # OpenCV releases the GIL; scikit-image, tifffile and pydicom mostly hold it.
    by_opencv = getattr(images[0], "suffix", "") not in (".tif", ".dcm")
    threads = by_opencv and all(name in ("pixels", "histogram", "color") for name, _ in parts)
    batches = [images[start : start + 25] for start in range(0, len(images), 25)]
    work = delayed(lambda batch: [describe(image, parts) for image in batch])
    rows = [row for batch in Parallel(-1, prefer="threads" if threads else None)(map(work, batches)) for row in batch]
    return {part: np.stack([row[index] for row in rows]) for index, part in enumerate(parts)}


def estimator(engine, name, keys, x):
    """The estimator, its grid, and whether it uses every core by itself."""
    library = "sklearn" if engine == "sklearn" else "sklearnex"
    if name.startswith("sklearn."):
        from sklearn.utils import all_estimators

        return dict(all_estimators())[name.removeprefix("sklearn.")](), keys, False
    if name == "bernoulli":
        from sklearn.naive_bayes import BernoulliNB

        return BernoulliNB(), {"binarize": keys["threshold"]}, False
    if name == "gaussian":
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        unit = float(x[:5000].var(axis=0).mean())
        return QuadraticDiscriminantAnalysis(solver="eigen"), {"shrinkage": [c / (c + unit) for c in keys["c"]]}, False
    module, kind = {
        "knn": ("neighbors", "KNeighborsClassifier"),
        "svm": ("svm", "SVC"),
        "logistic": ("linear_model", "LogisticRegression"),
    }[name]
    model = getattr(__import__(f"{library}.{module}", fromlist=[kind]), kind)()
    if name == "logistic":
        model.set_params(max_iter=3000)
    return model, {"n_neighbors" if key == "k" else key: values for key, values in keys.items()}, library == "sklearnex"


def search(engine, spec, x, y, folds):
    """The best model, fitted on all of x."""
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV, StratifiedKFold

    name, keys = parse(spec)
    model, grid, threaded = estimator(engine, name, keys, x)
    if not folds:
        return model.set_params(**{key: values[0] for key, values in grid.items()}).fit(x, y)
    splits = StratifiedKFold(folds, shuffle=True, random_state=0)
    if engine == "expert":
        right = dict.fromkeys(keys["k"], 0)
        for fit, query in splits.split(x, y):
            near = clone(model).fit(x[fit], y[fit]).kneighbors(x[query], max(right), return_distance=False)
            votes = np.cumsum(np.eye(y.max() + 1, dtype=np.int8)[y[fit][near]], axis=1)
            right = {k: count + (votes[:, k - 1].argmax(axis=1) == y[query]).sum() for k, count in right.items()}
        return model.set_params(n_neighbors=max(right, key=right.get)).fit(x, y)
    return GridSearchCV(model, grid, cv=splits, scoring="balanced_accuracy", n_jobs=None if threaded else -1).fit(x, y)


def main(engine, config):
    from sklearn.model_selection import train_test_split

    settings = tomllib.loads(Path(config).read_text())
    images, y, test = load(Path(settings["data"]))
    rows = np.arange(len(y))
    if test is None:
        test = train_test_split(rows, test_size=settings.get("test_size", 0.2), stratify=y, random_state=0)[1]
    train = np.setdiff1d(rows, test)
    tables = [table for table in settings["grid"] if not table.get("dropped")]
    specs = [(feature, table["models"]) for table in tables for feature in table["features"]]
    blocks = extract(images, sorted({part for feature, _ in specs for part in parts_of(feature)}))
    for feature, models in specs:
        own = [blocks[part] for part in parts_of(feature)]
        if len(own) > 1:
            own = [np.hstack([block / np.sqrt(len(own) * block[train].var(axis=0).sum()) for block in own])]
        x_train, x_test = own[0][train], own[0][test]
        for spec in models:
            started = time.perf_counter()
            best = search(engine, spec, x_train, y[train], settings.get("folds", 5))
            errors = (best.predict(x_test) != y[test]).sum()
            print(f"{spec.split()[0]} on {feature}: {errors} errors, {time.perf_counter() - started:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
