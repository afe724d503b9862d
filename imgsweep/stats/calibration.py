"""Turns a model's margin into the chance that its answer is right."""

import numpy as np


def calibration_curve(margins: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Two rows, margins and confidences, to interpolate between: isotonic regression on out-of-fold answers.

    Each step of the fit becomes one point, pulled slightly towards the overall accuracy so that a handful of
    right answers never reads as certainty.
    """
    values, places, counts = np.unique(margins, return_inverse=True, return_counts=True)
    hits = np.bincount(places, right)
    starts = isotonic(hits, counts)[0]
    sizes, step_hits = np.add.reduceat(counts, starts), np.add.reduceat(hits, starts)
    medians = values[np.searchsorted(np.cumsum(counts), np.cumsum(sizes) - sizes / 2)]
    overall = (hits.sum() + 1) / (counts.sum() + 2)
    return np.stack([medians, isotonic((step_hits + overall) / (sizes + 1) * sizes, sizes)[1]])


def isotonic(sums: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each step of the best rising fit to sums / weights starts, and the fit.

    Importing SciPy's would add a tenth to a small sweep.
    """
    starts, count = np.arange(len(sums)), len(sums)
    while not (rises := np.diff(sums / weights, prepend=-np.inf) > 0).all():
        kept = np.flatnonzero(rises)
        starts, sums, weights = starts[kept], np.add.reduceat(sums, kept), np.add.reduceat(weights, kept)
    return starts, np.repeat(sums / weights, np.diff(starts, append=count))
