"""Finds copies of an image: the same pixels, or re-encoded, resized or slightly brightened.

Images are compared by their 16x16 patterns, scaled to unit length, so brightness and contrast drop out.
No fixed distance tells a copy from a look-alike: two handwritten ones are closer than a photo and its poor copy.
So a copy must be close, and also much closer than the images around it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgsweep.dataset.components import connect, first_alike
from imgsweep.dataset.relatives.sketch import SIDE
from imgsweep.matrix import Arrays, runs

VERSION = 1

# A pair is close if, for any column, it is within both the distance and that share of the way to the nth neighbour.
_NTH = np.array([4, 8, 32])
_SHARE = np.array([0.16, 0.33, 0.33], np.float32)
_DISTANCE = np.array([0.25, 0.08, 0.04], np.float32)

_COMPARED_IN_FULL = 3000  # with more images, only those that share a leaf of a random projection tree are
_LEAF, _TREES = 128, 4
_CHUNK = 1024


def trees(images: int) -> range:
    """The searches that so many images need. They can run side by side."""
    return range(_TREES if images > _COMPARED_IN_FULL else 1)


def close_pairs(arrays: Arrays, tree: int) -> Arrays:
    """The pairs that may be copies by this tree, and each image's `reach`: how far from it a copy can lie."""
    rows = _distinct(arrays)[1]
    patterns, reach = arrays["pattern"], np.full(len(arrays["hash"]), _DISTANCE.max())
    found = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
    for leaves in _leaves(patterns, rows, tree):
        vectors = _unit(patterns[leaves])
        cosines = vectors @ vectors.transpose(0, 2, 1).copy()
        cosines[leaves[:, :, np.newaxis] == leaves[:, np.newaxis]] = -1
        leaf, place = np.nonzero(cosines.max(axis=2) > 1 - _DISTANCE.max() ** 2 / 2)
        own, distances = leaves[leaf, place], np.sqrt(np.maximum(2 - 2 * cosines[leaf, place], 0))
        crowd = np.sort(distances, axis=1)[:, np.minimum(_NTH, leaves.shape[1]) - 1]
        np.minimum.at(reach, own, np.minimum(_SHARE * crowd, _DISTANCE).max(axis=1))
        near, other = np.nonzero(distances < reach[own, np.newaxis])
        found.append((own[near], leaves[leaf[near], other], distances[near, other]))
    first, second, distance = map(np.concatenate, zip(*found, strict=True))
    return {"first": first, "second": second, "distance": distance, "reach": reach}


def find_duplicates(arrays: Arrays, searches: Sequence[Arrays]) -> np.ndarray:
    """For each image, the row of the first image that it is a copy of, or its own; from each tree's `close_pairs`."""
    same, rows = _distinct(arrays)
    first, second, distance = (np.concatenate([one[k] for one in searches]) for k in ("first", "second", "distance"))
    reach = np.min([one["reach"] for one in searches], axis=0)
    close = (first < second) & (distance < np.minimum(reach[first], reach[second]))
    first, second = np.divmod(np.unique(first[close] * len(same) + second[close]), len(same))

    # Equal patterns need no neighbours to vouch for them, however many there are.
    twin = rows[first_alike(arrays["pattern_hash"][rows])]
    first, second = np.concatenate([first, rows[twin != rows]]), np.concatenate([second, twin[twin != rows]])
    agree = _same_tones(arrays, first, second)
    for part in runs(len(first), _CHUNK):
        agree[part] &= _same_detail(arrays["pattern"][first[part]], arrays["pattern"][second[part]])
    return connect(len(same), first[agree], second[agree])[same]


def _distinct(arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Each image's first with the same pixels; and those firsts, unless they are flat and have no pattern."""
    same, (mean, contrast) = first_alike(arrays["hash"]), arrays["tone"].T
    return same, np.flatnonzero((same == np.arange(len(same))) & (contrast > 1e-5 * np.abs(mean)))


def _leaves(patterns: np.ndarray, rows: np.ndarray, tree: int) -> Iterator[np.ndarray]:
    """Sets of rows to compare with each other, shaped (sets, rows)."""
    count = len(rows)
    if count <= _COMPARED_IN_FULL:
        yield from [rows[np.newaxis]] if count and not tree else []
        return
    depth = int(np.ceil(np.log2(count / _LEAF)))
    ends = _unit(patterns[rows[np.random.default_rng(0).integers(count, size=(2, _TREES, depth))[:, tree]]])
    directions = (ends[0] - ends[1]).T  # along which the images vary much, and a copy's noise little
    heights = np.concatenate([_unit(patterns[rows[run]]) @ directions for run in runs(count, _CHUNK)]).T.copy()
    nodes = (np.arange(count + -count % 2**depth) % count)[np.newaxis]  # a few rows twice, to halve evenly
    for height in heights:
        half = nodes.shape[1] // 2
        nodes = np.take_along_axis(nodes, np.argpartition(height[nodes], half), axis=1).reshape(-1, half)
    yield from (rows[nodes[run]] for run in runs(len(nodes), _CHUNK // _LEAF))


def _unit(patterns: np.ndarray) -> np.ndarray:
    vectors = patterns.astype(np.float32)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[..., np.newaxis]
    return vectors


def _same_tones(arrays: Arrays, first: np.ndarray, second: np.ndarray) -> np.ndarray:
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
