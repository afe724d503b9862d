"""The one way from a file, or the rows of an array, to pixels. Training, prediction and thumbnails all take it."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError

from imgsweep.errors import UnreadableImage
from imgsweep.matrix import runs
from imgsweep.reading.bare import read_bare
from imgsweep.reading.limits import MAX_PIXELS

Undecoded = Sequence[bytes] | np.ndarray

VERSION = 1  # of decoding. Saved models name theirs, so an earlier one must go on giving the same pixels.
REDUCED_SIDE = 512  # a large JPEG is decoded at 1/2, 1/4 or 1/8 size while its short side stays at least this
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_BATCH_VALUES, _BATCH_IMAGES = 2**21, 4096
_STACK_VALUES = 2**17
_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")  # EPS would start Ghostscript
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_LIGHT_INK = 0.85  # a drawing lighter than this would vanish on white

# Pillow warns of damaged metadata, which does not matter here, and of sizes that MAX_PIXELS decides on.
warnings.filterwarnings("ignore", module=r"PIL\.", category=UserWarning)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
PngImagePlugin.MAX_TEXT_CHUNK = 16 << 20  # editors leave more than Pillow's 1 MB of metadata


@dataclass(frozen=True)
class Batch:
    """Images of one size, upright and opaque, with their own values: (n, height, width, 1 or 3)."""

    pixels: np.ndarray
    positions: np.ndarray  # in their shard
    size: tuple[int, int]  # their full width and height, however reduced they were decoded
    format: str = "array"  # or that of their files, such as JPEG


def read_shard(shard: Undecoded, errors: dict[int, str], *, version: int = VERSION) -> Iterator[Batch]:
    """A shard's readable images, in order. Why each of the others is unreadable goes into `errors`."""
    for batch in _array_batches(shard) if isinstance(shard, np.ndarray) else _file_batches(shard, errors):
        pixels, positions = flatten(batch.pixels), batch.positions
        if pixels.dtype.kind == "f" and (blank := ~np.isfinite(pixels).any(axis=(1, 2, 3))).any():
            errors.update(dict.fromkeys(positions[blank].tolist(), "no value is a finite number"))
            pixels, positions = pixels[~blank], positions[~blank]
        if len(pixels):
            yield Batch(pixels, positions, batch.size, batch.format)


