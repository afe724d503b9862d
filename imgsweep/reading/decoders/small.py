"""Small 8-bit PNG and JPEG files with no metadata that matters go straight to libpng and libjpeg.

Pillow gives the same pixels at two to four times the cost, and data sets hold such files by the hundred thousand.
"""

import re
from collections.abc import Callable

import numpy as np

from imgsweep.reading.decoders.decoded import PICTURE_MODES, Decoded

_MOST_BYTES = 2**18
_SIDE = 512  # a small image has no more values than such a square in colour
_THUMBNAIL_SIDE = 256  # likewise when less is asked for, as Pillow can then skip detail
_PLAIN_PNG = (b"\x08\0\0\0\0", b"\x08\x02\0\0\0", b"\x08\x06\0\0\0")  # L, RGB and RGBA, not interlaced
_PNG_EXTRAS = re.compile(rb"tRNS|acTL|eXIf|exif|XML:")  # transparency, animation, and places for an orientation
_JPEG_EXTRAS = re.compile(rb"\xff[\xe1-\xef]")  # EXIF, XMP, Adobe's colour spaces, ...


def read_small(data: bytes, side: int | None = None) -> Decoded | None:
    """None for a file of any other kind, or a damaged one."""
    if len(data) > _MOST_BYTES:
        return None
    import imagecodecs

    decode: Callable[..., np.ndarray]
    if data.startswith(b"\x89PNG") and _is_plain_png(data):
        format = "PNG"
        decode = imagecodecs.png_decode
    elif data.startswith(b"\xff\xd8") and _is_plain_jpeg(data):
        format = "JPEG"
        decode = imagecodecs.jpeg8_decode
    else:
        return None
    room = 3 * (_THUMBNAIL_SIDE if side and side < _SIDE else _SIDE) ** 2
    try:
        # An image that does not fit `out` is refused before it is decoded.
        pixels = decode(data, out=np.empty(room, np.uint8).data)  # type: ignore[arg-type]
    except (RuntimeError, ValueError):
        return None
    pixels = pixels.reshape(*pixels.shape[:2], -1).copy()
    channels = pixels.shape[2]
    if pixels.dtype != np.uint8 or (format == "JPEG" and channels not in (1, 3)):
        return None
    return Decoded(pixels=pixels, format=format, mode=PICTURE_MODES[channels], alpha=channels == 4)


def _is_plain_png(data: bytes) -> bool:
    """Only the metadata is searched: going through the pixels too would take as long as decoding them."""
    last = data.rfind(b"IDAT")
    metadata = data[: data.find(b"IDAT")] + data[last + int.from_bytes(data[last - 4 : last]) :]
    return data[24:29] in _PLAIN_PNG and not _PNG_EXTRAS.search(metadata)


def _is_plain_jpeg(data: bytes) -> bool:
    """It must be whole, as libjpeg would pad it."""
    return data.endswith(b"\xff\xd9") and not _JPEG_EXTRAS.search(data, 0, data.find(b"\xff\xda"))
