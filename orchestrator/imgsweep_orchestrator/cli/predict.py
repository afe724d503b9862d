"""`imgsweep predict`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from imgsweep import __version__
from imgsweep.decisions.deciding import confidence_text
from imgsweep.errors import ImgsweepError
from imgsweep.pipeline.model import UNREADABLE, Answers, Model
from imgsweep.pipeline.model_file import load, locate
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.files import File
from imgsweep_orchestrator.output.drafts import output_file
from imgsweep_orchestrator.settings import Resources
from imgsweep_orchestrator.text import open_text, plain, write_rows
from imgsweep_tasks.shards import Shard, cut_shards

if TYPE_CHECKING:
    from imgsweep_orchestrator.engine.scheduler import Scheduler

HEADER = ("image", "predicted", "confidence")
FEW_SHARDS = 3  # are done before other processes would have started
BATCH_SHARDS = 256  # answers are written, in order, after each batch


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a row says."""

    top: int = 0
    probabilities: bool = False
    always_answer: bool = False

    @property
    def needs_probabilities(self) -> bool:
        return self.probabilities or self.top > 0

    def header(self, model: Model) -> list[str]:
        places = range(1, min(self.top, len(model.classes)) + 1)
        leaders = [f"{column}_{place}" for place in places for column in ("label", "probability")]
        return [*HEADER, *leaders, *(f"p_{name}" for name in model.classes if self.probabilities)]

    def rows(self, model: Model, names: Sequence[str], answers: Answers) -> Iterator[list[str]]:
        labels, confidence = model.labelled(answers, always_answer=self.always_answer)
        shares = confidence.tolist()
        for place in np.flatnonzero(answers.predicted != UNREADABLE).tolist():
            row = [names[place], labels[place], confidence_text(shares[place])]
            if self.top:
                for label in np.argsort(-answers.probabilities[place], kind="stable")[: self.top]:
                    row += [model.classes[label], f"{answers.probabilities[place, label]:.6f}"]
            if self.probabilities:
                row += [f"{share:.6f}" for share in answers.probabilities[place].tolist()]
            yield row


def predict(
    model_path: Path, open_data: Callable[[], Dataset], layout: Layout, out: Path | None, resources: Resources
) -> None:
    """Writes a row for each readable image."""
    model = load(model_path)
    if layout.needs_probabilities:
        model.check_probabilities()
    dataset = open_data()
    shards = [] if resources.broker else list(islice(cut_shards(dataset.images), FEW_SHARDS + 1))
    done = set()
    written = unknown = 0
    for skipped in dataset.skipped:
        _say(f"Skipped {skipped.path}: {skipped.reason}")

    def write(shard: Shard, answers: Answers) -> None:
        nonlocal written, unknown
        if shard.rows in done:  # a plan is called again if the store loses an entry
            return
        done.add(shard.rows)
        names = dataset.names[shard.rows.start : shard.rows.stop]
        for position, reason in answers.errors.items():
            _say(f"Skipped {names[position]}: {reason}")
        for position, reason in list(answers.misfits.items())[:1]:
            more = f" and {len(answers.misfits) - 1:,} more" * (len(answers.misfits) > 1)
            _say(f"{'A doubtful' if layout.always_answer else 'No'} answer for {names[position]}{more}: {reason}")
        write_rows(file, layout.rows(model, names, answers))
        written += len(names) - len(answers.errors)
        unknown += int(answers.unknown.sum())

    with _output(out) as file:
        write_rows(file, [layout.header(model)])
        if not resources.broker and len(shards) <= FEW_SHARDS:
            for shard in shards:
                write(shard, model.classify(shard.images, probabilities=layout.needs_probabilities))
        else:
            from imgsweep_orchestrator.engine.session import run_plan
            from imgsweep_orchestrator.plan.shards import find_shards

            def plan(scheduler: "Scheduler") -> None:
                every = list(find_shards(scheduler, dataset))
                classify(scheduler, model_path, dataset, every, write, probabilities=layout.needs_probabilities)

            run_plan(plan, resources, title="predict")
        if not written:
            raise ImgsweepError("no image could be read")
    if unknown and not layout.always_answer:
        _say(f"Unknown: {unknown:,} of {written:,}, unlike the training images. --always-answer labels them anyway.")


def classify(
    scheduler: "Scheduler",
    model_path: Path,
    dataset: Dataset,
    shards: Sequence[Shard],
    take: Callable[[Shard, Answers], None],
    *,
    probabilities: bool = False,
) -> None:
    from imgsweep_orchestrator.plan.shards import rows_title
    from imgsweep_tasks.unit import Unit

    [model] = cut_shards([File(str(locate(model_path).resolve()))])
    args = {"model": model.key, "version": __version__, "probabilities": probabilities}
    for start in range(0, len(shards), BATCH_SHARDS):
        batch = shards[start : start + BATCH_SHARDS]
        units = [
            Unit("predict", {**args, "shard": s.key}, rows_title(dataset, s.rows), shards=[model, s]) for s in batch
        ]
        for shard, unit, outcome in zip(batch, units, scheduler.require(units), strict=True):
            errors, misfits = dict(outcome.result["errors"]), dict(outcome.result["misfits"])
            take(shard, Answers(**scheduler.store.arrays(unit.key), errors=errors, misfits=misfits))


def _say(line: str) -> None:
    print(plain(line), file=sys.stderr)


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with output_file(path, replaces=",".join(HEADER).encode()) as draft, open_text(draft) as file:
        yield file
