"""JPEG 2000 with more bits or bands than Pillow keeps, through imagecodecs."""

import struct

import numpy as np

from imgsweep.reading.decoders.decoded import PICTURE_MODES, Decoded, check_size, mode_of

_CODESTREAM = b"\xff\x4f\xff\x51"
STARTS = (_CODESTREAM, b"\0\0\0\x0cjP  ")


def read_jpeg2000(data: bytes) -> Decoded | None:
    """None for an ordinary picture."""
    import imagecodecs

    start = data.index(_CODESTREAM)
    right, bottom, left, top, bands, depth = struct.unpack_from(">4I16xHB", data, start + 8)
    if depth < 8 and bands <= 4:  # the bits less one, plus 128 if signed
        return None
    width, height = right - left, bottom - top
    check_size(width, height, bands, unpacked=width * height * bands * 4)  # OpenJPEG works in 32 bits
    pixels = np.atleast_3d(imagecodecs.jpeg2k_decode(data, planar=False, numthreads=1))
    alpha = bands in (2, 4) and b"cdef" in data[:start]  # the box that says which channel is opacity
    mode = PICTURE_MODES[bands] if alpha else mode_of(bands)
    return Decoded(pixels=pixels, format="JPEG2000", mode=mode, alpha=alpha)
