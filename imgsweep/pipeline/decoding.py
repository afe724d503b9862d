"""The first stage: from a file to the values of its bands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from imgsweep.names import counted
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.decode import REDUCED_SIDE, VERSION, Batch, Undecoded, read_shard


class Decoder(Stage):
    """Its `channels` are the bands to keep, counted from 1; with none, it keeps all."""

    @classmethod
    def of(cls, channels: Sequence[int] = ()) -> Self:
        return cls("decode", VERSION, {"channels": list(channels)})

    def apply(self, shard: Undecoded, errors: dict[int, str], *, side: int | None = REDUCED_SIDE) -> Iterator[Batch]:
        """The readable images, in order. Why each of the others is unreadable goes into `errors`, by position."""
        for batch in read_shard(shard, errors, version=self.version, side=side):
            bands, highest = batch.pixels.shape[3], max(self.params["channels"], default=0)
            if highest <= (3 if bands == 1 else bands):
                yield replace(batch, pixels=self.chosen_bands(batch.pixels))
            else:
                reason = f"it has {counted(bands, 'band')}, and --channels asks for band {highest}"
                errors.update(dict.fromkeys(batch.positions.tolist(), reason))

    def chosen_bands(self, pixels: np.ndarray) -> np.ndarray:
        """A grey image stands for its own red, green and blue."""
        channels = self.params["channels"]
        return pixels.take(np.subtract(channels, 1), axis=3, mode="clip") if channels else pixels
