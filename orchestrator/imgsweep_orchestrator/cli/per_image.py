"""What `quantize` and `segment` share: a unit for each image, files named after it, and a report on the first few."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from imgsweep import __version__
from imgsweep.errors import ImgsweepError, InputError
from imgsweep.explore.arguments import checked_ks
from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset, Skipped
from imgsweep.reading.files import File
from imgsweep.reading.sources import open_images
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.folder import RESULTS, check_folder, is_output, run_folder
from imgsweep_orchestrator.output.merge import identification, work_done
from imgsweep_orchestrator.output.report.plates import MOST_SHOWN, PREVIEW, write_plates_report
from imgsweep_orchestrator.output.shell import command_line
from imgsweep_orchestrator.output.tables import write_skipped
from imgsweep_orchestrator.settings import Resources
from imgsweep_tasks.shards import Shard, cut_shards
from imgsweep_tasks.unit import Unit, key_of

COMMON_FILES = (RESULTS, "report.html", "skipped.csv")
PREVIEW_SIDE = 640
PREVIEW_PIXELS = 3_000_000  # in all previews of one image
LONGEST_STEM = 200  # bytes: most file systems allow 255 in a name
FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]')  # in a name on Windows, and so on drives that are shared with it


@dataclass(frozen=True, kw_only=True)
class Work:
    """One command on a set of images."""

    kind: str
    command: list[str]  # its arguments, for the report
    settings: Params  # the step's arguments that all images share
    endings: list[str]  # an image's files are <stem>-<ending>.png
    previews: int  # of one image
    summarise: Callable[[list[Params]], list[Params]]
    masks: Sequence[Sequence[tuple[str, File]]] | None = None  # each image's, with their names
    unused: Sequence[Skipped] = ()  # masks that are no image's


def parse_ks(text: str, *, most: int) -> list[int]:
    if not re.fullmatch(r"\s*[0-9]{1,9}\s*(,\s*[0-9]{1,9}\s*)*", text):
        raise InputError(f"cannot read -k {text!r}: give whole numbers from 1 to {most}, with commas between them")
    return checked_ks(map(int, text.split(",")), most=most)


def open_pictures(paths: Sequence[str], kind: str, out: Path | None) -> Dataset:
    """A command's earlier results are no input to it, even if they lie in a folder that is."""
    dataset = open_images(paths)
    if isinstance(dataset.images, np.ndarray):
        return dataset
    written = is_output([out] if out else Path("runs").glob(f"{kind}-*"))
    named = {str(Path(path).resolve()) for path in paths}
    rows = [row for row, file in enumerate(dataset.images) if file.path in named or not written(Path(file.path))]
    if not rows:
        raise InputError(f"the only images there are earlier results in {out or 'runs'}; choose another --out")
    return dataset.subset(rows)


def unique_stems(names: Iterable[str]) -> list[str]:
    """The first of a stem keeps it, and others gain -2, -3 and so on. Some file systems ignore case."""
    stems = [_portable(PurePosixPath(name).stem) for name in names]
    taken = {stem.casefold() for stem in stems}
    numbers: dict[str, count[int]] = {}
    unique = []
    for stem in stems:
        if (key := stem.casefold()) in numbers:
            stem = next(new for number in numbers[key] if (new := f"{stem}-{number}").casefold() not in taken)
            taken.add(stem.casefold())
        numbers.setdefault(key, count(2))
        unique.append(stem)
    return unique


def _portable(stem: str) -> str:
    return FORBIDDEN.sub("_", stem).encode(errors="backslashreplace")[:LONGEST_STEM].decode(errors="ignore")


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def run_work(work: Work, dataset: Dataset, out: Path | None, resources: Resources) -> Params:
    stems, units = unique_stems(dataset.names), _units(work, dataset)
    identity = key_of(dataset.names, [unit.key for unit in units])
    folder = out or Path("runs") / f"{work.kind}-{identity[:6]}"
    check_folder(folder, [*COMMON_FILES, *(f"{stem}-{ending}.png" for stem in stems for ending in work.endings)])

    def plan(scheduler: Scheduler) -> Params:
        skipped = [file.to_json() for file in (*dataset.skipped, *work.unused)]
        done = {}
        for row, outcome in enumerate(scheduler.run(units)):
            if not outcome.ok:
                skipped.append({"path": dataset.names[row], "reason": outcome.error})
                continue
            image = done[row] = {"image": dataset.names[row], **outcome.result}
            if work.masks is not None:
                skipped += [{"path": work.masks[row][place][0], "reason": why} for place, why in image.pop("faults")]
            named = zip(image["results"], work.endings, strict=True)
            image["results"] = [{**result, "file": f"{stems[row]}-{ending}.png"} for result, ending in named]
        if not done:
            raise ImgsweepError(f"no image could be used. {skipped[-1]['path']}: {skipped[-1]['reason']}")
        results = {
            **heading(work.kind, identity, work.command, work.settings),
            "summary": work.summarise(list(done.values())),
            "images": list(done.values()),
            "skipped": skipped,
            **work_done(scheduler),
        }
        with run_folder(folder, results) as draft:
            shown = []
            for row, image in done.items():
                files = scheduler.store.arrays(units[row].key)
                for result, ending in zip(image["results"], work.endings, strict=True):
                    (draft / result["file"]).write_bytes(files[ending].data)
                if PREVIEW in files:
                    shown.append((image, files))
            write_skipped(draft, results["skipped"])
            write_plates_report(draft / "report.html", results, shown)
        return {**results, "folder": str(folder)}

    return run_plan(plan, resources, title=work.kind)


def heading(kind: str, identity: str, arguments: Sequence[object], settings: Params) -> Params:
    return {**identification(kind, identity), "command": command_line(kind, *arguments), "settings": settings}


def _units(work: Work, dataset: Dataset) -> list[Unit]:
    """A shard is one image here: the work on each is long enough, and a large one fills a worker's memory."""
    side = min(PREVIEW_SIDE, math.isqrt(PREVIEW_PIXELS // work.previews))
    units = []
    for row, name in enumerate(dataset.names):
        image = _alone(dataset.images[row : row + 1])
        masks = [_alone([file]) for _, file in work.masks[row]] if work.masks else []
        args = {"image": image.key, **work.settings, "side": side * (row < MOST_SHOWN), "version": __version__}
        if work.masks is not None:
            args["masks"] = [mask.key for mask in masks]
        units.append(Unit(work.kind, args, name, shards=[image, *masks]))
    return units


def _alone(images: Sequence[File] | np.ndarray) -> Shard:
    [shard] = cut_shards(images)
    return shard
