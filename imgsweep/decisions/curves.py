"""Rising logistic curves, fitted so that little data gives modest probabilities."""

from collections.abc import Callable

import numpy as np

BEND = 5.0
SUREST = 15.0  # of logits
SHIFT_SPREAD = 0.4  # of the prior on how far one class's logit lies from the others'
SLOPE_SPREAD = 5.0  # and on the slopes


def unit_of(margins: np.ndarray) -> float:
    """A typical margin."""
    sizes = np.abs(margins[margins != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0


def bent(lengths: np.ndarray) -> np.ndarray:
    """Each length and its logarithm, on a new last axis: some families' margins have very long tails."""
    return np.stack([lengths, np.sign(lengths) * np.log1p(BEND * np.abs(lengths))], axis=-1)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Never quite 0 or 1."""
    return 1 / (1 + np.exp(-logits.clip(-SUREST, SUREST)))


def fit_curve(
    terms: np.ndarray, happened: np.ndarray, kinds: np.ndarray, count: int, *, shortfall: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes, and an offset for each of `count` kinds: the chance is sigmoid(terms @ slopes + offsets[kinds]).

    The targets are Platt's, so n events in a row count as a chance of (n + 1) / (n + 2), and not as certainty.
    The mean chance is then lowered by `shortfall`.
    """
    events = int(happened.sum())
    targets = np.where(happened, (events + 1) / (events + 2), 1 / (len(happened) - events + 2))
    targets *= max(1 - shortfall / targets.mean(), 0.01) ** happened
    width = terms.shape[1]
    scales = np.concatenate([np.full(width + 1, len(terms)), np.bincount(kinds, minlength=count) + 50]) ** -0.5
    spreads = np.concatenate([np.full(width, SLOPE_SPREAD), [np.inf], np.full(count, SHIFT_SPREAD)])

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        values = scaled * scales
        logits = terms @ values[:width] + values[width] + values[width + 1 :][kinds]
        errors = (1 + np.tanh(logits / 2)) / 2 - targets
        surprise = values / spreads
        slope = np.concatenate([errors @ terms, [errors.sum()], np.bincount(kinds, errors, count)])
        total = np.logaddexp(0, logits).sum() - logits @ targets + surprise @ surprise / 2
        return total, (slope + surprise / spreads) * scales

    values = minimise(loss, np.zeros(len(scales)), rising=width) * scales
    return values[:width], values[width] + values[width + 1 :]


def minimise(loss: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, *, rising: int) -> np.ndarray:
    """`loss` also gives its gradient. The first `rising` values stay at or above zero."""
    from scipy.optimize import minimize

    bounds = [(0 if place < rising else None, None) for place in range(len(start))]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
