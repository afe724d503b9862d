"""What results.json says of the data."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from imgsweep.dataset.relatives import Kinship
from imgsweep.dataset.specimens import sets_of
from imgsweep.reading.dataset import Dataset
from imgsweep_orchestrator.output.results import Data, Description, ImageSet, Skipped
from imgsweep_orchestrator.plan.images import Images


def describe(images: Images, kinship: Kinship, source: str, notes: Sequence[str]) -> Description:
    dataset, ranges = images.dataset, images.levels.params["ranges"] or [[0, 255]]
    data = Data(
        source=source,
        digest=images.digest,
        class_sizes=np.bincount(dataset.labels, minlength=len(dataset.classes)).tolist(),
        **asdict(images.survey.look()),
        columns=dataset.columns,
        scale=[np.min(ranges), np.max(ranges)],
        peak=images.levels.peak,
        notes=[*dataset.notes, *_about_values(images), *notes],
    )
    return Description(
        classes=dataset.classes,
        data=data,
        skipped=[Skipped(path=one.path, reason=one.reason) for one in dataset.skipped],
        duplicates=_image_sets(dataset, kinship.copy_of),
        relatives=_image_sets(dataset, kinship.relative_of),
    )


def _image_sets(dataset: Dataset, keys: np.ndarray) -> list[ImageSet]:
    found = []
    for rows in sets_of(keys):
        labels = [dataset.classes[label] for label in dataset.labels[rows]]
        found.append(
            ImageSet(images=[dataset.names[row] for row in rows], labels=labels, conflicting=len(set(labels)) > 1)
        )
    return found


def _about_values(images: Images) -> list[str]:
    notes, ranges = [], images.levels.params["ranges"]
    if channels := images.decoder.params["channels"]:
        notes.append(f"Only these bands are used: {', '.join(map(str, channels))}.")
    if ranges:
        own = ", each band by its own range" * (len(ranges) > 1)
        notes.append(f"Values from {np.min(ranges):g} to {np.max(ranges):g} are mapped to 0..255{own}.")
        if images.levels.params["seen"]["takes_any_byte"]:
            notes.append(f"{(images.survey.dtype == b'uint8').sum():,} of the images are 8-bit, and stay as they are.")
    return notes
