"""A data set as it is listed: which images there are, and what is known of them before any is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from imgsweep.names import natural_key
from imgsweep.reading.files import File

TRAIN, VAL, TEST = 0, 1, 2
PART_NAMES = ("train", "val", "test")
UNLABELLED = -1


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    label: str | None = field(default=None, compare=False)  # the class that lost it

    def to_json(self) -> dict[str, str]:
        return {"path": self.path, "reason": self.reason}


@dataclass(frozen=True, kw_only=True, eq=False)
class Dataset:
    names: list[str]  # relative to DATA; "train/17" for a row of an array
    images: list[File] | np.ndarray  # arrays are (n, height, width) or (n, height, width, channels)
    labels: np.ndarray  # indices into classes, or UNLABELLED
    classes: list[str]
    parts: np.ndarray | None = None  # TRAIN, VAL or TEST, when the data brings a split
    groups: np.ndarray | None = None  # images with one number stay on one side of every split
    columns: list[str] | None = None  # the names of ready features: `images` is then (n, 1, columns)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    def subset(self, rows: Sequence[int] | np.ndarray) -> Self:
        """The images at these indices (or where this mask is true), with the same classes."""
        kept = np.arange(len(self))[rows]
        return replace(
            self,
            names=[self.names[row] for row in kept],
            images=self.images[kept] if isinstance(self.images, np.ndarray) else [self.images[row] for row in kept],
            labels=self.labels[kept],
            parts=None if self.parts is None else self.parts[kept],
            groups=None if self.groups is None else self.groups[kept],
        )


def number_labels(labels: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's index among the classes, and the classes in natural order."""
    classes = sorted(set(labels), key=natural_key)
    index = {name: position for position, name in enumerate(classes)}
    return np.array([index[label] for label in labels], dtype=np.int64), classes


def number_groups(keys: Sequence[Any]) -> np.ndarray:
    """One number for each distinct key; an image whose key is None is a group of its own."""
    first: dict[Any, int] = {}
    return np.array([row if key is None else first.setdefault(key, row) for row, key in enumerate(keys)], np.int64)
