"""Texture: histograms of local binary patterns, which say which of a pixel's 8 neighbours stand out from it."""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np
from xxhash import xxh3_128_intdigest

from imgsweep.dataset.look import Look
from imgsweep.features import imaging
from imgsweep.features.keyed import Keyed
from imgsweep.params import Param, Params

SPARSE = False
PARAMS = {
    "size": Param(kind=int, low=8, high=1024),
    "margin": Param(kind=int, default=8, low=1, high=254),
    "invariant": Param(kind=bool, default=False),  # to rotation
}

RADII = (1, 3)
_DIRECTIONS = [(math.sin(eighth * math.pi / 4), math.cos(eighth * math.pi / 4)) for eighth in range(8)]

# A pattern is uniform when its ones form a single arc. Each of those 58 has a bin, or each length of arc if rotation
# is not to matter, and the other patterns share the last bin.
_PATTERNS = np.arange(256, dtype=np.uint8)
_UNIFORM = np.bitwise_count(_PATTERNS ^ (_PATTERNS << 1 | _PATTERNS >> 7)) <= 2
_BIN_OF_PATTERN = {
    False: np.where(_UNIFORM, np.cumsum(_UNIFORM) - 1, 58),
    True: np.where(_UNIFORM, np.bitwise_count(_PATTERNS), 9),
}


def settle(params: Params, look: Look) -> Params:
    return params | {"size": params["size"] or imaging.working_size(look, least=16, most=256), "colour": look.colour}


def width(settled: Params) -> int:
    comparisons = 8 if settled["colour"] else 6
    return comparisons * len(RADII) * (int(_BIN_OF_PATTERN[settled["invariant"]].max()) + 1)


def extract(images: np.ndarray, settled: Params) -> np.ndarray:
    content = images.shape, images.dtype, xxh3_128_intdigest(np.ascontiguousarray(images).data)
    counts = _counts(Keyed(content, images), settled["size"], settled["margin"], settled["colour"])
    bins = _BIN_OF_PATTERN[settled["invariant"]]
    binned = counts @ np.eye(bins.max() + 1, dtype=np.float32)[bins]  # whole numbers, so exact
    return imaging.frequencies(binned).reshape(len(images), -1)


@lru_cache(maxsize=1)  # a sweep asks for both kinds of bins of the same images
def _counts(given: Keyed[np.ndarray], size: int, margin: int, colour: bool) -> np.ndarray:
    """(images, comparisons and radii, patterns)"""
    images = imaging.as_bytes(imaging.with_area(given.value, size))
    counts = [
        imaging.value_counts(patterns(planes, radius, lead))
        for planes, lead in _comparisons(images, margin, colour)
        for radius in RADII
    ]
    return np.stack(counts, axis=1)


def _comparisons(images: np.ndarray, margin: int, colour: bool) -> Iterator[tuple[np.ndarray, int]]:
    """Planes (n, height, width) and margins: brighter, much brighter and much darker at two scales; then chroma."""
    grey = imaging.grey(images)
    for planes in (grey[..., 0], imaging.each(grey, cv2.pyrDown)[..., 0]):
        yield planes, 0
        yield planes, margin
        yield 255 - planes, margin
    if colour:
        halved = imaging.each(imaging.rgb(images), lambda image: cv2.pyrDown(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)))
        yield halved[..., 1], 0
        yield halved[..., 2], 0


def patterns(planes: np.ndarray, radius: int, margin: int) -> np.ndarray:
    """A byte for each pixel, with a bit for each neighbour brighter by more than `margin`. Edges repeat outwards."""
    padded = imaging.padded(planes, radius)
    # In the flat array each neighbour lies at a fixed offset, so a comparison is one unbroken run over all planes.
    flat, stride, codes = padded.ravel(), padded.shape[2], np.zeros(padded.shape, np.uint8)
    start, stop = radius * (stride + 1), flat.size - radius * (stride + 1)
    limit, inner = np.minimum(flat[start:stop], 255 - margin) + np.uint8(margin), codes.ravel()[start:stop]
    for down, across in _DIRECTIONS:
        offset = round(radius * down) * stride + round(radius * across)
        inner += inner
        inner += (flat[start + offset : stop + offset] > limit).view(np.uint8)
    return codes[:, radius:-radius, radius:-radius]
