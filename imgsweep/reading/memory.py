"""Images that a Python program hands over: paths, arrays of any sizes, or Pillow images."""

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.names import printable
from imgsweep.reading.arrays import check_images, join_parts, label_texts
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset, number_groups, number_labels
from imgsweep.reading.decoders.decoded import Decoded
from imgsweep.reading.decoders.pictures import orientation_of, pixels_of
from imgsweep.reading.files import File
from imgsweep.reading.listing import fault
from imgsweep.reading.readable import check_classes, drop_unreadable

_SOURCE = "the list of images"


def from_images(images: Iterable[Any], labels: ArrayLike | None = None, groups: ArrayLike | None = None) -> Dataset:
    """One array of images, or a list of paths, files' bytes, arrays and Pillow images, in any mix.

    A path keeps its text as its name, and any other image is named by its place in the list.
    """
    if isinstance(images, str | bytes | os.PathLike) or not isinstance(images, Iterable):
        raise InputError(f"The images are one {type(images).__name__}. Give a list of them, or an array.")
    faults: dict[int, str] = {}
    if hasattr(images, "__array__") and np.asarray(images).dtype.kind not in "OU":
        dataset = join_parts({TRAIN: (np.asarray(images), labels)}, source="the array")
    else:
        items = [_to_array(image) if isinstance(image, Image.Image) else image for image in images]
        if _are_alike_arrays(items):
            dataset = join_parts({TRAIN: (items, labels)}, source=_SOURCE)
        else:
            dataset = _as_files(items, labels)
            paths = {row: file.path for row, file in enumerate(dataset.images) if file.content is None}
            faults = {row: reason for row, path in paths.items() if (reason := fault(path))}
    if groups is not None:
        dataset = replace(dataset, groups=number_groups(label_texts(groups, len(dataset), _SOURCE, kind="groups")))
    return drop_unreadable(check_classes(dataset, _SOURCE), faults)


def _are_alike_arrays(items: list[Any]) -> bool:
    return all(isinstance(item, np.ndarray) for item in items) and len({(i.shape, i.dtype) for i in items}) == 1


def _as_files(items: list[Any], labels: ArrayLike | None) -> Dataset:
    if not items:
        raise InputError("The list of images is empty.")
    here = os.getcwd()  # noqa: PTH109 (a Path for each of a million files is slow)
    names = []
    files = []
    for row, item in enumerate(items):
        if isinstance(item, str | os.PathLike):
            path = os.fsdecode(item)
            names.append(printable(path))
            files.append(File(os.path.join(here, os.path.expanduser(path))))  # noqa: PTH111, PTH118
        else:
            names.append(str(row))
            files.append(File(str(row), content=item if isinstance(item, bytes) else _to_npy(item, row)))
    if labels is None:
        return Dataset(names=names, images=files, labels=np.full(len(names), UNLABELLED), classes=[])
    numbers, classes = number_labels(label_texts(labels, len(names), _SOURCE))
    return Dataset(names=names, images=files, labels=numbers, classes=classes)


def _to_array(image: Image.Image) -> np.ndarray:
    """As its file would be decoded."""
    pixels = np.atleast_3d(pixels_of(image))
    return Decoded(pixels=pixels, format="array", mode=image.mode).upright(orientation_of(image)).pixels


def _to_npy(image: Any, row: int) -> bytes:
    """So that arrays of different sizes travel as files do."""
    stream = io.BytesIO()
    np.save(stream, check_images([image], f"item {row} of the list")[0])
    return stream.getvalue()
