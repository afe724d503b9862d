"""What results.json says of a model that decides between a normal class and the rest."""

import numpy as np

from imgsweep.decisions.threshold import NORMAL, OTHER, Threshold
from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset
from imgsweep.stats.intervals import interval
from imgsweep_orchestrator.output.evidence import Scored
from imgsweep_orchestrator.output.results import Decision, Missed

MOST_POINTS = 200  # of the curve


def decision_of(
    threshold: Threshold,
    normal: str,
    given: Dataset,
    specimens: np.ndarray,
    test: Scored | None,
    held_out: Scored | None = None,
) -> Decision:
    """`given` has the data's own classes, and `specimens` an item for each of its images."""
    support = threshold.support
    is_other = np.array([name != normal for name in given.classes])[given.labels]
    fields: Params = {"curve": [], "by_class": []}
    if held_out and held_out.lean is not None:
        fields["curve"] = _curve(held_out.lean[held_out.counted], is_other[held_out.rows[held_out.counted]])
    rows, predicted = (test.rows[test.counted], test.predicted[test.counted]) if test else (np.arange(0), np.arange(0))
    other, passed = is_other[rows], predicted == NORMAL
    fields |= _rate("miss_rate", passed[other], specimens[rows[other]])
    fields |= _rate("false_alarm_rate", predicted[~other] == OTHER, specimens[rows[~other]])
    kinds = given.labels[rows[other]]
    for label in np.unique(kinds):
        own = passed[other][kinds == label]
        fields["by_class"].append(Missed(name=given.classes[label], images=len(own), missed=int(own.sum())))
    return Decision(
        normal=normal,
        max_miss=support.max_miss,
        supported=support.vouched_miss_rate <= support.max_miss,
        vouched_miss_rate=support.vouched_miss_rate,
        specimens=support.specimens,
        specimens_needed=support.specimens_needed,
        threshold=float(threshold.probabilities(np.array([threshold.params["cut"]]))[0, OTHER]),
        other_images=int(other.sum()),
        missed=int(passed[other].sum()),
        normal_images=int((~other).sum()),
        false_alarms=int((~passed[~other]).sum()),
        **fields,
    )


def _rate(name: str, wrong: np.ndarray, specimens: np.ndarray) -> Params:
    if not len(wrong):
        return {name: None, f"{name}_interval": None}
    ends = interval(np.ones(len(wrong), int), wrong, specimens, 2, "accuracy")
    return {name: float(wrong.mean()), f"{name}_interval": list(ends)}


def _curve(lean: np.ndarray, is_other: np.ndarray) -> list[list[float]]:
    """[false alarm rate, miss rate] at rising thresholds, closest where few are missed."""
    others, normal = np.sort(lean[is_other]), np.sort(lean[~is_other])
    places = np.linspace(0, 1, MOST_POINTS) ** 2 * (len(others) - 1)
    cuts = np.unique(others[np.rint(places).astype(int)])
    rates = [1 - np.searchsorted(normal, cuts) / len(normal), np.searchsorted(others, cuts) / len(others)]
    return np.column_stack(rates).round(5).tolist()
