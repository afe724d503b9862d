"""Cuts what a Python caller gives a model into shards."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image

from imgsweep.errors import InputError
from imgsweep.matrix import runs
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.decode import Undecoded
from imgsweep.reading.files import File, read_files
from imgsweep.reading.memory import from_images

BATCH_BYTES = 1 << 26  # of files held at once


def named_shards(images: Any, *, most: int, bands: int | None) -> Iterator[tuple[Sequence[str], Undecoded]]:
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] in ([bands] if bands else (1, 3, 4)))
        datasets: Iterable[Dataset] = [from_images(images[np.newaxis] if single else images)]
    else:
        datasets = _datasets([images] if isinstance(images, str | bytes | os.PathLike | Image.Image) else images)
    names: list[str] = []
    files: list[Any] = []
    for dataset in datasets:
        for skipped in dataset.skipped:
            raise InputError(f"cannot read {skipped.path}: {skipped.reason}")
        if isinstance(dataset.images, np.ndarray):
            yield from _file_shards(names, files, most)
            names, files = [], []
            yield from ((dataset.names[run], dataset.images[run]) for run in runs(len(dataset), most))
        else:
            names += dataset.names
            files += dataset.images
    yield from _file_shards(names, files, most)


def _datasets(items: Iterable[Any]) -> Iterator[Dataset]:
    """A path may stand for many images. Other items that follow one another are taken together."""
    from imgsweep.reading.sources import open_images

    for are_paths, numbered in groupby(enumerate(items), lambda item: isinstance(item[1], str | os.PathLike)):
        places, own = zip(*numbered, strict=True)
        if are_paths:
            yield from (open_images([os.fspath(path)]) for path in own)
        else:
            arrays = [item if isinstance(item, bytes | Image.Image) else np.asarray(item) for item in own]
            yield replace(from_images(arrays), names=[str(place) for place in places])


def _file_shards(names: list[str], files: list[File], most: int) -> Iterator[tuple[Sequence[str], Undecoded]]:
    """A shard ends at so many files, or bytes."""
    start, contents, size = 0, [], 0
    for stop, content in enumerate(read_files(files), start=1):
        contents.append(content)
        size += len(content)
        if len(contents) >= most or size > BATCH_BYTES or stop == len(files):
            yield names[start:stop], contents
            start, contents, size = stop, [], 0
