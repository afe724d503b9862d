"""The winner's learning curve: how it scores when it is fitted on less of the training part.

The training specimens are cut into two sides. Growing samples of each side are fitted, and predict the other. The last
point costs nothing: it is the cross-validation's own answers, for the same images.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.dataset.sampling import draw_groups
from imgsweep.stats.metrics import scores
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.finals import Findings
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


def learning_curve(bench: Bench, findings: Findings) -> list[Point]:
    """Nothing without cross-validation, or if no sample is large enough to fit the winner on."""
    training = bench.training
    winner = None if findings.best is None else findings.attempts[findings.best]
    if not (winner and winner.unit):
        return []
    sides = cut_sides(training, bench.bank.images.survey.fingerprint[training.rows])
    if not sides:
        return []
    queries = np.concatenate([side.queries for side in sides])

    def point(images: float, predicted: np.ndarray) -> Point:
        return Point(round(images), scores(training.y[queries], predicted, len(training.labels))[bench.planner.metric])

    units = [
        [bench.planner.on_sample(winner.combination, sample, side.queries) for sample in side.samples] for side in sides
    ]
    bench.scheduler.run([unit for own in units for unit in own])
    points = {}  # by size, as a class's last specimen keeps small samples from shrinking
    for share in range(len(SHARES)):
        answers = [_predicted(bench, own[share]) for own in units]
        if all(answer is not None for answer in answers):
            labelled = [
                np.unique(training.y[side.samples[share]])[own] for side, own in zip(sides, answers, strict=True)
            ]
            found = point(float(np.mean([len(side.samples[share]) for side in sides])), np.concatenate(labelled))
            points[found.images] = found
    last = point(_fit_size(training), bench.scheduler.store.arrays(winner.unit.key)["predicted"][queries])
    smaller = [found for found in points.values() if found.images < last.images]
    return [*smaller, last] if smaller else []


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
