"""TIFF, through tifffile: any number of bands, of any type, in any layout."""

import io
import math

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from imgsweep.errors import UnreadableImage
from imgsweep.reading.decoders.alpha import opacity_of
from imgsweep.reading.decoders.decoded import (
    NO_DATA_NOTE,
    STACK_NOTE,
    Decoded,
    bands_first,
    check_size,
    mode_of,
    without,
)
from imgsweep.reading.limits import MAX_BANDS, MAX_PAGES

_BAND_AXES = "CES"  # tifffile's letters for channel, wavelength and sample
_PICTURE_COLOURS = (PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
_OPACITIES = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_tiff(data: bytes) -> Decoded | None:
    """None for an ordinary picture whose values are not its colours: palette, CMYK, YCbCr, Lab, under 8 bits."""
    # Closing the stream frees the data, which tifffile's circular references would keep until the next collection.
    # An OME file may name other files, which are not ours to open.
    with io.BytesIO(data) as stream, TiffFile(stream, _multifile=False) as tiff:
        _check_pages(tiff)
        series = tiff.series[0]
        page = series.keyframe
        plain_pages = series.kind in ("generic", "uniform")
        source = page if plain_pages else series
        if source.size == page.size and _is_picture(page):
            return None
        axes = _name_axes(source.axes, source.shape)
        lengths = dict(zip(axes, source.shape, strict=True))
        bands = math.prod(lengths.get(axis, 1) for axis in _BAND_AXES)
        unpacked = max(source.nbytes, math.prod(page.chunks) * series.dtype.itemsize)
        check_size(lengths["X"], lengths["Y"], bands, unpacked=unpacked)
        if series.dtype.kind not in "buif":
            raise UnreadableImage(f"its values are {series.dtype}, not real numbers")
        end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
        if end > len(data) and (page.is_tiled or page.compression != COMPRESSION.NONE):  # these would be padded
            raise UnreadableImage("truncated TIFF")
        pixels = _middle_plane(source.asarray(maxworkers=1), axes)
        notes = []
        if plain_pages and len(tiff.pages) > 1 and not tiff.pages[1].aspage().subfiletype & 1:  # 1 marks an overview
            notes.append("Of a TIFF's pages that are not marked as channels, the first is read.")
        elif pixels.size < source.size:
            notes.append(STACK_NOTE)
        return _interpret(pixels, page, notes).upright(page.tags.valueof("Orientation", 1))


def _check_pages(tiff: TiffFile) -> None:
    """Each page points to the next, and tifffile would follow a loop of them for ever."""
    try:
        tiff.pages[MAX_PAGES]
    except IndexError:
        return
    raise UnreadableImage(f"its pages form a loop, or are over the limit of {MAX_PAGES:,}")


def _is_picture(page: TiffPage) -> bool:
    bits = np.max(page.bitspersample)
    return bool(bits < 8 or (page.photometric in _PICTURE_COLOURS and (bits == 8 or page.samplesperpixel > 1)))


def _name_axes(axes: str, shape: tuple[int, ...]) -> str:
    """An array saved by `tifffile.imwrite` with no axes has a Q for unknown, and is read as that array would be."""
    if axes == "QYX":
        first = bands_first(shape)
        if shape[0 if first else 2] <= MAX_BANDS:
            return "CYX" if first else "YXC"
    return axes


def _middle_plane(stack: np.ndarray, axes: str) -> np.ndarray:
    """As (height, width, bands)."""
    kept = [axis for axis in axes if axis in "YX" + _BAND_AXES]
    plane = stack[
        tuple(slice(None) if axis in kept else length // 2 for axis, length in zip(axes, stack.shape, strict=True))
    ]
    plane = np.moveaxis(plane, (kept.index("Y"), kept.index("X")), (0, 1))
    return plane.reshape(*plane.shape[:2], -1)


def _interpret(pixels: np.ndarray, page: TiffPage, notes: list[str]) -> Decoded:
    """Applies what the tags say of the values."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    extras = page.extrasamples if pixels.shape[2] == page.samplesperpixel > len(page.extrasamples) else ()
    place = next((place - len(extras) for place, kind in enumerate(extras) if kind in _OPACITIES), None)
    colours = pixels if place is None else np.delete(pixels, place, axis=2)
    mode = mode_of(colours.shape[2])
    missing = _no_data(colours, page)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colours = _inverted(colours, page.bitspersample)
    if place is None:
        if missing is not None and missing.any():
            colours = without(colours, missing)
            notes.append(NO_DATA_NOTE)
        return Decoded(pixels=colours, format="TIFF", mode=mode, note=" ".join(notes))

    alpha = pixels[..., [place]]
    if extras[place] == EXTRASAMPLE.ASSOCALPHA:  # the colours are already multiplied by it
        colours = _divided(colours, opacity_of(alpha[np.newaxis])[0])
    if pixels.dtype != np.uint8:
        notes.append("A TIFF band that is tagged as alpha is taken for transparency.")
    pixels = np.concatenate([colours, alpha], axis=2)
    mode += "A" if mode.isalpha() else " and alpha"
    return Decoded(pixels=pixels, format="TIFF", mode=mode, alpha=True, note=" ".join(notes))


def _no_data(pixels: np.ndarray, page: TiffPage) -> np.ndarray | None:
    """Where the value is the one in GDAL's tag."""
    try:
        value = float(page.tags["GDAL_NODATA"].value.replace(",", "."))
    except (KeyError, ValueError):
        return None
    if pixels.dtype.kind == "f" and abs(value) > 1e38:  # a type's extreme, often written with too few digits
        return np.isclose(pixels, np.float64(value), rtol=1e-5)
    return pixels == value


def _inverted(pixels: np.ndarray, bits: int) -> np.ndarray:
    if pixels.dtype.kind == "u" and bits > 1:
        return 2**bits - 1 - pixels
    return 1 - pixels if pixels.dtype.kind == "f" else ~pixels


def _divided(colours: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    values = colours / np.where(opacity > 0, opacity, 1)
    if colours.dtype.kind != "f":
        values = np.rint(values).clip(max=np.iinfo(colours.dtype).max)
    return values.astype(colours.dtype)
