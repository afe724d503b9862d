"""The test set and the folds, with copies and groups kept on one side of each."""

from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.components import connect, first_alike
from imgsweep.dataset.sampling import deal, draw_test_rows
from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Dataset

ALWAYS_FITTED = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    train: np.ndarray  # ascending rows, val included
    fold: np.ndarray  # for each train row, the fold that holds it out, or ALWAYS_FITTED
    folds: int
    test: np.ndarray  # ascending rows
    repeated: np.ndarray  # for each test row, whether it is a copy of a training image
    groups: np.ndarray  # for every image: the user's groups merged with the duplicates
    notes: list[str]


@dataclass(frozen=True)
class DuplicateSet:
    rows: list[int]
    conflicting: bool  # they do not all have one label


def make_split(
    dataset: Dataset, duplicates: np.ndarray, *, test_size: float, folds: int, seed: int, stratify: bool
) -> Split:
    """Every class in `train` has a row to fit on in every fold. A class found only in the test part stays there."""
    check_splittable(dataset, test_size, folds, seed)
    labels, rows = dataset.labels, np.arange(len(dataset))
    groups = all_groups(dataset, duplicates)

    if dataset.parts is None:
        parts = np.where(_draw_test(dataset, groups, test_size, seed, stratify), TEST, TRAIN)
    else:
        parts = dataset.parts if TEST in dataset.parts else np.where(dataset.parts == VAL, TEST, TRAIN)
    train, test = rows[parts != TEST], rows[parts == TEST]
    if TRAIN not in parts:
        raise InputError("The data has no labelled training part. Give one folder of class folders, or add train/.")
    if len(present := np.unique(labels[train])) < 2:
        raise InputError(f"The training images are all of class {dataset.classes[present[0]]!r}. Add a second class.")

    notes = []
    if not folds:
        fold = np.full(len(train), ALWAYS_FITTED)
    elif VAL in parts:
        is_val = parts[train] == VAL
        copied = is_val & np.isin(duplicates[train], duplicates[parts == TRAIN])
        fold = _keep_classes_fitted(np.where(is_val & ~copied, 0, ALWAYS_FITTED), labels[train], duplicates[train])
        notes.append("The val part is the single fold, and joins the training part for the final fit.")
        if copied.any():
            notes.append(f"Not scored, as copies of training images: {counted(copied.sum(), 'val image')}.")
    else:
        count = min(folds, int(np.count_nonzero(np.bincount(groups[train]))))
        strata = labels[train] if stratify else np.zeros_like(train)
        fold = deal(strata, groups[train], np.full(count, 1 / count), seed=seed)
        fold = _keep_classes_fitted(fold, labels[train], groups[train])
    if folds:
        notes += _check_folds(dataset, train, fold, groups, folds if VAL not in parts else 1)

    if not test_size and len(test):
        notes.append(f"With --test-size 0, the data's own {counted(len(test), 'test image')} are not used.")
        test = test[:0]
    repeated = np.isin(duplicates[test], duplicates[train])
    if test_size:
        notes += _describe_test(dataset, parts, repeated)
    return Split(
        train=train, fold=fold, folds=int(fold.max()) + 1, test=test, repeated=repeated, groups=groups, notes=notes
    )


def all_groups(dataset: Dataset, duplicates: np.ndarray) -> np.ndarray:
    """For each image, the first that it is tied to as a copy or by the user's groups."""
    groups, rows = first_alike(duplicates), np.arange(len(dataset))
    if dataset.groups is None:
        return groups
    return connect(len(rows), np.tile(rows, 2), np.concatenate([groups, first_alike(dataset.groups)]))


def duplicate_sets(dataset: Dataset, duplicates: np.ndarray) -> list[DuplicateSet]:
    """Each set of two or more copies, in the order of their first images."""
    first = first_alike(duplicates)
    rows = np.flatnonzero(np.bincount(first)[first] > 1)
    rows = rows[np.argsort(first[rows], kind="stable")]
    sets = np.split(rows, np.flatnonzero(np.diff(first[rows])) + 1) if len(rows) else []
    return [DuplicateSet(each.tolist(), len(set(dataset.labels[each].tolist())) > 1) for each in sets]


