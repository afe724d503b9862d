"""The stage that decides between a normal class and all others, so that few of the others are missed."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.curves import bent, fit_curve, sigmoid, unit_of
from imgsweep.errors import InputError
from imgsweep.names import some
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.dataset import Dataset

NORMAL, OTHER = 0, 1
OTHER_LABEL = "other"
DEFAULT_MAX_MISS = 0.02
ASSURANCE = 0.95  # the chance that a threshold misses no more than it vouches for
RANKING_MISSES = 8  # specimens: a ranking at a threshold that misses fewer would turn on luck


@dataclass(frozen=True, kw_only=True)
class Support:
    """What the held-out images of the other classes can vouch for."""

    max_miss: float
    specimens: int  # as many equal ones would tell as much (Kish's effective size)
    missed_share: float  # of the images, that the threshold may let pass
    vouched_miss_rate: float

    @classmethod
    def of(cls, specimens: np.ndarray, max_miss: float) -> Self:
        """The most misses whose upper bound (Clopper and Pearson's) meets the target; or none, if even that fails."""
        from scipy.special import betaincinv

        sizes = np.unique(specimens, return_counts=True)[1].astype(float)
        count = round(sizes.sum() ** 2 / (sizes @ sizes))
        shares = np.arange(int(max_miss * len(specimens)) + 1) / len(specimens)
        bounds = betaincinv(count * shares + 1, count * (1 - shares), ASSURANCE)
        most = max(int(np.count_nonzero(bounds <= max_miss)) - 1, 0)
        return cls(
            max_miss=max_miss, specimens=count, missed_share=shares.item(most), vouched_miss_rate=bounds.item(most)
        )

    @property
    def specimens_needed(self) -> int:
        return math.ceil(math.log(1 - ASSURANCE) / math.log1p(-self.max_miss))

    def cut(self, lean: np.ndarray, labels: np.ndarray) -> float:
        return _cut(lean, labels, self.missed_share)

    def ranking_cut(self, lean: np.ndarray, labels: np.ndarray) -> float:
        """Combinations are compared here, so that the winner is not the one with the luckiest worst specimen."""
        return _cut(lean, labels, max(self.missed_share, min(RANKING_MISSES / self.specimens, 0.2)))


class Threshold(Stage):
    """An image whose lean reaches the `cut` is of the other classes. The chance of that is a curve of the lean."""

    @classmethod
    def fit(cls, lean: np.ndarray, labels: np.ndarray, support: Support) -> Self:
        unit = unit_of(lean)
        slopes, offsets = fit_curve(bent(lean / unit), labels == OTHER, np.zeros(len(lean), int), 1)
        params = {"cut": support.cut(lean, labels), "unit": unit, "range": [float(lean.min()), float(lean.max())]}
        return cls("threshold", 1, params | {"support": asdict(support)}, {"slopes": slopes, "offsets": offsets})

    @property
    def support(self) -> Support:
        return Support(**self.params["support"])

    def apply(self, lean: np.ndarray) -> np.ndarray:
        return np.where(lean >= self.params["cut"], OTHER, NORMAL)

    def probabilities(self, lean: np.ndarray) -> np.ndarray:
        """(rows, 2)"""
        terms = bent(lean.clip(*self.params["range"]) / self.params["unit"])
        other = sigmoid(terms @ self.arrays["slopes"] + self.arrays["offsets"])
        return np.column_stack([1 - other, other])


def lean_of(verdict: Verdict) -> np.ndarray:
    """How far the score of the other classes leads that of the normal one."""
    return np.where(verdict.predicted == OTHER, verdict.margin, -verdict.margin).astype(np.float64)


def decided_at(cut: float, verdict: Verdict) -> Verdict:
    """Where the cut overrules the classifier the margin is negative, so `lean_of` still gives the same."""
    lean = lean_of(verdict)
    is_other = lean >= cut
    predicted = np.where(is_other, OTHER, NORMAL).astype(verdict.predicted.dtype)
    return replace(verdict, predicted=predicted, margin=np.where(is_other, lean, -lean).astype(verdict.margin.dtype))


def check_normal(dataset: Dataset, normal: str) -> None:
    if normal not in dataset.classes:
        raise InputError(f"--normal is {normal!r}, and there is no such class; choose from {some(dataset.classes, 12)}")
    if normal == OTHER_LABEL:
        raise InputError(f"--normal cannot be {normal!r}, which is what the other classes are called; rename it")


def against_the_rest(dataset: Dataset, normal: str) -> Dataset:
    is_normal = np.array([name == normal for name in dataset.classes])[dataset.labels]
    return replace(dataset, labels=np.where(is_normal, NORMAL, OTHER), classes=[normal, OTHER_LABEL])


def _cut(lean: np.ndarray, labels: np.ndarray, missed_share: float) -> float:
    """Below all but that share of the other images, and halfway on to the next normal one, which costs nothing."""
    others, normal = np.sort(lean[labels == OTHER]), lean[labels == NORMAL]
    lowest = others[int(missed_share * len(others) + 1e-9)]
    below = normal[normal < lowest]
    return float((lowest + below.max()) / 2 if len(below) else lowest - unit_of(lean) / 1000)
