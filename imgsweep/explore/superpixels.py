"""SLIC superpixels: small patches of like colour, found on a reduced picture and traced at full size."""

import math

import cv2
import numpy as np

COUNT = 600
COMPACTNESS = 25.0  # the difference in 8-bit Lab that weighs as much as one step of the grid
ROUNDS = 5
PIXELS_EACH = 64  # while the centres settle


def superpixels(lab: np.ndarray) -> np.ndarray:
    """(height, width, 3) uint8 -> int16 labels below about `COUNT`. A label may be unused."""
    from imgsweep.explore.kernels import nearest_superpixel

    small = reduced(lab, COUNT * PIXELS_EACH)
    height, width = small.shape[:2]
    rows = min(max(round(math.sqrt(COUNT * height / width)), 1), height, COUNT)
    columns = min(max(round(COUNT / rows), 1), width)
    y, x = np.indices((height, width)) + 0.5
    points = np.dstack([small, y * rows / height, x * columns / width]).astype(np.float32)
    centres = cv2.resize(points, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    for _ in range(ROUNDS):
        means, sizes = region_means(nearest_superpixel(small, centres, COMPACTNESS), points, rows * columns)
        centres.reshape(-1, 5)[sizes > 0] = means[sizes > 0]
    grain = round(lab.shape[0] / height) | 1  # noise finer than the reduced picture would fray the outlines
    return nearest_superpixel(cv2.blur(lab, (grain, grain)), centres, COMPACTNESS)


def reduced(image: np.ndarray, most_pixels: int, *, method: int = cv2.INTER_AREA) -> np.ndarray:
    """The picture with at most so many pixels, in the same proportions."""
    height, width = image.shape[:2]
    factor = math.sqrt(most_pixels / (height * width))
    if factor >= 1:
        return image
    columns, rows = (min(max(int(side * factor), 1), most_pixels) for side in (width, height))
    return cv2.resize(image, (columns, rows), interpolation=method)


def region_means(labels: np.ndarray, values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean of (height, width, d) values in each of `count` regions (0 in an empty one), and their sizes."""
    flat = labels.ravel().astype(np.intp)
    sizes = np.bincount(flat, minlength=count)
    sums = [np.bincount(flat, column, count) for column in values.reshape(len(flat), -1).T]
    return np.transpose(sums / np.maximum(sizes, 1)), sizes


def borders(labels: np.ndarray, thickness: int) -> np.ndarray:
    """Whether each pixel has more than one label in the square of that side around it."""
    labels, square = labels.astype(np.int16), np.ones((thickness, thickness), np.uint8)
    return cv2.dilate(labels, square) != cv2.erode(labels, square)
