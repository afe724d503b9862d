"""What quantisation and segmentation accept: one picture, and a list of k."""

from collections.abc import Iterable

import cv2
import numpy as np

from imgsweep.errors import InputError


def split_alpha(image: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Grey or RGB values 0..255, with or without alpha -> uint8 RGB, and the alpha unless all is opaque."""
    if image.ndim not in (2, 3) or not image.size or np.atleast_3d(image).shape[2] > 4:
        raise InputError(f"an array of shape {image.shape} is not a picture: give (height, width) and 1 to 4 channels")
    if image.dtype != np.uint8:
        if not 0 <= image.min() <= image.max() <= 255:
            raise InputError(f"the picture's values run from {image.min()} to {image.max()}: scale them to 0..255")
        image = np.rint(image).astype(np.uint8)
    image = np.atleast_3d(image)
    channels = image.shape[2]
    colours = np.ascontiguousarray(image[..., :3]) if channels >= 3 else image[..., :1].repeat(3, axis=2)
    has_alpha = channels in (2, 4) and image[..., -1].min() < 255
    return colours, image[..., -1].copy() if has_alpha else None


def on_grey(image: np.ndarray) -> np.ndarray:
    """The picture as uint8 RGB, seen against mid-grey where it is transparent."""
    rgb, alpha = split_alpha(image)
    if alpha is None:
        return rgb
    return cv2.multiply(rgb, cv2.merge([alpha] * 3), scale=1 / 255) + (255 - alpha[..., None]) // 2


def checked_ks(ks: Iterable[int], *, most: int) -> list[int]:
    """The values in their order, without repeats."""
    ks = list(dict.fromkeys(ks))
    if not ks or not all(isinstance(k, int | np.integer) and 1 <= k <= most for k in ks):
        raise InputError(f"k={ks} is not allowed: give one or more whole numbers from 1 to {most}")
    return [int(k) for k in ks]
