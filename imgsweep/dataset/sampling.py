"""Random assignment of images to the sides of a split, and to folds."""

import math

import numpy as np

_PLACED_ONE_BY_ONE = 1000  # the largest groups; the others are too small to upset the balance


def draw_test_rows(labels: np.ndarray, test_size: float, *, seed: int, stratify: bool) -> np.ndarray:
    """A mask of the very rows that scikit-learn's train_test_split picks, without the second it takes to import."""
    random = np.random.RandomState(seed)
    wanted = math.ceil(test_size * len(labels))
    is_test = np.zeros(len(labels), bool)
    if not stratify:
        is_test[random.permutation(len(labels))[:wanted]] = True
        return is_test
    sizes = np.unique(labels, return_counts=True)[1]
    kept = _apportion(sizes, len(labels) - wanted, random)
    _apportion(sizes - kept, wanted, random)  # changes nothing, but scikit-learn spends random numbers on it
    for rows, keep in zip(np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1]), kept, strict=True):
        is_test[rows[random.permutation(len(rows))[keep:]]] = True
    return is_test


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


def _apportion(sizes: np.ndarray, total: int, random: np.random.RandomState) -> np.ndarray:
    """Largest-remainder apportionment, with lots drawn among equal remainders."""
    exact = sizes / sizes.sum() * total
    shares = np.floor(exact).astype(np.int64)
    remainders = exact - shares
    for remainder in np.unique(remainders)[::-1]:
        if (missing := total - shares.sum()) <= 0:
            break
        tied = np.flatnonzero(remainders == remainder)
        shares[random.choice(tied, size=min(len(tied), missing), replace=False)] += 1
    return shares
