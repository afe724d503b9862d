"""Steps that features share, on batches of shape (n, height, width, channels)."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.matrix import runs

SIZES = (16, 24, 28, 32, 48, 64, 96, 128, 192, 256)
INK_HEIGHT, INK_WIDTH = 0.21, 0.13  # standard deviations of a typical character, as shares of its frame


def each(images: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply an OpenCV function to every image, restoring the channel axis that it drops from grey ones."""
    changed = np.stack([change(image) for image in images])
    return changed.reshape(*changed.shape[:3], -1)


def converted(images: np.ndarray, code: int) -> np.ndarray:
    """To another colour space, all at once."""
    return cv2.cvtColor(images.reshape(-1, *images.shape[2:]), code).reshape(*images.shape[:3], -1)


def grey(images: np.ndarray) -> np.ndarray:
    return images if images.shape[3] == 1 else each(images, lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def rgb(images: np.ndarray) -> np.ndarray:
    return images if images.shape[3] == 3 else converted(images, cv2.COLOR_GRAY2RGB)


def as_bytes(images: np.ndarray) -> np.ndarray:
    return images if images.dtype == np.uint8 else np.rint(images.clip(0, 255)).astype(np.uint8)


def value_counts(planes: np.ndarray) -> np.ndarray:
    """(n, 256): how often each byte occurs in each plane. Small ones are counted together, to spare the calls."""
    if planes[0].size > 64**2:
        return np.stack([cv2.calcHist([plane], [0], None, [256], [0, 256]).ravel() for plane in planes])
    counts = np.empty((len(planes), 256), np.float32)
    for run in runs(len(planes), (1 << 16) // (planes[0].size + 256)):
        starts = np.arange(0, counts[run].size, 256).reshape(-1, 1, 1)
        counts[run] = np.bincount((planes[run] + starts).ravel(), minlength=counts[run].size).reshape(-1, 256)
    return counts


def resize(images: np.ndarray, width: int, height: int) -> np.ndarray:
    """Stretch to the size: by averaging areas when that loses pixels, and linearly otherwise."""
    if images.shape[1:3] == (height, width):
        return images
    shrinks = width < images.shape[2] or height < images.shape[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return each(images, lambda image: cv2.resize(image, (width, height), interpolation=method))


def working_size(look: Look, *, least: int, most: int) -> int:
    """The side of a square with about the median image's area, in coarse steps that one more image rarely moves."""
    side = math.sqrt(look.width * look.height)
    return max([least, *(step for step in SIZES if step <= min(side, most))])


def with_area(images: np.ndarray, size: int) -> np.ndarray:
    """Resize to about size x size pixels, keeping the proportions up to 16 to 1."""
    stretch = min(max(math.sqrt(images.shape[2] / images.shape[1]), 1 / 4), 4)
    return resize(images, round(size * stretch), round(size / stretch))


def padded(planes: np.ndarray, border: int) -> np.ndarray:
    """Planes (n, height, width) with their edges repeated outwards, several times faster than by `np.pad`."""
    count, rows, columns = planes.shape
    wide = cv2.copyMakeBorder(planes.reshape(-1, columns), 0, 0, border, border, cv2.BORDER_REPLICATE)
    return wide.reshape(count, rows, -1).take(np.arange(-border, rows + border), axis=1, mode="clip")


def frequencies(counts: np.ndarray) -> np.ndarray:
    """Histograms on the last axis, as cube roots of frequencies so that the fullest bins do not swamp distances."""
    return np.cbrt(counts / counts.sum(axis=-1, keepdims=True), dtype=np.float32)


def align(images: np.ndarray, *, deskew: bool, rescale: bool = False) -> np.ndarray:
    """Centre each image's ink, which is whatever differs from its border, by its moments. The result is float32.

    `deskew` also shears it upright. `rescale` gives it a standard height, and moves its width halfway to a standard.
    """
    images = images.astype(np.float32)
    papers = np.median(np.concatenate([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], axis=1), axis=1)
    papers = papers[:, np.newaxis, np.newaxis]
    for run in runs(len(images), (1 << 16) // images[0].size):  # within the processor's cache
        ink = images[run] - papers[run]
        sources = np.stack([_alignment(own, deskew, rescale) for own in abs(ink).sum(axis=3)])
        images[run] = _sheared(ink, sources.astype(np.float32)) + papers[run]
    return images


def _sheared(images: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Sampled linearly at the places that the maps give, which keep rows level. Beyond the edges lie zeros.

    OpenCV 4 rounds those places to a 32nd of a pixel and OpenCV 5 does not, so a model's answers would depend on which.
    """
    count, height, width, channels = images.shape
    (across, slant, left), (_, down, top) = sources.transpose(1, 2, 0)[..., np.newaxis, np.newaxis]
    y, x = np.arange(height, dtype=np.float32)[:, np.newaxis], np.arange(width, dtype=np.float32)
    bordered = np.zeros((count, height + 3, width + 3, channels), np.float32)
    bordered[:, 1:-2, 1:-2] = images
    rows = _between(bordered.reshape(count, height + 3, -1), (down * y + top)[..., 0])
    pixels = _between(rows.reshape(count * height, -1, channels), (across * x + (slant * y + left)).reshape(-1, width))
    return pixels.reshape(images.shape)


def _between(lines: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each line (n, length, values) at its own places (n, m). A line has one zero before it and two after."""
    count, length, values = lines.shape
    places = places.clip(-1, length - 3)
    before = np.floor(places)
    firsts = before.astype(np.intp) + np.arange(1, count * length, length)[:, np.newaxis]
    flat = lines.reshape(-1, values)
    low, high = flat.take(firsts, axis=0), flat[1:].take(firsts, axis=0)
    return low + (high - low) * (places - before)[..., np.newaxis]


def _alignment(ink: np.ndarray, deskew: bool, rescale: bool) -> np.ndarray:
    """The affine map (2, 3) from a pixel of the aligned image to its place in the original."""
    height, width = ink.shape
    moments = cv2.moments(ink)
    if moments["mu02"] < 1e-3:  # blank, or a single row
        return np.eye(2, 3)
    x, y, xx, xy, yy = (moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02"))
    slant = min(max(xy / yy, -1), 1) if deskew else 0  # beyond 45 degrees it is a dash, not a slant
    across = down = 1.0
    if rescale:
        pixel = 1 / 12  # the variance of a pixel's own extent
        down = math.sqrt(yy + pixel) / (INK_HEIGHT * height)
        across = math.sqrt(down * math.sqrt(xx - 2 * slant * xy + slant**2 * yy + pixel) / (INK_WIDTH * width))
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    return np.array(
        [[across, slant * down, x - across * middle_x - slant * down * middle_y], [0, down, y - down * middle_y]]
    )
