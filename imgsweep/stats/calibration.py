"""Turns a model's margin into the chance that its answer is right."""

import numpy as np


def calibration_curve(margins: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Two rows, margins and confidences, to interpolate between: isotonic regression on out-of-fold answers.

    Each step of the fit becomes one point, pulled slightly towards the overall accuracy so that a handful of
    right answers never reads as certainty.
    """
    from scipy.optimize import isotonic_regression

    values, places, counts = np.unique(margins, return_inverse=True, return_counts=True)
    hits = np.bincount(places, right)
    starts = isotonic_regression(hits / counts, weights=counts).blocks[:-1]
    sizes, step_hits = np.add.reduceat(counts, starts), np.add.reduceat(hits, starts)
    medians = values[np.searchsorted(np.cumsum(counts), np.cumsum(sizes) - sizes / 2)]
    overall = (hits.sum() + 1) / (counts.sum() + 2)
    return np.stack([medians, isotonic_regression((step_hits + overall) / (sizes + 1), weights=sizes).x])
