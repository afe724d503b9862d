"""The one way from a file, or the rows of an array, to pixels. Training, prediction and thumbnails all take it.

Saved models name their version of decoding, so each version must go on giving the same pixels:

1. Every file goes through Pillow, and a second or fourth channel is always alpha.
2. TIFF, DICOM, deep PPM and deep JPEG 2000 keep their true values and all their bands.
"""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from imgsweep.errors import UnreadableImage
from imgsweep.matrix import hashes, runs
from imgsweep.reading.decoders import jpeg2000
from imgsweep.reading.decoders.alpha import LUMA, lay_on_ground, opacity_of
from imgsweep.reading.decoders.decoded import PICTURE_MODES, Decoded, blaming, check_size, mode_of
from imgsweep.reading.decoders.pictures import read_picture
from imgsweep.reading.decoders.settings import lenient
from imgsweep.reading.decoders.small import read_small

__all__ = ["LUMA", "Batch", "Undecoded", "has_alpha", "opacity_of", "read_raw", "read_shard"]

Undecoded = Sequence[bytes] | np.ndarray

VERSION = 2
REDUCED_SIDE = 512  # a large JPEG is decoded at 1/2, 1/4 or 1/8 size while its short side stays at least this
_BATCH_VALUES, _BATCH_IMAGES = 2**19, 4096
_STACK_VALUES = 2**17
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@dataclass(frozen=True)
class Batch:
    """Images of one size and kind, upright and opaque, with their own values: (n, height, width, bands)."""

    pixels: np.ndarray
    positions: np.ndarray  # in their shard
    size: tuple[int, int]  # their full width and height, however reduced they were decoded
    format: str = "array"  # or that of their files, such as JPEG
    mode: str = ""  # as stored: L, RGB, RGBA, P, CMYK, MONOCHROME1, 13 bands, ...
    note: str = ""  # for the summary, if a rule had to be applied

    @cached_property
    def fingerprints(self) -> np.ndarray:
        return hashes(self.pixels, seed=self.pixels.shape[3])


def read_shard(
    shard: Undecoded, errors: dict[int, str], *, version: int = VERSION, side: int | None = REDUCED_SIDE
) -> Iterator[Batch]:
    """A shard's readable images, in order. Why each of the others is unreadable goes into `errors`."""
    stacks = (
        _array_stacks(shard, version) if isinstance(shard, np.ndarray) else _file_stacks(shard, errors, version, side)
    )
    for pixels, positions, first in stacks:
        if version > 1 and pixels.dtype == np.float16:  # few libraries compute with it
            pixels = pixels.astype(np.float32)
        if first.alpha:
            pixels = lay_on_ground(pixels)
        if pixels.dtype.kind == "f" and (blank := ~np.isfinite(pixels).any(axis=(1, 2, 3))).any():
            errors.update(dict.fromkeys(positions[blank].tolist(), "no value is a finite number"))
            pixels, positions = pixels[~blank], positions[~blank]
        if len(pixels):
            yield Batch(pixels, positions, first.size, first.format, first.mode, first.note)


def read_image(data: bytes, *, side: int | None = None, version: int = VERSION) -> Decoded:
    """One file, upright, with its own values, all its bands and any alpha. The format is told from the content."""
    if not data:
        raise UnreadableImage("empty or unreadable file")
    with lenient:
        if image := read_small(data, side):
            return image
        with blaming("image"):
            image = _read_scientific(data, version) or read_picture(data, side=side, version=version)
    if not image.pixels.size:
        raise UnreadableImage(f"damaged {image.format} (it has no pixels)")
    return replace(image, pixels=np.ascontiguousarray(image.pixels, image.pixels.dtype.newbyteorder("=")))


