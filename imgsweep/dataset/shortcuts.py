"""How well the labels can be told from properties of the files alone, without looking at what they show."""

import numpy as np

from imgsweep.dataset.survey import Survey

MOST_BINS = 32


def file_properties(survey: Survey) -> dict[str, np.ndarray]:
    """For each property that varies, each image's value, as a small number."""
    width, height = survey.size.T.astype(np.float64)
    found = {
        "size": _binned(width * height),
        "shape": _binned(np.round(np.log(width / height), 2)),
        "format": _numbered(survey.format),
        "colour mode": _numbered(survey.mode, survey.dtype, survey.colour),
    }
    return {name: values for name, values in found.items() if values.any()}


def predict_by(values: np.ndarray, labels: np.ndarray, fold: np.ndarray, *, balanced: bool) -> np.ndarray:
    """For each held-out image, the class that its value goes with in the other folds; -1 for the rest."""
    classes, predicted = int(labels.max()) + 1, np.full(len(labels), -1)
    for held in range(fold.max() + 1):
        fitted = fold != held
        counts = np.zeros((values.max() + 1, classes))
        np.add.at(counts, (values[fitted], labels[fitted]), 1)
        sizes = counts.sum(axis=0).clip(1)
        predicted[~fitted] = (counts / sizes if balanced else counts).argmax(axis=1)[values[~fitted]]
    return predicted


def _numbered(*columns: np.ndarray) -> np.ndarray:
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in (one for one in columns if (one != one[0]).any()):  # sorting text takes long
        kinds, inverse = np.unique(column, return_inverse=True)
        numbers = numbers * len(kinds) + inverse
    return np.unique(numbers, return_inverse=True)[1]


def _binned(values: np.ndarray) -> np.ndarray:
    """Values that many images share keep a bin of their own. The others are cut at quantiles."""
    kinds, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    edges = np.quantile(values, np.linspace(0, 1, int(np.clip(len(values) // 10, 2, MOST_BINS)) + 1))
    return _numbered(np.where(counts >= 4, -1 - np.arange(len(kinds)), np.searchsorted(edges, kinds))[inverse])
