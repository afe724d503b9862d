"""The results so far, as a search sees them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.classifiers import FAMILIES
from imgsweep.classifiers.base import Outline
from imgsweep.spec import Choice
from imgsweep.stats.metrics import baseline
from imgsweep_orchestrator.plan.bench import Attempt, Bench

DOUBT = 1.5  # standard errors by which a score may trail and still be worth more work


@dataclass(frozen=True)
class Standings:
    ranked: Sequence[Attempt]  # those that succeeded, best first
    attempts: Mapping[str, Attempt]  # all, by identity
    features: Mapping[str, Choice]  # those that have a score, by their SPEC
    outlines: Mapping[str, Outline]  # likewise
    margin: float  # a score within this of the best is a contender's
    learnt: bool  # the best clearly beats guessing

    @classmethod
    def of(cls, bench: Bench) -> "Standings":
        ranked, training = bench.ranked(), bench.training
        held_out = training.fold >= 0
        specimens = len(np.unique(training.specimens[held_out]))
        best = ranked[0].score if ranked else 0
        error = math.sqrt(max(best * (1 - best), 1 / specimens) / specimens)
        guess = baseline(training.y, training.y[held_out], len(training.labels))[bench.planner.metric]
        features = {str(attempt.combination.feature): attempt.combination.feature for attempt in ranked}
        outlines = {name: bench.planner.outline(feature) for name, feature in features.items()}
        return cls(ranked, bench.attempts, features, outlines, DOUBT * error, learnt=best > guess + 3 * error)

    def contenders(self, reach: float = 1) -> list[Attempt]:
        """The best of each pair of a feature and a built-in family, if it is within so many margins of the winner."""
        leaders: dict[tuple[str, str], Attempt] = {}
        for attempt in self.ranked:
            is_near = attempt.score >= self.ranked[0].score - reach * self.margin
            if is_near and attempt.combination.model.name in FAMILIES:
                leaders.setdefault((str(attempt.combination.feature), attempt.combination.model.name), attempt)
        return list(leaders.values())