def read_raw(data: bytes, *, side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    """A file as a picture: grey or three bands, then any alpha; and its full width and height."""
    image = read_image(data, side=side)
    bands = image.pixels.shape[2] - image.alpha
    if bands in (1, 3):
        return image.pixels, image.size
    shown = [0, 1, 2] if bands > 3 else [0]
    return np.ascontiguousarray(image.pixels[..., shown + [-1] * image.alpha]), image.size


def has_alpha(pictures: np.ndarray) -> bool:
    """For what `read_raw` gives. A Batch has none, whatever its number of bands."""
    return pictures.shape[-1] in (2, 4)


def _is_dicom(start: bytes) -> bool:
    """By the mark after the preamble, or in older files by the first tag."""
    return start[128:132] == b"DICM" or start[:4] in (b"\x02\0\0\0", b"\x08\0\0\0", b"\x08\0\x05\0", b"\x08\0\x08\0")


def _read_scientific(data: bytes, version: int) -> Decoded | None:
    """None for a file that Pillow reads."""
    if data.startswith(b"\x93NUMPY"):  # one array of those given from Python
        pixels = np.atleast_3d(np.load(io.BytesIO(data)))
        check_size(pixels.shape[1], pixels.shape[0], pixels.shape[2])
        return _describe_array(pixels, version)
    if version == 1:
        return None
    if _is_dicom(data):  # before TIFF, as a DICOM file's preamble may be a TIFF header
        from imgsweep.reading.decoders.dicom import read_dicom

        with blaming("DICOM"):
            return read_dicom(data)
    if data.startswith(_TIFF_STARTS):
        from imgsweep.reading.decoders.tiff import read_tiff

        with blaming("TIFF"):
            return read_tiff(data)
    if data.startswith(jpeg2000.STARTS):
        with blaming("JPEG2000"):
            return jpeg2000.read_jpeg2000(data)
    return None


def _describe_array(pixels: np.ndarray, version: int) -> Decoded:
    """Two or four channels of bytes are LA or RGBA, as Pillow gives them. Most others are measurements."""
    channels = pixels.shape[2]
    if has_alpha(pixels) and (version == 1 or pixels.dtype == np.uint8 or _ends_in_opacity(pixels)):
        mode = PICTURE_MODES[channels]
        note = f"Arrays of {channels} channels are read as {mode}. Give them as uint16 if all are bands."
        return Decoded(pixels=pixels, format="array", mode=mode, alpha=True, note=note)
    return Decoded(pixels=pixels, format="array", mode=mode_of(channels))


def _ends_in_opacity(pixels: np.ndarray) -> bool:
    """As Matplotlib reads a PNG: floats from 0 to 1, whose last channel is mostly exactly opaque or clear."""
    last = pixels[..., -1]
    is_shares = pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() == last.max() == 1
    return bool(is_shares and np.mean((last == 0) | (last == 1)) > 0.5)


_Stack = tuple[np.ndarray, np.ndarray, Decoded]  # pixels, positions, and the first image, which stands for all


def _array_stacks(rows: np.ndarray, version: int) -> Iterator[_Stack]:
    rows = np.asarray(rows if rows.ndim == 4 else rows[..., np.newaxis])
    for run in runs(len(rows), min(_BATCH_VALUES // math.prod(rows.shape[1:]), _BATCH_IMAGES)):
        yield rows[run], np.arange(run.start, run.stop), _describe_array(rows[run.start], version)


def _file_stacks(files: Sequence[bytes], errors: dict[int, str], version: int, side: int | None) -> Iterator[_Stack]:
    """Small images that follow one another are stacked, so that what comes next can be vectorised."""

    def decoded() -> Iterator[tuple[int, Decoded]]:
        """The settings are changed once for many small images, and are never left changed for the caller."""
        position = 0
        while position < len(files):
            ready, values = [], 0
            with lenient:
                while position < len(files) and values < _STACK_VALUES:
                    try:
                        image = read_image(files[position], side=side, version=version)
                        ready.append((position, image))
                        values += image.pixels.size
                    except UnreadableImage as error:
                        errors[position] = str(error)
                    position += 1
            yield from ready

    def kind(entry: tuple[int, Decoded]) -> tuple:
        image = entry[1]
        return image.pixels.shape, image.pixels.dtype, image.full_size, image.format, image.mode, image.note

    for (shape, *_), alike in groupby(decoded(), kind):
        while stack := list(islice(alike, max(_STACK_VALUES // math.prod(shape), 1))):
            positions, images = zip(*stack, strict=True)
            pixels = np.stack([image.pixels for image in images]) if len(images) > 1 else images[0].pixels[np.newaxis]
            yield pixels, np.array(positions), images[0]
