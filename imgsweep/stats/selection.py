"""The winner's cross-validated score, corrected for its having been chosen from many."""

import numpy as np

from imgsweep.stats.metrics import Counts
from imgsweep.stats.paired import chunks, gaps_to_best, sum_by

_MOST_DRAWS, _FEWEST_DRAWS = 300, 50  # large data sets need few, as there is little to correct


def corrected_score(
    truth: np.ndarray, predictions: np.ndarray, groups: np.ndarray, classes: int, metric: str, seed: int
) -> float:
    """Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis) on out-of-fold `predictions`.

    Groups are drawn with replacement; the combination that wins on a draw is scored on the groups left out.
    Working with gaps to the overall winner removes the noise that all combinations share.
    """
    truth, predictions = np.asarray(truth, np.int64), np.asarray(predictions)
    scores = np.concatenate([Counts.of(truth, chunk, classes).score(metric) for chunk in chunks(predictions, classes)])
    best = int(scores.argmax())
    group_of = np.unique(groups, return_inverse=True)[1]
    if len(predictions) == 1 or group_of.max() == 0:
        return float(scores[best])
    drawn, left_out = _draw(np.bincount(group_of), seed)

    draws = np.arange(len(drawn))
    leading, outcome = np.full(len(drawn), -np.inf), np.zeros(len(drawn))
    for gaps, shares in gaps_to_best(truth, predictions, classes, metric, best):
        by_group = sum_by(shares, group_of).astype(np.float32)
        on_draw = gaps + drawn @ by_group.T
        pick = on_draw.argmax(axis=1)
        ahead = on_draw[draws, pick] > leading
        leading[ahead] = on_draw[draws, pick][ahead]
        outcome[ahead] = gaps[pick[ahead]] + np.einsum("ij,ij->i", left_out[ahead], by_group[pick[ahead]])
    return float(np.clip(scores[best] + outcome.mean(), -1 if metric == "mcc" else 0, scores[best]))


def _draw(sizes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """How much more than in the whole each group weighs in each draw, and in what the draw leaves out."""
    count, sizes = len(sizes), sizes.astype(np.float32)
    draws = int(np.clip(2**21 // count, _FEWEST_DRAWS, _MOST_DRAWS))
    picks = np.random.default_rng(seed).integers(count, size=(draws, count)) + np.arange(draws)[:, np.newaxis] * count
    times = np.bincount(picks.ravel(), minlength=picks.size).reshape(draws, count).astype(np.float32)
    times = times[(times == 0).any(axis=1)]
    drawn, left_out = (each * (sizes.sum() / (each @ sizes))[:, np.newaxis] - 1 for each in (times, times == 0))
    return drawn, left_out
