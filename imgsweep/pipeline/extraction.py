"""From undecoded images to rows of features, decoding each image once for all of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.features import FEATURES, Feature
from imgsweep.matrix import CHUNK_CELLS, Arrays, ShardWriter, runs
from imgsweep.params import Params
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.decode import Batch, Undecoded


class Extractor(Stage):
    """A feature with everything decided, so that it gives the same numbers on any later image.

    Images that are neither grey nor RGB have their `bands` taken as grey images, whose rows lie side by side.
    """

    @classmethod
    def settle(cls, name: str, params: Params, look: Look) -> Self:
        if look.ready and name != "values":
            raise InputError(f"{name!r} needs images, and these are ready features; their feature is 'values'")
        if name == "values" and not look.ready:
            raise InputError("'values' stands for ready features, a 2-D array or a table; for images, use 'pixels'")
        version = FEATURES.latest(name)
        settled = FEATURES.code(name, version).settle(params, look)
        if guest := FEATURES.guest(name):
            settled = settled | {"origin": guest.origin}
        return cls(name, version, settled | {"bands": look.bands} if look.bands else settled)

    @property
    def code(self) -> Feature:
        return FEATURES.code(self.name, self.version)

    @property
    def bands(self) -> int:
        return self.params.get("bands", 1)

    @property
    def width(self) -> int:
        return self.bands * self.code.width(self.params)

    @property
    def cost(self) -> float | None:
        """A network's seconds an image. Other features cost too little to count."""
        return self.bands * self.code.cost(self.params) if hasattr(self.code, "cost") else None

    @property
    def has_weights(self) -> bool:
        """Whether it needs a network's arrays, which workers get through the store and a saved model carries."""
        return hasattr(self.code, "weights")

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        count, height, width, _ = pixels.shape
        if self.bands > 1:
            pixels = np.ascontiguousarray(np.moveaxis(pixels, 3, 1)).reshape(-1, height, width, 1)
        weights = [self.arrays] if self.has_weights else []
        return self.code.extract(pixels, self.params, *weights).reshape(count, -1)


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnExtractor(Extractor):
    """One that carries its code, as a user's function is in no registry outside a sweep."""

    own: Feature

    @property
    def code(self) -> Feature:
        return self.own


@dataclass(frozen=True)
class Extracted:
    shards: list[Arrays]  # of a matrix, one for each extractor
    errors: dict[int, str]  # by position, why an image has no row in them: it cannot be decoded,
    refusals: dict[int, str]  # or it has other bands than the stages take
    misfits: dict[int, str]  # and why a row is not to be trusted


def extract(
    shard: Undecoded,
    decoder: Decoder,
    levels: Levels | None,
    extractors: Sequence[Extractor],
    *,
    onlookers: Iterable[Callable[[Batch], None]] = (),
) -> Extracted:
    """The `onlookers` are shown each decoded batch. With no `levels`, that is all."""
    errors: dict[int, str] = {}
    refusals: dict[int, str] = {}
    misfits: dict[int, str] = {}
    writers = [ShardWriter(sparse=extractor.code.SPARSE) for extractor in extractors]
    at_once = [CHUNK_CELLS // extractor.width for extractor in extractors]
    for batch in decoder.apply(shard, errors):
        for show in onlookers:
            show(batch)
        if levels is None:
            continue
        if refusal := levels.refusal(batch.pixels):
            refusals.update(dict.fromkeys(batch.positions.tolist(), refusal))
            continue
        pixels, reasons = levels.apply(batch.pixels)
        misfits.update({int(batch.positions[place]): reason for place, reason in reasons.items()})
        for extractor, most, writer in zip(extractors, at_once, writers, strict=True):
            for images in runs(len(pixels), most):
                writer.add(extractor.apply(pixels[images]))
    return Extracted([writer.shard() if writer.values else {} for writer in writers], errors, refusals, misfits)
