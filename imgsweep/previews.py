"""Pictures as small files, for people to look at."""

import cv2
import numpy as np

LOSSLESS_SIDE = 48  # a picture this small is shown enlarged, where JPEG's artefacts would stand out
_OPENCV_CHANNELS = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}


def shrunk(image: np.ndarray, side: int, *, blend: bool = True) -> np.ndarray:
    """Fitted into a square. Without `blend`, no value appears that the picture does not have."""
    height, width = image.shape[:2]
    if (factor := side / max(height, width)) >= 1:
        return image
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if blend else cv2.INTER_NEAREST_EXACT)


def thumbnail(image: np.ndarray, side: int, peak: float = 255.0) -> np.ndarray:
    """A decoded image as uint8, fitted into a square, and brightened so that `peak` is white."""
    stretched = np.atleast_3d(shrunk(image, side)) * np.float32(255 / peak if peak > 0 else 1)
    return np.rint(stretched.clip(0, 255)).astype(np.uint8)


def preview(image: np.ndarray, side: int) -> bytes:
    """A uint8 grey or RGB picture fitted into a square: a JPEG, or a PNG if it is tiny or has alpha."""
    image = np.atleast_3d(shrunk(image, side))
    image = image.take(_OPENCV_CHANNELS[image.shape[2]], axis=2)
    if max(image.shape[:2]) <= LOSSLESS_SIDE or image.shape[2] == 4:
        return cv2.imencode(".png", image)[1].tobytes()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 84])[1].tobytes()
