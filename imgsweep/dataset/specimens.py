"""Which images count as one specimen, and so stay on one side of every split."""

from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.components import first_alike, merge
from imgsweep.dataset.relatives import Kinship
from imgsweep.matrix import rows_by_label
from imgsweep.reading.dataset import Dataset

FEWEST_SPECIMENS = 3  # of a class: one to test on, and two folds
FEWEST_INDIVIDUALS = 5  # classes that are mostly one specimen each, before the task is taken to be identification


@dataclass(frozen=True)
class Specimens:
    of: np.ndarray  # for each image, the first image of its specimen
    individuals: np.ndarray  # the classes that are themselves a specimen: of their images, only copies are tied

    @classmethod
    def find(cls, dataset: Dataset, kinship: Kinship) -> "Specimens":
        individuals = _individuals(dataset.labels, kinship)
        freed = np.isin(dataset.labels, individuals)
        relatives = first_alike(np.where(freed, -1 - np.arange(len(dataset)), kinship.relative_of))
        groups = [] if dataset.groups is None else [first_alike(dataset.groups)]
        return cls(merge(relatives, kinship.copy_of, *groups), individuals)


def sets_of(keys: np.ndarray) -> list[np.ndarray]:
    """The rows of each set of two or more, in the order of their first rows."""
    first = first_alike(keys)
    rows = np.flatnonzero(np.bincount(first)[first] > 1)
    _, number = np.unique(first[rows], return_inverse=True)
    return [rows[places] for places in rows_by_label(number, 0)] if len(rows) else []


def _individuals(labels: np.ndarray, kinship: Kinship) -> np.ndarray:
    """The classes whose relatives have to be parted, as keeping them together would leave nothing to learn or score."""
    sizes = np.bincount(labels)
    specimens, largest = _sets_by_class(labels, kinship.relative_of)
    pictures, _ = _sets_by_class(labels, kinship.copy_of)
    joined = specimens < pictures
    mostly_one = joined & (largest > sizes / 2)
    if mostly_one.sum() >= FEWEST_INDIVIDUALS and sizes[mostly_one].sum() >= sizes.sum() / 5:
        return np.flatnonzero(sizes)
    scorable = specimens >= FEWEST_SPECIMENS
    if scorable.sum() < max(2, np.count_nonzero(sizes) / 2):
        return np.flatnonzero(joined & ~scorable)
    return np.arange(0)


def _sets_by_class(labels: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each class, among how many sets its images are shared out, and how many the largest share has."""
    classes = int(labels.max()) + 1
    cells, counts = np.unique(keys.astype(np.int64) * classes + labels, return_counts=True)
    largest = np.zeros(classes, int)
    np.maximum.at(largest, cells % classes, counts)
    return np.bincount(cells % classes, minlength=classes), largest
