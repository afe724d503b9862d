"""Which combinations cannot be told apart from the winner."""

import numpy as np
from scipy.special import chdtri, stdtrit
from xxhash import xxh3_64_intdigest

from imgsweep.stats.metrics import ratio
from imgsweep.stats.paired import gaps_to_best, sum_by

# Each image helps to predict the images that predict it, which correlates errors in a way that folds do not show.
# That adds nothing to the variance for a stable model, and nearly doubles it for a nearest neighbour.
_OVERLAP = 0.5
_RISK = 0.05


def compare_with_best(
    truth: np.ndarray,
    predictions: np.ndarray,
    fold: np.ndarray,
    groups: np.ndarray,
    classes: int,
    metric: str,
    best: int,
) -> np.ndarray:
    """For each row of out-of-fold `predictions`, whether it ties with row `best`. Images of fold -1 are ignored.

    Among equally good combinations, the chance that any is called worse is at most about `_RISK`.
    """
    scored = np.asarray(fold) >= 0
    truth, predictions = np.asarray(truth, np.int64)[scored], np.asarray(predictions).compress(scored, axis=1)
    fold_of, group_of = (np.unique(np.asarray(each)[scored], return_inverse=True)[1] for each in (fold, groups))
    tied = np.ones(len(predictions), bool)
    if len(truth) < 2 or group_of.max() == 0:
        return tied
    weights = np.ones(len(truth)) if metric == "accuracy" else 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    parts = [
        (gaps, *_variances(shares, weights, fold_of, group_of))
        for gaps, shares in gaps_to_best(truth, predictions, classes, metric, best)
    ]
    gaps, by_image, by_group, by_fold = map(np.concatenate, zip(*parts, strict=True))

    # The winner was picked from all of them, so every pair counts as a comparison; identical ones count once.
    kinds = np.array([xxh3_64_intdigest(row) for row in np.ascontiguousarray(predictions)], np.uint64)
    while (rivals := len(np.unique(kinds[tied]))) > 1:
        tail = _RISK / (rivals * (rivals - 1))
        of_images, of_groups = (stdtrit(count - 1, tail) ** 2 for count in (len(truth), group_of.max() + 1))
        margin = np.sqrt(np.maximum(of_images * by_image, of_groups * by_group) + of_images * by_fold)
        if not (worse := tied & (-gaps > margin + 1e-12)).any():
            break
        tied &= ~worse
    return tied


def _variances(
    shares: np.ndarray, weights: np.ndarray, fold_of: np.ndarray, group_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The variance of each gap from the choice of images, or of groups; and the further variance from training."""
    by_image = np.einsum("ij,ij->i", shares, shares)  # McNemar's, with weights
    centred = shares - shares.sum(axis=1, keepdims=True) * weights
    by_group = _between(centred, group_of) if group_of.max() + 1 < len(group_of) else np.zeros_like(by_image)
    if (folds := int(fold_of.max()) + 1) == 1:
        return by_image, by_group, np.zeros_like(by_image)
    # Folds that differ by clearly more than their images explain show that the gap depends on what was trained on.
    # Training sets overlap, so that part shrinks as 1/k + 1/(k - 1) and not as 1/k (Nadeau and Bengio).
    sampling = np.maximum(by_image, by_group)
    unexplained = _between(centred, fold_of) - sampling * chdtri(folds - 1, 0.05) / (folds - 1)
    return by_image, by_group, np.maximum(unexplained * (1 + folds / (folds - 1)), _OVERLAP * sampling)


def _between(centred: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The cluster-robust variance of each row's sum, with the correction for bins that hold much of the data."""
    return sum_by(centred, bins) ** 2 @ ratio(1, 1 - np.bincount(bins) / len(bins))
