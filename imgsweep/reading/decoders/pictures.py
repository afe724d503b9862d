"""Ordinary pictures, through Pillow. It cuts deep colour to 8 bits, so those values come from elsewhere."""

import io
import re
from contextlib import nullcontext

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from imgsweep.errors import UnreadableImage
from imgsweep.reading.decoders.decoded import TOO_MANY_PIXELS, Decoded, blaming, check_size
from imgsweep.reading.decoders.settings import one_thread, quiet_opencv

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")  # EPS would start Ghostscript
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")


def read_picture(data: bytes, *, side: int | None, version: int) -> Decoded:
    """The first frame. A JPEG is decoded at 1/2, 1/4 or 1/8 size while its short side stays at least `side`."""
    with one_thread if _is_heif_or_avif(data) else nullcontext(), _open(data) as image:
        check_size(*image.size)
        format = "JPEG" if image.format == "MPO" else str(image.format)
        with blaming(format):
            if version > 1 and format == "PPM" and _is_deep_ppm(image):
                return Decoded(pixels=_read_deep_ppm(image, data), format=format, mode=image.mode)
            return _read_frame(image, data, format, side if format == "JPEG" else None)


def pixels_of(image: Image.Image) -> np.ndarray:
    """Grey or RGB, then any alpha."""
    if image.mode in _DEEP_MODES:
        pixels = np.asarray(image)
        return pixels.astype(np.uint16) if image.mode == "I" and image.format == "PPM" else pixels
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def orientation_of(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # damaged metadata is no reason to lose the picture
        return 1


def _is_heif_or_avif(data: bytes) -> bool:
    return data[4:8] == b"ftyp"


def _open(data: bytes) -> ImageFile.ImageFile:
    try:
        try:
            return Image.open(io.BytesIO(data), formats=_FORMATS)
        except UnidentifiedImageError:
            if not _is_heif_or_avif(data):
                raise
        from pi_heif.as_plugin import HeifImageFile  # not registered with Pillow, which is the whole program's

        return HeifImageFile(io.BytesIO(data))
    except (UnidentifiedImageError, SyntaxError):
        raise UnreadableImage("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise UnreadableImage(TOO_MANY_PIXELS) from None


def _read_frame(image: ImageFile.ImageFile, data: bytes, format: str, side: int | None) -> Decoded:
    full_size = image.size
    mode = image.mode
    deep_colour = format in ("PNG", "TIFF") and mode in ("RGB", "RGBA") and ";16" in str(image.tile[0].args)
    draft = image.draft(None, (side, side)) if side else None
    image.load()
    orientation = orientation_of(image)  # after loading, which itself turns a TIFF upright
    if deep_colour:
        pixels = _read_deep_png(data) if format == "PNG" else _read_deep_tiff(data)
    elif draft and draft[1][2:] != image.size:  # the last row and column are partly padding
        pixels = pixels_of(image.resize(image.size, Image.Resampling.BILINEAR, box=draft[1]))
    else:
        pixels = pixels_of(image)
    pixels = np.atleast_3d(pixels)
    alpha = pixels.shape[2] in (2, 4)
    decoded = Decoded(pixels=pixels, format=format, mode=mode, alpha=alpha, full_size=full_size if draft else None)
    return decoded.upright(orientation)


def _read_deep_png(data: bytes) -> np.ndarray:
    import imagecodecs

    pixels = imagecodecs.png_decode(data)
    return pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels  # Pillow calls 16-bit LA RGBA


def _read_deep_tiff(data: bytes) -> np.ndarray:
    """For version 1 of decoding; later ones read such files with tifffile."""
    import cv2

    with quiet_opencv:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _is_deep_ppm(image: ImageFile.ImageFile) -> bool:
    """Whether Pillow would rescale values of more than 8 bits. It then keeps the file's highest value in its tile."""
    arguments = image.tile[0].args
    return image.mode != "F" and isinstance(arguments, tuple) and arguments[1] > 255


def _read_deep_ppm(image: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    values = data[image.tile[0].offset :]
    count = image.width * image.height * len(image.getbands())
    if image.tile[0].codec_name == "ppm_plain":
        pixels = np.array(re.sub(rb"#.*", b"", values).split()[:count]).astype(np.uint16)
    else:
        pixels = np.frombuffer(values, ">u2", min(count, len(values) // 2))
    if len(pixels) < count:
        raise ValueError("truncated")
    return pixels.reshape(image.height, image.width, -1)
