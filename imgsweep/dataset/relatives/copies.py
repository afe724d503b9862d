"""Finds images that are alike as wholes: copies, and the same picture flipped, turned by quarters or lit otherwise.

Images are compared by their 16x16 patterns, scaled to unit length, so brightness and contrast drop out.
No fixed distance tells a copy from a look-alike: two handwritten ones are closer than a photo and its poor copy.
So a copy must be close, and also much closer than the images around it.

The searches go by 8x8 outlines. All but the first put each in the pose that best fits a random template, so that flips
and turns meet. A noisy one sometimes takes another pose than its original, but seldom under every template.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgsweep.dataset.components import connect, first_alike, merge
from imgsweep.dataset.relatives import Kinship
from imgsweep.dataset.relatives.sketch import SIDE
from imgsweep.matrix import Arrays, runs

VERSION = 3
TREES = 4  # searches, which can run side by side

# A pair is close if, for any column, it is within both the distance and that share of the way to the nth neighbour.
_NTH = np.array([4, 8, 32])
_SHARE = np.array([0.16, 0.33, 0.33], np.float32)
_DISTANCE = np.array([0.25, 0.08, 0.04], np.float32)
_FINER = 1.25  # about so much further apart are two patterns than their outlines

_COMPARED_IN_FULL = 2000  # with more images, only those that share a leaf of a random projection tree are
_LEAF = 128
_CHUNK = 1024


def _poses(side: int) -> np.ndarray:
    """The order of a square's cells after each flip and quarter turn, as it is first."""
    square = np.arange(side**2).reshape(side, side)
    return np.array([np.rot90(cells, turns).ravel() for cells in (square, square.T) for turns in range(4)])


