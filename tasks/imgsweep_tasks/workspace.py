"""What a step may read: entries of the store, as the library's own types, and the images of a shard."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from imgsweep.classifiers.base import Problem
from imgsweep.errors import InputError
from imgsweep.matrix import Arrays, Matrix, Part, Spread
from imgsweep.params import Params
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.rows import Join
from imgsweep.reading.decode import Undecoded
from imgsweep_tasks.parcels import InPlace
from imgsweep_tasks.reach import ANYWHERE, NOWHERE, Reach
from imgsweep_tasks.shards import Shard, unpack
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import key_of

_last_weights: dict[str, Arrays] = {}  # by key: a network starts again whenever it is given other arrays


def weights_key(extractor: Extractor) -> str:
    """Where the orchestrator puts a network's arrays, so that workers need no internet."""
    return key_of("weights", extractor.to_json())


def at_hand(shards: Sequence[Shard]) -> dict[str, Undecoded | InPlace]:
    """For a process of the user's own machine."""
    return {shard.key: InPlace(shard.key, shard.stretches) if shard.stretches else shard.images for shard in shards}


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
    at_hand: Mapping[str, Undecoded | InPlace] = field(default_factory=dict)  # shards that need not be in the store
    reach: Reach = NOWHERE

    def images(self, key: str, positions: list[int] | None = None) -> Undecoded:
        shard = self.at_hand[key] if key in self.at_hand else unpack(self.store.arrays(key))
        if isinstance(shard, InPlace):
            return shard.read(self.store, self.reach, positions)
        if positions is None:
            return shard
        return shard[positions] if isinstance(shard, np.ndarray) else [shard[position] for position in positions]

    def extractor(self, fields: Params) -> Extractor:
        extractor = self.admit(Extractor.from_json(fields))
        if not extractor.has_weights:
            return extractor
        key = weights_key(extractor)
        if key not in _last_weights:
            _last_weights.clear()
            _last_weights[key] = {name: array.copy() for name, array in self.store.arrays(key).items()}
        return replace(extractor, arrays=_last_weights[key])

    def admit(self, extractor: Extractor) -> Extractor:
        """A worker reads no folder that a message names."""
        names_a_folder = any(isinstance(v, str) and Path(v).is_absolute() for v in extractor.params.values())
        if self.reach != ANYWHERE and names_a_folder:
            raise InputError(f"workers cannot read the folder that '{extractor.name}' names; run it without --broker")
        return extractor

    def matrix(self, key: str) -> Matrix:
        """An entry holds either a matrix's values, or chosen `rows` of the `parts` that its `join` lays together."""
        arrays = self.store.arrays(key)
        if "values" in arrays:
            return Matrix.of(arrays["values"])
        result = self.store.result(key)
        return Join.from_json(result["join"]).apply([self._part(**part) for part in result["parts"]], arrays["rows"])

    def _part(self, shards: list[str], width: int, places: str | None) -> Part:
        return Part(Entries(self.store, shards), width, places=self.store.arrays(places)["places"] if places else None)

    def problem(self, key: str) -> Problem:
        """A matrix whose entry also holds labels, folds and the spread."""
        arrays, spread = self.store.arrays(key), Spread(**self.store.result(key)["spread"])
        return Problem(self.matrix(key), arrays["y"].astype(np.intp), arrays["fold"], spread)
