"""A 95% interval around a test score."""

import numpy as np
from scipy.special import stdtrit

from imgsweep.stats.metrics import Counts, ratio

_Z = 1.959963984540054


def interval(
    truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int, metric: str, seed: int = 0
) -> tuple[float, float]:
    """Wilson's interval at the effective sample size (Kish; Korn and Graubard), which allows for groups and weights.

    For the accuracy of ungrouped images it is Wilson's interval itself.
    """
    truth, predicted = np.asarray(truth, np.int64), np.asarray(predicted, np.int64)
    if not len(truth):
        return (-1.0 if metric == "mcc" else 0.0), 1.0
    group_of = np.unique(groups, return_inverse=True)[1]
    counts = Counts.of(truth, predicted[np.newaxis], classes)
    score, slopes = float(counts.score(metric)[0]), counts.slopes(metric)
    weights = np.ones(len(truth)) if metric == "accuracy" else 1 / counts.support[truth]
    influence = (
        slopes.right[0, truth] * (truth == predicted) + slopes.support[0, truth] + slopes.predicted[0, predicted]
    )
    influence -= influence.mean()
    if metric != "accuracy":  # a class's own rate is estimated from the same few images, or groups
        cells, sizes = np.unique(group_of * classes + truth, return_counts=True)
        separate = ratio(counts.support**2, np.bincount(cells % classes, sizes**2, classes))
        influence *= np.sqrt(separate / np.maximum(separate - 1, 0.5))[truth]

    # MCC is put on the scale of a proportion, on which its 0 is the accuracy of guessing.
    chance = 1 / max(2, np.count_nonzero(counts.support)) if metric == "mcc" else 0
    share = min(max(chance + (1 - chance) * score, 0), 1)
    variance = float(np.sum(np.bincount(group_of, influence) ** 2)) * (1 - chance) ** 2
    size = _effective_size(share, variance, weights, group_of)
    low, high = ((bound - chance) / (1 - chance) for bound in _wilson(share, size))
    return float(min(low, score)), float(max(high, score))


def _effective_size(share: float, variance: float, weights: np.ndarray, group_of: np.ndarray) -> float:
    """How many independent images would give a proportion this variance."""
    count = int(group_of.max()) + 1
    if variance < 1e-20 or not 0 < share < 1:  # nothing shows how alike a group's images are, so assume the worst
        return _kish_size(np.bincount(group_of, weights))
    size = share * (1 - share) / variance
    if count < len(group_of):  # the variance itself rests on few groups
        evenly = max(_kish_size(np.bincount(group_of, weights)), 2)
        size *= (evenly - 1) / evenly * (_Z / stdtrit(evenly - 1, 0.975)) ** 2
    return min(max(size, _kish_size(np.bincount(group_of, weights))), _kish_size(weights))


def _kish_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.sum(weights**2))


def _wilson(share: float, size: float) -> tuple[float, float]:
    centre = share * size + _Z**2 / 2
    reach = _Z * np.sqrt(share * (1 - share) * size + _Z**2 / 4)
    return max((centre - reach) / (size + _Z**2), 0), min((centre + reach) / (size + _Z**2), 1)
