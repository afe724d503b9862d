"""Cuts what a Python caller gives a model into shards."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from imgsweep.errors import InputError
from imgsweep.matrix import runs
from imgsweep.reading.decode import Undecoded
from imgsweep.reading.files import File, read_files

BATCH_BYTES = 1 << 26  # of files held at once


def named_shards(images: Any, *, most: int, bands: int | None) -> Iterator[tuple[Sequence[str], Undecoded]]:
    from imgsweep.reading.sources import from_arrays, open_images

    if isinstance(images, np.ndarray) and images.dtype.kind not in "OU":
        single = images.ndim == 2 or (images.ndim == 3 and images.shape[2] in ([bands] if bands else (1, 3, 4)))
        datasets = [from_arrays(images[np.newaxis] if single else images)]
    else:
        items = [images] if isinstance(images, str | os.PathLike) else list(images)
        datasets = [
            open_images([os.fspath(item)])
            if isinstance(item, str | os.PathLike)
            else from_arrays(np.asarray(item)[np.newaxis])
            for item in items
        ]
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


def _file_shards(names: list[str], files: list[File], most: int) -> Iterator[tuple[Sequence[str], Undecoded]]:
    """A shard ends at so many files, or bytes."""
    start, contents, size = 0, [], 0
    for stop, content in enumerate(read_files(files), start=1):
        contents.append(content)
        size += len(content)
        if len(contents) >= most or size > BATCH_BYTES or stop == len(files):
            yield names[start:stop], contents
            start, contents, size = stop, [], 0
