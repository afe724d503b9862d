"""Images that come as arrays: from Python, or in an .npz file."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from imgsweep.errors import InputError, UnreadableImage
from imgsweep.names import counted, some
from imgsweep.reading.dataset import PART_NAMES, TRAIN, UNLABELLED, Dataset, number_groups, number_labels
from imgsweep.reading.decoders.decoded import bands_first, check_size
from imgsweep.reading.files import File
from imgsweep.reading.limits import MAX_ARRAY_BYTES, MAX_ENTRIES


def join_parts(parts: Mapping[int, tuple[ArrayLike, ArrayLike | None]], *, source: str) -> Dataset:
    """One data set from each part's images and labels. Rows are named 17, or train/17 if there are several parts."""
    images = {part: check_images(parts[part][0], source) for part in sorted(parts)}
    texts = {
        part: label_texts(labels, len(images[part]), source)
        for part in images
        if (labels := parts[part][1]) is not None
    }
    notes = [
        f"Left out the {counted(len(images.pop(part)), PART_NAMES[part] + ' image')}: they have no labels."
        for part in list(images)
        if texts and part not in texts
    ]
    stacks = list(images.values())
    if len({(stack.shape[1:], stack.dtype) for stack in stacks}) > 1:
        kinds = " and ".join(f"{stack.shape[1:]} {stack.dtype}" for stack in stacks)
        raise InputError(f"The parts of {source} hold images of different shapes or types: {kinds}. Make them alike.")
    prefixes = {part: f"{PART_NAMES[part]}/" if len(parts) > 1 else "" for part in images}
    names = [f"{prefixes[part]}{row}" for part in images for row in range(len(images[part]))]
    numbers, classes = number_labels([text for part in texts for text in texts[part]])
    return Dataset(
        names=names,
        images=np.concatenate(stacks) if len(stacks) > 1 else stacks[0],
        labels=numbers if texts else np.full(len(names), UNLABELLED),
        classes=classes,
        parts=np.repeat(list(images), [len(stack) for stack in stacks]) if len(stacks) > 1 else None,
        notes=notes,
    )


def read_npz(file: File, name: str, *, labelled: bool = True) -> Dataset:
    """`images` and `labels` (and `groups`), or a pair for each part: x_train and y_train, val_images and val_labels."""
    try:
        with file.open() as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            if unpacked > MAX_ARRAY_BYTES:
                raise InputError(f"{name} unpacks to {unpacked:,} bytes, over the limit of {MAX_ARRAY_BYTES:,}.")
            keys = {key.lower(): key for key in arrays}
            pairs = _find_keys(keys, name)
            parts = {
                part: (arrays[keys[images]], arrays[keys[labels]] if labelled and labels in keys else None)
                for part, (images, labels) in pairs.items()
            }
            groups = arrays[keys["groups"]] if labelled and "groups" in keys else None
    except InputError:
        raise
    except Exception as error:  # a header is read by Python's own parser, which has errors of every type
        raise InputError(
            f"Cannot read {name} ({error}). Save plain arrays with numpy.savez(file, images=..., labels=...)."
        ) from error
    dataset = join_parts(parts, source=name)
    if groups is None:
        return dataset
    return replace(dataset, groups=number_groups(label_texts(groups, len(dataset), name, kind="groups")))


def label_texts(labels: ArrayLike, count: int, source: str, *, kind: str = "labels") -> list[str]:
    try:
        values = np.asarray(labels)
    except ValueError as error:
        raise InputError(f"The {kind} of {source} are lists of different lengths. Give one for each image.") from error
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{source} has {counted(count, 'image')} but {kind} of shape {values.shape}. Give one for each image."
        )
    if values.dtype.kind == "f" and (fractions := values[~np.isfinite(values) | (values != np.floor(values))]).size:
        raise InputError(f"{source} has {fractions[0]} among its {kind}. Give whole numbers or text.")
    cells = values.ravel().tolist()
    if values.dtype.kind == "O" and any(
        cell is None or (str(cell) in ("nan", "<NA>") and not isinstance(cell, str)) for cell in cells
    ):
        raise InputError(f"{source} has a gap among its {kind}. Give one for each image.")
    return [cell_text(cell) for cell in cells]


def cell_text(value: object) -> str:
    """A label as a person would write it: 3, not 3.0."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _find_keys(keys: dict[str, str], name: str) -> dict[int, tuple[str, str]]:
    if single := next((key for key in ("images", "x") if key in keys), None):
        return {TRAIN: (single, next((key for key in ("labels", "y", "target") if key in keys), "labels"))}
    for images, labels in (("x_{}", "y_{}"), ("{}_images", "{}_labels")):
        pairs = {part: (images.format(word), labels.format(word)) for part, word in enumerate(PART_NAMES)}
        if found := {part: pair for part, pair in pairs.items() if pair[0] in keys}:
            return found
    raise InputError(f"{name} holds {some(list(keys.values())) or 'nothing'}. Name its arrays 'images' and 'labels'.")


def check_images(images: ArrayLike, source: str) -> np.ndarray:
    try:
        stack = np.asarray(images)
    except ValueError as error:
        raise InputError(f"The images in {source} differ in size. Resize them, or give them as files.") from error
    if stack.ndim == 4 and bands_first(stack.shape[1:]):
        stack = stack.transpose(0, 2, 3, 1)
    if stack.dtype.kind not in "buif":
        raise InputError(f"The images in {source} are of type {stack.dtype}. Give numbers.")
    if not stack.size or stack.ndim not in (3, 4):
        raise InputError(
            f"The images in {source} have the shape {stack.shape}. "
            "Give (images, height, width), or (images, height, width, bands)."
        )
    if len(stack) > MAX_ENTRIES:
        raise InputError(f"{source} has {len(stack):,} images, over the limit of {MAX_ENTRIES:,}.")
    try:
        check_size(stack.shape[2], stack.shape[1], *stack.shape[3:])
    except UnreadableImage as error:
        raise InputError(f"The images in {source} have the shape {stack.shape}: {error}.") from None
    if stack.dtype == bool:
        return stack * np.uint8(255)
    return np.ascontiguousarray(stack, dtype=stack.dtype.newbyteorder("="))