_POSES, _OUTLINE_POSES = _poses(SIDE), _poses(SIDE // 2)


def close_pairs(arrays: Arrays, tree: int) -> Arrays:
    """The pairs that may be alike by this tree, and each image's `reach`: how far from it a copy can lie."""
    random = np.random.default_rng(tree)
    outlines = _posed(arrays["outline"], random) if tree else arrays["outline"]
    reach = np.full(len(outlines), _DISTANCE.max())
    found = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    for leaves in _leaves(outlines, _distinct(arrays)[1], random):
        vectors = _unit(outlines[leaves])
        cosines = vectors @ vectors.transpose(0, 2, 1).copy()
        cosines[leaves[:, :, np.newaxis] == leaves[:, np.newaxis]] = -1
        leaf, place = np.nonzero(cosines.max(axis=2) > 1 - _DISTANCE.max() ** 2 / 2)
        own, distances = leaves[leaf, place], _distances(cosines[leaf, place])
        crowd = np.sort(distances, axis=1)[:, np.minimum(_NTH, leaves.shape[1]) - 1]
        np.minimum.at(reach, own, np.minimum(_SHARE * crowd, _DISTANCE).max(axis=1))
        near, other = np.nonzero(distances < reach[own, np.newaxis])
        found.append((own[near], leaves[leaf[near], other]))
    first, second = map(np.concatenate, zip(*found, strict=True))
    return {"first": first, "second": second, "reach": reach}


def find_alike(arrays: Arrays, searches: Sequence[Arrays]) -> Kinship:
    """From each tree's `close_pairs`."""
    same, rows = _distinct(arrays)
    pairs = np.hstack([(one["first"], one["second"]) for one in searches])
    first, second = np.unique(pairs[:, pairs[0] < pairs[1]], axis=1)
    reach = np.min([one["reach"] for one in searches], axis=0)
    alike = np.empty((len(first), len(_POSES)), bool)
    for part in runs(len(first), _CHUNK // len(_POSES)):
        own, other = arrays["pattern"][first[part], np.newaxis], arrays["pattern"][second[part]][:, _POSES]
        limit = _FINER * np.minimum(reach[first[part]], reach[second[part]])[:, np.newaxis]
        alike[part] = (_distances(np.vecdot(_unit(own), _unit(other))) < limit) & _same_detail(own, other)
    posed = alike.any(axis=1) & _same_hue(arrays, first, second)
    related = connect(len(same), first[posed], second[posed])

    # Equal patterns need no neighbours to vouch for them, however many there are.
    twin = rows[first_alike(arrays["pattern_hash"][rows])]
    first, second = np.hstack([(first[alike[:, 0]], second[alike[:, 0]]), (rows[twin != rows], twin[twin != rows])])
    agree = _same_tones(arrays, first, second)
    copy_of = connect(len(same), first[agree], second[agree])[same]
    return Kinship(copy_of, merge(copy_of, related, _moved(arrays["tally"], same)))


def _distinct(arrays: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Each image's first with the same pixels; and those firsts, unless they have no pattern."""
    same = first_alike(arrays["hash"])
    return same, np.flatnonzero((same == np.arange(len(same))) & (arrays["tone"][:, 1] > 0))


def _moved(tallies: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Each image's first with the same values in other places, unless so many have them that they tell nothing."""
    first = first_alike(tallies)
    pictures = np.bincount(first[np.unique(same)], minlength=len(same))[first]
    return np.where((tallies != 0) & (pictures <= _NTH.max()), first, same)


def _posed(outlines: np.ndarray, random: np.random.Generator) -> np.ndarray:
    template = random.standard_normal((SIDE // 2) ** 2, dtype=np.float32)
    templates = template[np.argsort(_OUTLINE_POSES, axis=1)].T
    posed = np.empty_like(outlines)
    for run in runs(len(outlines), 8 * _CHUNK):
        best = (outlines[run].astype(np.float32) @ templates).argmax(axis=1)
        for pose, cells in enumerate(_OUTLINE_POSES):
            rows = run.start + np.flatnonzero(best == pose)
            posed[rows] = outlines[rows].take(cells, axis=1)
    return posed


def _leaves(outlines: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Sets of rows to compare with each other, shaped (sets, rows)."""
    count = len(rows)
    if count <= _COMPARED_IN_FULL:
        yield from [rows[np.newaxis]] if count else []
        return
    depth = int(np.ceil(np.log2(count / _LEAF)))
    ends = _unit(outlines[random.choice(rows, (2, depth))])
    directions = (ends[0] - ends[1]).T  # along which the images vary much, and a copy's noise little
    heights = np.concatenate([_unit(outlines[rows[run]]) @ directions for run in runs(count, _CHUNK)]).T.copy()
    nodes = (np.arange(count + -count % 2**depth) % count)[np.newaxis]  # a few rows twice, to halve evenly
    for height in heights:
        half = nodes.shape[1] // 2
        nodes = np.take_along_axis(nodes, np.argpartition(height[nodes], half), axis=1).reshape(-1, half)
    yield from (rows[nodes[run]] for run in runs(len(nodes), _CHUNK // _LEAF))


def _unit(patterns: np.ndarray) -> np.ndarray:
    vectors = patterns.astype(np.float32)
    vectors /= np.sqrt(np.vecdot(vectors, vectors).clip(1))[..., np.newaxis]
    return vectors


def _distances(cosines: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(2 - 2 * cosines, 0))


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


def _same_hue(arrays: Arrays, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whatever the pose and the exposure."""
    means, contrasts = arrays["tone"][[first, second]].transpose(2, 0, 1)
    tints = arrays["tint"][[first, second]].reshape(2, -1, 2, 4).mean(axis=3)
    hues = tints / (np.abs(means) + 2 * contrasts)[..., np.newaxis]
    return np.ptp(hues, axis=0).max(axis=1) <= 0.04 + 0.3 * np.abs(hues).max(axis=(0, 2))


def _same_detail(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Plain surfaces under one lamp share their shading and not their grain; copies share both."""
    both = np.array(np.broadcast_arrays(first, second), np.float32).reshape(2, -1, len(_POSES), SIDE, SIDE)
    grain = np.diff(np.diff(both, 2, axis=-2), 2, axis=-1)
    rounding = 6**2 / 6  # the mean square that rounding two patterns to whole numbers leaves after those differences
    return ((grain[0] - grain[1]) ** 2).mean(axis=(2, 3)) <= 0.5 * (grain**2).mean(axis=(0, 3, 4)) + 2 * rounding