def _array_batches(rows: np.ndarray) -> Iterator[Batch]:
    rows = np.asarray(rows if rows.ndim == 4 else rows[..., np.newaxis])
    for run in runs(len(rows), min(_BATCH_VALUES // math.prod(rows.shape[1:]), _BATCH_IMAGES)):
        yield Batch(rows[run], np.arange(run.start, run.stop), (rows.shape[2], rows.shape[1]))


def _file_batches(files: Sequence[bytes], errors: dict[int, str]) -> Iterator[Batch]:
    """Small images that follow one another are stacked, so that what comes next can be vectorised."""

    def decoded() -> Iterator[tuple[int, np.ndarray, tuple[int, int]]]:
        for position in range(len(files)):
            try:
                yield position, *read_raw(files[position], side=REDUCED_SIDE)
            except UnreadableImage as error:
                errors[position] = str(error)

    for (shape, _, size), alike in groupby(decoded(), lambda one: (one[1].shape, one[1].dtype, one[2])):
        while stack := list(islice(alike, max(_STACK_VALUES // math.prod(shape), 1))):
            positions, images, _ = zip(*stack, strict=True)
            yield Batch(np.stack(images) if len(images) > 1 else images[0][np.newaxis], np.array(positions), size)


def read_raw(data: bytes, *, side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    """The first frame, upright, with its own values and any alpha channel; and its full width and height."""
    if not data:
        raise UnreadableImage("empty or unreadable file")
    if (pixels := read_bare(data)) is not None:
        return pixels, (pixels.shape[1], pixels.shape[0])
    kind = "image"
    try:
        formats = (*_FORMATS, _set_up_heif()) if data[4:8] == b"ftyp" else _FORMATS
        with Image.open(io.BytesIO(data), formats=formats) as image:
            kind = image.format or kind
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return _read_frame(image, data, side)
    except UnidentifiedImageError:
        raise UnreadableImage("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise UnreadableImage(f"over the limit of {MAX_PIXELS:,} pixels an image") from None
    except MemoryError:
        raise
    except Exception as error:  # decoders raise errors of every type on damaged files
        truncated = "truncated" in str(error).lower()
        raise UnreadableImage(f"truncated {kind}" if truncated else f"damaged {kind} ({error})".strip()) from error


def flatten(batch: np.ndarray) -> np.ndarray:
    """Lays images with an alpha channel on white, or on black those whose visible part is itself nearly white."""
    if not has_alpha(batch):
        return batch
    colours, opacity = batch[..., :-1], opacity_of(batch)
    if opacity.min() >= 1:
        return np.ascontiguousarray(colours)
    white, ink = _white(batch), colours * opacity
    light = grey(ink).sum(axis=(1, 2)) > _LIGHT_INK * white.ravel() * opacity.sum(axis=(1, 2, 3))
    ink += np.where(light.reshape(-1, 1, 1, 1), 0, white) * (1 - opacity)
    return (ink if batch.dtype.kind == "f" else np.rint(ink)).astype(batch.dtype)


def grey(batch: np.ndarray) -> np.ndarray:
    return batch @ LUMA if batch.shape[-1] == 3 else batch[..., 0]


def _read_frame(image: Image.Image, data: bytes, side: int | None) -> tuple[np.ndarray, tuple[int, int]]:
    size = image.size
    deep_colour = _is_deep_colour(image)
    draft = image.draft(None, (side, side)) if side and image.format in ("JPEG", "MPO") else None
    image.load()
    orientation = _orientation(image)  # after loading, which itself turns a TIFF upright
    if draft and draft[1][2:] != image.size:  # the last row and column are partly padding
        image = image.resize(image.size, Image.Resampling.BILINEAR, box=draft[1])
    pixels = np.atleast_3d(_read_deep_colour(data) if deep_colour else _by_mode(image))
    size = size if draft else (pixels.shape[1], pixels.shape[0])
    if orientation >= 5:
        pixels, size = pixels.swapaxes(0, 1), size[::-1]
    pixels = pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return np.ascontiguousarray(pixels, dtype=pixels.dtype.newbyteorder("=")), size


def _orientation(image: Image.Image) -> int:
    try:
        orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to lose the picture
        return 1
    return orientation if 1 <= orientation <= 8 else 1


def _by_mode(image: Image.Image) -> np.ndarray:
    if image.mode in _DEEP_MODES:
        pixels = np.asarray(image)
        return pixels.astype(np.uint16) if image.mode == "I" and image.format == "PPM" else pixels
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _is_deep_colour(image: Image.Image) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera 16 levels."""
    tiles = getattr(image, "tile", None)
    return image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA") and ";16" in str(tiles and tiles[0].args)


def _read_deep_colour(data: bytes) -> np.ndarray:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


@cache
def _set_up_heif() -> str:
    """HEIF and its kin AVIF would each decode on every core."""
    import pillow_heif
    from PIL import AvifImagePlugin

    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    pillow_heif.register_heif_opener(decode_threads=1)
    return "HEIF"


def has_alpha(batch: np.ndarray) -> bool:
    return batch.shape[-1] in (2, 4)


def _white(batch: np.ndarray) -> np.ndarray:
    """Each image's full value, which only the unsigned types state."""
    if batch.dtype in (np.uint8, np.uint16):
        return np.full((len(batch), 1, 1, 1), np.iinfo(batch.dtype).max, np.float32)
    return np.where(batch.max(axis=(1, 2, 3), keepdims=True) > 1, np.float32(255), np.float32(1))


def opacity_of(batch: np.ndarray) -> np.ndarray:
    return (batch[..., -1:] / _white(batch)).clip(0, 1)
