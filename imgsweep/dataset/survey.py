"""One cheap look at every image: whether it decodes, its size and values, and how it was stored."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from imgsweep.dataset import ranges
from imgsweep.dataset.look import Look
from imgsweep.decisions.vitals import vitals
from imgsweep.matrix import Arrays
from imgsweep.reading.decode import Batch

VERSION = 5
MINIATURE_SIDE = 320
MINIATURE_FROM = 250_000  # pixels: a larger image is too slow to decode again for the report
_USEFUL_SIDE = 64  # to tell colour from grey


@dataclass(frozen=True)
class Survey:
    """Arrays with a row for each readable image."""

    size: np.ndarray  # width and height, upright
    bands: np.ndarray
    dtype: np.ndarray  # its name
    format: np.ndarray  # of its file
    mode: np.ndarray  # the colour mode of its file
    colour: np.ndarray
    whole: np.ndarray  # no value has a fraction
    extremes: np.ndarray  # (images, bands, 2); an image with fewer bands than others repeats its last
    bulk: np.ndarray  # the same without stray values
    fingerprint: np.ndarray  # a hash of its values
    vitals: np.ndarray  # its contrast and its coherence

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, rows: np.ndarray) -> "Survey":
        return Survey(**{name: values[rows] for name, values in vars(self).items()})

    @classmethod
    def of(cls, batch: Batch) -> Self:
        pixels = np.ascontiguousarray(batch.pixels)
        count, bands = len(pixels), pixels.shape[3]
        values = pixels.reshape(count, -1)
        if pixels.dtype == np.uint8:  # no byte is a stray, and all bands have one range
            extremes = bulk = np.stack([values.min(axis=1), values.max(axis=1)], axis=1)[:, np.newaxis].astype(float)
        else:
            extremes, bulk = ranges.extremes(pixels), ranges.bulk(pixels)
        return cls(
            size=np.full((count, 2), batch.size, np.int32),
            bands=np.full(count, bands, np.int32),
            dtype=np.full(count, pixels.dtype.name.encode()),
            format=np.full(count, batch.format.encode()),
            mode=np.full(count, batch.mode.encode()),
            colour=_has_colour(pixels, bulk) if bands == 3 else np.zeros(count, bool),
            whole=~(values > np.floor(values)).any(axis=1) if pixels.dtype.kind == "f" else np.ones(count, bool),
            extremes=extremes,
            bulk=bulk,
            fingerprint=batch.fingerprints,
            vitals=vitals(pixels),
        )

    @classmethod
    def joined(cls, pieces: Sequence[Arrays]) -> Self:
        """From the arrays of batches or shards, end to end. At least one must have a readable image."""
        columns = {field.name: [piece[field.name] for piece in pieces if piece] for field in fields(cls)}
        bands = np.arange(max(piece.shape[1] for piece in columns["bulk"]))
        for name in ("extremes", "bulk"):
            columns[name] = [piece.take(bands, axis=1, mode="clip") for piece in columns[name]]
        return cls(**{name: np.concatenate(values) for name, values in columns.items()})

    def look(self) -> Look:
        width, height = np.median(self.size, axis=0)
        bands = int(self.bands.max())
        return Look(
            count=len(self),
            width=round(width),
            height=round(height),
            same_size=bool((self.size == self.size[0]).all()),
            colour=bool(self.colour.any()),
            bands=None if bands in (1, 3) else bands,
        )


class Surveyor:
    """Is shown a shard's batches as they are decoded."""

    def __init__(self) -> None:
        self.pieces: list[Arrays] = []
        self.miniatures: dict[str, np.ndarray] = {}  # small JPEG files of large 8-bit pictures, by position
        self.notes: set[str] = set()

    def record(self, batch: Batch) -> None:
        self.pieces.append(vars(Survey.of(batch)))
        self.notes.add(batch.note)
        is_picture = batch.format != "array" and batch.pixels.dtype == np.uint8 and batch.pixels.shape[3] in (1, 3)
        if is_picture and batch.size[0] * batch.size[1] >= MINIATURE_FROM:
            from imgsweep.previews import preview

            for position, image in zip(batch.positions, halved(batch.pixels, MINIATURE_SIDE), strict=True):
                self.miniatures[str(position)] = np.frombuffer(preview(image, MINIATURE_SIDE), np.uint8)

    def arrays(self) -> Arrays:
        return vars(Survey.joined(self.pieces)) | self.miniatures if self.pieces else {}


def _has_colour(pixels: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """Lossy formats leave a grey picture's channels a level or two apart."""
    planes = np.ascontiguousarray(np.moveaxis(halved(pixels, _USEFUL_SIDE), -1, 1), dtype=np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(planes[:, ::2] - planes[:, 1:2]).reshape(len(pixels), -1)
    return np.fmax.reduce(gaps, axis=1) > 0.01 * np.fmax.reduce(np.abs(bulk), axis=(1, 2))


def halved(batch: np.ndarray, side: int) -> np.ndarray:
    """As often as the short side stays at least `side`."""
    while min(batch.shape[1:3]) >= 2 * side:
        import cv2

        batch = batch if batch.dtype in (np.uint8, np.uint16) else batch.astype(np.float32, copy=False)
        half = (batch.shape[2] // 2, batch.shape[1] // 2)
        batch = np.stack([np.atleast_3d(cv2.resize(each, half, interpolation=cv2.INTER_LINEAR)) for each in batch])
    return batch
