"""Pictures as small files, for people to look at."""

import cv2
import numpy as np

LOSSLESS_SIDE = 48  # a picture this small is shown enlarged, where JPEG's artefacts would stand out
CHEQUER_SIDE = 8


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """Fitted into a square, by averaging."""
    height, width = image.shape[:2]
    if (factor := side / max(height, width)) >= 1:
        return image
    size = max(1, round(width * factor)), max(1, round(height * factor))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def thumbnail(image: np.ndarray, side: int, peak: float = 255.0) -> np.ndarray:
    """A decoded image as uint8, fitted into a square, and brightened so that `peak` is white."""
    image = np.atleast_3d(shrunk(image, side))
    if image.dtype == np.uint8 and peak == 255:
        return image
    stretched = image * np.float32(255 / peak if peak > 0 else 1)
    return np.rint(stretched.clip(0, 255)).astype(np.uint8)


def preview(image: np.ndarray, side: int) -> bytes:
    """A uint8 grey or RGB picture fitted into a square: a JPEG, or a PNG if it is tiny."""
    image = np.atleast_3d(shrunk(image, side))
    if image.shape[2] in (2, 4):
        image = _on_chequers(image)
    if image.shape[2] == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    if max(image.shape[:2]) <= LOSSLESS_SIDE:
        return cv2.imencode(".png", image)[1].tobytes()
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 84])[1].tobytes()


def _on_chequers(image: np.ndarray) -> np.ndarray:
    """Transparency as image editors show it. A PNG that kept it would be ten times the size."""
    squares = (np.indices(image.shape[:2]) // CHEQUER_SIDE).sum(axis=0) % 2
    opacity = image[..., -1:] / 255
    return np.rint(image[..., :-1] * opacity + (255 - 40 * squares[..., None]) * (1 - opacity)).astype(np.uint8)
