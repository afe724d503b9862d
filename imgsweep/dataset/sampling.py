"""Random assignment of images to the sides of a split, and to folds."""

import math

import numpy as np

from imgsweep.matrix import hashes, rows_by_label

_PLACED_ONE_BY_ONE = 1000  # the largest groups; the others are too small to upset the balance


def draw_groups(
    strata: np.ndarray, groups: np.ndarray, fingerprints: np.ndarray, *, share: float, fewest: int, seed: int
) -> np.ndarray:
    """A mask of about that share of each stratum, made of whole groups. A stratum of `fewest` groups gives one or more.

    Each group draws a lot from its own pixels, and the lowest lots are taken. So when images are added, removed or
    relabelled, only the groups at the cut change sides. A group belongs to the stratum that most of it has.
    """
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    lowest = np.full(len(sizes), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest, group_of, fingerprints)
    lots = hashes(lowest, seed=seed)
    by_lot = np.argsort(lots, kind="stable")
    taken = np.zeros(len(sizes), bool)
    for places in rows_by_label(commonest(strata, group_of)[by_lot], 0):
        queue = by_lot[places]
        middles = sizes[queue].cumsum() - sizes[queue] / 2
        count = np.count_nonzero(middles <= share * sizes[queue].sum())
        taken[queue[: np.clip(count, len(queue) >= fewest, max(len(queue) - 1, 0))]] = True
    return taken[group_of]


def commonest(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The commonest value in each bin. Both are numbered from 0, and no bin is empty."""
    stride = int(values.max()) + 1
    cells, counts = np.unique(bins.astype(np.int64) * stride + values, return_counts=True)
    cells = cells[np.lexsort((-counts, cells // stride))]
    return cells[np.unique(cells // stride, return_index=True)[1]] % stride


def deal(labels: np.ndarray, groups: np.ndarray, shares: np.ndarray, *, seed: int) -> np.ndarray:
    """A bin for each row. Groups stay whole, and each bin gets about its share of every class.

    Large groups go first, each to the bin that is furthest behind in that group's classes.
    """
    random = np.random.default_rng(seed)
    _, first, group_of, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    class_sizes = np.bincount(labels)
    load = np.zeros((len(class_sizes), len(shares)))
    bin_of = np.zeros(len(sizes), np.int64)
    order = np.argsort(-sizes * random.uniform(1, 1.5, len(sizes)))  # roughly by size, so that the seed matters
    large = min(_PLACED_ONE_BY_ONE, int((sizes > 1).sum()))

    def tie_break() -> np.ndarray:
        return 1e-9 * load.sum(axis=0) / shares / len(labels)

    grouped_labels, ends = labels[np.argsort(group_of, kind="stable")], sizes.cumsum()
    for group in order[:large]:
        classes, counts = np.unique(grouped_labels[ends[group] - sizes[group] : ends[group]], return_counts=True)
        weights = counts / class_sizes[classes] ** 2
        fullness = weights @ (load[classes] + counts[:, np.newaxis] / 2) / shares / weights.sum()
        bin_of[group] = np.argmin(fullness + tie_break())
        load[classes, bin_of[group]] += counts

    # The same rule for all the small groups of a class at once, taking them to be of one size.
    small = order[large:][np.argsort(labels[first[order[large:]]], kind="stable")]
    classes, starts = np.unique(labels[first[small]], return_index=True)
    for label, members in zip(classes, np.split(small, starts[1:]), strict=False):
        turns = np.arange(math.ceil(len(members) * shares.max()) + int(np.ptp(load[label])) + len(shares))
        fullness = (load[label] + (turns[:, np.newaxis] + 0.5) * sizes[members].mean()) / shares + tie_break()
        bin_of[members] = np.argsort(fullness, axis=None, kind="stable")[: len(members)] % len(shares)
        load[label] += np.bincount(bin_of[members], sizes[members], len(shares))
    return bin_of[group_of]
