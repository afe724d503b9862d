"""Dividing a picture into regions, scoring the division and drawing it."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.explore.colours import CHUNK, Cells, kmeans_palettes, map_pixels
from imgsweep.explore.pictures import checked_ks, reduced, split_alpha
from imgsweep.explore.superpixels import borders, superpixels

MOST_REGIONS = 64
SPECTRAL_PIXELS = 64 * 64
AFFINITY_PIXELS = 400 * 400  # superpixels are described from no more than these


def checked_method(method: str) -> str:
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    return method


def segment(image: np.ndarray, ks: Iterable[int], *, method: str = "ncut", seed: int = 0) -> dict[int, np.ndarray]:
    """For each k, a uint8 map at the picture's size of at most k regions, numbered from 0 by falling area.

    The picture is grey or RGB, 0..255. If it has alpha, it is seen against mid-grey.
    """
    method, ks = checked_method(method), checked_ks(ks, most=MOST_REGIONS)
    rgb = _opaque(image)
    colours = _colours_up_to(max(ks), rgb)  # more regions than colours would be arbitrary
    if colours == 1:
        return {k: np.zeros(rgb.shape[:2], np.uint8) for k in ks}
    maps = METHODS[method](rgb, [min(k, colours) for k in ks], seed)
    return {k: _by_area(labels) for k, labels in zip(ks, maps, strict=True)}


def _kmeans(rgb: np.ndarray, ks: list[int], seed: int) -> list[np.ndarray]:
    pixels = rgb.reshape(-1, 3)
    indices, _ = map_pixels(pixels, kmeans_palettes(Cells.of(pixels), ks, seed=seed))
    return list(indices.reshape(len(ks), *rgb.shape[:2]))


def _spectral(rgb: np.ndarray, ks: list[int], seed: int) -> list[np.ndarray]:
    from imgsweep.explore import graphs

    small = reduced(rgb, SPECTRAL_PIXELS)
    vectors = graphs.pixel_eigenvectors(small, max(ks), seed=seed)
    maps = [graphs.cluster(vectors[:, :k], np.ones(len(vectors)), k, seed=seed).astype(np.uint8) for k in ks]
    size = rgb.shape[1::-1]
    return [cv2.resize(m.reshape(small.shape[:2]), size, interpolation=cv2.INTER_NEAREST_EXACT) for m in maps]


def _ncut(rgb: np.ndarray, ks: list[int], seed: int) -> list[np.ndarray]:
    from imgsweep.explore import graphs

    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    patches = superpixels(lab)
    sampled = reduced(patches, AFFINITY_PIXELS, method=cv2.INTER_NEAREST_EXACT)
    used = np.bincount(sampled.ravel(), minlength=patches.max() + 1) > 0
    node = np.maximum(np.cumsum(used) - 1, 0)  # a patch too small to be sampled goes with the one before it
    affinity, sizes = graphs.superpixel_affinity(reduced(lab, AFFINITY_PIXELS), node[sampled])
    vectors = graphs.cut_eigenvectors(affinity, max(ks))
    return [graphs.cluster(vectors[:, :k], sizes, k, seed=seed).astype(np.uint8)[node][patches] for k in ks]


METHODS: dict[str, Callable[[np.ndarray, list[int], int], list[np.ndarray]]] = {
    "kmeans": _kmeans,
    "spectral": _spectral,
    "ncut": _ncut,
}


def _opaque(image: np.ndarray) -> np.ndarray:
    rgb, alpha = split_alpha(image)
    if alpha is None:
        return rgb
    return cv2.multiply(rgb, cv2.merge([alpha] * 3), scale=1 / 255) + (255 - alpha[..., None]) // 2


def _colours_up_to(most: int, rgb: np.ndarray) -> int:
    colours = Image.fromarray(rgb).getcolors(most)
    return len(colours) if colours else most


def _by_area(labels: np.ndarray) -> np.ndarray:
    areas = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
    return cv2.LUT(labels, np.argsort(np.argsort(-areas, kind="stable")).astype(np.uint8))


def adjusted_rand(labels: np.ndarray, masks: Iterable[np.ndarray]) -> float:
    """The mean adjusted Rand index of a label map against masks of its shape: 1 if equal, about 0 by chance."""
    scores = []
    for mask in masks:
        if mask.shape != labels.shape:
            raise InputError(f"a mask has shape {mask.shape} and its picture {labels.shape}: give one value a pixel")
        scores.append(_adjusted_rand(labels.ravel(), mask.ravel()))
    if not scores:
        raise InputError("there is no mask to score against: give at least one")
    return float(np.mean(scores))


def _adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    rows, columns = np.unique(first), np.unique(second)
    table = np.zeros((len(rows), len(columns)), np.int64)
    for start in range(0, len(first), CHUNK):
        part = slice(start, start + CHUNK)
        np.add.at(table, (rows.searchsorted(first[part]), columns.searchsorted(second[part])), 1)
    both, in_first, in_second, pairs = (
        int((counts * (counts - 1)).sum()) for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    best = (in_first + in_second) * pairs - 2 * in_first * in_second
    return 2 * (both * pairs - in_first * in_second) / best if best else 1.0


def draw_contours(image: np.ndarray, labels: np.ndarray, *, colour: tuple[int, int, int] = (255, 255, 0)) -> np.ndarray:
    """An RGB copy of the picture with the regions outlined. A label map of another size is stretched to it."""
    drawn = _opaque(image).copy()
    labels = cv2.resize(labels, drawn.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    drawn[borders(labels, 2 + max(labels.shape) // 800)] = colour
    return drawn
