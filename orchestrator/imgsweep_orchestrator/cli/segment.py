"""`imgsweep segment`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from imgsweep.errors import InputError
from imgsweep.explore.segmentation import METHODS, MOST_REGIONS, checked_method
from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset, Skipped
from imgsweep.reading.files import File
from imgsweep.reading.sources import open_images
from imgsweep_orchestrator.cli.per_image import Work, mean_of, open_pictures, parse_ks, run_work
from imgsweep_orchestrator.settings import Resources
from imgsweep_tasks.steps.explore import SHOWN_MASKS

Masks = list[tuple[str, File]]  # of one image, with their names


def segment(
    paths: Sequence[str],
    *,
    k: str,
    method: str | None,
    truth: Path | None,
    seed: int,
    out: Path | None,
    resources: Resources,
) -> Params:
    ks = parse_ks(k, most=MOST_REGIONS)
    methods = _parse_methods(method)
    dataset = open_pictures(paths, "segment", out)
    matched: list[Masks] = [[] for _ in dataset.names]
    unused: list[Skipped] = []
    if truth:
        masks = open_images([truth])
        dataset = _without(dataset, masks, truth)
        matched = match_masks(dataset.names, masks)
        unused = _unused(masks, matched)
    scoring = ["--truth", str(truth)] if truth else []
    work = Work(
        kind="segment",
        command=[*paths, "-k", k, "--method", ",".join(methods), *scoring, "--seed", str(seed)],
        settings={"methods": methods, "ks": ks, "seed": seed},
        endings=[f"{method}-k{k}" for method in methods for k in ks],
        previews=len(methods) * len(ks) + 1 + (SHOWN_MASKS if truth else 0),
        summarise=_summarise,
        masks=matched,
        unused=unused,
    )
    return run_work(work, dataset, out, resources)


def match_masks(names: Sequence[str], masks: Dataset) -> list[Masks]:
    """A mask has its image's stem, perhaps with a number after it. Among images of one stem, the folder decides."""
    matched: list[Masks] = [[] for _ in names]
    rows_of = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[PurePosixPath(name).stem].append(row)
    for name, file in zip(masks.names, masks.images, strict=True):
        path = PurePosixPath(name)
        rows = rows_of.get(path.stem) or rows_of.get(re.sub(r"[-_][0-9]+$", "", path.stem), [])
        if len(rows) > 1:
            rivals, rows = rows, [row for row in rows if PurePosixPath(names[row]).parent.name == path.parent.name]
            if len(rows) != 1:
                raise InputError(
                    f"the mask {name} could be for {names[rivals[0]]} or {names[rivals[1]]}: "
                    "put it in a folder with the name of its image's"
                )
        for row in rows:
            matched[row].append((name, file))
    if not any(matched):
        stem = PurePosixPath(names[0]).stem
        raise InputError(f"--truth has no mask for any image; those for {names[0]} would be {stem}.png or {stem}_1.png")
    return matched


def _unused(masks: Dataset, matched: Sequence[Masks]) -> list[Skipped]:
    used = {name for own in matched for name, _ in own}
    return [
        *masks.skipped,
        *(Skipped(name, "a mask that matches no image") for name in masks.names if name not in used),
    ]


def _without(dataset: Dataset, masks: Dataset, truth: Path) -> Dataset:
    """The masks may lie inside a folder of the images."""
    if isinstance(masks.images, np.ndarray):
        raise InputError(f"--truth {truth} holds an array; give a folder of mask images")
    if isinstance(dataset.images, np.ndarray):
        return dataset
    files = set(masks.images)
    rows = [row for row, file in enumerate(dataset.images) if file not in files]
    if not rows:
        raise InputError(f"--truth {truth} holds the images themselves; give the folder of their masks")
    return dataset.subset(rows)


def _parse_methods(text: str | None) -> list[str]:
    return list(dict.fromkeys(checked_method(word.strip()) for word in text.split(","))) if text else list(METHODS)


def _summarise(images: list[Params]) -> list[Params]:
    """For each method and k, the mean over the images that have masks."""
    return [
        {
            "method": results[0]["method"],
            "k": results[0]["k"],
            "adjusted_rand": mean_of(result["adjusted_rand"] for result in results),
        }
        for results in zip(*(image["results"] for image in images), strict=True)
    ]
