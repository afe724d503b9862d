"""What a step may read: entries of the store, as the library's own types, and the images of a shard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgsweep.classifiers.base import Problem
from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, Part, Spread
from imgsweep.pipeline.extraction import Extractor
from imgsweep.reading.decode import Undecoded
from imgsweep_tasks.shards import unpack
from imgsweep_tasks.store import Store


@dataclass(frozen=True)
class Entries(Sequence[Arrays]):
    """Entries that are fetched when first read: many units need only the labels of their matrix."""

    store: Store
    keys: Sequence[str]

    @cached_property
    def fetched(self) -> list[Arrays]:
        return self.store.all_arrays(self.keys)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        return self.fetched[index]

    def __iter__(self) -> Iterator[Arrays]:
        return iter(self.fetched)


@dataclass(frozen=True)
class Workspace:
    store: Store
    at_hand: Mapping[str, Undecoded] | None = None  # on the user's own machine, images need not be copied to the store

    def images(self, key: str) -> Undecoded:
        return self.at_hand[key] if self.at_hand else unpack(self.store.arrays(key))

    def admit(self, extractor: Extractor) -> Extractor:
        """A worker reads no folder that a message names."""
        if self.at_hand is None and any(
            isinstance(v, str) and Path(v).is_absolute() for v in extractor.params.values()
        ):
            raise InputError(f"workers cannot read the folder that '{extractor.name}' names; run it without --broker")
        return extractor

    def matrix(self, key: str) -> Matrix:
        """An entry holds either a matrix's values, or its `parts` (the keys of their shards) and chosen `rows`."""
        arrays = self.store.arrays(key)
        if "values" in arrays:
            return Matrix.of(arrays["values"])
        parts = [
            Part(Entries(self.store, p["shards"]), p["width"], p["weight"]) for p in self.store.result(key)["parts"]
        ]
        return Matrix(parts, arrays["rows"])

    def problem(self, key: str) -> Problem:
        """A matrix whose entry also holds labels, folds and the spread."""
        arrays, spread = self.store.arrays(key), Spread(**self.store.result(key)["spread"])
        return Problem(self.matrix(key), arrays["y"].astype(np.intp), arrays["fold"], spread)
