"""A 95% interval around a test score."""

import numpy as np

from imgsweep.stats.metrics import Counts, ratio

_Z = 1.959963984540054


def interval(
    truth: np.ndarray, predicted: np.ndarray, groups: np.ndarray, classes: int, metric: str
) -> tuple[float, float]:
    """Wilson's interval at the effective sample size (Kish; Korn and Graubard), which allows for groups and weights.

    For the accuracy of ungrouped images it is Wilson's interval itself.
    """
    truth, predicted = np.asarray(truth, np.int64), np.asarray(predicted, np.int64)
    lowest = -1.0 if metric == "mcc" else 0.0
    if not len(truth):
        return lowest, 1.0
    group_of = np.unique(groups, return_inverse=True)[1]
    counts = Counts.of_one(truth, predicted, classes)
    score, slopes = float(counts.score(metric)), counts.slopes(metric)
    influence = slopes.right[truth] * (truth == predicted) + slopes.support[truth] + slopes.predicted[predicted]
    influence -= influence.mean()
    if metric != "accuracy":  # a class's own rate is estimated from the same few images, or groups
        cells, sizes = np.unique(group_of * classes + truth, return_counts=True)
        separate = ratio(counts.support**2, np.bincount(cells % classes, sizes**2, classes))
        influence *= np.sqrt(separate / np.maximum(separate - 1, 0.5))[truth]

    # MCC is put on the scale of a proportion, on which its 0 is the accuracy of guessing.
    chance = 1 / max(2, int(np.count_nonzero(counts.support))) if metric == "mcc" else 0
    share = min(max(chance + (1 - chance) * score, 0), 1)
    variance = float(np.sum(np.bincount(group_of, influence) ** 2)) * (1 - chance) ** 2
    weights = np.ones(len(truth)) if metric in ("accuracy", "mcc") else 1 / counts.support[truth]
    size = _effective_size(share, variance, weights, group_of)
    if metric == "mcc":  # it learns only from pairs of images of different classes, which uneven classes make rare
        size = min(size, max((len(truth) - counts.support @ counts.support / len(truth)) / (1 - chance), 1))
    low, high = (_wilson(share, size) - chance) / (1 - chance)
    down, up = (0, 0) if metric == "accuracy" else _reach_of_one_class(counts, slopes)
    return max(float(min(low, score + down)), lowest), min(float(max(high, score + up)), 1.0)


def _effective_size(share: float, variance: float, weights: np.ndarray, group_of: np.ndarray) -> float:
    """How many independent images would give a proportion this variance; between the groups and the images."""
    groups = _kish_size(np.bincount(group_of, weights))
    if variance < 1e-20 or not 0 < share < 1:  # nothing shows how alike a group's images are, so assume the worst
        return groups
    size = share * (1 - share) / variance
    if group_of.max() + 1 < len(group_of):  # the variance itself rests on few groups
        from scipy.special import stdtrit

        freedom = max(groups - 1, 1)
        size *= freedom / (freedom + 1) * (_Z / stdtrit(freedom, 0.975)) ** 2
    return min(max(size, groups), _kish_size(weights))


def _reach_of_one_class(counts: Counts, slopes: Counts) -> tuple[float, float]:
    """How far down and up the doubt about one class's recall moves the score. A rare class may outweigh the rest."""
    a_hit = slopes.right + slopes.predicted - np.average(slopes.predicted, weights=counts.predicted)
    recall = ratio(counts.right, counts.support)
    moves = (_wilson(recall, counts.support) - recall) * counts.support * a_hit
    return min(moves.min(), 0), max(moves.max(), 0)


def _kish_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / np.sum(weights**2))


def _wilson(share: np.ndarray | float, size: np.ndarray | float) -> np.ndarray:
    centre = share * size + _Z**2 / 2
    reach = _Z * np.sqrt(share * (1 - share) * size + _Z**2 / 4)
    return np.array([centre - reach, centre + reach]) / (size + _Z**2)