def check_splittable(dataset: Dataset, test_size: float, folds: int, seed: int) -> None:
    """The refusals that need no image to be read."""
    if not 0 <= test_size < 1:
        raise InputError(f"--test-size is {test_size}. Give a share from 0 up to 1, such as 0.2.")
    if folds < 0 or folds == 1:
        raise InputError(f"--folds is {folds}. Give 2 or more, or 0 for no cross-validation.")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed is {seed}. Give a number from 0 to {2**32 - 1}.")
    if (dataset.labels < 0).any():
        raise InputError("The images have no labels. Put each class in a folder of its own, or give a label table.")
    if len(dataset.classes) < 2:
        raise InputError(
            f"There is only one class, {some(dataset.classes)}. "
            "At least two classes are needed: a folder for each, or a label table."
        )


def _draw_test(dataset: Dataset, groups: np.ndarray, test_size: float, seed: int, stratify: bool) -> np.ndarray:
    labels = dataset.labels
    if not test_size:
        return np.zeros(len(labels), bool)
    # Each set of copies follows its first image, which is a test image as often as any other is.
    is_test = draw_test_rows(labels, test_size, seed=seed, stratify=stratify)[groups]
    if dataset.groups is not None or np.bincount(groups).max() > max(4, test_size * len(labels) / 10):
        strata = labels if stratify else np.zeros_like(labels)  # such groups are too large to leave to chance
        is_test = deal(strata, groups, np.array([1 - test_size, test_size]), seed=seed) == 1
    untrained = ~np.isin(labels, labels[~is_test])
    rescued = groups[untrained][np.unique(labels[untrained], return_index=True)[1]]
    return is_test & ~np.isin(groups, rescued)


def _keep_classes_fitted(fold: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A class that lies in one fold could not be learnt there, so its groups are never held out."""
    spread = np.isin(labels, labels[fold != fold[first_alike(labels)]])
    fold = np.where(np.isin(groups, groups[~spread]), ALWAYS_FITTED, fold)
    return np.where(fold < 0, ALWAYS_FITTED, np.searchsorted(np.unique(fold[fold >= 0]), fold))


def _check_folds(dataset: Dataset, train: np.ndarray, fold: np.ndarray, groups: np.ndarray, asked: int) -> list[str]:
    labels, count = dataset.labels[train], int(fold.max()) + 1
    unscored = np.setdiff1d(labels, labels[fold >= 0])
    names = _names(dataset, unscored)
    if len(np.unique(labels[fold >= 0])) < 2:
        raise InputError(
            f"Fewer than two classes can be cross-validated, as {names} have too few separate images "
            "(copies, and the images of a group, count as one). Add images, check --group, or use --folds 0."
        )
    notes = []
    if len(unscored):
        why = "too few separate images" if asked > 1 else "missing from train or val"
        notes.append(f"Trained on but left out of the cross-validated scores ({why}): {names}.")
    if count < asked:
        notes.append(f"There are only enough separate images for {counted(count, 'fold')}, not {asked}.")
    pairs = groups[train] * len(dataset.classes) + labels
    separate = np.bincount(labels[first_alike(pairs) == np.arange(len(pairs))])
    if len(thin := np.setdiff1d(np.flatnonzero((separate > 0) & (separate < count)), unscored)):
        notes.append(f"Fewer separate training images than folds, so their scores are rough: {_names(dataset, thin)}.")
    return notes


def _describe_test(dataset: Dataset, parts: np.ndarray, repeated: np.ndarray) -> list[str]:
    is_test = parts == TEST
    if not is_test.any():
        return ["There are too few separate images to set a test set aside."]
    trained, tested = dataset.labels[~is_test], dataset.labels[is_test]
    notes = []
    if dataset.parts is not None:
        notes.append(f"The data's own {'test' if TEST in dataset.parts else 'val'} part is the test set.")
    if len(untested := np.setdiff1d(trained, tested)):
        notes.append(f"No test images, so not in the test scores: {_names(dataset, untested)}.")
    if len(untrained := np.setdiff1d(tested, trained)):
        notes.append(f"No training images, so always wrong in the test scores: {_names(dataset, untrained)}.")
    if repeated.any():
        notes.append(
            f"Copies of training images, left out of the headline score: {counted(repeated.sum(), 'test image')}."
        )
    if dataset.groups is not None:
        shared = np.unique(dataset.groups[parts != parts[first_alike(dataset.groups)]])
        if len(shared):
            notes.append(f"The data's own split divides {counted(len(shared), 'group')}, so scores may be too high.")
    return notes


def _names(dataset: Dataset, labels: np.ndarray) -> str:
    return some([dataset.classes[label] for label in labels], 10)
