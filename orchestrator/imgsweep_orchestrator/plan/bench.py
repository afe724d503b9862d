"""Cross-validates entries of the grid on some training rows, and keeps what came of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.plan.experiment import Experiment
from imgsweep_orchestrator.plan.features import FeatureBank
from imgsweep_orchestrator.plan.grid import Combination, Entry, combinations
from imgsweep_orchestrator.plan.trials import Training, Trials
from imgsweep_tasks.unit import Outcome, Unit


@dataclass(frozen=True)
class Attempt:
    combination: Combination
    unit: Unit | None  # none without cross-validation, or if its feature failed
    outcome: Outcome

    @property
    def score(self) -> float:
        return self.outcome.result.get("score", 0)


class Bench:
    def __init__(self, bank: FeatureBank, training: Training, metric: str) -> None:
        self.scheduler = bank.scheduler
        self.bank = bank
        self.training = training
        self.planner = Trials(bank, training, metric)
        self.entries: list[Entry] = []  # that were run
        self.dropped: list[Entry] = []  # and that were not
        self.attempts: dict[str, Attempt] = {}  # by identity, in the order of the entries

    @classmethod
    def of(cls, scheduler: Scheduler, experiment: Experiment, *, offline: bool) -> "Bench":
        split = experiment.split
        in_use = np.concatenate([split.train, split.test])
        bank = FeatureBank(scheduler, experiment.images, split.train, in_use, offline=offline)
        return cls(bank, experiment.training, experiment.settings.metric)

    def on_sample(self, kept: np.ndarray) -> "Bench":
        """A new bench for the training rows of this mask."""
        sample = self.training.sample(kept)
        bank = FeatureBank(self.scheduler, self.bank.images, sample.rows, sample.rows, offline=self.bank.offline)
        return Bench(bank, sample, self.planner.metric)

    def run(self, entries: Sequence[Entry]) -> None:
        """If it is cut short, the lines that were finished are kept, and the others dropped."""
        self.bank.extract(entry.feature for entry in entries)
        new = {one.identity: one for one in combinations(entries) if one.identity not in self.attempts}
        failures = {identity: self.planner.columns(one.feature).failure for identity, one in new.items()}
        validated = self.training.fold.max() >= 0
        units = {
            identity: self.planner.trial(one) for identity, one in new.items() if validated and not failures[identity]
        }
        outcomes = {identity: failures[identity] or Outcome("ok") for identity in new if identity not in units}
        try:
            outcomes |= zip(units, self.scheduler.run(list(units.values())), strict=True)
        finally:
            known = self.scheduler.outcomes
            outcomes = {identity: known[unit.key] for identity, unit in units.items() if unit.key in known} | outcomes
            self._record(entries, {name: Attempt(new[name], units.get(name), outcomes[name]) for name in outcomes})

    def ranked(self) -> list[Attempt]:
        return ranked(list(self.attempts.values()))

    def _record(self, entries: Sequence[Entry], ended: dict[str, Attempt]) -> None:
        def is_whole(entry: Entry) -> bool:
            return all(one.identity in ended or one.identity in self.attempts for one in entry.combinations)

        for entry in entries:
            for piece in [entry] if is_whole(entry) else entry.lines():
                if not is_whole(piece):
                    self.dropped.append(piece)
                    continue
                self.entries.append(piece)
                for one in piece.combinations:
                    self.attempts.setdefault(one.identity, ended.get(one.identity) or self.attempts[one.identity])


def ranked(attempts: Sequence[Attempt]) -> list[Attempt]:
    """Those that succeeded, best first. Of equal scores the first listed wins."""
    return sorted((attempt for attempt in attempts if attempt.outcome.ok), key=lambda attempt: -attempt.score)
