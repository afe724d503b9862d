"""The stage that turns class scores into probabilities. It never changes which class comes first.

The confidence, which is the first class's probability, is a logistic curve of its margin, shifted for each class. So it
needs only a verdict, and is fitted on out-of-fold answers. The other classes share what is left by how far each
trails the first and how often the two were confused, which is fitted on the answers that were wrong.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.curves import bent, fit_curve, minimise, sigmoid, unit_of
from imgsweep.matrix import runs
from imgsweep.pipeline.stage import Stage
from imgsweep.stats.metrics import confusion

LEAD = 0.999  # no other class gets more than this share of the first one's probability
WEIGHT_SPREAD = 5.0  # of the prior on how much gaps and confusions count
MOST_PAIRED_CLASSES = 200  # with more, too few pairs are confused twice to learn from


class Calibration(Stage):
    """Margins and gaps are measured in its `unit`. No margin counts for more than `longest`, the longest ever seen."""

    @classmethod
    def fit(
        cls, held_out: Verdict, labels: np.ndarray, scores: np.ndarray, missed: np.ndarray, *, optimism: float
    ) -> Self:
        """`scores` are those of some wrong answers, whose true classes are `missed`.

        `optimism` is the part of the out-of-fold accuracy that is owed to having been chosen as the best of many.
        """
        margins = held_out.margin.astype(np.float64).clip(0)
        unit = unit_of(margins)
        right, classes = held_out.predicted == labels, scores.shape[1]
        slopes, offsets = fit_curve(bent(margins / unit), right, held_out.predicted, classes, shortfall=optimism)
        confusions = np.zeros((1, classes), np.float32)
        if classes <= MOST_PAIRED_CLASSES:
            counts = confusion(labels[~right], held_out.predicted[~right], classes)
            confusions = (counts + counts.T).astype(np.float32)
        weights = _fit_weights(scores, missed, unit, confusions)
        arrays = {"slopes": slopes, "offsets": offsets, "confusions": confusions, "weights": weights}
        return cls("calibration", 1, {"unit": unit, "longest": float(margins.max())}, arrays)

    def widened(self, places: np.ndarray, classes: int) -> Self:
        """For a classifier with more classes, among which its own have these places. The new ones are average."""
        offsets = np.full(classes, self.arrays["offsets"].mean())
        offsets[places] = self.arrays["offsets"]
        confusions = np.zeros((1, classes), np.float32)
        if len(self.arrays["confusions"]) > 1:
            confusions = np.zeros((classes, classes), np.float32)
            confusions[np.ix_(places, places)] = self.arrays["confusions"]
        return replace(self, arrays={**self.arrays, "offsets": offsets, "confusions": confusions})

    def confidence(self, verdict: Verdict) -> np.ndarray:
        margins = verdict.margin.astype(np.float64).clip(0, self.params["longest"]) / self.params["unit"]
        logits = bent(margins) @ self.arrays["slopes"] + self.arrays["offsets"][verdict.predicted]
        return np.maximum(sigmoid(logits), self.least_confidence)

    @property
    def least_confidence(self) -> float:
        return 1 / (LEAD**2 * (len(self.arrays["offsets"]) - 1) + 1)

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """(rows, classes) probabilities."""
        pieces = runs(len(scores), (1 << 18) // scores.shape[1])
        return np.concatenate([self._probabilities(scores[rows]) for rows in pieces])

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        verdict = Verdict.of_scores(scores)
        confidence = self.confidence(verdict)[:, np.newaxis]
        is_first = np.arange(scores.shape[1]) == verdict.predicted[:, np.newaxis]
        confused = self.arrays["confusions"].take(verdict.predicted, axis=0, mode="clip")
        terms = _terms(scores, self.params["unit"], confused)
        others = (1 - confidence) * _shares(terms @ self.arrays["weights"], is_first)
        # Where a rival would overtake the first class, the others are evened out until it does not.
        even = (1 - confidence) / (scores.shape[1] - 1)
        room = LEAD * confidence - even
        kept = room / np.maximum(others.max(axis=1, keepdims=True) - even, room)
        return np.where(is_first, confidence, kept * others + (1 - kept) * even)


def _terms(scores: np.ndarray, unit: float, confused: np.ndarray) -> np.ndarray:
    """(rows, classes, 3): what speaks for a class that did not come first."""
    gaps = (scores.max(axis=1, keepdims=True).astype(np.float64) - scores) / unit
    return np.concatenate([-bent(gaps), np.log1p(confused)[..., np.newaxis]], axis=2)


def _shares(logits: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    logits = np.where(is_first, -np.inf, logits)
    odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-50))
    return odds / odds.sum(axis=1, keepdims=True)


def _fit_weights(scores: np.ndarray, missed: np.ndarray, unit: float, confusions: np.ndarray) -> np.ndarray:
    predicted, truth = scores.argmax(axis=1), (np.arange(len(scores)), missed)
    confused = confusions.take(predicted, axis=0, mode="clip")
    confused[truth] = (confused[truth] - 1).clip(0)  # a mistake must not vouch for itself
    terms = _terms(scores, unit, confused)
    is_first = np.arange(scores.shape[1]) == predicted[:, np.newaxis]
    expected = np.array([0.0, 2.0, 0.0])  # with no wrong answer to go by

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shares, surprise = _shares(terms @ weights, is_first), (weights - expected) / WEIGHT_SPREAD
        slope = np.einsum("rc,rck->k", shares, terms) - terms[truth].sum(axis=0)
        return surprise @ surprise / 2 - np.log(shares[truth]).sum(), slope + surprise / WEIGHT_SPREAD

    return minimise(loss, expected, rising=3)
