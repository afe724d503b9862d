"""Scores of predictions. Each depends on three counts a class: right, true and predicted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

METRICS = ("balanced_accuracy", "accuracy", "macro_f1", "mcc")


@dataclass(frozen=True)
class Counts:
    """Arrays whose last axis is the class; leading axes, if any, are combinations."""

    right: np.ndarray
    support: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, truth: np.ndarray, predictions: np.ndarray, classes: int) -> Self:
        """From predictions shaped (combinations, images)."""
        cells = predictions + np.arange(len(predictions))[:, np.newaxis] * classes
        both = np.bincount((2 * cells + (predictions == truth)).ravel(), minlength=2 * len(predictions) * classes)
        both = both.reshape(-1, classes, 2).astype(float)
        return cls(both[..., 1], np.bincount(truth, minlength=classes).astype(float), both[..., 0] + both[..., 1])

    @classmethod
    def of_one(cls, truth: np.ndarray, predicted: np.ndarray, classes: int) -> Self:
        stacked = cls.of(np.asarray(truth, np.int64), np.asarray(predicted, np.int64)[np.newaxis], classes)
        return cls(stacked.right[0], stacked.support, stacked.predicted[0])

    def score(self, metric: str) -> np.ndarray:
        """As scikit-learn defines it: recall is averaged over the true classes, F1 over those true or predicted."""
        total = self.support.sum(-1)
        if metric == "accuracy":
            return ratio(self.right.sum(-1), total)
        if metric == "balanced_accuracy":
            return ratio(ratio(self.right, self.support).sum(-1), np.count_nonzero(self.support, -1))
        if metric == "macro_f1":
            both = self.support + self.predicted
            return ratio(ratio(2 * self.right, both).sum(-1), np.count_nonzero(both, -1))
        if metric == "mcc":
            covariance = self.right.sum(-1) * total - (self.support * self.predicted).sum(-1)
            return ratio(covariance, np.sqrt(_spread(self.support) * _spread(self.predicted)))
        raise ValueError(f"Unknown metric {metric!r}; choose from {', '.join(METRICS)}.")

    def slopes(self, metric: str) -> "Counts":
        """The score's derivative by each count, up to a constant in that by support."""
        total, zero = self.support.sum(-1, keepdims=True), np.zeros_like(self.right)
        if metric == "accuracy":
            return Counts(zero + ratio(1, total), zero, zero)
        if metric == "balanced_accuracy":
            weight = zero + ratio(1, self.support * np.count_nonzero(self.support, -1, keepdims=True))
            return Counts(weight, -weight * ratio(self.right, self.support), zero)
        if metric == "macro_f1":
            both = self.support + self.predicted
            weight = ratio(2, both * np.count_nonzero(both, -1, keepdims=True))
            dilution = -weight * ratio(self.right, both)
            return Counts(weight, dilution, dilution)
        of_truth, of_predicted = _spread(self.support)[..., np.newaxis], _spread(self.predicted)[..., np.newaxis]
        unit, score = ratio(1, np.sqrt(of_truth * of_predicted)), self.score(metric)[..., np.newaxis]
        return Counts(
            zero + total * unit,
            score * ratio(self.support, of_truth) - self.predicted * unit,
            score * ratio(self.predicted, of_predicted) - self.support * unit,
        )


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts with a row for each true class and a column for each predicted one."""
    cells = np.asarray(truth, np.int64) * classes + np.asarray(predicted, np.int64)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def scores(truth: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, float]:
    counts = Counts.of_one(truth, predicted, classes)
    return {metric: float(counts.score(metric)) for metric in METRICS}


def per_class(truth: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """Precision, recall, f1 and support, each with a value a class; 0 where it is undefined."""
    counts = Counts.of_one(truth, predicted, classes)
    return {
        "precision": ratio(counts.right, counts.predicted),
        "recall": ratio(counts.right, counts.support),
        "f1": ratio(2 * counts.right, counts.support + counts.predicted),
        "support": counts.support.astype(np.int64),
    }


def baseline(train_labels: np.ndarray, truth: np.ndarray, classes: int) -> dict[str, float]:
    """The scores of always guessing the commonest training class."""
    return scores(truth, np.full(len(truth), np.bincount(train_labels).argmax()), classes)


def ratio(above: np.ndarray | float, below: np.ndarray | float) -> np.ndarray:
    """above / below, or 0 where `below` is."""
    return np.asarray(above / np.where(below == 0, np.inf, below))


def _spread(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts.sum(-1) ** 2 - (counts**2).sum(-1))
