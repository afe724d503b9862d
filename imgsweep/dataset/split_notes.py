"""What a user should know about a split, in sentences."""

import numpy as np

from imgsweep.dataset.components import first_alike
from imgsweep.dataset.splits import Recipe, Split
from imgsweep.names import counted, some
from imgsweep.reading.dataset import TEST, VAL, Dataset


def split_notes(dataset: Dataset, split: Split, recipe: Recipe) -> list[str]:
    notes = []
    if recipe.method == "sklearn":
        ignored = ", and the data's groups were ignored" * (dataset.groups is not None)
        notes.append(f"With --split sklearn, copies and relatives were not looked for{ignored}.")
    elif dataset.groups is not None and len(np.unique(dataset.groups)) == len(dataset):
        notes.append("No two images share a group, so the groups keep nothing together: check --group.")
    if recipe.folds:
        notes += _about_val(split) + _about_folds(dataset, split, recipe.folds)
    if recipe.test_size:
        notes += _about_test(dataset, split)
    elif unused := int(np.count_nonzero(split.parts == TEST)):
        notes.append(f"With --test-size 0, the data's own {counted(unused, 'test image')} are not used.")
    return notes


def class_names(dataset: Dataset, labels: np.ndarray) -> str:
    return some([dataset.classes[label] for label in labels], 10)


def _about_val(split: Split) -> list[str]:
    is_val = split.parts[split.train] == VAL
    if not is_val.any():
        return []
    if split.folds > 1:
        return ["Most of the val part shows specimens of the training part, so the two are cross-validated together."]
    notes = ["The val part is the single fold, and joins the training part for the final fit."]
    specimens = split.specimens[split.train]
    if repeated := int(np.count_nonzero(np.isin(specimens[is_val], specimens[~is_val]))):
        notes.append(f"Not scored, as copies or relatives of training images: {counted(repeated, 'val image')}.")
    return notes


def _about_folds(dataset: Dataset, split: Split, asked: int) -> list[str]:
    labels, notes = dataset.labels[split.train], []
    on_val = split.folds == 1 and VAL in split.parts
    if len(unscored := np.setdiff1d(labels, labels[split.fold >= 0])):
        why = "missing from train or val" if on_val else "too few separate images"
        notes.append(
            f"Trained on but left out of the cross-validated scores ({why}): {class_names(dataset, unscored)}."
        )
    if split.folds < asked and not on_val:
        notes.append(f"There are only enough separate images for {counted(split.folds, 'fold')}, not {asked}.")
    pairs = split.specimens[split.train] * len(dataset.classes) + labels
    separate = np.bincount(labels[first_alike(pairs) == np.arange(len(pairs))])
    if len(thin := np.setdiff1d(np.flatnonzero((separate > 0) & (separate < split.folds)), unscored)):
        notes.append(f"Fewer separate training images than folds, so scores are rough: {class_names(dataset, thin)}.")
    return notes


def _about_test(dataset: Dataset, split: Split) -> list[str]:
    if not len(split.test):
        return ["There are too few separate images to set a test set aside."]
    notes = []
    if dataset.parts is not None:
        notes.append(f"The data's own {'test' if TEST in dataset.parts else 'val'} part is the test set.")
    trained, tested = dataset.labels[split.train], dataset.labels[split.test[~split.repeated]]
    if repeated := int(np.count_nonzero(split.repeated)):
        notes.append(
            "Left out of the headline score, as a copy, relative or group mate is trained on: "
            f"{repeated:,} of {counted(len(split.test), 'test image')}."
        )
    if too_few_left(split):
        return [*notes, "Too few test images are left to score. Run again with --resplit to draw an honest test set."]
    if len(untested := np.setdiff1d(trained, tested)):
        notes.append(f"No test images, so not in the test scores: {class_names(dataset, untested)}.")
    if len(untrained := np.setdiff1d(tested, trained)):
        notes.append(f"No training images, so always wrong in the test scores: {class_names(dataset, untrained)}.")
    return notes


def too_few_left(split: Split) -> bool:
    """Whether most of the test part repeats training specimens, and only a handful of others remain."""
    return bool(split.repeated.any() and split.repeated.mean() > 0.5 and np.count_nonzero(~split.repeated) < 20)
