"""One cheap look at every image: whether it decodes, its size and range, and whether it has colour."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.pipeline.levels import BYTE_SCALE, Scale
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.decode import Batch, Undecoded, read_shard
from imgsweep.reading.readable import drop_unreadable

VERSION = 3
MINIATURE_SIDE = 96
MINIATURE_FROM = 250_000  # pixels: a larger image is too slow to decode again for the report
_USEFUL_SIDE = 64  # to tell colour from grey

Survey = dict[str, np.ndarray]
_FIELDS: dict[str, tuple[type, tuple[int, ...]]] = {  # each array's type, and its shape for one image
    "size": (np.int32, (2,)),  # width and height, upright
    "range": (np.float64, (2,)),  # the lowest and highest value, unscaled
    "deep": (np.bool_, ()),  # not stored in 8 bits
    "whole": (np.bool_, ()),  # no value has a fraction
    "colour": (np.bool_, ()),
}


class Surveyor:
    """Fills arrays with a row for every image of a shard; an unreadable one keeps its zeros.

    A large 8-bit file also gets a miniature: a small JPEG file, in an array named after its position.
    """

    def __init__(self, shard: Undecoded) -> None:
        count, self.files = len(shard), not isinstance(shard, np.ndarray)
        self.arrays: Survey = {name: np.zeros((count, *shape), dtype) for name, (dtype, shape) in _FIELDS.items()}

    def record(self, batch: Batch) -> None:
        for name, values in {"size": batch.size, **_measure(batch.pixels)}.items():
            self.arrays[name][batch.positions] = values
        if self.files and batch.size[0] * batch.size[1] >= MINIATURE_FROM and batch.pixels.dtype == np.uint8:
            from imgsweep.previews import preview

            for position, image in zip(batch.positions, halved(batch.pixels, MINIATURE_SIDE), strict=True):
                self.arrays[str(position)] = np.frombuffer(preview(image, MINIATURE_SIDE), np.uint8)


def survey_shard(shard: Undecoded) -> tuple[Survey, dict[int, str]]:
    """The arrays, and by position the reason for each unreadable image."""
    surveyor, errors = Surveyor(shard), dict[int, str]()
    for batch in read_shard(shard, errors):
        surveyor.record(batch)
    return surveyor.arrays, errors


def join(shards: Iterable[tuple[Mapping[str, np.ndarray], Mapping[int, str]]]) -> tuple[Survey, dict[int, str]]:
    """Shards' surveys end to end: the rows of the readable images, and by row the reason for each of the others."""
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in _FIELDS}
    errors, first = {}, 0
    for arrays, reasons in shards:
        for name, values in pieces.items():
            values.append(np.delete(arrays[name], list(reasons), axis=0) if reasons else arrays[name])
        errors.update({first + position: reason for position, reason in reasons.items()})
        first += len(arrays["size"])
    return {name: np.concatenate(values) for name, values in pieces.items()}, errors


def summarise(dataset: Dataset, arrays: Survey, errors: Mapping[int, str]) -> tuple[Dataset, Look]:
    """The readable images and how they look, from what `join` gives ."""
    dataset = drop_unreadable(dataset, errors)
    deep, highs = arrays["deep"], arrays["range"][:, 1]
    low, high = scale = _common_scale(arrays)
    if scale != BYTE_SCALE:
        others = "" if deep.all() else f" The other {(~deep).sum():,} images are 8-bit and stay as they are."
        note = f"Values from {low:g} to {high:g} are mapped to 0..255, alike in every 16-bit or float image.{others}"
        dataset = replace(dataset, notes=[*dataset.notes, note])
    width, height = np.median(arrays["size"], axis=0)
    look = Look(
        count=len(dataset),
        width=round(width),
        height=round(height),
        same_size=bool((arrays["size"] == arrays["size"][0]).all()),
        colour=bool(arrays["colour"].any()),
        scale=scale,
        peak=min(255.0, float(np.where(deep, (highs - low) * 255 / (high - low), highs).max())) or 255.0,
    )
    return dataset, look


def _common_scale(arrays: Survey) -> Scale:
    """The range of all deep images together, unless they are bytes in a wider type."""
    deep = arrays["deep"]
    if not deep.any():
        return BYTE_SCALE
    low, high = float(arrays["range"][deep, 0].min()), float(arrays["range"][deep, 1].max())
    if low >= 0 and high <= 255 and arrays["whole"][deep].all():
        return BYTE_SCALE
    return low, high if high > low else low + max(1, abs(low))


def _measure(batch: np.ndarray) -> dict[str, np.ndarray | bool | list[int]]:
    count, floating = len(batch), batch.dtype.kind == "f"
    values = np.ascontiguousarray(batch).reshape(count, -1)
    if floating:
        finite = np.isfinite(values)
        low = values.min(axis=1, where=finite, initial=np.inf)
        high = values.max(axis=1, where=finite, initial=-np.inf)
        batch = np.where(finite, values, np.where(np.isfinite(low), low, 0)[:, np.newaxis]).reshape(batch.shape)
    else:
        low, high = values.min(axis=1), values.max(axis=1)
    facts: dict[str, np.ndarray | bool | list[int]] = {
        "range": np.stack([low, high], axis=1),
        "deep": batch.dtype != np.uint8,
        "whole": not floating or (batch == np.floor(batch)).all(axis=(1, 2, 3)),
    }
    if batch.shape[3] == 3:
        # Lossy formats leave a grey picture's channels a level or two apart.
        planes = np.ascontiguousarray(np.moveaxis(halved(batch, _USEFUL_SIDE), -1, 1), dtype=np.float32)
        spread = np.abs(planes[:, ::2] - planes[:, 1:2]).max(axis=(1, 2, 3))
        facts["colour"] = spread > 0.01 * np.maximum(np.abs(high), np.abs(low))
    return facts


def halved(batch: np.ndarray, side: int) -> np.ndarray:
    """As often as the short side stays at least `side`."""
    while min(batch.shape[1:3]) >= 2 * side:
        import cv2

        batch = batch if batch.dtype in (np.uint8, np.uint16) else batch.astype(np.float32, copy=False)
        half = (batch.shape[2] // 2, batch.shape[1] // 2)
        batch = np.stack([np.atleast_3d(cv2.resize(each, half, interpolation=cv2.INTER_LINEAR)) for each in batch])
    return batch
