"""Finds copies of an image: the same pixels, or re-encoded, resized or slightly brightened.

Images are compared by their 16x16 patterns, scaled to unit length, so brightness and contrast drop out.
No fixed distance tells a copy from a look-alike: two handwritten ones are closer than a photo and its poor copy.
So a copy must be close, and also much closer than the images around it.
"""

from collections.abc import Iterator

import numpy as np
from xxhash import xxh3_64_intdigest

from imgsweep.data.components import connect, first_alike
from imgsweep.data.survey import SIDE, Survey

VERSION = 1

# A pair is close if, for any column, it is within both the distance and that share of the way to the nth neighbour.
_NTH = np.array([4, 8, 32])
_SHARE = np.array([0.16, 0.33, 0.33], np.float32)
_DISTANCE = np.array([0.25, 0.08, 0.04], np.float32)

_COMPARED_IN_FULL = 3000  # with more images, only those that share a leaf of a random projection tree are
_LEAF, _TREES = 128, 4
_CHUNK = 4096


def find_duplicates(arrays: Survey) -> np.ndarray:
    """For each image, the row of the first image that it is a copy of, or its own."""
    same = first_alike(arrays["hash"])
    mean, contrast = arrays["tone"].T
    rows = np.flatnonzero((same == np.arange(len(same))) & (contrast > 1e-5 * np.abs(mean)))  # flat ones have none
    patterns = arrays["pattern"][rows]
    first, second = (rows[ends] for ends in _close_pairs(patterns))

    # Equal patterns need no neighbours to vouch for them, however many there are.
    twin = rows[first_alike(np.array([xxh3_64_intdigest(pattern) for pattern in patterns], np.uint64))]
    first, second = np.concatenate([first, rows[twin != rows]]), np.concatenate([second, twin[twin != rows]])
    agree = _same_tones(arrays, first, second)
    for start in range(0, len(first), _CHUNK):
        part = slice(start, start + _CHUNK)
        agree[part] &= _same_detail(arrays["pattern"][first[part]], arrays["pattern"][second[part]])
    return connect(len(same), first[agree], second[agree])[same]


def _close_pairs(patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = len(patterns)
    reach = np.full(count, _DISTANCE.max())
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
    for leaves in _leaves(patterns):
        vectors = _unit(patterns[leaves])
        cosines = vectors @ vectors.transpose(0, 2, 1).copy()
        cosines[leaves[:, :, np.newaxis] == leaves[:, np.newaxis]] = -1
        leaf, place = np.nonzero(cosines.max(axis=2) > 1 - _DISTANCE.max() ** 2 / 2)
        rows, distances = leaves[leaf, place], np.sqrt(np.maximum(2 - 2 * cosines[leaf, place], 0))
        crowd = np.sort(distances, axis=1)[:, np.minimum(_NTH, leaves.shape[1]) - 1]
        np.minimum.at(reach, rows, np.minimum(_SHARE * crowd, _DISTANCE).max(axis=1))
        near, other = np.nonzero(distances < reach[rows, np.newaxis])
        found.append((rows[near], leaves[leaf[near], other], distances[near, other]))
    first, second, distance = map(np.concatenate, zip(*found, strict=True))
    close = (first < second) & (distance < np.minimum(reach[first], reach[second]))
    return np.divmod(np.unique(first[close] * count + second[close]), max(count, 1))


def _leaves(patterns: np.ndarray) -> Iterator[np.ndarray]:
    """Sets of rows to compare with each other, shaped (sets, rows)."""
    count = len(patterns)
    if count <= _COMPARED_IN_FULL:
        yield from [np.arange(count)[np.newaxis]] if count else []
        return
    depth = int(np.ceil(np.log2(count / _LEAF)))
    ends = _unit(patterns[np.random.default_rng(0).integers(count, size=(2, _TREES * depth))])
    directions = (ends[0] - ends[1]).T  # along which the images vary much, and a copy's noise little
    chunks = np.split(patterns, range(_CHUNK, count, _CHUNK))
    heights = np.concatenate([_unit(chunk) @ directions for chunk in chunks]).T.copy()
    for tree in heights.reshape(_TREES, depth, count):
        nodes = (np.arange(count + -count % 2**depth) % count)[np.newaxis]  # a few rows twice, to halve evenly
        for height in tree:
            half = nodes.shape[1] // 2
            nodes = np.take_along_axis(nodes, np.argpartition(height[nodes], half), axis=1).reshape(-1, half)
        yield from np.split(nodes, range(_CHUNK // _LEAF, len(nodes), _CHUNK // _LEAF))


def _unit(patterns: np.ndarray) -> np.ndarray:
    vectors = patterns.astype(np.float32)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[..., np.newaxis]
    return vectors


def _same_tones(arrays: Survey, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One shape in two colours, or in light and in dark, is two images."""
    means, contrasts = arrays["tone"][[first, second]].transpose(2, 0, 1)
    tints = arrays["tint"][[first, second]]
    level = (np.abs(means) + 2 * contrasts).max(axis=0)
    return (
        (np.ptp(means, axis=0) <= 0.25 * level)
        & (contrasts.max(axis=0) <= 1.35 * contrasts.min(axis=0))
        & (np.ptp(tints, axis=0).max(axis=1) <= 0.04 * level + 0.3 * np.abs(tints).max(axis=(0, 2)))
    )


def _same_detail(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Plain surfaces under one lamp share their shading and not their grain; copies share both."""
    both = np.stack([first, second]).reshape(2, -1, SIDE, SIDE).astype(np.float32)
    grain = np.diff(np.diff(both, 2, axis=2), 2, axis=3)
    rounding = 6**2 / 6  # the mean square that rounding two patterns to whole numbers leaves after those differences
    return ((grain[0] - grain[1]) ** 2).mean(axis=(1, 2)) <= 0.5 * (grain**2).mean(axis=(0, 2, 3)) + 2 * rounding
