"""Leaving images out, as they cannot be read or are not wanted, and checking what is left."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import some
from imgsweep.reading.dataset import Dataset, Skipped
from imgsweep.reading.limits import MAX_CLASSES


def drop_unreadable(dataset: Dataset, reasons: Mapping[int, str]) -> Dataset:
    """Moves these rows to `skipped`. Stops if that takes most of a class, counting rows dropped before."""
    if not reasons:
        return dataset
    rows = sorted(reasons)
    labels = [dataset.classes[label] if label >= 0 else None for label in dataset.labels[rows]]
    lost = [Skipped(dataset.names[row], reasons[row], label) for row, label in zip(rows, labels, strict=True)]
    kept = replace(dataset.subset(np.delete(np.arange(len(dataset)), rows)), skipped=dataset.skipped + lost)
    check_losses(kept)
    return kept


def drop_faulty(dataset: Dataset, faults: Mapping[str, str]) -> Dataset:
    """The same, with the reasons by name."""
    return drop_unreadable(dataset, {row: faults[name] for row, name in enumerate(dataset.names) if name in faults})


def check_losses(dataset: Dataset) -> None:
    lost: dict[str, list[Skipped]] = {}
    for image in dataset.skipped:
        if image.label:
            lost.setdefault(image.label, []).append(image)
    sizes = np.bincount(dataset.labels[dataset.labels >= 0], minlength=len(dataset.classes))
    left = dict(zip(dataset.classes, sizes.tolist(), strict=True))
    for label, images in lost.items():
        if len(images) > left.get(label, 0):
            raise InputError(
                f"{len(images):,} of the {len(images) + left.get(label, 0):,} images of class {label!r} cannot be "
                f"read, such as {images[0].path}: {images[0].reason}. Replace them, or leave them out with --exclude."
            )
    if not len(dataset):
        raise InputError(f"No image can be read. {dataset.skipped[-1].path}: {dataset.skipped[-1].reason}.")


def check_classes(dataset: Dataset, source: str) -> Dataset:
    if len(dataset.classes) > MAX_CLASSES:
        raise InputError(
            f"{source} has {len(dataset.classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            f"Check that {some(dataset.classes, 3)} are the labels you meant."
        )
    return dataset


def keep_wanted(dataset: Dataset, wanted: Callable[[str], bool]) -> Dataset:
    rows = [row for row, name in enumerate(dataset.names) if wanted(name)]
    if not rows:
        raise InputError(f"--include and --exclude leave none of the images, which have names like {dataset.names[0]}.")
    return dataset if len(rows) == len(dataset) else dataset.subset(rows)
