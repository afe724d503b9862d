"""The test set and the folds, with each specimen on one side of every split."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from imgsweep.dataset.components import first_alike
from imgsweep.dataset.sampling import deal, draw_groups
from imgsweep.errors import InputError
from imgsweep.names import some
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Dataset
from imgsweep.reading.layouts import label_advice

ALWAYS_FITTED = -1

Method = Literal["stable", "sklearn"]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    method: Method = "stable"
    test_size: float = 0.2
    folds: int = 5
    seed: int = 0
    stratify: bool = True


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    parts: np.ndarray  # for every image: TRAIN, VAL or TEST
    specimens: np.ndarray  # for every image: the first image of its specimen
    train: np.ndarray  # ascending rows, val included
    fold: np.ndarray  # for each train row, the fold that holds it out, or ALWAYS_FITTED
    test: np.ndarray  # ascending rows
    repeated: np.ndarray  # for each test row, whether its specimen is also trained on

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1


def check_splittable(dataset: Dataset) -> None:
    """The refusals that need no image to be read."""
    if (dataset.labels < 0).any():
        problem = "The images have no labels. Put each class in a folder of its own, or give a label table."
    elif len(dataset.classes) < 2:
        problem = (
            f"There is only one class, {some(dataset.classes)}. "
            "At least two classes are needed: a folder for each, or a label table."
        )
    else:
        return
    raise InputError(problem if isinstance(dataset.images, np.ndarray) else f"{problem} {label_advice(dataset.names)}")


def draw_parts(dataset: Dataset, specimens: np.ndarray, fingerprints: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Each image's part. Data that brings only train and val is tested on val."""
    if dataset.parts is not None:
        return dataset.parts if TEST in dataset.parts else np.where(dataset.parts == VAL, TEST, TRAIN)
    if not recipe.test_size:
        return np.full(len(dataset), TRAIN)
    if recipe.method == "sklearn":
        return np.where(_sklearn_test(dataset, recipe), TEST, TRAIN)
    return np.where(_stable_test(dataset.labels, specimens, fingerprints, recipe), TEST, TRAIN)


def make_split(dataset: Dataset, specimens: np.ndarray, parts: np.ndarray, recipe: Recipe) -> Split:
    """Every class in `train` has a row to fit on in every fold. A class found only in the test part stays there."""
    train = np.flatnonzero(parts != TEST)
    test = np.flatnonzero(parts == TEST) if recipe.test_size else np.arange(0)
    if TRAIN not in parts:
        raise InputError("The data has no labelled training part. Give one folder of class folders, or add train/.")
    if len(present := np.unique(dataset.labels[train])) < 2:
        raise InputError(f"The training images are all of class {dataset.classes[present[0]]!r}. Add a second class.")
    fold = _folds(dataset.labels[train], specimens[train], parts[train] == VAL, recipe)
    if recipe.folds and len(np.unique(dataset.labels[train[fold >= 0]])) < 2:
        unscored = np.setdiff1d(present, dataset.labels[train[fold >= 0]])
        names = some([dataset.classes[label] for label in unscored], 10)
        raise InputError(
            f"Fewer than two classes can be cross-validated, as {names} have "
            "too few separate images (copies, relatives and the images of a group count as one). Add images, check "
            "--group, or use --folds 0."
        )
    repeated = np.isin(specimens[test], specimens[train])
    return Split(parts=parts, specimens=specimens, train=train, fold=fold, test=test, repeated=repeated)


def keep_classes_fitted(fold: np.ndarray, labels: np.ndarray, specimens: np.ndarray) -> np.ndarray:
    """A class that lies in one fold could not be learnt there, so its specimens are never held out."""
    spread = np.isin(labels, labels[fold != fold[first_alike(labels)]])
    fold = np.where(np.isin(specimens, specimens[~spread]), ALWAYS_FITTED, fold)
    return np.where(fold < 0, ALWAYS_FITTED, np.searchsorted(np.unique(fold[fold >= 0]), fold))


def _folds(labels: np.ndarray, specimens: np.ndarray, is_val: np.ndarray, recipe: Recipe) -> np.ndarray:
    """A val part is the single fold, unless so much of it repeats training specimens that it cannot choose."""
    if not recipe.folds:
        return np.full(len(labels), ALWAYS_FITTED)
    new = is_val & ~np.isin(specimens, specimens[~is_val])
    if new.sum() > is_val.sum() / 4:
        return keep_classes_fitted(np.where(new, 0, ALWAYS_FITTED), labels, specimens)
    count = min(recipe.folds, int(np.count_nonzero(np.bincount(specimens))))
    strata = labels if recipe.stratify else np.zeros_like(labels)
    return keep_classes_fitted(deal(strata, specimens, np.full(count, 1 / count), seed=recipe.seed), labels, specimens)


def _stable_test(labels: np.ndarray, specimens: np.ndarray, fingerprints: np.ndarray, recipe: Recipe) -> np.ndarray:
    strata = labels if recipe.stratify else np.zeros_like(labels)
    fewest = 3 if recipe.folds else 2  # cross-validation needs two specimens of a class
    is_test = draw_groups(strata, specimens, fingerprints, share=recipe.test_size, fewest=fewest, seed=recipe.seed)
    untrained = ~np.isin(labels, labels[~is_test])
    rescued = specimens[untrained][np.unique(labels[untrained], return_index=True)[1]]
    return is_test & ~np.isin(specimens, rescued)


def _sklearn_test(dataset: Dataset, recipe: Recipe) -> np.ndarray:
    """Its draws depend on how the labels sort: as numbers in an array of numbers, and otherwise as text."""
    from sklearn.model_selection import train_test_split

    numbered = isinstance(dataset.images, np.ndarray) and all(name.isdecimal() for name in dataset.classes)
    labels = dataset.labels if numbered else np.array(dataset.classes)[dataset.labels]
    rows = np.arange(len(dataset))
    try:
        _, test = train_test_split(
            rows, test_size=recipe.test_size, random_state=recipe.seed, stratify=labels if recipe.stratify else None
        )
    except ValueError as error:
        raise InputError(f"scikit-learn cannot make this split: {error} Try --no-stratify or --split stable.") from None
    return np.isin(rows, test)
