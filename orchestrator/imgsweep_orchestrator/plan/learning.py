"""The winner's learning curve: how it scores when it is fitted on less of the training part.

The training specimens are cut into two sides. Growing samples of each side are fitted, and predict the other. The last
point costs nothing: it is the cross-validation's own answers, for the same images.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import numpy as np

from imgsweep.dataset.sampling import draw_groups
from imgsweep.stats.metrics import scores
from imgsweep_orchestrator.plan.bench import Attempt, Bench
from imgsweep_orchestrator.plan.trials import Training
from imgsweep_tasks.unit import Unit

SHARES = (1 / 8, 1 / 4, 1 / 2)  # of the images that a fold fits on
LARGE_ROWS = 6000  # a search skimps on so large a training part, so the curve fits one side, and less of it
MOST_QUERIES = 3000  # of a side


@dataclass(frozen=True)
class Point:
    images: int  # fitted on
    score: float


@dataclass(frozen=True)
class Side:
    """Places among the training rows."""

    samples: Sequence[np.ndarray]  # one a share, each inside the next
    queries: np.ndarray


class LearningCurve:
    """There is none without cross-validation, or if no sample is large enough to fit the winner on."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.training = bench.training

    @cached_property
    def sides(self) -> list[Side]:
        return cut_sides(self.training, self.bench.bank.images.survey.fingerprint[self.training.rows])

    def units(self, winner: Attempt) -> list[Unit]:
        return list(chain.from_iterable(self._fits(winner)))

    def points(self, winner: Attempt) -> list[Point]:
        if not (winner.unit and self.sides):
            return []
        fits = self._fits(winner)
        self.bench.scheduler.run(list(chain.from_iterable(fits)))
        found = (self._on_samples(share, units) for share, units in enumerate(fits))
        by_size = {point.images: point for point in found if point}  # a class's last specimen keeps samples alike
        held_out = self.bench.scheduler.store.arrays(winner.unit.key)["predicted"]
        last = self._point(_fit_size(self.training), [held_out[side.queries] for side in self.sides])
        smaller = [point for point in by_size.values() if point.images < last.images]
        return [*smaller, last] if smaller else []

    def _fits(self, winner: Attempt) -> list[list[Unit]]:
        """For each share, a unit a side."""
        on_sample = partial(self.bench.planner.on_sample, winner.combination)
        shares = range(len(SHARES)) if winner.unit else ()
        return [[on_sample(side.samples[share], side.queries) for side in self.sides] for share in shares]

    def _on_samples(self, share: int, units: Sequence[Unit]) -> Point | None:
        answers = [_predicted(self.bench, unit) for unit in units]
        if any(answer is None for answer in answers):
            return None
        samples = [side.samples[share] for side in self.sides]
        labelled = [np.unique(self.training.y[sample])[own] for sample, own in zip(samples, answers, strict=True)]
        return self._point(float(np.mean(list(map(len, samples)))), labelled)

    def _point(self, images: float, predicted: Sequence[np.ndarray]) -> Point:
        """From each side's answers."""
        truth = self.training.y[np.concatenate([side.queries for side in self.sides])]
        found = scores(truth, np.concatenate(predicted), len(self.training.labels))
        return Point(round(images), found[self.bench.planner.metric])


def cut_sides(training: Training, fingerprints: np.ndarray) -> list[Side]:
    """No specimen is split, and only classes that every sample holds are queried."""
    if training.fold.max() == 0:  # the data's own val part
        pools = [~np.isin(training.specimens, training.specimens[training.fold == 0])]
    else:
        half = draw_groups(training.y, training.specimens, fingerprints, share=0.5, fewest=2, seed=2)
        pools = [half] if len(half) >= LARGE_ROWS else [half, ~half]
    sides = []
    for pool in pools:
        learnt = np.unique(training.y[pool])
        queries = np.flatnonzero(~pool & (training.fold >= 0) & np.isin(training.y, learnt))
        if len(learnt) > 1 and len(queries):
            drawn = np.random.default_rng(0).permutation(queries)[:MOST_QUERIES]
            sides.append(Side(list(_samples(training, fingerprints, np.flatnonzero(pool))), np.sort(drawn)))
    return sides


def _samples(training: Training, fingerprints: np.ndarray, pool: np.ndarray) -> Iterator[np.ndarray]:
    y = training.y[pool]
    specimens = training.specimens[pool]
    kept = np.zeros(len(pool), bool)
    fitted = _fit_size(training)
    whole = min(fitted, max(fitted / 4, LARGE_ROWS))
    for share in SHARES:
        of_pool = share * whole / len(pool)
        kept |= draw_groups(y, specimens, fingerprints[pool], share=of_pool, fewest=1, seed=3)
        classes, firsts = np.unique(y, return_index=True)
        kept |= np.isin(specimens, specimens[firsts[~np.isin(classes, y[kept])]])  # a specimen of each missing class
        yield pool[kept]


def _fit_size(training: Training) -> float:
    """The mean number of images that a fold fits on."""
    return len(training.fold) - float(np.bincount(training.fold[training.fold >= 0]).mean())


def _predicted(bench: Bench, unit: Unit) -> np.ndarray | None:
    """In the sample's own class numbers. The run does not depend on a point, so one that fails is left out."""
    scheduler = bench.scheduler
    return scheduler.store.arrays(unit.key).get("predicted") if scheduler.outcomes[unit.key].ok else None
