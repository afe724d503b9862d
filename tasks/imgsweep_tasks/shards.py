"""Images travel in shards, named by their content and cut where that content says."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest, xxh3_128_hexdigest

from imgsweep.errors import InputError
from imgsweep.matrix import Arrays
from imgsweep.reading.files import File, read_files

SHARD_BYTES = 1_500_000  # of files, on average
FILE_OVERHEAD_BYTES = 2_000
FEWEST_FILES = 16  # on average, however large they are
ARRAY_SHARD_BYTES = 3_000_000
KEPT_FILE_BYTES, KEPT_BYTES = 8_000, 200_000_000  # small files stay in memory: opening them again would be the work
DIGEST_BYTES = 16

Stretch = tuple[str, int, int]  # a parcel's key, and where a run of its files starts and stops


class ChangedFile(InputError):
    """A file is no longer what its digest says, so its features would be stored under a false name."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} changed during the run, or can no longer be read; run the command again")


@dataclass(frozen=True)
class Files(Sequence[bytes]):
    """Files that are read when asked for, and checked against the digests that named their shard."""

    files: Sequence[File | bytes]  # or their content
    digests: bytes  # end to end

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: Any) -> Any:
        file = self.files[index]
        return file if isinstance(file, bytes) else self._checked(index, file, file.read())

    def __iter__(self) -> Iterator[bytes]:
        contents = read_files([file for file in self.files if not isinstance(file, bytes)])
        for index, file in enumerate(self.files):
            yield file if isinstance(file, bytes) else self._checked(index, file, next(contents))

    def _checked(self, index: int, file: File, data: bytes) -> bytes:
        if not self.digests.startswith(xxh3_128_digest(data), index * DIGEST_BYTES):
            raise ChangedFile(file.path)
        return data


@dataclass(frozen=True)
class Shard:
    key: str
    rows: range  # in the data set
    images: Files | np.ndarray
    stretches: Sequence[Stretch] = ()  # if workers can read it where it lies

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
    held: list[File | bytes] = []
    digests = bytearray()

    def read() -> Iterator[tuple[int, int]]:
        room = KEPT_BYTES
        for file, data in zip(files, read_files(files), strict=True):
            if file.length not in (None, len(data)):
                raise ChangedFile(file.path)
            kept = len(data) <= min(KEPT_FILE_BYTES, room)
            room -= kept * len(data)
            held.append(data if kept else file)
            digests.extend(digest := xxh3_128_digest(data))
            yield int.from_bytes(digest[:4]), len(data)

    for rows in cut_rows(read()):
        yield Shard(shard_key(bytes(digests)), rows, Files(held.copy(), bytes(digests)))
        held.clear()
        digests.clear()


def cut_rows(files: Iterable[tuple[int, int]], *, shards: int = 1) -> Iterator[range]:
    """Runs of files that are each about so many `shards` long, from each file's lot below 2**32 and its size.

    A file ends its run by the chance that its lot gives, so adding one leaves the other runs alone.
    """
    whole, largest_share = SHARD_BYTES * shards, 1 / (FEWEST_FILES * shards)
    start = stop = 0
    filled = 0.0
    for stop, (lot, size) in enumerate(files, start=1):
        share = min((size + FILE_OVERHEAD_BYTES) / whole, largest_share)
        filled += share
        if lot < share * 2**32 or filled > 4:
            yield range(start, stop)
            start, filled = stop, 0.0
    if start < stop:
        yield range(start, stop)


def shard_key(digests: bytes) -> str:
    return xxh3_128_hexdigest(digests.hex().encode())
