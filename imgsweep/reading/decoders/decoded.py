"""What every decoder gives, and the rules that they share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imgsweep.errors import UnreadableImage
from imgsweep.reading.limits import MAX_BANDS, MAX_FILE_BYTES, MAX_PIXELS, MAX_SIDE

PICTURE_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # by the number of channels
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS:,} pixels an image"
STACK_NOTE = "Of a z or time stack, the middle plane is read."
NO_DATA_NOTE = "Values that a file tags as no data are left out of the range."


@dataclass(frozen=True, kw_only=True)
class Decoded:
    """One image with its own values, shaped (height, width, channels)."""

    pixels: np.ndarray
    format: str
    mode: str
    alpha: bool = False  # whether the last channel is opacity, and not a band
    note: str = ""
    full_size: tuple[int, int] | None = None  # width and height, if it was decoded smaller

    @property
    def size(self) -> tuple[int, int]:
        return self.full_size or (self.pixels.shape[1], self.pixels.shape[0])

    def upright(self, orientation: int) -> Self:
        """Turned and mirrored as an EXIF orientation asks."""
        if orientation not in range(2, 9):
            return self
        pixels = self.pixels
        full_size = self.full_size
        if orientation >= 5:
            pixels = pixels.swapaxes(0, 1)
            full_size = full_size and (full_size[1], full_size[0])
        pixels = pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
        return replace(self, pixels=pixels, full_size=full_size)


@contextmanager
def blaming(format: str) -> Iterator[None]:
    """Decoders raise errors of every type on damaged files."""
    try:
        yield
    except (UnreadableImage, MemoryError):
        raise
    except Exception as error:
        truncated = "truncated" in str(error).lower()
        raise UnreadableImage(f"truncated {format}" if truncated else f"damaged {format} ({error})") from error


def check_size(width: int, height: int, bands: int = 1, *, unpacked: int = 0) -> None:
    """Refuses an image by its header, before memory is spent on it."""
    if width * height > MAX_PIXELS:
        raise UnreadableImage(TOO_MANY_PIXELS)
    if max(width, height) > MAX_SIDE:
        raise UnreadableImage(f"{width:,}x{height:,}, over the limit of {MAX_SIDE:,} pixels a side")
    if bands > MAX_BANDS:
        raise UnreadableImage(f"{bands:,} bands, over the limit of {MAX_BANDS:,}")
    if unpacked > MAX_FILE_BYTES:
        raise UnreadableImage(f"unpacks to {unpacked:,} bytes, over the limit of {MAX_FILE_BYTES:,} an image")


def bands_first(shape: tuple[int, ...]) -> bool:
    """Whether an image whose three axes have no names is (bands, height, width), as PyTorch and rasterio have it."""
    first, middle, last = shape
    if last in (1, 3, 4) or first in (1, 3, 4):
        return last not in (1, 3, 4)
    return first != middle and (middle == last or first < last)


def mode_of(bands: int) -> str:
    """For an image with no alpha."""
    return PICTURE_MODES[bands] if bands in (1, 3) else f"{bands} bands"


def without(pixels: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """NaN where `missing` is true, in a type that holds every other value exactly."""
    if not missing.any():
        return pixels
    values = pixels.astype(np.promote_types(pixels.dtype, np.float32))
    values[missing] = np.nan
    return values
