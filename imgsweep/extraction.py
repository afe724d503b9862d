"""From undecoded images to rows of features, decoding each image once for all of them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imgsweep.data.decode import Scale, Shard, read_batches
from imgsweep.data.look import Look
from imgsweep.errors import UnreadableImage
from imgsweep.features import feature
from imgsweep.matrix import CHUNK_CELLS, Arrays, ShardWriter, runs
from imgsweep.params import Params


@dataclass(frozen=True)
class Extractor:
    """A feature with everything decided, so that it gives the same numbers on any later image."""

    name: str
    params: Params
    version: int

    @classmethod
    def settle(cls, name: str, params: Params, look: Look) -> "Extractor":
        return cls(name, feature(name).settle(params, look), feature(name).VERSION)

    @property
    def width(self) -> int:
        return feature(self.name).width(self.params)

    @property
    def sparse(self) -> bool:
        return feature(self.name).SPARSE


def extract(
    shard: Shard, extractors: Sequence[Extractor], scale: Sequence[float], skip: Collection[int] = ()
) -> tuple[list[Arrays], dict[int, str]]:
    """One shard of a matrix for each extractor, and by position the reason for each other image that has no row."""
    errors: dict[int, str] = {}
    writers = [ShardWriter(sparse=extractor.sparse) for extractor in extractors]
    steps = [(feature(e.name).extract, e.params, CHUNK_CELLS // e.width) for e in extractors]
    for batch in _readable_batches(shard, (scale[0], scale[1]), skip, errors):
        for (compute, params, most), writer in zip(steps, writers, strict=True):
            for images in runs(len(batch), most):
                writer.add(compute(batch[images], params))
    return [writer.shard() for writer in writers if writer.values], errors


def _readable_batches(
    shard: Shard, scale: Scale, skip: Collection[int], errors: dict[int, str]
) -> Iterator[np.ndarray]:
    if isinstance(shard, np.ndarray):
        yield from read_batches(shard, scale, skip=skip)
        return
    for position in sorted(set(range(len(shard))) - set(skip)):
        try:
            yield from read_batches([shard[position]], scale)
        except UnreadableImage as error:
            errors[position] = str(error)
