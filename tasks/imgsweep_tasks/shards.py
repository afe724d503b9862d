"""Images travel in shards, named by their content and cut where that content says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from imgsweep.errors import InputError
from imgsweep.matrix import Arrays
from imgsweep.reading.files import File, read_files

SHARD_BYTES = 1_500_000  # of files, on average
FILE_OVERHEAD_BYTES = 2_000
FEWEST_FILES = 16  # on average, however large they are
ARRAY_SHARD_BYTES = 3_000_000
KEPT_FILE_BYTES, KEPT_BYTES = 8_000, 200_000_000  # small files stay in memory: opening them again would be the work


class ChangedFile(InputError):
    """A file is no longer what its digest says, so its features would be stored under a false name."""


@dataclass(frozen=True)
class Files(Sequence[bytes]):
    """Files that are read when asked for, and checked against the digests that named their shard."""

    files: Sequence[File | bytes]  # or their content
    digests: Sequence[str]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(file := self.files[index], bytes):
            return file
        if xxh3_128_hexdigest(data := file.read()) != self.digests[index]:
            raise ChangedFile(f"{file.path} changed during the run; run the command again")
        return data


@dataclass(frozen=True)
class Shard:
    key: str
    rows: range  # in the data set
    images: Files | np.ndarray

    def pack(self) -> Arrays:
        """The undecoded images as arrays, for workers that cannot see the user's disk."""
        if isinstance(self.images, np.ndarray):
            return {"images": self.images}
        return {str(index): np.frombuffer(data, np.uint8) for index, data in enumerate(self.images)}


def unpack(arrays: Arrays) -> Sequence[bytes] | np.ndarray:
    return arrays["images"] if "images" in arrays else [data.tobytes() for data in arrays.values()]


def cut_shards(images: Sequence[File] | np.ndarray) -> Iterator[Shard]:
    return _cut_array(images) if isinstance(images, np.ndarray) else _cut_files(images)


def _cut_array(images: np.ndarray) -> Iterator[Shard]:
    length = max(min(ARRAY_SHARD_BYTES // images[0].nbytes, 4096), 1)
    for start in range(0, len(images), length):
        rows = np.ascontiguousarray(images[start : start + length])
        digest = xxh3_128(f"{rows.dtype.str}{rows.shape}".encode())
        digest.update(rows.data)
        yield Shard(digest.hexdigest(), range(start, start + len(rows)), rows)


def _cut_files(files: Sequence[File]) -> Iterator[Shard]:
    """A file ends its shard by a chance drawn from its own digest, so adding one leaves the other shards alone."""
    held: list[File | bytes] = []
    digests: list[str] = []
    filled, room = 0.0, KEPT_BYTES
    for stop, (file, data) in enumerate(zip(files, read_files(files), strict=True), start=1):
        kept = len(data) <= min(KEPT_FILE_BYTES, room)
        room -= kept * len(data)
        held.append(data if kept else file)
        digests.append(digest := xxh3_128_hexdigest(data))
        share = min((len(data) + FILE_OVERHEAD_BYTES) / SHARD_BYTES, 1 / FEWEST_FILES)
        filled += share
        if int(digest[:8], 16) < share * 2**32 or filled > 4 or stop == len(files):
            key = xxh3_128_hexdigest("".join(digests).encode())
            yield Shard(key, range(stop - len(held), stop), Files(held, digests))
            held, digests, filled = [], [], 0.0
