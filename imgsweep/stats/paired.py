"""The gap between each combination's score and the winner's, traced to the images on which they differ."""

from collections.abc import Iterator

import numpy as np

from imgsweep.stats.metrics import Counts

_CHUNK_VALUES = 2**18


def gaps_to_best(
    truth: np.ndarray, predictions: np.ndarray, classes: int, metric: str, best: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For a few combinations at a time: their scores less the winner's, and each image's share in that gap.

    The shares are exact for the two accuracies. For macro F1 and MCC they are first-order, with
    the slopes taken halfway between the two combinations.
    """
    winning = predictions[best].astype(np.int64)
    winner = Counts.of(truth, winning[np.newaxis], classes)
    for chunk in chunks(predictions, classes):
        counts = Counts.of(truth, chunk, classes)
        halfway = Counts((counts.right + winner.right) / 2, counts.support, (counts.predicted + winner.predicted) / 2)
        slopes = halfway.slopes(metric)
        shares = slopes.right[:, truth] * ((chunk == truth).astype(np.int8) - (winning == truth))
        if slopes.predicted.any():
            shares += np.take_along_axis(slopes.predicted, chunk, axis=1) - slopes.predicted[:, winning]
        yield counts.score(metric) - winner.score(metric), shares


def chunks(predictions: np.ndarray, classes: int) -> Iterator[np.ndarray]:
    step = max(1, _CHUNK_VALUES // max(predictions.shape[1], classes))
    return (predictions[start : start + step].astype(np.int64) for start in range(0, len(predictions), step))


def sum_by(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Each row's sums over the columns that share a bin; bins are numbered from 0."""
    count = int(bins.max()) + 1
    return np.stack([np.bincount(bins, row, count) for row in values])
