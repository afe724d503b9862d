"""From undecoded images to rows of features, decoding each image once for all of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from imgsweep.dataset.look import Look
from imgsweep.features import feature
from imgsweep.matrix import CHUNK_CELLS, Arrays, ShardWriter, runs
from imgsweep.params import Params
from imgsweep.pipeline.levels import rescale
from imgsweep.reading.decode import Batch, Undecoded, read_shard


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
    shard: Undecoded,
    extractors: Sequence[Extractor],
    scale: Sequence[float],
    *,
    also: Callable[[Batch], None] | None = None,
) -> tuple[list[Arrays], dict[int, str]]:
    """One shard of a matrix for each extractor, and by position the reason for each image that has no row in them.

    `also` is shown each decoded batch.
    """
    errors: dict[int, str] = {}
    writers = [ShardWriter(sparse=extractor.sparse) for extractor in extractors]
    steps = [(feature(e.name).extract, e.params, CHUNK_CELLS // e.width) for e in extractors]
    for batch in read_shard(shard, errors):
        if also:
            also(batch)
        pixels = rescale(batch.pixels, (scale[0], scale[1]))
        for (compute, params, most), writer in zip(steps, writers, strict=True):
            for images in runs(len(pixels), most):
                writer.add(compute(pixels[images], params))
    return [writer.shard() if writer.values else {} for writer in writers], errors
