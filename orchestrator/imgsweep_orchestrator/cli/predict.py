"""`imgsweep predict`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from imgsweep import __version__
from imgsweep.errors import InputError
from imgsweep.pipeline.model import UNREADABLE, Answers
from imgsweep.pipeline.model_file import load, locate
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.files import File
from imgsweep.reading.sources import open_images
from imgsweep_orchestrator.output.drafts import drafted
from imgsweep_orchestrator.settings import Resources
from imgsweep_orchestrator.text import open_text, plain, write_rows
from imgsweep_tasks.shards import Shard, cut_shards

if TYPE_CHECKING:
    from imgsweep_orchestrator.engine.scheduler import Scheduler

HEADER = ("image", "predicted", "confidence")
BATCH_SHARDS = 256  # answers are written, in order, after each batch


def predict(model_path: Path, paths: Sequence[str], out: Path | None, resources: Resources) -> int:
    """Writes a row for each readable image, and returns how many there were."""
    model, dataset = load(model_path), open_images(paths)
    shards, done, written = list(cut_shards(dataset.images)), set(), 0
    for skipped in dataset.skipped:
        print(plain(f"Skipped {skipped.path}: {skipped.reason}"), file=sys.stderr)

    def write(shard: Shard, answers: Answers) -> None:
        nonlocal written
        if shard.rows in done:  # a plan is called again if the store loses an entry
            return
        done.add(shard.rows)
        names = dataset.names[shard.rows.start : shard.rows.stop]
        for position, reason in answers.errors.items():
            print(plain(f"Skipped {names[position]}: {reason}"), file=sys.stderr)
        for position, reason in list(answers.misfits.items())[:1]:
            more = f" and {len(answers.misfits) - 1:,} more" * (len(answers.misfits) > 1)
            print(plain(f"No answer for {names[position]}{more}: {reason}"), file=sys.stderr)
        answered = zip(names, answers.predicted.tolist(), answers.confidence.tolist(), strict=True)
        rows = [(name, model.label(label), _share(sure)) for name, label, sure in answered if label != UNREADABLE]
        write_rows(file, rows)
        written += len(rows)

    with _output(out) as file:
        write_rows(file, [HEADER])
        if not resources.broker and len(shards) <= 3:  # done before other processes would have started
            for shard in shards:
                write(shard, model.classify(shard.images))
        else:
            from imgsweep_orchestrator.engine.session import run_plan

            run_plan(
                lambda scheduler: classify(scheduler, model_path, dataset, shards, write), resources, title="predict"
            )
    return written


def classify(
    scheduler: "Scheduler",
    model_path: Path,
    dataset: Dataset,
    shards: Sequence[Shard],
    take: Callable[[Shard, Answers], None],
) -> None:
    from imgsweep_orchestrator.plan.images import shard_title
    from imgsweep_tasks.unit import Unit

    [model] = cut_shards([File(str(locate(model_path).resolve()))])
    for start in range(0, len(shards), BATCH_SHARDS):
        batch, args = shards[start : start + BATCH_SHARDS], {"model": model.key, "version": __version__}
        units = [Unit("predict", {**args, "shard": s.key}, shard_title(dataset, s), shards=[model, s]) for s in batch]
        for shard, unit, outcome in zip(batch, units, scheduler.require(units), strict=True):
            errors, misfits = dict(outcome.result["errors"]), dict(outcome.result["misfits"])
            take(shard, Answers(**scheduler.store.arrays(unit.key), errors=errors, misfits=misfits))


def _share(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.4f}"


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    """An earlier file of predictions is replaced once the new one is whole; no other file ever is."""
    if path is None:
        yield sys.stdout
        return
    with drafted(path) as draft:
        try:
            if path.exists() and path.stat().st_size:
                with path.open("rb") as earlier:
                    if earlier.readline().strip() != ",".join(HEADER).encode():
                        raise InputError(f"{path} exists and is not a file of predictions; choose another --out")
            path.parent.mkdir(parents=True, exist_ok=True)
            file = open_text(draft)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from error
        with file:
            yield file
