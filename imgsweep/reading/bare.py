"""Small 8-bit PNG and JPEG files with no metadata that matters go straight to Pillow's decoders.

For such a file `Image.open` costs twice as much as the decoding, and data sets hold them by the hundred thousand.
"""

import struct
from zlib import crc32

import numpy as np
from PIL import Image

MOST_PIXELS = 256 * 256
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_MODES = {b"\x08\0\0\0\0": "L", b"\x08\x02\0\0\0": "RGB", b"\x08\x06\0\0\0": "RGBA"}  # none is interlaced
_PNG_IGNORED = frozenset({b"IHDR", b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"tIME", b"bKGD"})
_JPEG_MODES = {1: "L", 3: "RGB"}
_JPEG_FRAMES, _JPEG_SCAN = (0xFFC0, 0xFFC2), 0xFFDA
_JPEG_PLAIN = frozenset({0xFFE0, 0xFFDB, 0xFFC4, 0xFFDD, 0xFFFE})  # JFIF, tables, restarts and comments


def read_bare(data: bytes) -> np.ndarray | None:
    """Pixels shaped (height, width, channels), or None for a file of any other kind, or a damaged one."""
    try:
        if data.startswith(_PNG_START):
            return _read_png(data)
        return _read_jpeg(data) if data.startswith(b"\xff\xd8") else None
    except (ValueError, LookupError, struct.error):
        return None


def _read_png(data: bytes) -> np.ndarray | None:
    width, height = struct.unpack_from(">II", data, 16)
    mode, place = _PNG_MODES[data[24:29]], 8
    pieces: list[bytes] = []
    while 0 < width * height <= MOST_PIXELS:
        length, kind = struct.unpack_from(">I4s", data, place)
        end = place + 8 + length
        if kind == b"IEND":
            return _decoded(mode, width, height, b"".join(pieces), "zip", mode)
        if kind == b"IDAT":
            pieces.append(data[place + 8 : end])
        elif pieces or kind not in _PNG_IGNORED or crc32(data[place + 4 : end]) != int.from_bytes(data[end : end + 4]):
            break
        place = end + 4
    return None


def _read_jpeg(data: bytes) -> np.ndarray | None:
    place, width, height, channels = 2, 0, 0, 0
    while True:
        marker, length = struct.unpack_from(">HH", data, place)
        if marker in _JPEG_FRAMES:
            height, width, channels = struct.unpack_from(">HHB", data, place + 5)
        elif marker not in _JPEG_PLAIN:
            break
        place += 2 + length
    if marker != _JPEG_SCAN or not 0 < width * height <= MOST_PIXELS:
        return None
    return _decoded(_JPEG_MODES[channels], width, height, data, "jpeg", _JPEG_MODES[channels], "")


def _decoded(mode: str, width: int, height: int, data: bytes, *decoder: str) -> np.ndarray:
    image = Image.frombytes(mode, (width, height), data, *decoder)
    return np.ndarray((height, width, len(mode)), np.uint8, image.tobytes())
