"""Dividing a picture into regions, and scoring the division."""

from collections.abc import Callable, Iterable

import cv2
import numpy as np
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.explore.arguments import checked_ks, on_grey
from imgsweep.explore.colours import ColourBoxes, kmeans_palettes, map_pixels
from imgsweep.explore.superpixels import reduced, superpixels

MOST_REGIONS = 64
SPECTRAL_PIXELS = 64 * 64
AFFINITY_PIXELS = 400 * 400  # superpixels are described from no more than these
SCORED_PIXELS = 1 << 22  # a larger map is scored on so many, drawn at random: the index takes 44 bytes a pixel


def checked_method(method: str) -> str:
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    return method


def segment(image: np.ndarray, ks: Iterable[int], *, method: str = "ncut", seed: int = 0) -> dict[int, np.ndarray]:
    """For each k, a uint8 map at the picture's size of at most k regions, numbered from 0 by falling area.

    The picture is grey or RGB, 0..255. If it has alpha, it is seen against mid-grey.
    """
    method = checked_method(method)
    ks = checked_ks(ks, most=MOST_REGIONS)
    rgb = on_grey(image)
    colours = _colours_up_to(max(ks), rgb)  # more regions than colours would be arbitrary
    if colours == 1:
        return {k: np.zeros(rgb.shape[:2], np.uint8) for k in ks}
    maps = METHODS[method](rgb, [min(k, colours) for k in ks], seed)
    return {k: _by_area(labels) for k, labels in zip(ks, maps, strict=True)}


def _kmeans(rgb: np.ndarray, ks: list[int], seed: int) -> list[np.ndarray]:
    pixels = rgb.reshape(-1, 3)
    indices, _ = map_pixels(pixels, kmeans_palettes(ColourBoxes.of(pixels), ks, seed=seed))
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


def _colours_up_to(most: int, rgb: np.ndarray) -> int:
    colours = Image.fromarray(rgb).getcolors(most)
    return len(colours) if colours else most


def _by_area(labels: np.ndarray) -> np.ndarray:
    areas = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
    return cv2.LUT(labels, np.argsort(np.argsort(-areas, kind="stable")).astype(np.uint8))


def adjusted_rand(labels: np.ndarray, masks: Iterable[np.ndarray]) -> float:
    """The mean adjusted Rand index of a label map against masks of its shape: 1 if equal, about 0 by chance."""
    from sklearn.metrics import adjusted_rand_score

    scored: slice | np.ndarray = slice(None)
    if labels.size > SCORED_PIXELS:
        scored = np.random.default_rng(0).integers(labels.size, size=SCORED_PIXELS)
    scores = []
    for mask in masks:
        if mask.shape != labels.shape:
            raise InputError(f"a mask has shape {mask.shape} and its picture {labels.shape}: give one value a pixel")
        scores.append(adjusted_rand_score(mask.ravel()[scored], labels.ravel()[scored]))
    if not scores:
        raise InputError("there is no mask to score against: give at least one")
    return float(np.mean(scores))
