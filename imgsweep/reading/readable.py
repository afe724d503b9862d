"""What becomes of images that cannot be read."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from imgsweep.errors import InputError
from imgsweep.reading.dataset import Dataset, Skipped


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
